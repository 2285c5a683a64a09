package ledger

import (
	"testing"
	"time"
)

func generation(number int64, status Status, rows int64) Version {
	return Version{Generation: number, Uploaded: time.Unix(number, 0), Status: status, Rows: rows}
}

func TestARecordForgetsOnlyWhatNothingNeedsAndSaysSo(t *testing.T) {
	withErrors := generation(1, Merged, 5)
	withErrors.OpenErrors = 1
	for _, c := range []struct {
		name         string
		first        Version
		later        Status
		overwrites   int64
		kept, forgot bool
	}{
		{"20 generations fit", generation(1, Merged, 5), Merged, 19, true, false},
		{"one with rows goes", generation(1, Merged, 5), Merged, 20, false, true},
		{"an empty one goes", generation(1, Merged, 0), Merged, 20, false, false},
		{"a superseded one goes", generation(1, Superseded, 5), Merged, 20, false, false},
		{"one with open errors stays", withErrors, Merged, 20, true, false},
		{"a retracted one stays", generation(1, Retracted, 0), Merged, 20, true, false},
		{"the last that stands stays", generation(1, Merged, 5), Refused, 30, true, false},
	} {
		record := Record{}.With(c.first)
		for i := range c.overwrites {
			record = record.With(generation(2+i, c.later, 5))
		}
		if _, kept := record.Version(1); kept != c.kept || record.Forgot != c.forgot || len(record.Versions) > keptVersions+1 {
			t.Errorf("%s: kept %v, forgot %v, %d versions", c.name, kept, record.Forgot, len(record.Versions))
		}
	}
}

func TestARecordOrdersGenerationsByUploadAndIsNeverChangedInPlace(t *testing.T) {
	older := Version{Generation: 99, Uploaded: time.Unix(1, 0), Status: Merged}
	before := Record{}.With(generation(2, Merged, 5)).With(older)
	after := before.With(generation(2, Retracted, 0))
	was, _ := before.Current()
	if is, _ := after.Current(); was.Generation != 2 || is.Generation != 99 || len(after.Versions) != 2 {
		t.Errorf("before %+v, after %+v", before, after)
	}
}
