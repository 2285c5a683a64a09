package notify

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/config"
)

var sample = Alert{
	Incident: "landing/sales/1", Event: Opened, Project: "shop", Layer: "landing", Name: "sales", State: "stale", Code: "feed_quiet",
	Title: "Freshet: landing sales is stale", Reason: "file <!channel> & *co*\nNext: something else", Next: "freshet sync sales --cloud",
	Since: time.Date(2026, 10, 12, 8, 0, 0, 0, time.UTC), At: time.Date(2026, 10, 12, 8, 15, 0, 0, time.UTC), Affected: []string{"lake sales"},
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestBodies(t *testing.T) {
	for format, want := range map[config.AlertFormat]string{
		config.SlackAlerts: `{"mrkdwn": false, "unfurl_links": false, "text": "Freshet: landing sales is stale (project shop)\n` +
			`Cause: file &lt;!channel&gt; &amp; *co* Next: something else\nSince: 2026-10-12 08:00 UTC\nAlso stale: lake sales\nNext: freshet sync sales --cloud"}`,
		config.JSONAlerts: `{"version": 1, "incident": "landing/sales/1", "event": "opened", "project": "shop", "layer": "landing", "name": "sales",
			"state": "stale", "code": "feed_quiet", "title": "Freshet: landing sales is stale", "reason": "file <!channel> & *co*\nNext: something else",
			"since": "2026-10-12T08:00:00Z", "at": "2026-10-12T08:15:00Z", "next": "freshet sync sales --cloud", "affected": ["lake sales"]}`,
	} {
		bodies := make(chan []byte, 1)
		server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
				t.Errorf("got %s of %s", r.Method, r.Header.Get("Content-Type"))
			}
			body, _ := io.ReadAll(r.Body)
			bodies <- body
		})
		if err := (Webhook{server.URL, format}).Send(t.Context(), sample); err != nil {
			t.Fatal(err)
		}
		var got, wanted map[string]any
		if err := errors.Join(json.Unmarshal(<-bodies, &got), json.Unmarshal([]byte(want), &wanted)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(wanted, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", format, diff)
		}
	}
}

func TestFailuresKeepTheURLSecret(t *testing.T) {
	const secret = "/T000/secret-token"
	answering := func(status int) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == secret {
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, r.URL.Path, status)
			}
		}).URL + secret
	}
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).URL + secret
	for url, want := range map[string]string{
		answering(http.StatusInternalServerError): "answered 500",
		answering(http.StatusFound):               "answered 302",
		answering(http.StatusTooManyRequests):     "answered 429",
		answering(http.StatusBadRequest):          "alerts.format",
		hangsUp:                                   "could not be reached",
		"127.0.0.1" + secret:                      "is not a URL",
		hangsUp + "%zz":                           "is not a URL",
	} {
		err := Webhook{url, config.SlackAlerts}.Send(t.Context(), sample)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q and no part of the URL", err, want)
		}
		if rejected := errors.Is(err, ErrRejected); rejected != (want == "alerts.format") {
			t.Errorf("%v: rejected is %t", err, rejected)
		}
	}
}

func TestWaitsOutAShortRateLimit(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err := (Webhook{server.URL, config.SlackAlerts}).Send(t.Context(), sample); err != nil || calls.Load() != 2 {
		t.Errorf("got %v after %d calls, want success after 2", err, calls.Load())
	}
}
