package merge_test

import (
	"sync"
	"testing"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/functions/merge/loads"
)

const twoSources = `
defaults: {columns: [{name: id, type: INT64}]}
sources:
  a: {prefix: a/, key: [id]}
  b: {prefix: b/, complete_when: _SUCCESS}`

const loadStates = "SELECT file, state FROM lake.freshet_loads ORDER BY file, generation"

func startTwoSources(t *testing.T) *pipelinetest.Pipeline {
	t.Parallel()
	return pipelinetest.New(t, twoSources, pipelinetest.Options{})
}

func expectLoadsJobs(t *testing.T, p *pipelinetest.Pipeline, want int) {
	t.Helper()
	before := p.AllJobs()
	if ranJob, err := loads.Update(t.Context(), p.Env()); err != nil || p.AllJobs()-before != want || ranJob != (want > 0) {
		t.Errorf("it ran %d jobs, want %d; error %v", p.AllJobs()-before, want, err)
	}
}

func TestEachGenerationHasALoadsRowThatFollowsItsState(t *testing.T) {
	p := startTwoSources(t)
	expectLoadsJobs(t, p, 0)
	p.Put("a/dt=2026-10-11/1", `{"id":1}`+"\n"+`{"id":"planted"}`)
	p.Put("a/astray", `{"id":1}`)
	p.Put("b/dt=2026-10-11/1", `{"id":1}`)
	expectLoadsJobs(t, p, 1)
	p.Expect(loadStates, "a/astray misplaced", "a/dt=2026-10-11/1 merged", "b/dt=2026-10-11/1 pending")
	p.Expect(`SELECT rows_read, rows_inserted, rows_rejected, open_errors, error_line, error_kind LIKE 'id%not a number', error_kind LIKE '%planted%',
		batch_files, batch_bytes_billed >= 10 * 1024 * 1024, committed_at >= landed_at FROM lake.freshet_loads WHERE state = 'merged'`, "2 1 1 1 2 true false 1 true true")
	expectLoadsJobs(t, p, 0)

	p.Put("a/dt=2026-10-11/1", `{"id":2}`)
	p.Put("b/dt=2026-10-11/_SUCCESS", "")
	p.Sweep()
	p.Expect(loadStates, "a/astray misplaced", "a/dt=2026-10-11/1 merged", "a/dt=2026-10-11/1 merged", "b/dt=2026-10-11/1 merged")
	p.Expect("SELECT SUM(open_errors), SUM(rows_read) FROM lake.freshet_loads", "0 4")
	expectLoadsJobs(t, p, 0)
}

func TestADroppedLoadsTableIsFilledAgainAndARebuildIsFollowed(t *testing.T) {
	p := startTwoSources(t)
	p.Put("a/dt=2026-10-10/1", `{"id":1}`)
	p.Sweep()
	p.Query("DROP TABLE lake.freshet_loads")
	p.Put("a/dt=2026-10-11/1", `{"id":1.5}`)
	expectLoadsJobs(t, p, 1)
	p.Expect("SELECT rows_inserted FROM lake.freshet_loads ORDER BY dt", "1", "0")

	p.Configure("sources: {a: {prefix: a/, columns: [{name: id, type: NUMERIC}]}}")
	p.Must(merge.New(p.Env(), p.Env().Config.Sources["a"]).Rebuild(t.Context(), false))
	expectLoadsJobs(t, p, 1)
	p.Expect("SELECT rows_inserted FROM lake.freshet_loads ORDER BY dt", "1", "1")
}

func TestSweepsAtOnceWriteEachLoadsRowOnce(t *testing.T) {
	p := startTwoSources(t)
	p.Put("a/dt=2026-10-11/1", `{"id":1}`)
	before := p.AllJobs()
	var sweeps sync.WaitGroup
	for range 4 {
		sweeps.Go(func() {
			if _, err := loads.Update(t.Context(), p.Env()); err != nil {
				t.Error(err)
			}
		})
	}
	if sweeps.Wait(); p.AllJobs()-before != 1 {
		t.Errorf("they ran %d jobs", p.AllJobs()-before)
	}
	p.Expect(loadStates, "a/dt=2026-10-11/1 merged")
}
