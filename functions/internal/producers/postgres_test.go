//go:build unix

package producers

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/ledger"
)

var (
	seeds     = flag.Int("seeds", 4, "how many workloads to run")
	firstSeed = flag.Int("seed", 1, "seed of the first workload")
)

func TestTheLakeEqualsPostgreSQL(t *testing.T) {
	server := startPostgres(t)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			// Format 1 of wal2json writes nothing for a truncate.
			random, database, format := rand.New(rand.NewPCG(uint64(seed), 0)), fmt.Sprint("seed_", seed), 1+min(seed%4, 1)
			server.run(t, "postgres", "CREATE DATABASE %s", database)
			server.run(t, database, "%s SELECT pg_create_logical_replication_slot('%s', 'wal2json');\n%s", setUp(random), database, workload{random, format == 2}.script(40))
			feed := server.run(t, database, `SELECT data FROM pg_logical_slot_get_changes('%s', NULL, NULL, 'format-version', '%d', 'include-lsn', '1', 'include-timestamp', '1');
				SELECT pg_drop_replication_slot('%[1]s')`, database, format)

			p := pipelinetest.New(t, configuration(), pipelinetest.Options{})
			upload(p, random, slices.Concat(cut(random, feed), cut(random, feed)[:2]))
			for _, each := range tables {
				rows := server.run(t, database, "SELECT %s FROM %s", each.inPostgres, each.name)
				expect(t, p, rows, each.inBigQuery, each.name)
				expect(t, p, rows, each.inBigQuery, each.name+"_history WHERE _valid_to IS NULL")
				expect(t, p, server.run(t, database, "SELECT line FROM versions WHERE name = '%s'", each.name), each.inBigQuery, each.name+"_history")
				expectInOrder(t, p, each.name)
			}
		})
	}
}

func configuration() string {
	text := "sources:\n"
	for _, each := range tables {
		text += fmt.Sprintf("  %s: {prefix: feed/, layout: flat, history: true, envelope: {kind: wal2json, table: public.%[1]s}, %s}\n", each.name, strings.Join(strings.Fields(each.settings), " "))
	}
	return text
}

// cut makes two files or more of a feed, without regard to its transactions.
func cut(random *rand.Rand, feed []string) (files []string) {
	for most := len(feed) / 3; len(feed) > 0; {
		size := min(len(feed), 1+random.IntN(most))
		files, feed = append(files, strings.Join(feed[:size], "\n")), feed[size:]
	}
	return files
}

// upload lands the files in any order. Some lose their event, and so share a later batch.
func upload(p *pipelinetest.Pipeline, random *rand.Rand, files []string) {
	for i, place := range random.Perm(len(files)) {
		if p.PutQuietly(fmt.Sprint("feed/", i, ".json"), files[place]); i == len(files)-1 || random.IntN(3) > 0 {
			p.Sweep()
		}
	}
}

func expect(t *testing.T, p *pipelinetest.Pipeline, want []string, line, from string) {
	t.Helper()
	for i := range want {
		want[i] = strings.ReplaceAll(want[i], ", ", ",")
	}
	got := p.Query(fmt.Sprintf("SELECT %s FROM lake.%s", line, from))
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("%s (-database +lake):\n%s", from, diff)
	}
}

// expectInOrder checks that nothing is left to report, and that the files give the same tables when they are read in one go.
func expectInOrder(t *testing.T, p *pipelinetest.Pipeline, source string) {
	t.Helper()
	state, err := ledger.Open(p.Env(), source).State(t.Context())
	if must(t, err); state.OpenErrors > 0 || len(state.Unstated)+len(state.Holds.List) > 0 || state.Failure != nil {
		t.Errorf("%s has error records (%v), unstated values (%v), holds (%v) or a failure (%v)", source, state.OpenErrors, state.Unstated, state.Holds.List, state.Failure)
	}
	verified, err := merge.New(p.Env(), p.Env().Config.Sources[source]).Verify(t.Context(), merge.Days{})
	if must(t, err); !verified.Agrees() {
		t.Errorf("verify finds %+v", verified)
	}
}
