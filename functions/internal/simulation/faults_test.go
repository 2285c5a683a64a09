package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	bq "google.golang.org/api/bigquery/v2"
	storage "google.golang.org/api/storage/v1"
)

// fault is what befalls one outside call.
type fault int

const (
	dieBefore fault = iota + 1
	dieAfter
	stallBefore
	stallAfter
	loseReply
	unavailable
	rateLimited
)

func (f fault) String() string {
	return [...]string{"", "dies before", "dies after", "stalls before", "stalls after", "loses the reply", "gets a 503", "is rate limited"}[f]
}

// instance is one call of a function or a command.
type instance struct {
	faults map[int64]fault
	calls  atomic.Int64
	kill   context.CancelFunc
	// diesWaiting has it die, not stall, when the job that it waits for is held up.
	diesWaiting bool
	// quiet is closed once the call has stalled or ended, so that the schedule may go on.
	quiet    chan struct{}
	hush     func()
	resumed  chan struct{}
	resume   func()
	done     chan struct{}
	appended atomic.Bool
	// beforeSwap, if set, is asked before each of a swap's jobs whether to die. swapped says that the call started one.
	beforeSwap func() bool
	swapped    atomic.Bool
	// feed, if set, is called before each listing of the bucket and each job.
	feed func()
	// err is a command's result, once it is done.
	err error
}

// maxCalls is far more than any instance needs, unless it goes round in circles.
const maxCalls = 5000

type instanceKey struct{}

func newInstance(random *rand.Rand, faulty bool) *instance {
	in := &instance{faults: map[int64]fault{}, quiet: make(chan struct{}), resumed: make(chan struct{}), done: make(chan struct{})}
	in.hush, in.resume = sync.OnceFunc(func() { close(in.quiet) }), sync.OnceFunc(func() { close(in.resumed) })
	if faulty {
		in.diesWaiting = random.IntN(2) == 0
		// Ingest makes about 15 calls and Merge about 40, so every step of both gets its share.
		for _, within := range []int64{15, 45}[:random.IntN(3)] {
			in.faults[random.Int64N(within)] = fault(1 + random.IntN(int(rateLimited)))
		}
	}
	return in
}

// faultyCommand spreads the faults over the many calls of a command.
func faultyCommand(random *rand.Rand) *instance {
	in := newInstance(random, oneIn(random, 2))
	in.faults[random.Int64N(150)] = fault(1 + random.IntN(int(rateLimited)))
	return in
}

// mayDieInSwap has half of the instances die before the first or the second job of a swap.
func (in *instance) mayDieInSwap(random *rand.Rand) {
	if jobsLeft := random.IntN(4); jobsLeft < 2 {
		in.beforeSwap = func() bool {
			jobsLeft--
			return jobsLeft < 0
		}
	}
}

func calmInstance() *instance { return newInstance(nil, false) }

func (in *instance) isDone() bool {
	select {
	case <-in.done:
		return true
	default:
		return false
	}
}

func (in *instance) describe() string {
	var text string
	for _, call := range slices.Sorted(maps.Keys(in.faults)) {
		text += fmt.Sprintf(", %s at call %d", in.faults[call], call)
	}
	return text
}

func (in *instance) stall() {
	in.hush()
	<-in.resumed
}

// sabotage takes one of the product's safeguards out, from outside.
type sabotage string

const (
	withoutLog   sabotage = "batch log"
	withoutGuard sabotage = "newest-wins guard"
	withoutSweep sabotage = "sweep"
)

// network stands between the functions and the sandbox.
type network struct {
	next     http.RoundTripper
	jobs     *jobs
	sabotage sabotage
}

func (n network) RoundTrip(r *http.Request) (*http.Response, error) {
	in, _ := r.Context().Value(instanceKey{}).(*instance)
	if in == nil {
		return n.next.RoundTrip(r)
	}
	var befalls fault
	// Polling depends on timing, so it does not count toward the call that a fault is planned for.
	if polling := r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/jobs/"); !polling {
		befalls = in.faults[in.calls.Add(1)-1]
	} else if n.jobs.holding() {
		befalls = stallBefore
		if in.diesWaiting {
			befalls = dieBefore
		}
	}

	swapJob, isJob := swapJobOf(r)
	if in.feed != nil && (isJob || strings.HasSuffix(r.URL.Path, "/b/landing/o")) {
		in.feed()
	}
	if swapJob != "" {
		n.jobs.swaps.Store(swapJob, true)
		if in.beforeSwap != nil && in.beforeSwap() {
			befalls = dieBefore
		}
	}

	if in.calls.Load() > maxCalls {
		befalls = dieBefore
	}

	switch befalls {
	case dieBefore:
		in.kill()
	case stallBefore:
		in.stall()
	case unavailable:
		return refusal(r, http.StatusServiceUnavailable, "backendError"), nil
	case rateLimited:
		if strings.HasPrefix(r.URL.Path, "/bigquery/") {
			return refusal(r, http.StatusForbidden, "rateLimitExceeded"), nil
		}
		return refusal(r, http.StatusTooManyRequests, "rateLimitExceeded"), nil
	}
	response, err := n.send(in, r)
	if err == nil && swapJob != "" && response.StatusCode == http.StatusOK {
		in.swapped.Store(true)
	}
	switch {
	case err != nil:
	case befalls == stallAfter:
		in.stall()
	case befalls == dieAfter:
		in.kill()
		return nil, errors.Join(context.Canceled, response.Body.Close())
	case befalls == loseReply:
		return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
	}
	return response, err
}

