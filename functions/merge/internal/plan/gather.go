package plan

import "time"

// A batch waits for the rest of a burst, because each is billed at least a minimum and builds the marts.
const (
	shortestGather = 100 * time.Millisecond
	longestGather  = 10 * time.Second
)

// gathering is how a call has waited since its last batch.
type gathering struct {
	files int
	took  time.Duration
}

// gather waits while several files are pending and more keep coming. A lone file never waits, and nor does a command or a sweep.
func gather(f *Facts) Step {
	files, so := len(f.Pending.Waiting), f.Call.gathering
	if f.Call.Goal != UntilIdle || files <= max(1, so.files) || files >= MaxBatchFiles || so.took >= longestGather {
		return nil
	}
	return Gather{Files: files, For: shortestGather + so.took/10}
}

// Gathered records that the call has taken the step.
func (c *Call) Gathered(step Gather) {
	c.gathering = gathering{step.Files, c.gathering.took + step.For}
}
