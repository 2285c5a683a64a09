package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
)

const pipeline = "sources: {s: {key: id, columns: [{name: id, type: INT64}]}}"

var must = storetest.Must

func TestEachPhaseAllowsWhatTheDocsSay(t *testing.T) {
	source := storetest.Config(t, pipeline).Sources["s"]
	table := &bigquery.TableMetadata{CreationTime: time.Unix(1, 0), NumRows: 1}
	batch := &ledger.Batch{Number: 2}
	running := ledger.State{}.WithTable(source, table)
	rebuilding := running.Rebuilding(batch, source, source.NewStagingID(), false)
	for _, c := range []struct {
		state  ledger.State
		table  *bigquery.TableMetadata
		paused bool
		want   string
	}{
		{ledger.State{}, nil, false, "new: merge replay adopt rebuild"},
		{ledger.State{}, table, false, "stopped: adopt rebuild"},
		{running, table, false, "running: merge replay adopt rebuild"},
		{running, table, true, "running: adopt"},
		{running, nil, false, "stopped: adopt rebuild"},
		{rebuilding, table, false, "rebuilding: merge rebuild cancel swap"},
		{rebuilding, table, true, "rebuilding: cancel"},
		{rebuilding, nil, false, "rebuilding: merge rebuild swap"},
		{rebuilding.SwapInterrupted(false), nil, true, "swapping: rebuild swap"},
		{rebuilding.Cancelling(batch, finding.Error{}), table, false, "running: merge replay adopt rebuild"},
		{rebuilding.Swapping(batch, source).Swapped(table), table, false, "running: merge replay adopt rebuild"},
	} {
		life := ledger.LifecycleOf(source, ledger.Head{Last: ledger.Outcome{State: c.state}}, c.table, c.paused)
		got := string(life.Phase) + ":"
		for _, action := range []ledger.Action{ledger.MergeAction, ledger.ReplayAction, ledger.AdoptAction, ledger.RebuildAction, ledger.CancelAction, ledger.SwapAction} {
			if err := life.Allows(action); err == nil {
				got += " " + string(action)
			} else if refusal, _ := errors.AsType[finding.Error](err); refusal.Remedy.Next == "" {
				t.Errorf("%s names no way out: %v", life.Phase, err)
			}
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
		if lost := c.table == nil && life.Phase != ledger.New; life.MayDropDiscarded() == lost {
			t.Errorf("%s: MayDropDiscarded is %v", c.want, !lost)
		}
	}
}

func TestAResumeOverridesOnlyThePauseThatItWasGivenUnder(t *testing.T) {
	env := storetest.Start(t, pipeline)
	for i, step := range []struct {
		configured, resume, want bool
	}{
		{false, true, false}, {true, false, true}, {true, true, false}, {true, false, false}, {false, false, false}, {true, false, true},
	} {
		env.Config.Paused = step.configured
		if step.resume {
			must(t, ledger.SetPaused(t.Context(), env, nil, false))
		}
		for _, read := range []func(context.Context, *cloud.Env) (ledger.Controls, error){ledger.ReadControls, ledger.SyncControls} {
			if controls, err := read(t.Context(), env); err != nil || controls.IsPaused("s") != step.want {
				t.Fatalf("step %d: paused is not %v, error %v", i, step.want, err)
			}
		}
	}
}

func TestManyNotesOfOneKindHideNoOther(t *testing.T) {
	book := ledger.Open(storetest.Start(t, pipeline), "s")
	notes := append(slices.Repeat([]ledger.NoteKind{ledger.Misplaced}, ledger.MaxNotes+1), ledger.Missed, ledger.Oversize)
	must(t, parallel.Each(t.Context(), notes, func(ctx context.Context, i int, kind ledger.NoteKind) error {
		return book.Note(ctx, ledger.Note{Kind: kind, Object: landing.Object{Name: fmt.Sprint(i), Generation: 1}})
	}))
	read, err := book.Notes(t.Context())
	must(t, err)
	counts := map[ledger.NoteKind]int{}
	for _, note := range read {
		counts[note.Kind]++
	}
	if !maps.Equal(counts, map[ledger.NoteKind]int{ledger.Misplaced: ledger.MaxNotes, ledger.Missed: 1, ledger.Oversize: 1}) {
		t.Errorf("read %v", counts)
	}
}

func TestAForecastThatStandsStillIsNoArrival(t *testing.T) {
	cfg := storetest.Config(t, "sources: {s: {layout: flat, event_time: at, columns: [{name: at, type: DATE}]}}")
	day := func(n int) time.Time { return time.Date(2026, 10, n, 0, 0, 0, 0, time.UTC) }
	var arrivals ledger.Arrivals
	for today, step := range []struct{ reaches, arrived int }{{14, 0}, {15, 1}, {15, 1}, {15, 1}, {18, 4}} {
		file := ledger.Delivery{Object: landing.Object{Uploaded: day(today), Size: int64(today)}}
		file.Rows, file.EventTimes = 1, []time.Time{day(step.reaches), day(step.reaches - 1)}
		arrivals = arrivals.With(cfg, cfg.Sources["s"], []ledger.Delivery{file})
		if !arrivals.At.Equal(day(step.arrived)) {
			t.Errorf("on day %d the last arrival is %s", today, arrivals.At)
		}
	}
}

func TestEditsOfAnEarlierBatchChangeNothing(t *testing.T) {
	env := storetest.Start(t, pipeline)
	book, file := ledger.Open(env, "s").Ledger(0), storetest.Land(t, env, "dt=2026-10-10/a", "{}")
	for batch, generation := range []int64{file.Generation, 7} {
		edits := ledger.Edits{}
		edits.Set(ledger.PlaceOf(file), ledger.Record{}.With(ledger.Version{Generation: generation, Status: ledger.Merged}))
		must(t, book.Apply(t.Context(), int64(2-batch), edits))
	}
	newer := storetest.Land(t, env, "dt=2026-10-10/b", "{}")
	difference, err := book.Compare(t.Context(), []landing.File{file, newer}, false)
	if err != nil || !slices.Equal(difference.New, []landing.File{newer}) {
		t.Errorf("new: %v, error %v", difference.New, err)
	}
}

func TestAnInstanceThatTidiesUpKeepsTheReasonsOfAHold(t *testing.T) {
	ctx, book := t.Context(), ledger.Open(storetest.Start(t, pipeline), "s")
	pending := ledger.Marker{Screened: ledger.Screened{Object: landing.Object{Name: "a", Generation: 1}}}
	held := pending.At(ledger.OnHold)
	held.Holds = []ledger.Hold{{Reason: "it is odd"}}
	must(t, book.Refile(ctx, pending, held))
	must(t, book.Refile(ctx, pending, pending.At(ledger.OnHold)))
	if stored, _, err := book.Marked(ctx, held.Key()); err != nil || len(stored.Holds) != 1 {
		t.Errorf("the marker has the holds %v, error %v", stored.Holds, err)
	}
}
