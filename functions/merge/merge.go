// Package merge is the function that moves pending files into the lake: one MERGE per batch,
// under a log that lets any number of instances act as a single writer. It then builds the marts.
//
// Under internal/, package plan decides each step without any I/O, with what package mode says for the source's
// mode. Package engine observes and performs, package statement writes the SQL, and package repair has the commands.
package merge

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/freshet-data/freshet/functions/merge/loads"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/parallel"
)

// Run answers a trigger message: it merges, then builds the marts that are due. A sweep also updates
// the table of loads. One source's fault stops neither another nor the marts.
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
		if err := mart.NewBuilder(env, martTrigger(trigger, mart.DuringMerge)).Run(ctx); err != nil {
			env.Log.Warn("the marts are left until merging ends", "error", err.Error())
		}
		fault = <-merged
	}
	if handedOver.Load() {
		return fault // The next call builds. A second trigger message from here would double the calls each time.
	}
	derived := mart.NewBuilder(env, martTrigger(trigger, mart.AfterMerge)).Run(ctx)
	if trigger.Sweep {
		_, err := loads.Update(ctx, env)
		derived = errors.Join(derived, err)
	}
	return errors.Join(fault, handOver(ctx, env, derived, trigger))
}

func martTrigger(trigger event.Trigger, otherwise mart.Trigger) mart.Trigger {
	if trigger.Sweep {
		return mart.Sweep
	}
	return otherwise
}

func mergeAll(ctx context.Context, env *cloud.Env, sources []*config.Source, sweep bool, handedOver *atomic.Bool) error {
	work := (*Merger).Merge
	if sweep {
		work = (*Merger).Sweep
	}
	return errors.Join(parallel.Map(parallel.Files, sources, func(source *config.Source) error {
		err := work(New(env, source), ctx)
		if outOfTime(ctx, err) {
			handedOver.Store(true)
		}
		return handOver(ctx, env, err, event.Trigger{Source: source.Name, Sweep: sweep})
	})...)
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
