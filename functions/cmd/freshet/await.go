package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

// awaitFiles waits for the sandbox to be idle or, in Google Cloud, for the ledger to show the files.
func (s *session) awaitFiles(ctx context.Context, watches []*watch, files []parcel) error {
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
				if settled, err = w.settled(ctx, s, landing.File{Object: file.object, Placement: placement}); err != nil {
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

// judge adds to a watch what the log does not show: misplaced files, and a source that has stopped.
func (w *watch) judge(ctx context.Context, cfg *config.Config, files []parcel) error {
	for _, file := range files {
		if placement := landing.Place(cfg, w.source, file.object.Name); placement.Verdict == landing.Misplaced {
			w.misplaced = append(w.misplaced, ledger.Trouble{File: file.object.Name, Reason: "misplaced: " + placement.Reason, At: file.object.Uploaded})
		}
	}
	health, err := w.book.Health(ctx)
	if health.Fault != "" {
		w.fault = fmt.Errorf("source %s: %s", w.source.Name, health.Fault)
	}
	return err
}

func (a *app) repeatEvents(ctx context.Context, s *session, files []parcel) error {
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
	if err = errors.Join(err, positionErr); err == nil {
		a.notef("delivered %s again, which ran %s", phrase.Counted(len(files), "event"), phrase.Counted(jobs, "job"))
	}
	return err
}
