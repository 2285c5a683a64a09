package googlesql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
)

// changesTable holds what a DML statement is about to do, one row for each row concerned. Working
// it out first gives the counts and partitions, and the checks that DuckDB's own MERGE lacks.
const changesTable = `temp.main."googlesql$changes"`

type changePlan struct {
	stage, duplicates, summary, remove, add string
}

// changing makes the statement that applies, to each row of rel, the first clause that holds.
// With unique, a target row that is changed must appear only once.
func (r *renderer) changing(kind Kind, t *target, rel relation, clauses []clause, unique bool) *Statement {
	chosen := r.newName()
	// choose renders what f gives for the clause chosen; "" is NULL.
	choose := func(f func(clause) string) string {
		var branches []string
		for i, c := range clauses {
			branches = append(branches, fmt.Sprintf("WHEN %d THEN %s", i, cmp.Or(f(c), "NULL")))
		}
		return "CASE " + chosen + " " + strings.Join(branches, " ") + " END"
	}
	var conditions []string
	for i, c := range clauses {
		conditions = append(conditions, fmt.Sprintf("WHEN %s THEN %d", c.condition, i))
	}
	rel = rel.adding("CASE " + strings.Join(conditions, " ") + " END AS " + chosen)

	rowID := t.rowID
	if kind == Insert {
		rowID = "CAST(NULL AS BIGINT)"
	}
	items := []string{choose(func(c clause) string { return "'" + string(c.action[0]) + "'" }) + " AS action", rowID + " AS row_id"}
	var names, values []string
	before, after := "NULL", "NULL"
	for i, f := range t.table.Schema {
		typ := t.columns[i].typ
		name := fmt.Sprintf("v%d", i)
		items = append(items, typ.cast(choose(func(c clause) string {
			if v, ok := c.values[i]; ok {
				return r.storable(v, f, f.Name).sql
			}
			if c.action == Update {
				return t.old[i]
			}
			return ""
		})).sql+" AS "+name)
		names, values = append(names, QuoteIdent(ColumnName(f.Name))), append(values, name)
		if t.partitionedBy(f) {
			after = partitionValue(name, typ)
			if kind != Insert {
				before = partitionValue(t.old[i], typ)
			}
		}
	}
	items = append(items, before+" AS old_partition")

	plan := changePlan{
		stage: r.finish("CREATE OR REPLACE TEMP TABLE " + changesTable + " AS " + rel.selecting(items...)),
		summary: fmt.Sprintf("SELECT action, count(*), CASE WHEN action <> 'I' THEN old_partition END, CASE WHEN action <> 'D' THEN %s END FROM %s WHERE action IS NOT NULL GROUP BY ALL ORDER BY 3, 4",
			after, changesTable),
		remove: fmt.Sprintf("DELETE FROM %s WHERE rowid IN (SELECT row_id FROM %s WHERE action IN ('U', 'D'))", t.table.Relation, changesTable),
		add:    fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE action IN ('I', 'U')", t.table.Relation, commas(names), commas(values), changesTable),
	}
	if unique {
		plan.duplicates = "SELECT 1 FROM " + changesTable + " WHERE row_id IS NOT NULL GROUP BY row_id HAVING count(*) > 1 AND count(action) > 0 LIMIT 1"
	}
	partitioned := after != "NULL"
	mutates := kind != Truncate && slices.ContainsFunc(clauses, func(c clause) bool { return c.action != Insert })
	return &Statement{Kind: kind, Target: t.table, Mutates: mutates, exec: func(ctx context.Context, conn Conn) (*Changes, error) {
		return attempt(func() *Changes { return plan.run(ctx, conn, partitioned) })
	}}
}

func (t *target) partitionedBy(f *bq.TableFieldSchema) bool {
	return slices.ContainsFunc(t.table.PartitionColumns, func(name string) bool { return strings.EqualFold(name, f.Name) })
}

// partitionValue cuts a time to the hour, the smallest partition there is.
func partitionValue(sql string, typ *sqlType) string {
	if typ.kind == kindTimestamp || typ.kind == kindDatetime {
		return "date_trunc('hour', " + sql + ")"
	}
	return sql
}

func (p changePlan) run(ctx context.Context, conn Conn, partitioned bool) *Changes {
	get(conn.ExecContext(ctx, p.stage))
	changes := &Changes{}
	seen, removes := map[any]bool{}, false
	touch := func(partition any) {
		if partitioned && !seen[partition] {
			seen[partition] = true
			changes.Partitions = append(changes.Partitions, partition)
		}
	}
	eachRow(ctx, conn, p.summary, func(row []any) {
		removes = removes || row[0] != "I"
		switch count := row[1].(int64); row[0] {
		case "I":
			changes.Inserted += count
			touch(row[3])
		case "U":
			changes.Updated += count
			touch(row[2])
			touch(row[3])
		case "D":
			touch(row[2])
		}
	})
	if removes {
		if p.duplicates != "" {
			eachRow(ctx, conn, p.duplicates, func([]any) {
				panic(invalid("UPDATE/MERGE must match at most one source row for each target row"))
			})
		}
		// An update is a delete and an insert. Several source rows may delete the same row.
		changes.Deleted = get(get(conn.ExecContext(ctx, p.remove)).RowsAffected()) - changes.Updated
	}
	if changes.Inserted+changes.Updated > 0 {
		get(conn.ExecContext(ctx, p.add))
	}
	get(conn.ExecContext(ctx, "DROP TABLE "+changesTable))
	return changes
}
