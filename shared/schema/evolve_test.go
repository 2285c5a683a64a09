package schema

import (
	"fmt"
	"testing"

	"cloud.google.com/go/bigquery"
	"github.com/google/go-cmp/cmp"
)

// The expected kinds are those of ALTER COLUMN SET DATA TYPE in Google's DDL reference.
func TestTypeChanges(t *testing.T) {
	for _, tc := range []struct {
		from, to Field
		want     ChangeKind
	}{
		{Field{Type: Int64}, Field{Type: Numeric}, Widen},
		{Field{Type: Int64}, Field{Type: Float64}, Widen},
		{Field{Type: Numeric}, Field{Type: BigNumeric}, Widen},
		{Field{Type: Numeric, Precision: 5, Scale: 2}, Field{Type: Numeric, Precision: 7, Scale: 3}, Widen},
		{Field{Type: String, MaxLength: 5}, Field{Type: String}, Widen},
		{Field{Type: Numeric, Precision: 5, Scale: 2}, Field{Type: Numeric, Precision: 5, Scale: 3}, Incompatible},
		{Field{Type: String}, Field{Type: String, MaxLength: 5}, Incompatible},
		{Field{Type: Float64}, Field{Type: Int64}, Incompatible},
		{Field{Type: Int64}, Field{Type: String}, Incompatible},
		{Field{Type: Int64}, Field{Type: Int64, Mode: Repeated}, Incompatible},
	} {
		if _, changes := Evolve(Schema{tc.from}, Schema{tc.to}); len(changes) != 1 || changes[0].Kind != tc.want {
			t.Errorf("%s to %s: got %v, want %s", tc.from.TypeName(), tc.to.TypeName(), changes, tc.want)
		}
	}
}

func TestEvolveDropsNothing(t *testing.T) {
	stored := Schema{
		{Name: "retired", Type: String, Mode: Required},
		{Name: "A", Type: Record, Description: "theirs", Fields: Schema{{Name: "x", Type: Int64}}},
	}
	declared := Schema{
		{Name: "fresh", Type: Date, Mode: Required},
		{Name: "a", Type: Record, Fields: Schema{{Name: "y", Type: Bool}, {Name: "x", Type: Int64, Description: "ours"}}},
	}
	want := Schema{
		{Name: "retired", Type: String},
		{Name: "A", Type: Record, Description: "theirs", Fields: Schema{{Name: "x", Type: Int64, Description: "ours"}, {Name: "y", Type: Bool}}},
		{Name: "fresh", Type: Date},
	}
	got, changes := Evolve(stored, declared)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	const wantChanges = "[allow NULL in retired keep column retired, which is not declared update the description of A.x add column A.y BOOL add column fresh DATE]"
	if fmt.Sprint(changes) != wantChanges {
		t.Errorf("changes: %v", changes)
	}
}

func TestAnUpdateKeepsPolicyTags(t *testing.T) {
	stored := bigquery.Schema{{Name: "ssn", Type: bigquery.StringFieldType, PolicyTags: &bigquery.PolicyTagList{Names: []string{"secret"}}}}
	if got := (Schema{{Name: "ssn", Type: String, Description: "new"}}).Over(stored)[0]; got.PolicyTags == nil || got.Description != "new" {
		t.Errorf("got %+v", got)
	}
}
