package plantest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Case is a running source, what then happens to it, and the steps of the call that follows.
type Case struct {
	Name, Settings string
	Given          func(*World)
	Want           string
}

// Check runs each case.
func Check(t *testing.T, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			w := Running(t, c.Settings)
			c.Given(w)
			w.Expect(c.Want)
		})
	}
}

// Expect runs a call, which must take these steps.
func (w *World) Expect(want string) {
	w.t.Helper()
	if got := w.Run(); got != want {
		w.t.Errorf("the steps are\n got: %s\nwant: %s", got, want)
	}
}

// Run takes the steps of one call, and lists all but the questions, as in "Unmark 9/a, merge 9/b 9/c:refused".
// A batch shows as its kind and its files, with "!" if it fails. A call that ends idle adds nothing.
func (w *World) Run() string {
	w.t.Helper()
	var steps []string
	call := plan.NewCall(w.Goal, w.head())
	for f := w.observe(call); len(steps) < 100; {
		switch step := w.answerAll(f).(type) {
		case plan.Idle:
			return strings.Join(steps, ", ")
		case plan.Stop:
			cause, _ := errors.AsType[finding.Error](step.Err)
			return strings.Join(append(steps, strings.TrimSpace("Stop "+string(cause.Code))), ", ")
		case plan.Log:
			call.Offered(step.Batch)
			w.Commit(step.Batch)
			steps, f = append(steps, w.describe(step.Batch)), w.observe(call)
		case plan.Gather: // No file comes meanwhile, and it would be in nearly every list.
			call.Gathered(step)
		default:
			subject, outdated := w.perform(f, step)
			if steps = append(steps, strings.TrimSpace(reflect.TypeOf(step).Name()+" "+subject)); outdated {
				f = w.observe(call)
			}
		}
	}
	w.t.Fatalf("the call does not end: %s", strings.Join(steps[:10], ", "))
	return ""
}

func (w *World) describe(batch *ledger.Batch) string {
	words := []string{string(batch.Kind)}
	byDayAndName := func(a, b ledger.BatchFile) int {
		return cmp.Or(b.Day.Compare(a.Day), cmp.Compare(a.Name, b.Name), a.Compare(b.Object))
	}
	for _, file := range slices.SortedFunc(slices.Values(batch.Files), byDayAndName) {
		words = append(words, strings.TrimSuffix(Short(file.Object)+":"+string(file.Fate), ":merged"))
	}
	if w.State.Failure != nil {
		words = append(words, "!")
	}
	return strings.Join(words, " ")
}

func (w *World) head() ledger.Head {
	return ledger.Head{Number: w.number, Last: ledger.Outcome{State: w.State}}
}

func (w *World) observe(call *plan.Call) *plan.Facts {
	f := plan.NewFacts(w.Setup, call, w.head(), ledger.LifecycleOf(w.Source, w.head(), w.Lake(), w.Paused), w.Now)
	f.Scratch = w.Source.LakeID.WithSuffix("_scratch")
	return f
}

// Facts are those of a command, which has read the markers and no shard.
func (w *World) Facts() *plan.Facts {
	f := w.observe(plan.NewCall(plan.BacklogOnly, w.head()))
	w.answer(f, plan.ListPending{})
	return f
}

func (w *World) answerAll(f *plan.Facts) plan.Step {
	for range 1000 {
		step := plan.Next(f)
		if step.Kind() != plan.Question {
			return step
		}
		w.answer(f, step)
	}
	w.t.Fatalf("the plan keeps asking %#v", plan.Next(f))
	return nil
}

func (w *World) answer(f *plan.Facts, question plan.Step) {
	switch q := question.(type) {
	case plan.ListPending:
		f.Pending = &plan.Pending{Orders: w.Orders, Waiting: w.list(false)}
		if f.Call.Backlog == nil {
			f.Call.Backlog = f.Pending
		}
	case plan.ReadMarkers:
		for _, key := range q.Keys {
			f.Markers[key] = new(w.Markers[key])
		}
	case plan.ReadTable:
		f.Tables[q.ID] = w.Tables[q.ID]
	case plan.ReadShards:
		for _, name := range q.Names {
			f.Shards[name] = w.Shards[name]
		}
	case plan.ListShards:
		f.ShardNames[q] = slices.Sorted(maps.Keys(w.Shards))
	case plan.ListDays, plan.CompareBucket:
		f.Listing, f.Difference = new(w.Listing()), &ledger.Difference{Shards: w.Shards}
		f.Difference.New = slices.DeleteFunc(f.Listing.With(landing.Admitted), func(file landing.File) bool {
			_, done := w.Shards.Record(ledger.PlaceOf(file)).Version(file.Generation)
			return done
		})
	case plan.FindCompleters:
		f.Completion = new(w.Listing().Completion(w.Source))
	case plan.ListFolders:
		for _, folder := range q.Folders {
			f.Folders[folder.Key()] = new(w.Listing())
		}
	case plan.ReadDismissals:
		for _, file := range q.Files {
			f.Dismissals[file.ID()] = ledger.Dismissal{}
		}
	case plan.ListHeld:
		f.OnHold = new(w.list(true))
	case plan.ReadAnswers:
		f.Answers = &w.Answers
	case plan.ReadPages:
		for _, name := range q.Names {
			f.Pages[name] = w.Pages[name]
		}
	case plan.ReadKeyIndex:
		f.KeyIndex = &w.KeyIndex
	case plan.FindLive:
		for _, name := range q.Names {
			f.Live[name] = w.Bucket[name].Generation
		}
	}
}

