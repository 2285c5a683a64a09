package backup_test

import (
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
)

func TestTheCopyOfATableThatStartedAgainIsKept(t *testing.T) {
	const marts = "marts:\n  days: {kind: snapshot, sql: m.sql, table: lake.days}\n  ids: {kind: incremental, key: [id], sql: m.sql, table: lake.ids}\n"
	for _, table := range []string{"days", "ids", "sales_error_records"} {
		t.Run(table, func(t *testing.T) {
			configuration := withBackup("to: {dataset: kept}, every: 24h, overwrite: true")
			f := start(t, configuration, transfer.Options{})
			f.WriteFile("m.sql", `SELECT id FROM ${ref("sales")}`)
			f.Configure(configuration + marts)
			f.Put("sales/first", "{\"day\":null,\"id\":1}\nbad\n")
			f.expect(f.now(), backup.Done)

			f.Advance(day)
			f.Query("DROP TABLE lake." + table)
			f.expect(f.now(), backup.Blocked, "source_in_doubt lake."+table)
			// The new table is larger than its copy, so its size cannot give it away.
			f.Put("sales/second", "{\"day\":null,\"id\":2}\n{\"id\":3}\nbad\nbad\n")
			f.expect(f.now(), backup.Blocked, "source_in_doubt lake."+table)
			f.Expect("SELECT COUNT(*) FROM kept."+table, "1")

			f.Query("CREATE OR REPLACE TABLE lake." + table + " COPY kept." + table)
			f.expect(f.now(), backup.Done)
		})
	}
}

func TestTablesThatMergeEmptiedAreCopiedAndALostCompanionIsNot(t *testing.T) {
	configuration := strings.Replace(withBackup("to: {dataset: kept}, every: 24h, overwrite: true"), "key:", "delete_when: day IS NOT NULL\n    key:", 1)
	f := start(t, configuration, transfer.Options{})
	f.Put("sales/first", "{\"day\":null,\"id\":1}\nbad\n")
	f.Put("sales/second", "{\"day\":\"2026-01-01\",\"id\":2}\n")
	f.expect(f.now(), backup.Done)

	f.Advance(day)
	f.Must(pipelinetest.Retract(t.Context(), merge.New(f.Env(), f.Env().Config.Sources["sales"]), merge.Retraction{Files: []landing.Object{{Name: "sales/first"}}}))
	f.expect(f.now(), backup.Done)
	f.Expect("SELECT (SELECT COUNT(*) FROM kept.sales), (SELECT COUNT(*) FROM kept.sales_error_records), (SELECT id FROM kept.sales_changes)", "0 0 2")

	f.Advance(day)
	f.Query("DROP TABLE lake.sales_changes")
	f.expect(f.now(), backup.Blocked, "source_in_doubt lake.sales_changes")
}
