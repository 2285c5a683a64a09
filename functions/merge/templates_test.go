package merge

import (
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/sandbox/sqltexttest"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

func TestTemplates(t *testing.T) {
	day := civil.Date{Year: 2026, Month: 10, Day: 9}
	columns := sqltext.Columns(schema.Schema{{Name: "id", Type: schema.Int64}, {Name: "day", Type: schema.Date}, {Name: "score", Type: schema.Float64}})
	filter := &sqltext.PartitionFilter{Column: columns[1], Grain: config.Daily, Partitions: schema.Partitions{Starts: []civil.Date{day}, Null: true}}
	rows := rowsStatement{Table: "`p.lake.s`", Where: "id > 0", Columns: columns, Key: columns[:2], Rank: columns[2:], Touched: filter, Slice: filter, Overlaps: true, Replaces: true}
	spans := schema.Schema{{Name: "took", Type: schema.Interval}, {Name: "during", Type: schema.Range, Element: schema.Element{Type: schema.Date}}}
	rows.Rows = batchRows{Dated: true, Converted: copiedValue{}.fields("", schema.Schema{spans[0], {Name: "steps", Type: schema.Record, Mode: schema.Repeated, Fields: spans}})}
	tables := tableStatement{
		Table: "`p.lake.s`", Staging: "`p.lake.staging`", Errors: "`p.lake.s_error_records`", Columns: columns, Key: columns[:2], Rank: columns[2:], Column: columns[0], Type: "NUMERIC", Partition: "`day`", HasProvenance: true,
	}
	records := errorsStatement{Table: "`p.lake.s_error_records`", Uploads: uploadFilter([]time.Time{day.In(time.UTC)}), Now: day.In(time.UTC), HasRecords: true}

	computed := batchRows{
		Converted: copiedValue{}.fields("", schema.Schema{{Name: "金額", Type: schema.Int64}}), Only: &inputRange{Inputs: columns[:1], First: 3, Last: 4},
		Computed: []sqltext.Column{{Name: "half", Type: schema.Int64, Expr: "DIV(id, 2)"}, {Name: "on", Type: schema.Date, Mode: schema.Required, Expr: "day + half"}},
	}

	rendered := map[string]string{
		"last_written.sql":  render("last_written.sql", "`p`.`lake`"),
		"evaluate.sql":      render("evaluate.sql", evaluateStatement{Rows: computed, Partition: "`on`"}),
		"count_inputs.sql":  render("count_inputs.sql", computed),
		"failing_lines.sql": render("failing_lines.sql", linesStatement{computed, 10}),
	}
	for _, file := range []string{"append.sql", "upsert.sql", "remove.sql", "filtered.sql", "snapshot.sql", "clear.sql"} {
		rendered[file] = render(file, rows)
	}
	feed := rows
	feed.Rows, feed.Slice, feed.Rewrites, feed.Retracts = batchRows{}, nil, true, true
	feed.DeleteWhen, feed.Changes, feed.History = "op = 'd'", "`p.lake.s_changes`", "`p.lake.s_history`"
	feed.Columns = append(slices.Clip(columns), sqltext.Column{Name: "name"})
	for _, file := range []string{"upsert_deletes.sql", "restore.sql"} {
		rendered[file] = render(file, feed)
	}
	byText := rowsStatement{Table: rows.Table, Columns: columns[:1], Key: columns[:1], Rank: ranking{columns[2], {Name: "position", Type: schema.String}}}
	rendered["newest.sql"], rendered["outranks.sql"] = render("newest.sql", byText), render("outranks.sql", byText)
	rendered["unfit.sql"] = render("unfit.sql", unfitStatement{
		Where: feed.Where, DeleteWhen: feed.DeleteWhen, Required: columns[2:], ComputedKey: computedKey{columns[:1], feed.Columns[3:], feed.Columns[3:]}, Limit: 10,
	})
	rendered["withhold.sql"] = render("withhold.sql", withholdStatement{records.Table, records.Now, records.Uploads, "(?i)password"})
	rendered["lookup.sql"] = render("lookup.sql", lookupStatement{rowsStatement{Key: columns[:1]}, "`day`", []string{feed.Table, feed.Changes}})
	feed.Version, feed.Track = columns[2:], feed.Columns[3:]
	for _, file := range []string{"changes.sql", "history.sql", "misread.sql"} {
		rendered[file] = render(file, feed)
	}
	rendered["rows_of_files.sql"] = render("rows_of_files.sql", filesStatement{tables.Table, []landing.Object{{Name: `a"b`, Generation: 7}}})
	tables.OfFiles, tables.Touched = true, filter
	for _, file := range []string{"retract.sql", "adopted_days.sql", "drop.sql", "lost_keys.sql", "lost_rows.sql", "origins.sql", "repeated_keys.sql", "swap.sql", "widen.sql", "fits_float.sql", "newly_rejected.sql"} {
		rendered[file] = render(file, tables)
	}
	for _, file := range []string{"errors.sql", "open_errors.sql", "payloads.sql", "resolve.sql", "retract_errors.sql"} {
		rendered[file] = render(file, records)
	}
	sqltexttest.Compare(t, sqlFiles, rendered, "batch.sql", "value.sql", "incoming.sql", "insert.sql", "computed.sql", "digits.sql", "form.sql", "groups.sql", "key_fault.sql", "numbered_inputs.sql",
		"flagged.sql", "passes.sql", "same_key.sql", "wins.sql", "update.sql", "apply.sql", "of_files.sql", "affected.sql", "tracked.sql",
		"provenance.sql", "keys.sql", "equal_keys.sql")
}
