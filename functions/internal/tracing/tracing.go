// Package tracing gathers what the bucket, the markers and the ledger know of one object.
package tracing

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// Object traces the named object through each source. The commands that it suggests get the flags.
func Object(ctx context.Context, env *cloud.Env, name string, flags finding.Flags) (Trace, error) {
	live, exists, err := landing.Open(env.Config, env.Storage).Stat(ctx, name, 0)
	if err != nil {
		return Trace{}, err
	}
	live.Name = name
	result := Trace{Object: name, InBucket: exists, Steps: []Step{}}
	var ignored []Step
	for _, source := range env.Config.SourceList() {
		file := landing.File{Object: live, Placement: landing.Place(env.Config, source, name)}
		switch {
		case file.Verdict == landing.Admitted:
			steps, err := traceAdmitted(ctx, env, source, file, flags)
			if err != nil {
				return Trace{}, err
			}
			result.Steps = append(result.Steps, steps...)
		case file.Verdict == landing.Misplaced && exists:
			result.Steps = append(result.Steps, Step{Source: source.Name, State: string(ledger.Misplaced), Reasons: []string{file.Reason}})
		case exists:
			ignored = append(ignored, Step{Source: source.Name, State: "ignored", Reasons: []string{file.Reason}})
		}
	}
	if len(result.Steps) == 0 {
		result.Steps = append(result.Steps, ignored...)
	}
	if !exists && len(result.Steps) == 0 {
		return result, fmt.Errorf("gs://%s has no object %q, and Freshet has no record of one; give its whole name, folders included", env.Config.Bucket, name)
	}
	return result, nil
}

// Trace is what became of an object.
type Trace struct {
	Object   string `json:"object"`
	InBucket bool   `json:"in_bucket"`
	Steps    []Step `json:"steps"`
}

// Step is what one source made of one generation.
type Step struct {
	Source string `json:"source"`
	// State is a ledger.Status, a ledger.NoteKind, "ignored" or "pending".
	State      string    `json:"state"`
	Generation int64     `json:"generation,omitempty"`
	Uploaded   time.Time `json:"uploaded,omitzero"`
	JobID      string    `json:"job_id,omitempty"`
	Rows       int64     `json:"rows"`
	OpenErrors int64     `json:"open_errors"`
	Reasons    []string  `json:"reasons,omitempty"`
	// Holds are the kinds of hold that it, or the delivery that it is part of, is under.
	Holds []config.Safeguard `json:"holds,omitempty"`
	// Counts is set once the generation is done, and Batch when some of its rows were counted only with others.
	*ledger.Counts
	Batch         *Batch   `json:"batch,omitempty"`
	AbsentColumns []string `json:"absent_columns,omitempty"`
}

// Batch is one whose counts cover several files.
type Batch struct {
	Number int64 `json:"number"`
	Files  int   `json:"files"`
	ledger.Counts
}

