package ledger

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func numbered(first, end int, branch string) map[string]Record {
	records := map[string]Record{}
	for i := first; i < end; i++ {
		records[fmt.Sprintf("%05d", i)] = Record{Branch: branch}
	}
	return records
}

func withWritten(stored []segment, written ...segment) []segment {
	stored = slices.Clone(stored)
	for _, part := range written {
		if part.index == len(stored) {
			stored = append(stored, part)
		}
		stored[part.index] = part
	}
	return stored
}

func TestABatchRewritesOnlyTheSegmentsOfItsRecords(t *testing.T) {
	stored := withWritten([]segment{{}}, edited([]segment{{}}, 1, numbered(0, 1700, "old"))...)
	edits := numbered(1700, 2100, "new")
	edits["00600"] = Record{Branch: "new"}
	changed := edited(stored, 2, edits)

	var shape []string
	for _, part := range changed {
		shape = append(shape, fmt.Sprintf("%d has %d", part.index, len(part.Records)))
	}
	if diff := cmp.Diff([]string{"1 has 500", "3 has 500", "4 has 100"}, shape); diff != "" {
		t.Error(diff)
	}
	want := numbered(0, 1700, "old")
	maps.Copy(want, edits)
	if got := joined(withWritten(stored, changed...)).Records; !maps.EqualFunc(got, want, func(a, b Record) bool { return a.Branch == b.Branch }) {
		t.Errorf("the shard has %d records, and not those of both batches", len(got))
	}
	if stored[1].Records["00600"].Branch != "old" {
		t.Error("the stored segment, which others may share, was changed")
	}

	for done := range len(changed) + 1 {
		rest := edited(withWritten(stored, changed[:done]...), 2, edits)
		if !slices.EqualFunc(rest, changed[done:], func(a, b segment) bool { return a.index == b.index && len(a.Records) == len(b.Records) }) {
			t.Errorf("after %d segments, another instance would write %d more, or other ones", done, len(rest))
		}
	}
	if late := edited(withWritten(stored, changed...), 1, numbered(0, 1700, "old")); len(late) > 0 {
		t.Errorf("a stalled instance would rewrite %d segments", len(late))
	}
}
