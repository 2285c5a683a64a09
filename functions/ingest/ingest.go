// Package ingest is the function that Cloud Storage calls for each new object. It checks the
// path, screens the content, wakes Merge and refreshes the Source table.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// Run hands the object to each source whose prefix it is under. One source's fault does not stop another.
func Run(ctx context.Context, env *cloud.Env, finalized event.Finalized) error {
	if finalized.Bucket != env.Config.Bucket {
		env.Log.Warn("event passed over: it is from another bucket", "bucket", finalized.Bucket, "object", finalized.Object.Name)
		return nil
	}
	var faults []error
	for _, source := range env.Config.SourceList() {
		if !strings.HasPrefix(finalized.Object.Name, source.Prefix) {
			continue
		}
		file := landing.File{Object: finalized.Object, Placement: landing.Place(env.Config, source, finalized.Object.Name)}
		if err := receive(ctx, intake.New(env, source), file); err != nil {
			faults = append(faults, fmt.Errorf("source %s: %w", source.Name, err))
		}
	}
	return errors.Join(faults...)
}

func receive(ctx context.Context, in intake.Intake, file landing.File) error {
	var found progress
	var err error
	switch file.Verdict {
	case landing.Misplaced:
		err = in.Note(ctx, ledger.Misplaced, file.Object, file.Reason)
	case landing.Admitted:
		found, err = admit(ctx, in, file)
		if found.waits && err == nil {
			// The marker is written before this look, so either it or the completing object's event wakes Merge.
			var completion landing.Completion
			completion, err = in.Landing.Completion(ctx, in.Source, file.Name)
			found.waits = completion.Awaited(file.Name) == ""
		}
	}
	if (found.waits || file.Completes) && err == nil {
		err = event.Trigger{Source: in.Source.Name}.Publish(ctx, in.Env)
	}
	if err == nil && ctx.Err() == nil {
		refreshSourceTable(ctx, in, file, found)
	}
	return err
}

// progress is how far a generation has come.
type progress struct {
	// known says that it has been screened, and waits that Merge has yet to take it.
	known, waits bool
	misread      report.Misreading
	// state is nil unless it had to be read.
	state *ledger.State
}

// admit screens the generation, unless that has been done.
func admit(ctx context.Context, in intake.Intake, file landing.File) (progress, error) {
	// The event is only a hint: the upload time that ranks rows comes from the bucket, as in a sweep.
	object, exists, err := in.Landing.Stat(ctx, file.Name, file.Generation)
	if err != nil {
		return progress{}, err
	} else if exists {
		file.Object = object
	}
	found, err := progressOf(ctx, in, file, exists)
	if found.known || err != nil {
		return found, err
	}
	if exists {
		switch screened, err := in.Take(ctx, file, 0); {
		case errors.Is(err, intake.ErrOversize):
			return found, nil
		case !errors.Is(err, intake.ErrGone):
			return progress{known: true, waits: true, misread: screened.Misread, state: found.state}, err
		}
	}
	return found, in.NoteMissed(ctx, file.Object)
}

// progressOf looks for the generation among the pending, then among the done: the order in which it moves.
func progressOf(ctx context.Context, in intake.Intake, file landing.File, exists bool) (progress, error) {
	marked, waits, err := in.Book.Marked(ctx, ledger.MarkerKey(file, 0))
	if waits || err != nil {
		return progress{known: waits, waits: waits, misread: marked.Misread}, err
	}
	state, err := in.Book.State(ctx)
	if err != nil {
		return progress{}, err
	}
	var version ledger.Version
	var known bool
	switch done := in.Book.Ledger(state.Epoch); {
	case !exists: // The event's time of upload may not be the bucket's.
		var record ledger.Record
		record, err = done.Record(ctx, file.Name, file.Day)
		version, known = record.Version(file.Generation)
	case state.LastUpload.IsZero() || !file.Uploaded.After(state.LastUpload):
		version, known, err = done.Version(ctx, file)
	}
	if known {
		in.Env.Log.Info("repeated event: the generation is done", "object", file.Name, "generation", file.Generation)
	}
	return progress{known: known, misread: version.Misreading(), state: &state}, err
}

// refreshTime is short because Google's client waits out a rate limit for as long as it is allowed.
const refreshTime = 20 * time.Second

// refreshSourceTable never fails the event: the lake does not depend on it, and the sweep makes it good.
func refreshSourceTable(ctx context.Context, in intake.Intake, file landing.File, found progress) {
	ctx, cancel := context.WithTimeout(ctx, refreshTime)
	defer cancel()
	controls, err := ledger.ReadControls(ctx, in.Env)
	if err == nil && !controls.IsPaused(in.Source.Name) {
		table := sourcetable.New(in.Env, in.Source)
		if found.state != nil {
			table = table.Knowing(*found.state)
		}
		err = table.Notice(ctx, []sourcetable.File{{File: file, Misread: found.misread}}, found.waits)
	}
	if err != nil {
		in.Env.Log.Warn("the Source table is left for the next merge or sweep", "object", file.Name, "error", err.Error())
	}
}
