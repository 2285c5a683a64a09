package guess

import (
	"bytes"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-data/freshet/shared/schema"
)

func TestALegacyDateIsProposedAsADate(t *testing.T) {
	type row struct {
		Day int32 `parquet:"day,date"`
	}
	const firstOfYearOne = -719164 // In Spark's legacy calendar. In the Gregorian one it is out of range.
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{firstOfYearOne}}, parquet.KeyValueMetadata("org.apache.spark.version", "2.4.8")); err != nil {
		t.Fatal(err)
	}
	proposal, err := Propose([]Sample{{Content: bytes.NewReader(file.Bytes()), Size: int64(file.Len())}}, Table{})
	if day, _ := proposal.Columns.Find("day"); err != nil || day.Type != schema.Date {
		t.Errorf("day is %s, error %v", day.Type, err)
	}
}
