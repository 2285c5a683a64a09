package sandbox

import (
	"sync/atomic"
	"time"
)

// Clock is the sandbox's time. It runs at the real pace from wherever it was last set.
type Clock struct{ ahead atomic.Int64 }

// Now reads the clock.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())).Round(0) }

// Set moves the clock to t.
func (c *Clock) Set(t time.Time) { c.ahead.Store(int64(time.Until(t))) }
