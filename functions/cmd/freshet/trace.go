package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) traceCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "trace OBJECT",
		Short:   "Say what happened to a file",
		Long:    "Say what happened to each generation of a file: ignored, refused and why, pending, or merged by which job.",
		Example: "  freshet trace raw/actual_daily/dt=2026-10-11/part-0.ndjson",
		Args:    cobra.ExactArgs(1),
		RunE:    a.inSession(reads, a.trace),
	}
}

type trace struct {
	Object   string      `json:"object"`
	InBucket bool        `json:"in_bucket"`
	Steps    []traceStep `json:"steps"`
}

// traceStep is what one source made of one generation.
type traceStep struct {
	Source string `json:"source"`
	// State is a ledger.Status, a ledger.NoteKind, "ignored" or "pending".
	State      string    `json:"state"`
	Generation int64     `json:"generation,omitempty"`
	Uploaded   time.Time `json:"uploaded,omitzero"`
	JobID      string    `json:"job_id,omitempty"`
	Rows       int64     `json:"rows"`
	OpenErrors int64     `json:"open_errors"`
	Reasons    []string  `json:"reasons,omitempty"`
	// Counts is set once the generation is done, and Batch when some of its rows were counted only with others.
	*ledger.Counts
	Batch         *tracedBatch `json:"batch,omitempty"`
	AbsentColumns []string     `json:"absent_columns,omitempty"`
}

type tracedBatch struct {
	Number int64 `json:"number"`
	Files  int   `json:"files"`
	ledger.Counts
}

func (a *app) trace(ctx context.Context, s *session, args []string) error {
	name, err := objectName(s.Config, args[0])
	if err != nil {
		return err
	}
	live, exists, err := landing.Bucket{Config: s.Config, Handle: s.Storage.Bucket(s.Config.Bucket)}.Stat(ctx, name, 0)
	if err != nil {
		return err
	}
	live.Name = name
	result := trace{Object: name, InBucket: exists, Steps: []traceStep{}}
	var ignored []traceStep
	for _, source := range s.Config.SourceList() {
		file := landing.File{Object: live, Placement: landing.Place(s.Config, source, name)}
		switch {
		case file.Verdict == landing.Admitted:
			steps, err := s.traceAdmitted(ctx, source, file)
			if err != nil {
				return err
			}
			result.Steps = append(result.Steps, steps...)
		case file.Verdict == landing.Misplaced && exists:
			result.Steps = append(result.Steps, traceStep{Source: source.Name, State: string(ledger.Misplaced), Reasons: []string{file.Reason}})
		case exists:
			ignored = append(ignored, traceStep{Source: source.Name, State: "ignored", Reasons: []string{file.Reason}})
		}
	}
	if len(result.Steps) == 0 {
		result.Steps = append(result.Steps, ignored...)
	}
	if !exists && len(result.Steps) == 0 {
		return fmt.Errorf("gs://%s has no object %q, and Freshet has no record of one; give its whole name, folders included", s.Config.Bucket, name)
	}
	if a.json {
		return printJSON(a, result)
	}
	a.printTrace(s, result)
	return nil
}

func (s *session) traceAdmitted(ctx context.Context, source *config.Source, file landing.File) ([]traceStep, error) {
	book := ledger.Open(s.Env, source.Name)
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
	waiting, err := s.whyWaiting(ctx, source, book)
	if err != nil {
		return nil, err
	}

	var steps []traceStep
	add := func(object landing.Object, step traceStep) {
		if object.Generation != 0 && !slices.ContainsFunc(steps, func(s traceStep) bool { return s.Generation == object.Generation }) {
			step.Source, step.Generation, step.Uploaded = source.Name, object.Generation, object.Uploaded
			steps = append(steps, step)
		}
	}
	for _, v := range record.Versions {
		step := traceStep{State: string(v.Fate), JobID: v.JobID, Rows: v.Rows, OpenErrors: v.OpenErrors, Reasons: v.Reasons, AbsentColumns: v.Absent}
		if v.Fate != ledger.Adopted {
			step.Counts = new(v.RowCounts())
		}
		if step.Counts != nil && step.Unsplit > 0 {
			outcomes, err := book.Log.Outcomes(ctx, v.Batch, v.Batch)
			if err != nil {
				return nil, err
			}
			for _, o := range outcomes {
				step.Batch = &tracedBatch{o.Number, o.Files, o.RowCounts()}
			}
		}
		if len(v.Unknown) > 0 {
			step.Reasons = append(step.Reasons, "ignored the undeclared fields "+strings.Join(v.Unknown, ", "))
		}
		if record.Deleted {
			step.Reasons = append(step.Reasons, "its rows left the mirror when it was deleted")
		}
		add(v.Object(file.Name), step)
	}
	for _, m := range marked {
		add(m.Object, traceStep{State: "pending", Rows: m.Rows, AbsentColumns: m.Absent, Reasons: append(m.Reasons, "screened; "+waiting)})
	}
	for _, note := range notes {
		if note.Object.Name == file.Name && note.Kind != ledger.Misplaced {
			add(note.Object, traceStep{State: string(note.Kind), Reasons: []string{note.Reason}})
		}
	}
	add(file.Object, traceStep{State: "pending", Reasons: []string{"its event has not been handled; the sweep or `freshet sync` will find it"}})
	slices.SortStableFunc(steps, func(x, y traceStep) int { return x.Uploaded.Compare(y.Uploaded) })
	return steps, nil
}

func (s *session) whyWaiting(ctx context.Context, source *config.Source, book ledger.Book) (string, error) {
	controls, err := ledger.ReadControls(ctx, s.Env)
	if err != nil || controls.IsPaused(source.Name) {
		return "the source is paused", err
	}
	health, err := book.Health(ctx)
	if err != nil || health.Fault != "" {
		return health.Fault, err
	}
	return "it goes into the next batch", nil
}

func (a *app) printTrace(s *session, t trace) {
	if t.InBucket {
		a.printf("%s", t.Object)
	} else {
		a.printf("%s (no longer in the bucket)", t.Object)
	}
	for _, step := range t.Steps {
		line := step.Source + ": " + step.State
		if step.Rows > 0 || step.State == string(ledger.Merged) {
			line += ", " + phrase.Counted(step.Rows, "row")
		}
		if step.OpenErrors > 0 {
			line += ", " + phrase.Counted(step.OpenErrors, "open error record")
		}
		if step.JobID != "" {
			line += ", by job " + step.JobID
		}
		if step.Generation != 0 {
			line += fmt.Sprintf(" (generation %d, uploaded %s)", step.Generation, s.formatTime(step.Uploaded))
		}
		a.printf("  %s", line)
		if step.Counts != nil && step.State != string(ledger.Refused) {
			a.printf("    %s", describeCounts(*step.Counts))
		}
		if batch := step.Batch; batch != nil {
			a.printf("    its batch of %s: %s", phrase.Counted(batch.Files, "file"), describeCounts(batch.Counts))
		}
		if len(step.AbsentColumns) > 0 {
			a.printf("    lacks the declared columns %s, which load as NULL", strings.Join(step.AbsentColumns, ", "))
		}
		for _, reason := range step.Reasons {
			a.printf("    %s", reason)
		}
	}
}
