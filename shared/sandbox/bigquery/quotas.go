package bigquery

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

// rateLimit allows count events in any window, for each subject of its counter.
type rateLimit struct {
	counter string
	count   int
	window  time.Duration
	reason  fault.Reason
	message string
}

var (
	tableUpdates = rateLimit{"updates", 5, 10 * time.Second, fault.RateLimitExceeded,
		"Exceeded rate limits: too many table update operations for this table."}
	partitionedTableUpdates = rateLimit{"partitioned updates", 50, 10 * time.Second, fault.RateLimitExceeded,
		"Exceeded rate limits: too many partitioned table update operations for this table."}
	tableInserts = rateLimit{"inserts", 10, time.Second, fault.RateLimitExceeded,
		"Exceeded rate limits: too many api requests per user per method for this user_method."}
	dmlStatements = rateLimit{"dml", 25, 10 * time.Second, fault.RateLimitExceeded,
		"Exceeded rate limits: too many table dml insert operations for this table."}
	tableModifications = rateLimit{"modifications", 1500, 24 * time.Hour, fault.QuotaExceeded,
		"Quota exceeded: Your table exceeded quota for imports or query appends per table."}
	partitionModifications = rateLimit{"partition modifications", 30_000, 24 * time.Hour, fault.QuotaExceeded,
		"Quota exceeded: Your table exceeded quota for Number of partition modifications to a column partitioned table."}
)

// The limits on UPDATE, DELETE and MERGE statements for one table.
const (
	maxRunningMutations = 2
	maxQueuedMutations  = 20
)

type quotas struct {
	enforced bool
	now      func() time.Time

	mu     sync.Mutex
	events map[quotaKey][]time.Time
	queues map[tableID]*mutationQueue
}

type quotaKey struct{ counter, subject string }

type mutationQueue struct {
	running     chan struct{}
	outstanding int
}

// spend records an event, or refuses it if the limit is reached.
func (q *quotas) spend(limit rateLimit, subject string) error { return q.spendMany(limit, subject, 1) }

func (q *quotas) spendMany(limit rateLimit, subject string, events int) error {
	if !q.enforced {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.events == nil {
		q.events = map[quotaKey][]time.Time{}
	}
	key, now := quotaKey{limit.counter, subject}, q.now()
	q.events[key] = slices.DeleteFunc(q.events[key], func(at time.Time) bool { return now.Sub(at).Abs() >= limit.window })
	if len(q.events[key])+events > limit.count {
		return limit.reason.Errorf("%s", limit.message)
	}
	q.events[key] = append(q.events[key], slices.Repeat([]time.Time{now}, events)...)
	return nil
}

// spendDML also uses up the allowance of table updates, which never refuses DML itself.
func (q *quotas) spendDML(id tableID) error {
	if err := q.spend(dmlStatements, id.String()); err != nil {
		return err
	}
	raised := tableUpdates
	raised.count += dmlStatements.count
	return q.spend(raised, id.String())
}

// awaitTurn waits until a mutating statement may run on the table, and reports whether it had to.
func (q *quotas) awaitTurn(ctx context.Context, id tableID) (release func(), waited bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.queues == nil {
		q.queues = map[tableID]*mutationQueue{}
	}
	if q.queues[id] == nil {
		q.queues[id] = &mutationQueue{running: make(chan struct{}, maxRunningMutations)}
	}
	queue := q.queues[id]
	if q.enforced && queue.outstanding >= maxRunningMutations+maxQueuedMutations {
		return nil, false, fault.ResourcesExceeded.Errorf("Resources exceeded during query execution: Too many DML statements outstanding against table %s, limit is %d.", id, maxQueuedMutations)
	}
	waited = queue.outstanding >= maxRunningMutations
	queue.outstanding++
	q.mu.Unlock()
	select {
	case queue.running <- struct{}{}:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	q.mu.Lock()
	if err != nil {
		queue.outstanding--
		return nil, waited, err
	}
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		queue.outstanding--
		<-queue.running
	}, waited, nil
}
