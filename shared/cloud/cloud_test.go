package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"google.golang.org/api/googleapi"

	"github.com/freshet-data/freshet/shared/config"
)

func TestASandboxConnectionLooksForNoCredentials(t *testing.T) {
	var lookups, authorized atomic.Int32
	metadata := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { lookups.Add(1) }))
	defer metadata.Close()
	services := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorized.Add(int32(len(r.Header.Values("Authorization"))))
		_, _ = io.WriteString(w, "{}")
	}))
	defer services.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())

	env, err := Connect(t.Context(), &config.Config{Project: "p"}, Endpoints{REST: services.URL, PubSub: "127.0.0.1:1"}, NewLogger(io.Discard))
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close()
	_, storageErr := env.Storage.Bucket("b").Attrs(t.Context())
	_, bigQueryErr := env.BigQuery.Dataset("d").Metadata(t.Context())
	if err := errors.Join(storageErr, bigQueryErr); err != nil || lookups.Load()+authorized.Load() > 0 {
		t.Errorf("error %v, %d credential lookups, %d authorized requests", err, lookups.Load(), authorized.Load())
	}
}

// The expected classes follow Google's table of BigQuery error messages.
func TestTransient(t *testing.T) {
	answer := func(code int, reason string) error {
		return fmt.Errorf("call: %w", &googleapi.Error{Code: code, Errors: []googleapi.ErrorItem{{Reason: reason}}})
	}
	for _, tc := range []struct {
		err  error
		want bool
	}{
		{answer(503, "backendError"), true},
		{answer(403, "rateLimitExceeded"), true},
		{answer(429, ""), true},
		{context.DeadlineExceeded, true},
		{errors.Join(Permanentf("stopped"), answer(500, "internalError")), true},
		{answer(403, "accessDenied"), false},
		{answer(403, "quotaExceeded"), false},
		{answer(400, "invalidQuery"), false},
		{fmt.Errorf("source: %w", Permanentf("stopped")), false},
		{nil, false},
	} {
		if got := Transient(tc.err); got != tc.want {
			t.Errorf("%v: got %v", tc.err, got)
		}
	}
}