func traceAdmitted(ctx context.Context, env *cloud.Env, source *config.Source, file landing.File, flags finding.Flags) ([]Step, error) {
	book := ledger.Open(env, source.Name)
	marked, err := book.PendingOf(ctx, file)
	if err != nil {
		return nil, err
	}
	state, err := book.State(ctx)
	if err != nil {
		return nil, err
	}
	record, err := book.Ledger(state.Epoch).Record(ctx, file.Name, file.Day)
	if err != nil {
		return nil, err
	}
	notes, err := book.Notes(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := whyWaiting(ctx, env, source, book, file, flags)
	if err != nil {
		return nil, err
	}

	var steps []Step
	add := func(object landing.Object, step Step) {
		if object.Generation != 0 && !slices.ContainsFunc(steps, func(s Step) bool { return s.Generation == object.Generation }) {
			step.Source, step.Generation, step.Uploaded = source.Name, object.Generation, object.Uploaded
			steps = append(steps, step)
		}
	}
	for _, v := range record.Versions {
		step := Step{State: string(v.Status), JobID: v.JobID, Rows: v.Rows, OpenErrors: v.OpenErrors, Reasons: v.Reasons, AbsentColumns: v.Absent}
		if v.Status == ledger.Retracted {
			step.Reasons = append(step.Reasons, "it is not loaded unless "+flags.Quote("retract", "--undo", fmt.Sprintf("%s#%d", file.Name, v.Generation))+" takes that back")
		} else if v.IsCounted() {
			step.Counts = new(v.Counts)
		}
		if step.Counts != nil && step.Unsplit > 0 {
			outcomes, err := book.Log.Outcomes(ctx, v.Batch, v.Batch)
			if err != nil {
				return nil, err
			}
			for _, o := range outcomes {
				step.Batch = &Batch{o.Number, o.Files, o.Counts}
			}
		}
		if v.Discounted != "" {
			step.Reasons = append(step.Reasons, "it did not count as a delivery of new data, because "+v.Discounted)
		}
		if len(v.Unknown) > 0 {
			step.Reasons = append(step.Reasons, "ignored the undeclared fields "+strings.Join(v.Unknown, ", "))
		}
		for _, hold := range holdsOf(source, file, v, state, marked) {
			step.Holds = append(step.Holds, hold.Kind)
			step.Reasons = append(step.Reasons, fmt.Sprintf("%s is held (%s), because %s", subjectOf(hold, file), hold.Kind, flags.Advise(hold.Reason, hold.Remedy)))
		}
		if current := state.Snapshots.Of(file.Branch); state.Snapshots.Outdates(file.Placement) {
			step.Reasons = append(step.Reasons, "the table holds the newer snapshot of "+current.Day.String()+current.Time)
		}
		if v.Status == ledger.Merged && state.AwaitsRefill(v) {
			step.Reasons = append(step.Reasons, "it waits to be merged again")
		}
		if v.Generation == file.Generation && v.Stands() {
			omission, err := sourcetable.New(env, source).Knowing(state).Explain(ctx, file.Name, v.Misreading())
			if err != nil {
				return nil, err
			}
			if omission != "" {
				step.Reasons = append(step.Reasons, omission)
			}
		}
		if v.Rows > 0 && source.FileHasExpired(file.Day, source.Horizon(env.Now())) {
			step.Reasons = append(step.Reasons, "its day is older than keep, so the table has none of its rows")
		}
		if v.Status == ledger.Merged && v.Rows > 0 && state.ErasedIn > max(v.Batch, v.Reread) {
			step.Reasons = append(step.Reasons, "an erasure has run since, so the table may lack some of these rows")
		}
		if record.Deleted {
			step.Reasons = append(step.Reasons, "its rows left the mirror when it was deleted")
		}
		add(v.Object(file.Name), step)
	}
	for _, m := range marked {
		add(m.Object, Step{State: "pending", Rows: m.Rows, AbsentColumns: m.Absent, Reasons: append(private.Strings(m.Reasons), "screened; "+waiting)})
	}
	for _, note := range notes {
		if note.Object.Name == file.Name && note.Kind != ledger.Misplaced {
			add(note.Object, Step{State: string(note.Kind), Reasons: []string{flags.Advise(note.Reason, note.Remedy)}})
		}
	}
	add(file.Object, Step{State: "pending", Reasons: []string{"its event has not been handled; the sweep or " + flags.Quote("sync") + " will find it"}})
	slices.SortStableFunc(steps, func(x, y Step) int { return x.Uploaded.Compare(y.Uploaded) })
	return steps, nil
}

// holdsOf returns those of a generation's marker, or else those of its day's snapshot, or of the deletion that a mirror has not followed.
func holdsOf(source *config.Source, file landing.File, v ledger.Version, state ledger.State, marked []ledger.Marker) []ledger.Hold {
	if i := slices.IndexFunc(marked, func(m ledger.Marker) bool { return m.Generation == v.Generation && m.Stage == ledger.OnHold }); i >= 0 {
		return marked[i].Holds
	}
	return slices.DeleteFunc(slices.Clone(state.Holds.List), func(h ledger.Hold) bool {
		if source.Mode == config.Latest {
			return h.Day != file.Day || source.ReadName(h.Name).Branch != file.Branch || h.Kind != ledger.UnfitSnapshot && v.Status != ledger.Held
		}
		return h.Delivery == "" || h.Name != file.Name || v.Status != ledger.Merged
	})
}

func subjectOf(hold ledger.Hold, file landing.File) string {
	if hold.Name == file.Name {
		return "it"
	}
	return "its delivery"
}

func whyWaiting(ctx context.Context, env *cloud.Env, source *config.Source, book ledger.Book, file landing.File, flags finding.Flags) (string, error) {
	completion, err := landing.Open(env.Config, env.Storage).Completion(ctx, source, file.Name)
	if awaited := completion.Awaited(file.Name); err != nil || awaited != "" {
		why := fmt.Sprintf("it waits for %q, which says that its folder is complete", awaited)
		if obstacle := completion.Obstacle(); obstacle != "" {
			why += "; " + obstacle
		}
		return why, err
	}
	controls, err := ledger.ReadControls(ctx, env)
	if err != nil || controls.IsPaused(source.Name) {
		return "the source is paused", err
	}
	health, err := book.Health(ctx)
	if err != nil || health.Fault != "" {
		return flags.Explain(finding.Stored(health.Fault, health.Detail)), err
	}
	return "it goes into the next batch", nil
}
