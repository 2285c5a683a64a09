package intake_test

import (
	"errors"
	"testing"

	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
	"github.com/freshet-data/freshet/shared/store"
)

const pipeline = "sources: {s: {key: id, columns: [{name: id, type: INT64}]}}"

var must = storetest.Must

func TestAFileTakenTwiceHasOneMarkerAndOneSetOfCopies(t *testing.T) {
	ctx, env := t.Context(), storetest.Start(t, pipeline)
	in, file := intake.New(env, env.Config.Sources["s"]), storetest.Land(t, env, "dt=2026-10-10/a", "{\"id\":1}\nbad\n")
	for range 2 {
		_, err := in.Take(ctx, file, 0)
		must(t, err)
	}
	pending, err := in.Book.Pending(ctx)
	must(t, err)
	copies, err := in.Book.Copies.List(ctx, store.Query{})
	if must(t, err); len(pending) != 1 || pending[0].Rows != 1 || pending[0].Rejected != 1 || len(copies) != 2 {
		t.Errorf("pending %+v, with the copies %+v", pending, copies)
	}
}

func TestAnOverwrittenGenerationIsGoneAndARefusedFileHasNoRows(t *testing.T) {
	ctx, env := t.Context(), storetest.Start(t, pipeline)
	in, old := intake.New(env, env.Config.Sources["s"]), storetest.Land(t, env, "dt=2026-10-10/a", `{"id":1}`)
	array := storetest.Land(t, env, old.Name, `[{"id":1}`)
	if _, err := in.Take(ctx, old, 0); !errors.Is(err, intake.ErrGone) {
		t.Errorf("got %v, want ErrGone", err)
	}
	if refused, err := in.Take(ctx, array, 0); err != nil || refused.Refusal == "" || refused.RowsCopy != "" || refused.RejectsCopy == "" {
		t.Errorf("got %+v, error %v", refused, err)
	}
}
