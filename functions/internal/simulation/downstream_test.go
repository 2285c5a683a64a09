package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/mart"
)

const downstream = `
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

const dayByDay = `    checks: [{accepted_values: {column: id, values: ["0", "1"]}, on_failure: warn}]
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
	"count.sql":       `SELECT COUNT(*) AS n FROM ${ref("s")}`,
}

// histories are the tables whose old rows nothing can make again, each with the query for its copy.
var histories = [][2]string{
	{"mart.daily", "SELECT extract_date FROM mart_kept.daily"},
	{"mart.ids", "SELECT id FROM mart_kept.ids"},
	{"lake.s_error_records", "SELECT id FROM lake_kept.s_error_records"},
}

// downstreamStep lets a day pass, with its sweep and its backups. Some days begin with a dropped table.
func (o *operator) downstreamStep(random *rand.Rand) {
	if len(o.copied) > 0 && random.IntN(2) == 0 {
		table := histories[random.IntN(len(histories))][0]
		o.tell("drop %s", table)
		_, _ = o.TryQuery("DROP TABLE " + table) // It may be gone already.
	}
	o.tell("a day passes")
	o.Advance(24 * time.Hour)
	<-o.call(o.sweep(), newInstance(random, random.IntN(2) == 0)).quiet
	o.backUp(random)
}

// backUp runs the backups under faults, and checks that no copy has lost a row.
func (o *operator) backUp(random *rand.Rand) {
	for _, each := range o.Env().Config.BackupList() {
		in := newInstance(random, true)
		in.resume()
		<-o.command("backup "+each.Name, in, func(m *merge.Merger, ctx context.Context) error {
			_, err := backup.Run(ctx, m.Env, backup.Request{Only: each, Wait: 10 * time.Second})
			return err
		}).done
	}
	for _, history := range histories {
		rows, _ := o.TryQuery(history[1]) // There may be no copy yet.
		if slices.ContainsFunc(o.copied[history[1]], func(row string) bool { return !slices.Contains(rows, row) }) {
			o.violate("a backup overwrote the only history of %s", history[0])
		}
		o.copied[history[1]] = rows
	}
}

// checkMarts compares each mart with the lake, which the verdict compares with the model.
func (o *operator) checkMarts() {
	if !o.pipeline.downstream {
		return
	}
	const inOrder = "SELECT id, value FROM %s ORDER BY 1, 2"
	lake := o.Query(fmt.Sprintf(inOrder, "lake.s"))
	for sql, want := range map[string][]string{
		fmt.Sprintf(inOrder, "mart.whole"):                              lake,
		fmt.Sprintf(inOrder, "mart.viewed"):                             lake,
		fmt.Sprintf(inOrder, "mart.scripted"):                           lake,
		"SELECT id FROM lake.s EXCEPT DISTINCT SELECT id FROM mart.ids": nil,
		"SELECT id FROM mart.ids GROUP BY id HAVING COUNT(*) > 1":       nil,
		"SELECT n FROM mart.daily ORDER BY extract_date DESC LIMIT 1":   {fmt.Sprint(len(lake))},
	} {
		if got, err := o.TryQuery(sql); err != nil || !slices.Equal(got, want) {
			o.violate("%s gives %v and not %v, with error %v", sql, got, want, err)
		}
	}
}

// checkDays compares the last partitioned mart, and the check's count, with queries over the whole lake.
func (w *world) checkDays() {
	want, err := w.TryQuery("SELECT day, SUM(CAST(value AS INT64)) FROM lake.s GROUP BY day")
	if !w.pipeline.byDay || err != nil { // The lake's own check reports a missing table.
		return
	}
	w.Advance(7 * time.Hour) // A mart that failed is then tried again.
	w.enqueue(w.sweep())
	w.deliverAll()
	w.check("the partitioned mart", "SELECT day, total FROM mart.sums_by_day", want)
	status, err := mart.ReadStatus(w.t.Context(), w.Env())
	w.Must(err)
	var found int64
	for _, failed := range status.FailedChecks {
		found += failed.Rows
	}
	w.check("the check's count", "SELECT COUNT(*) FROM lake.s WHERE id NOT IN (0, 1)", []string{fmt.Sprint(found)})
}
