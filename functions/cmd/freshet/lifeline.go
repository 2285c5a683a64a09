package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spf13/cobra"
)

// Google's clients retry a refused connection for ever. So a command that uses the sandbox of `freshet dev`
// keeps one request open there, its lifeline, and ends when that does.

const lifelinePath = "/_sandbox/lifeline"

var errDevStopped = errors.New("the sandbox of `freshet dev` has stopped; start it again, then repeat this command")

const (
	// noticeTime is how long after another call's failure the lifeline may break, for the same cause.
	noticeTime = 50 * time.Millisecond
	// windUpTime is how long a command gets to end by itself. Its clean-up would wait for the sandbox too.
	windUpTime = time.Second
)

// serveLifeline holds each request until the context ends.
func serveLifeline(ctx context.Context) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush() // A command that has gone needs no answer.
		select {
		case <-ctx.Done():
		case <-r.Context().Done():
		}
	}
}

// holdLifeline has the command end when the sandbox at that address does.
func (a *app) holdLifeline(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+lifelinePath, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The goroutine does.
	if err != nil {
		return fmt.Errorf("%w (%w)", errDevStopped, errors.Unwrap(err))
	}
	go func() {
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body) // It ends with an error if dev was killed.
		if response.StatusCode == http.StatusOK { // Another sandbox has no lifeline.
			a.abort(errDevStopped)
		}
	}()
	a.hasLifeline = true
	return nil
}

// executeWhileAttached runs the command line, and gives it up if a lifeline breaks. The command is then nil.
func (a *app) executeWhileAttached(ctx context.Context, root *cobra.Command) (*cobra.Command, error) {
	type result struct {
		command *cobra.Command
		err     error
	}
	ctx, a.abort = context.WithCancelCause(ctx)
	defer a.abort(nil)
	ended := make(chan result, 1)
	go func() {
		command, err := root.ExecuteContextC(ctx)
		if err != nil && a.hasLifeline {
			time.Sleep(noticeTime)
		}
		ended <- result{command, err}
	}()
	var patience <-chan time.Time
	for cancelled := ctx.Done(); ; {
		select {
		case <-cancelled:
			if cancelled = nil; errors.Is(context.Cause(ctx), errDevStopped) {
				patience = time.After(windUpTime)
			}
		case <-patience:
			return nil, errDevStopped
		case r := <-ended:
			if r.err != nil && errors.Is(context.Cause(ctx), errDevStopped) {
				return nil, errDevStopped
			}
			return r.command, r.err
		}
	}
}
