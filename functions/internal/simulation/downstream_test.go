package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const martsAndBackupsText = `
marts:
  whole: {sql: rows.sql}
  viewed: {kind: view, sql: rows.sql}
  ids: {kind: incremental, key: [id], sql: ids.sql, checks: [{unique: [id]}]}
  daily: {kind: snapshot, sql: count.sql, checks: [{not_null: [n]}]}
  scripted: {kind: script, sql: script.sql}
backups:
  lake_copy: {from: lake, to: {dataset: lake_kept}, overwrite: true}
  mart_copy: {from: mart, to: {dataset: mart_kept}, overwrite: true}
`

const partitionedMartsText = `    checks: [{accepted_values: {column: id, values: ["0", "1"]}, on_failure: warn}]
marts:
  ids_by_day: {kind: partitioned, partition_by: day, sql: ids_by_day.sql, checks: [{unique: [day, id]}]}
  sums_by_day: {kind: partitioned, partition_by: day, sql: sums_by_day.sql}
`

var martFiles = map[string]string{
	"rows.sql":        `SELECT id, value FROM ${ref("s")}`,
	"ids.sql":         `SELECT DISTINCT id FROM ${ref("s")}`,
	"script.sql":      `CREATE OR REPLACE TABLE ${self()} AS SELECT id, value FROM ${ref("s")}; DELETE ${self()} WHERE FALSE`,
	"ids_by_day.sql":  `SELECT day, id, SUM(CAST(value AS INT64)) AS total FROM ${ref("s")} WHERE ${changed("day")} GROUP BY day, id`,
	"sums_by_day.sql": `SELECT day, SUM(total) AS total FROM ${ref("ids_by_day")} WHERE ${changed("day")} GROUP BY day`,
	"people.sql":      `SELECT n, email FROM ${ref("s")}`,
	"whole.sql":       `SELECT * FROM ${ref("whole")}`,
	"count.sql":       `SELECT COUNT(*) AS n FROM ${ref("s")}`,
}

// histories are the tables whose old rows nothing can make again, each with the query for its copy.
var histories = [][2]string{
	{"mart.daily", "SELECT extract_date FROM mart_kept.daily"},
	{"mart.ids", "SELECT id FROM mart_kept.ids"},
	{errorRecords, "SELECT id FROM lake_kept.s_error_records"},
}

const errorRecords = "lake.s_error_records"

func configuration(s settings) string {
	return s.source() + map[consumers]string{martsAndBackups: martsAndBackupsText, partitionedMarts: partitionedMartsText}[s.consumers]
}

func (w *world) day(random *rand.Rand) bool {
	if w.settings().consumers != martsAndBackups {
		return false
	}
	w.jobs.release(false)
	w.passDay(random, false)
	w.check("after a day")
	return true
}

// passDay lets a day pass, with its sweep and its backups. Some days begin with a dropped table.
// Only a race may drop the error table, because the replay at its end puts that right.
func (w *world) passDay(random *rand.Rand, inRace bool) {
	if table := pick(random, histories...)[0]; len(w.copied) > 0 && oneIn(random, 2) && (inRace || table != errorRecords) {
		w.tell("drop %s", table)
		_, _ = w.TryQuery("DROP TABLE " + table) // It may be gone already.
	}
	w.tell("a day passes")
	w.Advance(24 * time.Hour)
	<-w.call(w.sweep(), newInstance(random, oneIn(random, 2))).quiet
	w.backUp(random)
}

// backUp runs the backups under faults, and checks that no copy has lost a row.
func (w *world) backUp(random *rand.Rand) {
	for _, each := range w.product().backups() {
		in := newInstance(random, true)
		in.resume()
		<-w.start("backup", each, in).done
	}
	for _, history := range histories {
		table, query := history[0], history[1]
		rows, _ := w.TryQuery(query) // There may be no copy yet.
		isLost := func(row string) bool { return !slices.Contains(rows, row) }
		// A retraction rightly takes error records away.
		if slices.ContainsFunc(w.copied[table], isLost) && (table != errorRecords || !w.everRetracted) {
			w.fail("a backup overwrote the only history of %s", table)
		}
		w.copied[table] = rows
	}
}

// checkConsumers compares each mart and check with the lake, which has been compared with the model.
func (w *world) checkConsumers() {
	if w.settings().consumers == noConsumers {
		return
	}
	w.Advance(7 * time.Hour) // A mart that failed is then tried again.
	w.needsSweep = true
	w.settle()
	if w.settings().consumers == partitionedMarts {
		w.expectRows("SELECT day, total FROM mart.sums_by_day", w.Query("SELECT day, SUM(CAST(value AS INT64)) FROM lake.s GROUP BY day"))
		failed, err := w.product().failedCheckRows(w.t.Context())
		w.Must(err)
		w.expectRows("SELECT COUNT(*) FROM lake.s WHERE CAST(id AS STRING) NOT IN ('0', '1')", []string{fmt.Sprint(failed)})
		return
	}
	lake := w.Query("SELECT id, value FROM lake.s")
	for _, name := range []string{"whole", "viewed", "scripted"} {
		w.expectRows("SELECT id, value FROM mart."+name, lake)
	}
	w.expectRows("SELECT id FROM lake.s EXCEPT DISTINCT SELECT id FROM mart.ids", nil)
	w.expectRows("SELECT id FROM mart.ids GROUP BY id HAVING COUNT(*) > 1", nil)
	w.expectRows("SELECT n FROM mart.daily ORDER BY extract_date DESC LIMIT 1", []string{fmt.Sprint(len(lake))})
}

func (w *world) expectRows(sql string, want []string) {
	got, err := w.TryQuery(sql)
	if diff := difference(sql, want, got); diff != "" || err != nil {
		w.fail("%s\nerror: %v", diff, err)
	}
}
