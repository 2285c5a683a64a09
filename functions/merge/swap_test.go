package merge_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/cloud"
)

// hiddenAfterSwap starts a pipeline whose BigQuery, once it has been sent a swap, does not show the lake table while hidden is above zero.
func hiddenAfterSwap(t *testing.T, hidden *atomic.Int64) *pipelinetest.Pipeline {
	t.Parallel()
	var swapped atomic.Bool
	p := pipelinetest.New(t, pipeline("key: [id]"), pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/jobs") {
				swapped.CompareAndSwap(false, bytes.Contains(bodyOf(r), []byte(" COPY ")))
			} else if swapped.Load() && strings.HasSuffix(r.URL.Path, "/lake/tables/s") && hidden.Add(-1) >= 0 {
				return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody, Request: r}, nil
			}
			return next.RoundTrip(r)
		})
	}})
	p.Put(oct10+"a", rows("1 - a"))
	return p
}

func TestATableThatShowsLateAfterASwapIsStillFreshets(t *testing.T) {
	var hidden atomic.Int64
	p := hiddenAfterSwap(t, &hidden)
	hidden.Store(4) // That is more than one call waits for.
	if err := merger(p).Rebuild(t.Context(), false); !cloud.Transient(err) {
		t.Errorf("got error %v, want one that asks for another call", err)
	}
	p.Put(oct10+"b", rows("2 - b"))
	wantFault(t, p, "")
	p.Expect(lake, "1 a", "2 b")
}

func TestATableThatNeverShowsAfterASwapIsMissing(t *testing.T) {
	var hidden atomic.Int64
	p := hiddenAfterSwap(t, &hidden)
	hidden.Store(1000)
	wantError(t, merger(p).Rebuild(t.Context(), false), "does not show the rebuilt table lake.s yet")
	p.Advance(5 * time.Minute)
	wantError(t, merger(p).Sync(t.Context()), "table lake.s is missing")
}

func TestARebuildThatMayNotSetPolicyTagsSaysHowToAllowIt(t *testing.T) {
	t.Parallel()
	p := pipelinetest.New(t, pipeline("key: [id]"), pipelinetest.Options{Transport: func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/lake/tables") && bytes.Contains(bodyOf(r), []byte("policyTags")) {
				return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody, Request: r}, nil
			}
			return next.RoundTrip(r)
		})
	}})
	p.Put(oct10+"a", rows("1 - a"))
	table := p.Env().BigQuery.Dataset("lake").Table("s")
	stored, err := table.Metadata(t.Context())
	p.Must(err)
	stored.Schema[2].PolicyTags = &bigquery.PolicyTagList{Names: []string{"projects/sandbox/locations/us/taxonomies/1/policyTags/2"}}
	_, err = table.Update(t.Context(), bigquery.TableMetadataToUpdate{Schema: stored.Schema}, "")
	p.Must(err)
	wantError(t, merger(p).Rebuild(t.Context(), false), "name the tags in the Terraform module's policy_tags")
	p.Expect(lake, "1 a")
}

// bodyOf leaves the body to be read again.
func bodyOf(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // The client reports a broken one.
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}
