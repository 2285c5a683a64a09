package mode_test

import (
	"errors"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
)

// The bucket has 7/a, 8/a and 9/a. Each case gives the files that then count as loaded, or the refusal.
func TestAdoptingAnotherPipelinesTable(t *testing.T) {
	const needsDay, rebuilds = "--merged-through YYYY-MM-DD", "a rebuild"
	october := plantest.October
	for _, c := range []struct {
		settings string
		through  civil.Date
		days     []civil.Date
		want     string
	}{
		{keyed, october(8), nil, "7/a:adopted 8/a:adopted"},
		{keyed, civil.Date{}, []civil.Date{october(8)}, ""},
		{keyed + ", order_by: v", civil.Date{}, nil, ""},
		{keyed, civil.Date{}, nil, needsDay}, // An old file would overwrite the rows.
		{appending, october(8), nil, "7/a:adopted 8/a:adopted"},
		{appending, october(8), []civil.Date{october(8)}, "8/a:adopted"},
		{appending, october(8), []civil.Date{october(9)}, "would double; pass --merged-through 2026-10-09"},
		{appending, civil.Date{}, nil, needsDay},
		{mirror, october(8), nil, rebuilds},
		{latest, october(8), nil, "7/a:adopted 8/a:adopted"},
		{latest, civil.Date{}, []civil.Date{october(8)}, "7/a:adopted 8/a:adopted"},
		{latest, civil.Date{}, nil, rebuilds},
	} {
		w := plantest.Running(t, c.settings)
		w.Lake().Schema = w.Source.Columns.Fields.BigQuery()
		w.Land("7/a 8/a 9/a")
		batch, err := w.Facts().Adopt(plan.Found{Unattributed: true, Days: c.days, Through: c.through, Written: w.Now, Bucket: w.Listing()})
		w.Commit(batch)
		got := plantest.Versions(w.Shards.ByName())
		if errors.Is(err, plan.ErrUnattributed) {
			got = rebuilds
		} else if err != nil && c.want != "" && strings.HasSuffix(err.Error(), c.want) {
			got = c.want
		} else if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s, through %s, with rows of %v: got %q, want %q", c.settings, c.through, c.days, got, c.want)
		}
	}
}

func TestAFileThatCameAfterTheLastWriteIsNotAdopted(t *testing.T) {
	w := plantest.Running(t, appending)
	w.Land("7/a 8/a#9")
	batch, err := w.Facts().Adopt(plan.Found{Unattributed: true, Through: plantest.October(8), Written: w.File("7/a#5").Uploaded, Bucket: w.Listing()})
	w.Commit(batch)
	if got := plantest.Versions(w.Shards.ByName()); got != "7/a:adopted" || len(batch.Notes) != 1 || err != nil {
		t.Errorf("got %q, notes %q, error %v", got, batch.Notes, err)
	}
}

func TestARestoredTableGetsOnlyTheFilesThatItLacks(t *testing.T) {
	for settings, want := range map[string]string{keyed: "7/a", appending: "7/a", mirror: "7/a", latest: "7/a:superseded"} {
		w := plantest.Running(t, settings)
		w.Land("7/a 8/a 9/a")
		batch, err := w.Facts().Adopt(plan.Found{Origins: []statement.Origin{originOf(w.File("8/a"))}, Bucket: w.Listing()})
		if err != nil {
			t.Fatal(err)
		}
		w.Commit(batch)
		w.Upload("7/a 8/a 9/a")
		w.Expect("Study, schema, Unmark 8/a, merge 9/a " + want)
	}
}

func originOf(file landing.File) statement.Origin {
	return statement.Origin{
		File: bigquery.NullString{StringVal: file.Name, Valid: true}, Generation: bigquery.NullInt64{Int64: file.Generation, Valid: true},
		Uploaded: bigquery.NullTimestamp{Timestamp: file.Uploaded, Valid: true}, Count: 10,
	}
}
