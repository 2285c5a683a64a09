package tracing

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

func TestListGivesTheStatesThatTraceDoes(t *testing.T) {
	p := pipelinetest.New(t, `
defaults: {columns: [{name: id, type: INT64}]}
sources:
  s: {prefix: s/, key: id}
  dump: {prefix: dump/, mode: latest, complete_when: _SUCCESS}`, pipelinetest.Options{})
	p.Put("s/dt=2026-10-06/clean", `{"id":1}`)
	p.Put("s/dt=2026-10-07/overwritten", `{"id":2}`)
	p.PutQuietly("s/dt=2026-10-07/overwritten", `{"id":3}`)
	p.Put("s/dt=2026-10-08/bad-row", "{\"id\":4}\n{\"id\":\"x\"}")
	p.Put("s/dt=2026-10-09/broken", `[{"id":5}`)
	p.Put("s/dt=2062-10-10/early", `{"id":6}`)
	p.Put("s/stray", "{}")
	p.Put("other", "{}")
	p.Put("dump/dt=2026-10-10/good", `{"id":1}`)
	p.Put("dump/dt=2026-10-10/_SUCCESS", "")
	p.Put("dump/dt=2026-10-10/late", `[{"id":1}`)
	p.Put("dump/dt=2026-10-11/waiting", `{"id":2}`)
	big := p.PutQuietly("s/dt=2026-10-05/big", `{"id":7}`)
	p.Must(ledger.Open(p.Env(), "s").Note(t.Context(), ledger.Note{Kind: ledger.Oversize, Object: landing.Object{Name: big.Name, Generation: big.Generation}}))

	entries, err := List(t.Context(), p.Env(), "")
	p.Must(err)
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprintln(e.Object, e.Source, e.State, e.OpenErrors, e.DeliveryHeld))
		trace, err := Object(t.Context(), p.Env(), e.Object, finding.Flags{})
		p.Must(err)
		if last := trace.Steps[len(trace.Steps)-1]; last.State != e.State || last.OpenErrors != e.OpenErrors {
			t.Errorf("%s: the list has %+v, and the trace %+v", e.Object, e, last)
		}
	}
	want := `dump/dt=2026-10-10/_SUCCESS  ignored 0 false
dump/dt=2026-10-10/good dump merged 0 true
dump/dt=2026-10-10/late dump refused 1 false
dump/dt=2026-10-11/waiting dump pending 0 false
other  ignored 0 false
s/dt=2026-10-05/big s oversize 0 false
s/dt=2026-10-06/clean s merged 0 false
s/dt=2026-10-07/overwritten s pending 0 false
s/dt=2026-10-08/bad-row s merged 1 false
s/dt=2026-10-09/broken s refused 1 false
s/dt=2062-10-10/early s held 0 false
s/stray s misplaced 0 false
`
	if diff := cmp.Diff(want, strings.Join(got, "")); diff != "" {
		t.Error(diff)
	}
}

type countingTransport struct {
	next  http.RoundTripper
	calls *atomic.Int64
}

func (c countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.calls.Add(1)
	return c.next.RoundTrip(r)
}

// One file a day is the hard case, because each day has its own shard.
func TestListTakesNoCallForEachObject(t *testing.T) {
	var calls atomic.Int64
	p := pipelinetest.New(t, "sources: {s: {columns: [{name: id, type: INT64}]}}", pipelinetest.Options{
		Transport: func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, &calls} },
	})
	const days = 30
	for day := 1; day <= days; day++ {
		p.PutQuietly(fmt.Sprintf("dt=2026-09-%02d/a", day), fmt.Sprintf(`{"id":%d}`, day))
	}
	p.Sweep()
	calls.Store(0)
	entries, err := List(t.Context(), p.Env(), "dt=")
	p.Must(err)
	if len(entries) != days || entries[days-1].State != "merged" || calls.Load() > 6 {
		t.Errorf("%d calls gave %+v", calls.Load(), entries)
	}
}
