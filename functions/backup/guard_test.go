package backup_test

import (
	"testing"

	"github.com/freshet-data/freshet/functions/backup"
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
