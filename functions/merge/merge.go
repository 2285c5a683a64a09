// Package merge is the function that moves pending files into the lake: one MERGE per batch,
// under a log that lets any number of instances act as a single writer. It then builds the marts.
package merge

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Run answers a trigger message: it merges, then builds the marts that are due. One source's fault stops neither another nor the marts.
func Run(ctx context.Context, env *cloud.Env, trigger event.Trigger) error {
	if trigger.Describe {
		return ledger.RecordDeployed(ctx, env)
	}
	sources := env.Config.SourceList()
	if trigger.Source != "" {
		source, err := env.Config.Source(trigger.Source)
		if err != nil {
			return cloud.Permanentf("%w", err)
		}
		sources = []*config.Source{source}
	}
	merged := make(chan error, 1)
	var handedOver atomic.Bool
	go func() { merged <- mergeAll(ctx, env, sources, trigger.Sweep, &handedOver) }()
	var fault error
	select {
	case fault = <-merged:
	case <-time.After(env.Config.Timeouts.Function.Std() / 2):
		// A feed that never pauses must not keep the marts waiting for ever. Merging goes on meanwhile.
		if err := mart.NewBuilder(env, occasion(trigger, mart.DuringMerge)).Run(ctx); err != nil {
			env.Log.Warn("the marts are left until merging ends", "error", err.Error())
		}
		fault = <-merged
	}
	if handedOver.Load() {
		return fault // The next call builds. A second trigger message from here would double the calls each time.
	}
	return errors.Join(fault, handOver(ctx, env, mart.NewBuilder(env, occasion(trigger, mart.AfterMerge)).Run(ctx), trigger))
}

func occasion(trigger event.Trigger, otherwise mart.Trigger) mart.Trigger {
	if trigger.Sweep {
		return mart.Sweep
	}
	return otherwise
}

func mergeAll(ctx context.Context, env *cloud.Env, sources []*config.Source, sweep bool, handedOver *atomic.Bool) error {
	faults := make([]error, len(sources))
	var group errgroup.Group
	group.SetLimit(4)
	for i, source := range sources {
		group.Go(func() error {
			m := New(env, source)
			if sweep {
				faults[i] = m.Sweep(ctx)
			} else {
				faults[i] = m.Merge(ctx)
			}
			if outOfTime(ctx, faults[i]) {
				handedOver.Store(true)
			}
			faults[i] = handOver(ctx, env, faults[i], event.Trigger{Source: source.Name, Sweep: sweep})
			return nil
		})
	}
	_ = group.Wait() // The faults are in the slice.
	return errors.Join(faults...)
}

func outOfTime(ctx context.Context, fault error) bool {
	return cloud.Transient(fault) && errors.Is(ctx.Err(), context.DeadlineExceeded)
}

// handOver turns running out of time into a new trigger message: the work is sound, and the next call takes it up.
func handOver(ctx context.Context, env *cloud.Env, fault error, trigger event.Trigger) error {
	if !outOfTime(ctx, fault) {
		return fault
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	env.Log.Info("out of time; the next call goes on", "source", trigger.Source)
	return trigger.Publish(last, env)
}

// Merger works on one source, for one call.
type Merger struct {
	// Progress, if set, hears how many of the files that a sweep found have been taken in.
	Progress func(done, total int)

	intake.Intake
	warehouse warehouse.Client
	// thorough is set in a sweep or a command. It retries a permanent failure at once, and may finish a rebuild.
	thorough bool
}

// New returns the source's merger.
func New(env *cloud.Env, source *config.Source) *Merger {
	return &Merger{Intake: intake.New(env, source), warehouse: warehouse.New(env)}
}

// Merge runs batches until nothing is pending.
func (m *Merger) Merge(ctx context.Context) error { return m.record(ctx, m.drain(ctx), nil) }

// record keeps a permanent error for the watchdog, or clears the last one, and names the source in the error.
func (m *Merger) record(ctx context.Context, fault error, also func(*ledger.Health)) error {
	if !cloud.Transient(fault) {
		fault = errors.Join(fault, m.Book.UpdateHealth(ctx, func(health *ledger.Health) {
			switch {
			case fault == nil:
				health.Fault, health.FaultSince = "", time.Time{}
			case health.Fault == "":
				health.Fault, health.FaultSince = fault.Error(), m.Env.Now().UTC()
			default:
				health.Fault = fault.Error()
			}
			if also != nil {
				also(health)
			}
		}))
	}
	if fault != nil {
		return fmt.Errorf("source %s: %w", m.Source.Name, fault)
	}
	return nil
}