// swapJobOf reports whether the request submits a job, and returns its id if it is part of a swap.
func swapJobOf(r *http.Request) (id string, isJob bool) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/jobs") {
		return "", false
	}
	body, _ := io.ReadAll(r.Body) // The client has it in memory.
	r.Body = io.NopCloser(bytes.NewReader(body))
	var job bq.Job
	if json.Unmarshal(body, &job) == nil && job.Configuration.Labels[taskLabel] == swapTask {
		id = job.JobReference.JobId
	}
	return id, true
}

func refusal(r *http.Request, status int, reason string) *http.Response {
	if r.Body != nil {
		_ = r.Body.Close()
	}
	body := fmt.Sprintf(`{"error":{"code":%d,"message":"injected","errors":[{"reason":%q}]}}`, status, reason)
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r}
}

func (n network) send(in *instance, r *http.Request) (*http.Response, error) {
	query := r.URL.Query()
	switch {
	case n.sabotage == withoutGuard && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs"):
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		body = newestWinsGuard.ReplaceAll(body, []byte("WHEN MATCHED THEN"))
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	case n.sabotage == withoutLog && strings.HasSuffix(query.Get("name"), entrySuffix):
		// Each instance writes its own batch over whatever is there...
		in.appended.Store(r.Method == http.MethodPost)
		query.Del("ifGenerationMatch")
		r.URL.RawQuery = query.Encode()
	case n.sabotage == withoutLog && strings.HasSuffix(query.Get("prefix"), logFolder) && !in.appended.Swap(false):
		// ...and does not see that another is under way.
		query.Set("maxResults", "2")
		r.URL.RawQuery = query.Encode()
		return withoutOpenEntry(n.next.RoundTrip(r))
	}
	return n.next.RoundTrip(r)
}

func withoutOpenEntry(response *http.Response, err error) (*http.Response, error) {
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var page storage.Objects
	if err := json.NewDecoder(response.Body).Decode(&page); err != nil {
		return nil, err
	}
	page.Items = slices.DeleteFunc(page.Items, func(o *storage.Object) bool { return strings.HasSuffix(o.Name, entrySuffix) })
	page.NextPageToken = ""
	body, err := json.Marshal(page)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// jobs fails and holds up BigQuery jobs between their snapshot and their commit.
type jobs struct {
	mutex  sync.Mutex
	random *rand.Rand
	calm   bool
	held   []chan struct{}
	// arrivals, if set, has every job held, and hears of each.
	arrivals chan struct{}
	// swaps holds the ids of swaps' jobs, which may also run out of time.
	swaps sync.Map
	// untilFluke counts down the jobs before the one that fails as if a row had made it, though none has.
	// Below zero there is none to come. flukeDone is set by that job, and cleared by whoever tells of it.
	untilFluke int
	flukeDone  atomic.Bool
}

var transientJobErrors = []*bq.ErrorProto{
	{Reason: "invalidQuery", Message: "Could not serialize access to table sandbox:lake.s due to concurrent update"},
	{Reason: "jobBackendError", Message: "injected"},
	{Reason: "jobRateLimitExceeded", Message: "injected"},
}

func (j *jobs) beforeCommit(id string) *bq.ErrorProto {
	j.mutex.Lock()
	if j.calm || !strings.HasPrefix(id, batchJobPrefix) {
		j.mutex.Unlock()
		return nil
	}
	if j.untilFluke--; j.untilFluke == -1 {
		j.flukeDone.Store(true)
		j.mutex.Unlock()
		return &bq.ErrorProto{Reason: "invalidQuery", Message: "injected"}
	}
	draw, release := j.random.IntN(20), make(chan struct{})
	if j.arrivals != nil {
		draw = 19
		j.arrivals <- struct{}{}
	}
	if draw < 15 {
		close(release)
	} else {
		j.held = append(j.held, release)
	}
	j.mutex.Unlock()
	<-release
	if draw < len(transientJobErrors) {
		return transientJobErrors[draw]
	}
	if _, isSwap := j.swaps.Load(id); isSwap && draw < 8 {
		return &bq.ErrorProto{Reason: "stopped", Message: "Job execution was cancelled: Job timed out"}
	}
	return nil
}

// holdAll holds each job until the next release.
func (j *jobs) holdAll() (arrivals <-chan struct{}) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.calm, j.arrivals = false, make(chan struct{}, maxCalls)
	return j.arrivals
}

func (j *jobs) holding() bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return len(j.held) > 0
}

// release lets the held jobs commit. While calm, no job is touched.
func (j *jobs) release(calm bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	for _, release := range j.held {
		close(release)
	}
	j.held, j.calm, j.arrivals = nil, calm, nil
}
