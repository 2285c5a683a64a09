package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/googleapis/gax-go/v2"
)

// maxDeliveries stands in for Eventarc's day of retries, after which an event is dropped.
const maxDeliveries = 6

// trigger delivers events to one function, as Eventarc does: in any order, and again until they are acknowledged.
type trigger struct {
	url string
	// instances holds a token for each call in flight.
	instances chan struct{}
}

// eventarc carries all events of a sandbox.
type eventarc struct {
	ctx    context.Context
	client *http.Client

	mutex       sync.Mutex
	triggers    map[string]trigger // by event type
	outstanding int
	// idle is closed while nothing is outstanding.
	idle    chan struct{}
	dropped []string
}

func newEventarc(ctx context.Context) *eventarc {
	e := &eventarc{
		ctx: ctx, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}},
		triggers: map[string]trigger{}, idle: make(chan struct{}),
	}
	close(e.idle)
	return e
}

func (e *eventarc) route(eventType, url string, instances int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.triggers[eventType] = trigger{url, make(chan struct{}, instances)}
}

// NewEvent builds a CloudEvent with a fresh id.
func NewEvent[T any](eventType, source, subject string, at time.Time, data T) cloudevents.Event {
	event := cloudevents.New()
	event.SetID(rand.Text())
	event.SetType(eventType)
	event.SetSource(source)
	event.SetSubject(subject)
	event.SetTime(at)
	_ = event.SetData(cloudevents.ApplicationJSON, data) // Its callers' types always encode.
	return event
}

func (e *eventarc) send(event cloudevents.Event) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	to, routed := e.triggers[event.Type()]
	if !routed {
		return
	}
	e.outstanding++
	if e.outstanding == 1 {
		e.idle = make(chan struct{})
	}
	go func() {
		err := e.deliver(to, event)
		e.mutex.Lock()
		defer e.mutex.Unlock()
		if err != nil {
			e.dropped = append(e.dropped, err.Error())
		}
		e.outstanding--
		if e.outstanding == 0 {
			close(e.idle)
		}
	}()
}

func (e *eventarc) deliver(to trigger, event cloudevents.Event) error {
	backoff := gax.Backoff{Initial: 100 * time.Millisecond, Max: 5 * time.Second}
	for delivery := 1; ; delivery++ {
		to.instances <- struct{}{}
		err := Deliver(e.ctx, e.client, to.url, event)
		<-to.instances
		if err == nil || delivery == maxDeliveries || gax.Sleep(e.ctx, backoff.Pause()) != nil {
			return err
		}
	}
}

// Deliver posts an event once, in binary mode, and fails unless it is acknowledged.
func Deliver(ctx context.Context, client *http.Client, url string, event cloudevents.Event) error {
	request, err := cehttp.NewHTTPRequestFromEvent(ctx, url, event)
	if err != nil {
		return err
	}
	if subject := event.Subject(); subject != "" {
		request.Header.Set("Ce-Subject", headerValue(subject))
	}
	return call(client, request)
}

// headerValue percent-encodes text as the CloudEvents HTTP binding requires. The SDK leaves that out.
func headerValue(text string) string {
	var encoded []byte
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || b == '"' || b == '%' {
			encoded = fmt.Appendf(encoded, "%%%02X", b)
		} else {
			encoded = append(encoded, b)
		}
	}
	return string(encoded)
}

func call(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

// wait returns once no event is outstanding, with the faults of those dropped since the last wait.
func (e *eventarc) wait(ctx context.Context) ([]string, error) {
	e.mutex.Lock()
	idle := e.idle
	e.mutex.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-idle:
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	dropped := e.dropped
	e.dropped = nil
	return dropped, nil
}
