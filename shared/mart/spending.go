package mart

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
)

// Spent is what the builds and checks of one mart, or the checks of one source, have cost.
type Spent struct {
	Builds, BytesBilled int64
	// Rows is the size of the table after the last of those builds.
	Rows int64
}

// Spending returns that of each node since a time.
func Spending(ctx context.Context, env *cloud.Env, since time.Time) (map[string]Spent, error) {
	all := map[string]Spent{}
	err := openLog(env).Since(ctx, since, outcome.ended, func(o outcome) bool {
		record, spent := o.State[o.Node], all[o.Node]
		for _, job := range o.Jobs {
			spent.BytesBilled += job.BytesBilled
		}
		if o.Task == BuildTask && len(o.Jobs) > 0 {
			if spent.Builds++; spent.Builds == 1 && record.Built != nil && record.Built.Rows != nil {
				spent.Rows = *record.Built.Rows
			}
		}
		all[o.Node] = spent
		return true
	})
	return all, err
}

// ended returns the time at which the step ended. For format version 1 it goes by the latest time in the state.
func (o outcome) ended() time.Time {
	ends := []time.Time{o.Time}
	for _, r := range o.State {
		if r.Built != nil {
			ends = append(ends, r.Built.At)
		}
		if r.Failure != nil {
			ends = append(ends, r.Failure.At)
		}
		if r.Checked != nil {
			ends = append(ends, r.Checked.At)
		}
	}
	return slices.MaxFunc(ends, time.Time.Compare)
}
