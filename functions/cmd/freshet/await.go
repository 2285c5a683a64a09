package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

// awaitFiles waits for the sandbox to be idle or, in Google Cloud, for the ledger to show the files.
func (s *session) awaitFiles(ctx context.Context, watches []*watch, files []upload) error {
	if s.sandbox != nil {
		return s.sandbox.idle(ctx)
	}
	patience := s.Config.Timeouts.Function.Std() + s.Config.Timeouts.Query.Std()
	deadline := time.Now().Add(patience)
	for _, w := range watches {
		for _, file := range files {
			placement := landing.Place(s.Config, w.source, file.object.Name)
			for settled := placement.Verdict != landing.Admitted; !settled; {
				var err error
				settled, err = w.settled(ctx, s, landing.File{Object: file.object, Placement: placement})
				if err != nil {
					return err
				} else if time.Now().After(deadline) {
					return fmt.Errorf("%q is not merged after %s; `freshet trace --cloud` shows where it is", file.object.Name, patience)
				} else if !settled {
					_ = gax.Sleep(ctx, time.Second) // The next call reports a cancelled context.
				}
			}
		}
	}
	return nil
}

// settled reports whether the file's batch has ended, or none will begin until someone acts.
func (w *watch) settled(ctx context.Context, s *session, file landing.File) (bool, error) {
	head, err := w.book.Log.Head(ctx)
	if err != nil {
		return false, err
	}
	record, err := w.book.Ledger(ledger.StateOf(head).Epoch).Record(ctx, file.Name, file.Day)
	if version, done := record.Version(file.Generation); done || err != nil {
		return head.Number > version.Batch || head.Number == version.Batch && head.Open == nil, err
	}
	controls, controlsErr := ledger.ReadControls(ctx, s.Env)
	health, healthErr := w.book.Health(ctx)
	return controls.IsPaused(w.source.Name) || health.Fault != "", errors.Join(controlsErr, healthErr)
}

// judge adds to a watch what the log does not show: misplaced files, a source that has stopped, and files left behind.
func (w *watch) judge(ctx context.Context, s *session, files []upload) error {
	var admitted []landing.File
	for _, file := range files {
		switch placement := landing.Place(s.Config, w.source, file.object.Name); placement.Verdict {
		case landing.Misplaced:
			w.misplaced = append(w.misplaced, ledger.Problem{File: file.object.Name, Reason: "misplaced: " + placement.Reason, At: file.object.Uploaded})
		case landing.Admitted:
			admitted = append(admitted, landing.File{Object: file.object, Placement: placement})
		}
	}
	health, err := w.book.Health(ctx)
	if err != nil {
		return err
	}
	if health.Fault != "" {
		w.fault = fmt.Errorf("source %s: %s", w.source.Name, health.Fault)
		return nil
	}
	return w.findLeftBehind(ctx, s, admitted)
}

// findLeftBehind notices a file whose event a function acknowledged without merging it, as it does after a permanent error.
func (w *watch) findLeftBehind(ctx context.Context, s *session, files []landing.File) error {
	controls, err := ledger.ReadControls(ctx, s.Env)
	if err != nil || controls.IsPaused(w.source.Name) {
		return err
	}
	state, err := w.book.State(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, file := range files {
		names = append(names, file.Shard())
	}
	shards, err := w.book.Ledger(state.Epoch).Read(ctx, names...)
	if err != nil {
		return err
	}
	for _, file := range files {
		if _, done := shards[file.Shard()].Records[file.Name].Version(file.Generation); !done {
			w.fault = fmt.Errorf("source %s: %q was uploaded and not merged; `freshet sync` tries again and shows the cause", w.source.Name, file.Name)
			break
		}
	}
	return nil
}

func (a *app) repeatEvents(ctx context.Context, s *session, files []upload) error {
	watches, err := s.watch(ctx, concerned(s.Config, files))
	for _, file := range files {
		if err == nil {
			err = s.sandbox.announce(ctx, file.object.Name)
		}
	}
	if err == nil {
		err = s.sandbox.idle(ctx)
	}
	jobs := 0
	for _, w := range watches {
		again, resultErr := w.result(ctx, ledger.Controls{})
		jobs, err = jobs+again.Jobs, errors.Join(err, resultErr)
	}
	step, positionErr := mart.Position(ctx, s.Env)
	if len(watches) > 0 {
		jobs += int(step - watches[0].lastStep)
	}
	err = errors.Join(err, positionErr)
	if err == nil {
		a.notef("delivered %s again, which ran %s", phrase.Counted(len(files), "event"), phrase.Counted(jobs, "job"))
	}
	return err
}
