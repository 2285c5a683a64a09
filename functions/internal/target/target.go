// Package target turns each function's trigger into a call, and its result into an answer.
//
// Ingest and Merge take CloudEvents, yet are plain HTTP handlers that decode them with the
// CloudEvents SDK. The framework's own receiver mixes up concurrent requests, and answers a
// malformed event with a status that has it redelivered for a day.
package target

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/freshet-data/freshet/functions/ingest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/event"
)

// The function targets.
const (
	Ingest   = "Ingest"
	Merge    = "Merge"
	Backup   = "Backup"
	Watchdog = "Watchdog"
)

// Instance is a process that runs functions.
type Instance struct {
	Connect func(context.Context) (*cloud.Env, error)
	// Log takes what goes wrong before there is an environment.
	Log    *slog.Logger
	Getenv func(string) string
}

// Handlers returns the functions by target.
func (in Instance) Handlers() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		Ingest:   onEvent(in, Ingest, event.DecodeFinalized, ingest.Run),
		Merge:    onEvent(in, Merge, event.DecodeTrigger, merge.Run),
		Backup:   in.backup,
		Watchdog: in.watchdog,
	}
}

// maxEventBytes is twice Eventarc's own limit.
const maxEventBytes = 1 << 20

func onEvent[T any](in Instance, name string, decode func(*cloudevents.Event) (T, error), run func(context.Context, *cloud.Env, T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxEventBytes)
		received, err := cehttp.NewEventFromHTTPRequest(r)
		var data T
		if err == nil {
			data, err = decode(received)
		}
		if err != nil {
			in.Log.Error("malformed event acknowledged, as no retry could fix it", "function", name, "error", err.Error())
			answer(w, http.StatusOK, "ignored a malformed event: "+err.Error())
			return
		}
		in.call(w, r, name, func(ctx context.Context, env *cloud.Env) error { return run(ctx, env, data) })
	}
}

// call runs a job within the function's time. Only a transient error asks for another delivery.
func (in Instance) call(w http.ResponseWriter, r *http.Request, name string, job func(context.Context, *cloud.Env) error) {
	env, err := in.Connect(r.Context())
	if err != nil {
		in.Log.Error("start-up failed and will be tried again", "function", name, "error", err.Error())
		answer(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	env = env.With(slog.String("function", name))
	// The margin leaves a job time to hand its work over before Cloud Run ends the request.
	timeout := env.Config.Timeouts.Function.Std()
	ctx, cancel := context.WithTimeout(r.Context(), timeout-min(timeout/10, 30*time.Second))
	defer cancel()

	switch err := job(ctx, env); {
	case err == nil:
		answer(w, http.StatusOK, "ok")
	case cloud.Transient(err):
		env.Log.Warn("transient error; the call will be repeated", "error", err.Error())
		answer(w, http.StatusServiceUnavailable, err.Error())
	default:
		env.Log.Error("permanent error acknowledged, as no retry could fix it", "error", err.Error())
		answer(w, http.StatusOK, err.Error())
	}
}

func answer(w http.ResponseWriter, status int, text string) { http.Error(w, text, status) }
