package merge_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
)

// wantVerified verifies some days, and wants the tallies of the tables that differ.
func wantVerified(t *testing.T, p *pipelinetest.Pipeline, days merge.Days, want map[string]statement.Tally) merge.Verification {
	t.Helper()
	result, err := merger(p).Verify(t.Context(), days)
	p.Must(err)
	for _, table := range result.Tables {
		if table.Tally != want[table.Table] {
			t.Errorf("%s has %+v, want %+v", table.Table, table.Tally, want[table.Table])
		}
	}
	if result.Agrees() != (len(want) == 0) {
		t.Errorf("got %+v, want differences in %d tables", result, len(want))
	}
	return result
}

func wantAgreement(t *testing.T, p *pipelinetest.Pipeline) {
	t.Helper()
	if result := wantVerified(t, p, merge.Days{}, nil); result.Unchecked != 0 || result.Files == 0 {
		t.Errorf("%d files were read, and %d rows are unchecked", result.Files, result.Unchecked)
	}
}

// tablesOf returns the ETag of each table of a dataset, which any change to the table alters.
func tablesOf(t *testing.T, p *pipelinetest.Pipeline, dataset string) map[string]string {
	t.Helper()
	tags := map[string]string{}
	for listing := p.Env().BigQuery.Dataset(dataset).Tables(t.Context()); ; {
		table, err := listing.Next()
		if errors.Is(err, iterator.Done) {
			return tags
		}
		p.Must(err)
		metadata, err := table.Metadata(t.Context())
		p.Must(err)
		tags[table.TableID] = metadata.ETag
	}
}

func wantNoScratchTables(t *testing.T, p *pipelinetest.Pipeline) {
	t.Helper()
	for name := range tablesOf(t, p, "lake_work") {
		t.Errorf("lake_work.%s was left behind", name)
	}
}

// The tests of odd columns verify append mode.
func TestVerifyShowsEachRowThatDiffersAndChangesNothing(t *testing.T) {
	for _, settings := range []string{"key: id, partition_by: day", "mode: mirror", "mode: latest, allow: [no_marker], max_bad_share: 0.5"} {
		t.Run(settings, func(t *testing.T) {
			p := start(t, settings+`, where: "v != 'filtered'"`)
			put(p, "a", "1 1 a", "2 2 b", "3 3 c", "4 4 d", "5 5 filtered", "x 1 rejected")
			wantAgreement(t, p)
			wantNoScratchTables(t, p)

			p.Query(`DELETE lake.s WHERE id = 1; UPDATE lake.s SET v = 'edited' WHERE id = 2;
				INSERT lake.s SELECT * FROM lake.s WHERE id = 3; INSERT lake.s (id, v) VALUES (9, 'invented')`)
			before := tablesOf(t, p, "lake")
			result := wantVerified(t, p, merge.Days{}, map[string]statement.Tally{"lake.s": {Missing: 1, Extra: 2, Different: 1}})
			p.Expect("SELECT id, v, _source_difference FROM ("+result.Tables[0].Query+") ORDER BY id, v",
				"1 a missing", "2 b expected", "2 edited different", "3 c extra", "9 invented extra")
			if diff := cmp.Diff(before, tablesOf(t, p, "lake")); diff != "" {
				t.Errorf("the lake's tables have changed:\n%s", diff)
			}
		})
	}
}

func TestVerifyComparesTheHistoryAndTheDeletesOfSomeDays(t *testing.T) {
	p := start(t, deleting+", history: true")
	p.PutQuietly("raw/dt=2026-10-08/a", rows("1 2026-01-01 a", "2 2026-01-01 a", "3 2026-01-01 a"))
	p.PutQuietly("raw/dt=2026-10-09/a", rows("1 2026-01-02 b", "3 2026-01-02 gone", "4 2026-01-02 b", "5 2026-01-02 b", "6 2026-01-02 b", "7 2026-01-02 b", "7 2026-01-03 gone"))
	p.PutQuietly("raw/dt=2026-10-10/a", rows("4 2026-01-03 c", "5 2026-01-03 gone"))
	p.Sweep()
	// The rows of 2 and 4 are of other days.
	p.Query(`UPDATE lake.s SET v = 'edited' WHERE id IN (2, 4, 6); UPDATE lake.s_history SET _valid_to = NULL WHERE id = 7;
		DELETE lake.s_changes WHERE id = 3 AND _source_deleted`)
	result := wantVerified(t, p, merge.Days{First: october(9), Last: october(9)}, map[string]statement.Tally{
		"lake.s": {Different: 1}, "lake.s_changes": {Missing: 1}, "lake.s_history": {Different: 1},
	})
	for i, id := range []string{"6", "3", "7"} {
		p.Expect("SELECT DISTINCT id FROM ("+result.Tables[i].Query+")", id)
	}
	if result.Files != 1 || result.Unchecked != 0 {
		t.Errorf("%d files were read, and %d rows are unchecked", result.Files, result.Unchecked)
	}
}

func TestVerifyTellsWhatItCannotCheckFromWhatIsNotMerged(t *testing.T) {
	p := start(t, "key: id, order_by: day")
	p.Query("CREATE TABLE lake.s AS SELECT 7 AS id, DATE '2026-01-01' AS day, 'adopted' AS v")
	p.PutQuietly(oct10+"a", rows("1 2026-01-01 a", "2 2026-01-01 a"))
	p.PutQuietly(oct10+"gone", rows("1 2026-01-02 b", "3 2026-01-02 b"))
	p.Must(merger(p).Adopt(t.Context(), october(9)))
	p.Remove(oct10 + "gone")
	p.PutQuietly(oct10+"lost", rows("4 - lost"))

	jobs := p.Jobs()
	price, err := merger(p).PriceVerification(t.Context(), merge.Days{})
	if err != nil || price.Files != 2 || p.Jobs() != jobs {
		t.Errorf("the price is %+v and took %d jobs, error %v", price, p.Jobs()-jobs, err)
	}
	result := wantVerified(t, p, merge.Days{}, map[string]statement.Tally{"lake.s": {Missing: 1}})
	if result.Unchecked != 3 || !slices.Equal(result.Gone, []string{oct10 + "gone"}) || !slices.Equal(result.Unmerged, []string{oct10 + "lost"}) {
		t.Errorf("%d rows are unchecked, %q are gone and %q unmerged", result.Unchecked, result.Gone, result.Unmerged)
	}
	if result.BilledBytes > price.BilledBytes {
		t.Errorf("%d bytes were billed, of at most %d", result.BilledBytes, price.BilledBytes)
	}
	p.Expect(lake, "1 b", "2 a", "3 b", "7 adopted")
}
