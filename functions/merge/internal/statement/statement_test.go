package statement

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox/sqltexttest"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const pipeline = `
project: p
sources:
  orders:
    columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: score, type: FLOAT64}, {name: stored, type: BOOL}]
    prefix: orders/
    key: [id]
    order_by: [score]
    where: id > 0
    partition_by: day
  customers:
    columns: [{name: id, type: INT64}, {name: email, type: STRING, mode: REQUIRED}, {name: op, type: STRING}, {name: seen, type: TIMESTAMP}]
    prefix: customers/
    layout: flat
    key: [id]
    order_by: [seen]
    delete_when: op = 'd'
    history: true
    track: [email]
    partition_by: seen
    partition_grain: month
    ignore_fields: [card_number, before.*]
  stock:
    columns:
      - {name: code, type: STRING}
      - {name: sku, type: STRING, expr: UPPER(code)}
      - {name: units, type: INT64}
      - {name: boxes, type: INT64, mode: REQUIRED, expr: "DIV(100, units)"}
      - {name: counted, type: DATE, expr: dt - 1}
    prefix: stock/
    key: [sku]
    where: units >= 0
    delete_when: units IS NULL
    partition_by: counted
    event_time: counted
    keep_payloads: false
  events:
    columns: [{name: name, type: STRING}, {name: place, type: GEOGRAPHY}]
    prefix: events/
    partition_by: dt
  prices:
    columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: position, type: STRING}]
    prefix: prices/
    mode: latest
    complete_when: _SUCCESS
    history: true
    key: [id]
    order_by: [position]
    partition_by: day
  accounts:
    columns:
      - {name: shard, type: INT64}
      - {name: id, type: INT64}
      - {name: Bio, type: STRING}
      - {name: tags, type: STRING, mode: REPEATED, often_absent: true}
      - {name: length, type: INT64, expr: LENGTH(bio)}
    prefix: accounts/
    path: shard={shard}/*
    envelope: wal2json
    key: [shard, id]
    where: id > 0
    history: true
  profiles:
    columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: name, type: STRING}]
    prefix: profiles/
    partial_updates: true
    key: [id]
    partition_by: day
    history: true
  trips:
    columns:
      - {name: 金額, type: NUMERIC}
      - {name: during, type: RANGE, rangeElementType: {type: DATE}}
      - {name: legs, type: RECORD, mode: REPEATED, fields: [{name: took, type: INTERVAL}, {name: to stop, type: STRING}]}
    prefix: trips/
    layout: flat
`

var (
	now   = time.Date(2026, 10, 9, 6, 0, 0, 0, time.UTC)
	files = []landing.Object{{Name: `dt=2026-10-09/a"b`, Generation: 7, Uploaded: now}}
)

func october(days ...int) schema.Region {
	var partitions schema.Partitions
	for _, day := range days {
		partitions.Starts = append(partitions.Starts, civil.Date{Year: 2026, Month: 10, Day: day})
	}
	return schema.Within(partitions)
}

func batchOf(t *testing.T, name string) Batch {
	t.Helper()
	cfg, err := config.Parse("freshet.yaml", []byte(pipeline), config.Options{Sandbox: true})
	if err != nil {
		t.Fatal(err)
	}
	source := cfg.Sources[name]
	file := ledger.Screened{Object: files[0], Day: civil.DateOf(now), RowsCopy: "copy"}
	return Batch{Lake{Source: source, ID: source.LakeID, Columns: Bare(source.LakeColumns(nil))}, "gs://work/", []ledger.Screened{file}}
}

func trialOf(l Lake) Lake {
	source := *l.Source
	source.LakeID = source.LakeID.WithSuffix("_trial")
	l.Source, l.ID = &source, source.LakeID
	return l
}

// TestTemplates shows each statement in its main forms, by what each form is for.
func TestTemplates(t *testing.T) {
	orders, customers, stock := batchOf(t, "orders"), batchOf(t, "customers"), batchOf(t, "stock")
	events, prices, trips := batchOf(t, "events"), batchOf(t, "prices"), batchOf(t, "trips")
	accounts, profiles := batchOf(t, "accounts"), batchOf(t, "profiles")
	ranged := batchOf(t, "customers")
	ranged.Files[0].KeyFilled, ranged.Files[0].Keys = true, report.KeyRanges{Column: "id"}.With(report.NewKeyRange(civil.DateOf(now), -5, 300))
	recorded := prices.Lake
	recorded.RecordedDays = ledger.RecordedDays{{Day: civil.DateOf(now).AddDays(-1)}, {Day: civil.DateOf(now)}}
	adopted := orders
	adopted.AdoptedThrough = civil.Date{Year: 2026, Month: 9, Day: 30}

	withNull := october(1, 2, 9).Union(schema.Within(schema.Partitions{Null: true}))
	pruned, month := Scope{Touched: october(9)}, Scope{Touched: october(1)}
	part := Scope{Touched: withNull, Incoming: october(9), Changed: october(1, 2)}
	some, scratch := Files{Objects: files}, orders.ID.WithSuffix("_scratch")
	copies, search := RecordsInCopies([]string{"gs://work/rejects"}), Searches(stock)[2]
	unfit := Unfit(stock, 1000)

	repairOf := func(b Batch, replayed ...landing.Object) Repair {
		r := Repair{Lake: b.Lake, Trial: trialOf(b.Lake), Named: b.ID.WithSuffix("_named"), Replaced: some, Read: some}
		for _, file := range replayed {
			r.Replayed, r.Lake.Within = append(r.Replayed, Replayed{Object: file}), pruned.Touched
		}
		return r
	}
	compared := func(b Batch, table int) warehouse.Job {
		return warehouse.Job{SQL: Differences(Comparison{b.Lake, trialOf(b.Lake), b.ID.WithSuffix("_checked"), table == 0})[table]}
	}
	rejected := NewlyRejected(stock.Lake, trialOf(stock.Lake), files, true)

	rendered := map[string]string{}
	for _, form := range []struct {
		file, purpose string
		job           warehouse.Job
	}{
		{"adopted_days.sql", "a table that has provenance", AdoptedDays(orders.ID, true)},
		{"append.sql", "a new file, whose values need converting", Append(trips, Scope{}, Files{}, Files{})},
		{"append.sql", "an overwrite, after a batch that failed halfway", Append(events, Scope{Touched: october(9), Incoming: october(9)}, some, some)},
		{"changes.sql", "every version, for a history", Changes(customers, month)},
		{"changes.sql", "only the deletes, as one of several jobs", Changes(stock, part)},
		{"changes.sql", "an envelope", Changes(accounts, Scope{})},
		{"truncate.sql", "a table in shards", Truncate(accounts.Lake, Scope{})},
		{"inherit.sql", "an envelope, and the keys that are linked", Inherit(accounts.Lake, Scope{}, accounts.LinkedKeys("11"))},
		{"inherit.sql", "partial updates, as one of several jobs", Inherit(profiles.Lake, part, profiles.ChangedKeys(part.Touched))},
		{"move.sql", "a table in shards", Move(accounts.Lake, Scope{}, "11")},
		{"apply.sql", "the keys that are linked", Apply(accounts.Lake, Scope{}, accounts.With().LinkedKeys("11"))},
		{"apply.sql", "partial updates, as one of several jobs", Apply(profiles.Lake, part, profiles.ChangedKeys(part.Touched))},
		{"unstated.sql", "any such table", CountUnstated(profiles.Lake)},
		{"count_rows.sql", "a source with deletes", CountRows(stock)},
		{"standing.sql", "a source with deletes", Standing(stock, pruned.Touched)},
		{"standing.sql", "a history", Standing(customers, schema.Anywhere())},
		{"count_differences.sql", "any view", CountDifferences(scratch)},
		{"erase_errors.sql", "an erasure", EraseErrors(orders.Source, files, []string{"a-1"}, []string{"b-0"})},
		{"delete_errors.sql", "a retraction", DeleteErrors(orders.Source, files)},
		{"differences.sql", "a table without a key", compared(events, 0)},
		{"differences.sql", "a lake table with deletes", compared(stock, 0)},
		{"differences.sql", "its table of changes", compared(stock, 1)},
		{"differences.sql", "a history", compared(customers, 2)},
		{"differences.sql", "a lake table with changes of key", compared(accounts, 0)},
		{"expire.sql", "a DATE", Expire("expire", orders.ID, schema.Day, civil.DateOf(now))},
		{"drop.sql", "a swap", Drop("swap", orders.ID)},
		{"errors.sql", "a batch", WriteErrors(orders.Source, copies, files, nil, now)},
		{"errors.sql", "a repair of a source that keeps no payloads", WriteErrors(stock.Source, RecordsInTable(trialOf(stock.Lake).Source.ErrorsID()), files, files, now)},
		{"evaluate.sql", "a computed key, partition and event time", Evaluate(stock)},
		{"evaluate.sql", "some inputs of one expr", search.Try(Span{-5, 5})},
		{"failing_lines.sql", "two inputs", search.Lines([]int64{-5, 3}, 1000)},
		{"filled.sql", "a column, and a field in an array", Filled(trips.Lake, trips.Columns, []string{"during", "legs.took"}, some)},
		{"filled.sql", "the keys that are stored twice", FilledRepeats(stock.Lake, stock.Columns, []string{"note"}, some)},
		{"filtered.sql", "a where", Filtered(orders)},
		{"passing.sql", "a where", Passing(orders)},
		{"fits_float.sql", "an INT64", FitsFloat(orders.ID, "id")},
		{"history.sql", "the keys of a batch", History(customers.Lake, month, customers.ChangedKeys(month.Touched))},
		{"history.sql", "every key, as one of several jobs", History(customers.Lake, Scope{Changed: october(1)}, nil)},
		{"history.sql", "an envelope", History(accounts.Lake, Scope{}, nil)},
		{"history.sql", "partial updates", History(profiles.Lake, Scope{}, nil)},
		{"input_spans.sql", "the first halves", search.Narrow(EveryInput().Halves())},
		{"last_written.sql", "an adoption", LastWritten(orders.ID)},
		{"list_checked.sql", "a verification", ListChecked(Comparison{Checked: scratch}, files)},
		{"lost_keys.sql", "adopted rows that may lack a dt", LostKeys(adopted.Lake, scratch, true)},
		{"lost_rows.sql", "a table without provenance", LostRows(Lake{ID: events.ID, Columns: events.Source.Columns.Fields}, scratch, false)},
		{"name_keys.sql", "a reload of a source with deletes", NameKeys(repairOf(stock))},
		{"name_keys.sql", "a replay", NameKeys(repairOf(orders, files...))},
		{"newly_rejected.sql", "the lake table", rejected[0]},
		{"newly_rejected.sql", "the table of changes", rejected[1]},
		{"open_errors.sql", "a replay", OpenErrors(orders.Source)},
		{"origins.sql", "some files", Origins(orders.Lake, some)},
		{"origins.sql", "all deletes", OriginsOfChanges(stock.Lake, Files{All: true})},
		{"partitions.sql", "the keys of a batch", Partitions(customers.Lake, customers.Tables(), customers.Keys())},
		{"partitions.sql", "the keys of a batch, and the range of each day", KeyRanges(ranged)},
		{"partitions.sql", "the keys of a repair", Partitions(orders.Lake, orders.Tables(), repairOf(orders).Keys())},
		{"partitions.sql", "every row", Partitions(prices.Lake, prices.Tables(), nil)},
		{"patch.sql", "a replay of a table without a key", PatchLake(repairOf(events, files...), pruned)},
		{"patch.sql", "a lake table with deletes, as one of several jobs", PatchLake(repairOf(stock), part)},
		{"patch.sql", "a table of changes", PatchChanges(repairOf(customers), month)},
		{"patch.sql", "a new history", SeedChanges(customers.Lake, Scope{})},
		{"patch.sql", "a restored lake table", Restore(customers.Lake, Scope{})},
		{"payloads.sql", "a replay", Payloads(orders.Source, files[0])},
		{"probe.sql", "a snapshot", Probe(events)},
		{"remove.sql", "a file that has left a mirror", Remove(events.Lake, october(9), some)},
		{"repeated_keys.sql", "an adoption", RepeatedKeys(orders.Lake)},
		{"replace.sql", "one branch of a table", Replace(prices, part, some)},
		{"replace.sql", "two days of a history", RecordDays(prices, []civil.Date{recorded.RecordedDays[0].Day, recorded.RecordedDays[1].Day})},
		{"snapshot_history.sql", "all days", SnapshotHistory(recorded, civil.Date{})},
		{"snapshot_history.sql", "the days after the last", SnapshotHistory(recorded, recorded.RecordedDays[0].Day)},
		{"resolve.sql", "a file that has new records", Resolve(orders.Source, copies, files, now)},
		{"resolve.sql", "a file that has none", Resolve(orders.Source, Records{}, files, now)},
		{"rows_of_files.sql", "a message", warehouse.Job{SQL: RowsOfFiles(orders.ID, slices.Repeat(files, 2))}},
		{"snapshot.sql", "a key, and a STRING in order_by", Snapshot(prices)},
		{"snapshot.sql", "no row", Snapshot(prices.With())},
		{"stage_snapshot.sql", "no key", StageSnapshot(events, scratch)},
		{"swap.sql", "a rebuild", Swap("swap", orders.ID, scratch)},
		{"unfit.sql", "a computed key, and a REQUIRED column that deletes may lack", unfit},
		{"unsettled.sql", "a source with deletes", Unsettled(repairOf(stock))},
		{"upsert.sql", "a FLOAT64 in order_by, and adopted rows", Upsert(adopted, pruned)},
		{"upsert.sql", "a key that has no NULL, and whose range is known", Upsert(ranged, month)},
		{"upsert.sql", "a STRING in order_by", Upsert(prices, Scope{})},
		{"upsert.sql", "deletes and computed columns, as one of several jobs", Upsert(stock, part)},
		{"wide_snapshot.sql", "a snapshot with rows", WideSnapshot(prices.Lake, scratch, withNull.Split(2))},
		{"wide_snapshot.sql", "an empty one", WideSnapshot(prices.Lake, schema.TableID{}, withNull.Split(2))},
		{"widen.sql", "an INT64", Widen(orders.ID, "id", "NUMERIC")},
		{"withhold.sql", "ignore_fields", Withhold(customers.Source, now, files)},
		{"withhold.sql", "keep_payloads: false", Withhold(stock.Source, now, nil)},
	} {
		if missing := unbound(form.job); len(missing) > 0 {
			t.Errorf("%s for %s reads %s, which its job does not supply", form.file, form.purpose, missing)
		}
		rendered[form.file] = strings.TrimSpace(fmt.Sprintf("%s\n\n-- For %s:\n%s;", rendered[form.file], form.purpose, form.job.SQL))
	}
	rendered["batch.sql"], rendered["keys.sql"] = stock.rows().String(), customers.ChangedKeys(month.Touched).String()
	rendered["snapshot_rows.sql"] = prices.snapshotRows().String()
	rendered["failed_check.sql"] = stock.unjudged().withChecks([]config.Check{
		{NotNull: []string{"code", "units"}}, {AcceptedValues: &config.AcceptedValues{Column: "sku", Values: []string{"A", `"B"`}}}, {Condition: "boxes > 0"},
	}).Computed[3].Expr
	sqltexttest.Compare(t, sqlFiles, rendered, "text_order.sql") // It only defines the guards that upsert.sql and snapshot_rows.sql show.
}

// unbound lists the parameters and the external table that a job's SQL reads and that the job lacks.
func unbound(job warehouse.Job) []string {
	var supplied []string
	if job.Input != nil {
		supplied, job.Lists = []string{warehouse.InputTable}, slices.Concat(job.Lists, job.Input.Lists)
	}
	for _, list := range job.Lists {
		supplied = append(supplied, "@"+list.Name)
	}
	read := regexp.MustCompile(`@\w+|`+warehouse.InputTable).FindAllString(job.SQL, -1)
	return slices.DeleteFunc(read, func(name string) bool { return slices.Contains(supplied, name) })
}

func TestHalvesDivideASpanWithoutOverflow(t *testing.T) {
	for span, want := range map[Span][]Span{
		EveryInput():                       {{math.MinInt64, -1}, {0, math.MaxInt64}},
		{math.MaxInt64 - 1, math.MaxInt64}: {{math.MaxInt64 - 1, math.MaxInt64 - 1}, {math.MaxInt64, math.MaxInt64}},
		{-3, -1}:                           {{-3, -2}, {-1, -1}},
		{4, 4}:                             {{4, 4}},
	} {
		if got := span.Halves(); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", span, got, want)
		}
	}
}
