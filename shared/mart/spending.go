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
	err := openLog(env).Backward(ctx, func(o outcome) bool {
		record, spent := o.State[o.Node], all[o.Node]
		if record.lastEnd().Before(since) {
			return false
		}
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

// lastEnd is that of the node's last step.
func (r record) lastEnd() time.Time {
	ends := []time.Time{{}}
	if r.Built != nil {
		ends = append(ends, r.Built.At, r.Built.Purge.At)
	}
	if r.Unerased != nil {
		ends = append(ends, r.Unerased.At)
	}
	if r.Failure != nil {
		ends = append(ends, r.Failure.At)
	}
	if r.Checked != nil {
		ends = append(ends, r.Checked.At)
	}
	return slices.MaxFunc(ends, time.Time.Compare)
}