func (w *World) list(held bool) (markers []ledger.Waiting) {
	for _, key := range slices.Sorted(maps.Keys(w.Markers)) {
		if marker := w.Markers[key]; held == (marker.Stage == ledger.OnHold) {
			markers = append(markers, ledger.Waiting{Key: key, Object: marker.Name, IsReplay: marker.Replay > 0 || marker.Stage != ""})
		}
	}
	return markers
}

func (w *World) refile(move plan.Move) {
	delete(w.Markers, move.From.Key())
	w.Markers[move.To.Key()] = move.To
}

// perform returns what the action is about, and whether it has outdated the facts.
func (w *World) perform(f *plan.Facts, action plan.Step) (subject string, outdated bool) {
	ofMarker := func(marker ledger.Marker) landing.Object { return marker.Object }
	switch a := action.(type) {
	case plan.Create:
		a.Table.CreationTime, w.Tables[a.ID] = w.Now, a.Table
		warehouse.Label(a.Table)
		return a.ID.Table, true
	case plan.Screen:
		for _, file := range a.Files {
			if landed := w.Bucket[file.Name]; landed.Generation == file.Generation {
				w.mark(landed, file.Replay)
			} else {
				f.Call.Unread[file.ID()] = plan.Unread{Gone: true}
			}
		}
		return Shorts(a.Files, func(file plan.Reading) landing.Object { return file.Object }), true
	case plan.Unmark:
		for _, marker := range a.Markers {
			delete(w.Markers, marker.Key())
		}
		return Shorts(a.Markers, ofMarker), true
	case plan.Renew:
		for _, marker := range a.Markers {
			if landed := w.Bucket[marker.Name]; landed.Generation == marker.Generation {
				marker.Screened = landed
			}
			marker.Fingerprint = w.Fingerprint
			w.Markers[marker.Key()] = marker
		}
		return Shorts(a.Markers, ofMarker), true
	case plan.Refile:
		var moved []string
		for _, move := range a.Moves {
			w.refile(move)
			moved = append(moved, Short(move.To.Object)+":"+string(move.To.Stage))
		}
		return strings.Join(slices.Sorted(slices.Values(moved)), " "), true
	case plan.CountRows:
		for _, marker := range a.Markers {
			counted, given := w.Counts[Short(marker.Object)]
			if !given {
				counted = ledger.Counted{Passing: marker.Rows, Live: marker.Rows}
			}
			f.Call.Counted[marker.RowsCopy] = &counted
		}
	case plan.Study:
		f.Studied = map[string]ledger.Marker{}
		for _, file := range w.Bucket {
			f.Studied[file.ID()] = ledger.Marker{Screened: file}
		}
	case plan.CountStanding:
		f.Standing[a.Key] = w.Standing
	case plan.Obey:
		w.State.Retractions = w.Orders.Revision
		return "", true
	case plan.Alter:
		f.Altered[a.ID], w.Tables[a.ID] = true, a.Result
	case plan.CreateScratch:
		f.Tables[f.Scratch] = a.Table
	case plan.Pause:
		f.Call.Paused(f.Head)
	case plan.CheckCopies:
		f.CopiesChecked = true
	case plan.LookUp:
		f.Found = &w.Found
	case plan.MeasureKeys:
		f.Found, f.StoredKeys = &w.Found, &report.KeyRanges{Column: w.Source.RangedKey()}
	case plan.Evaluate:
		for _, marker := range a.Markers {
			f.Call.Evaluated[marker.RowsCopy] = plan.Evaluation{}
		}
	case plan.Probe:
		f.Failing = map[string]string{}
		for _, marker := range a.Markers {
			if slices.Contains(w.Failing, Short(marker.Object)) {
				f.Failing[marker.Key()] = "division by zero"
			}
		}
	case plan.Refuse:
		for _, file := range a.Files {
			f.Refused[file.Key()] = w.Screened(Short(file.Object), Refused)
		}
		return Shorts(a.Files, func(file plan.Refusal) landing.Object { return file.Object }), false
	default:
		w.t.Fatalf("the world cannot take the step %T", action)
	}
	return "", false
}

// Commit logs a batch, whose jobs write no row.
func (w *World) Commit(batch *ledger.Batch) {
	var evidence *plan.Evidence
	if batch.Settings = w.Settings; w.Fails != nil && len(batch.Jobs) > 0 {
		evidence = w.Fails(batch)
	}
	edits := batch.Edits
	if w.Last, w.number, w.State = batch, batch.Number, batch.After; evidence != nil {
		batch.Jobs[evidence.Job].ID = fmt.Sprint("job", batch.Number)
		w.State, edits = w.Failed(*batch, *evidence, w.Now)
	} else if batch.Kind == ledger.SwapBatch {
		w.State = w.State.Swapped(w.Lake())
	} else {
		plan.Count(*batch, warehouse.Result{}, plan.Filtered{Known: true})
		for _, file := range batch.Files {
			if delete(w.Markers, file.Key()); file.Fate == ledger.Held {
				w.refile(plan.Move{From: file.Marker, To: file.At(ledger.OnHold)})
			}
		}
		for name, page := range batch.Profiles {
			w.Pages[name] = w.Pages[name].Plus(page)
		}
	}
	for name, records := range edits {
		shard := ledger.Shard{Records: map[string]ledger.Record{}}
		maps.Copy(shard.Records, w.Shards[name].Records)
		maps.Copy(shard.Records, records)
		w.Shards[name] = shard
	}
}
