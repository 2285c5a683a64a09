package plan

import (
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file carries out the orders to erase, on what was stored before them. The screen applies them to all that comes later.

// Erased is what a Seek has found.
type Erased struct {
	Tables []ErasedRows
	// Keys are orders for the keys of those rows, whose other versions must go too.
	Keys    []erasure.Order
	Records []ErasedRecord
	// Input names the copy that the statements read, if there is one.
	Input string
}

// ErasedRows are those of one table.
type ErasedRows struct {
	erasure.Search
	Days []statement.Day
	Rows int64
}

// ErasedRecord is an error record of an erased row, or that of a refused file whose message quotes an erased value.
type ErasedRecord struct {
	ID                string
	File              landing.Object
	IsOpen, IsRefusal bool
	// OthersOpen counts the file's open records that stay. A restored table has records that the ledger has let go already.
	OthersOpen int64
}

// maxErasedRecords keeps the ids of one batch within BigQuery's limit on a request.
const maxErasedRecords = 50_000

// erase comes before any merge, and before a retraction.
func erase(f *Facts) Step {
	orders := f.Pending.Erasures
	if err := orders.Check(f.Source.FileColumns(f.Pending.Added)); err != nil {
		return Stop{err}
	}
	due, step := f.dueErasures()
	if due.Revision() == 0 {
		return step
	}
	seek, step := f.Seek(due)
	switch step = first(f.NeedErrorTable(), step); {
	case step != nil:
		return step
	case f.Erased == nil:
		return seek
	case seek.Orders.NameValues() && !f.Scrubbed:
		return Scrub{}
	}
	d := f.newDraft(ledger.EraseBatch, nil)
	batch, records := d.Batch, f.Erased.Records
	batch.Queries, batch.Jobs, batch.Extent = f.Call.Queries, f.Erased.Deletions(f.Source, f.State()), f.extentOf(f.Erased.Tables)
	if lake := f.Erased.Tables; len(batch.After.Snapshots) == 1 && len(lake) > 0 && lake[0].ID == f.State().Target(f.Source) {
		snapshot := batch.After.Snapshots[0] // The next one may rightly lack those rows.
		snapshot.Rows = max(0, snapshot.Rows-lake[0].Rows)
		batch.After.Snapshots = ledger.Snapshots{snapshot}
	}
	if len(records) <= maxErasedRecords {
		batch.After.Erasures, batch.After.Unsearched = orders.Revision(), nil
		if seek.Orders.NameValues() {
			batch.After.ErrorsCreated = seek.Errors.CreationTime.UTC()
		}
	}
	if seek.Orders.NameValues() {
		batch.After.ErasedIn, batch.Notes = batch.Number, []string{"carry out the orders to erase"}
		if f.State().Rebuild == nil { // Each mart then records that it has followed.
			batch.After.Changed, batch.After.ChangedAt = batch.Number, f.Now
		}
	} else if len(batch.Jobs) > 0 {
		batch.Notes = []string{"erase the other versions of the keys that have had an erased value"}
	}
	return first(d.eraseRecords(records[:min(len(records), maxErasedRecords)]), Log{batch})
}

// dueErasures returns the orders that the tables may not obey, or the question that must come first.
func (f *Facts) dueErasures() (erasure.Orders, Step) {
	orders, state := f.Pending.Erasures, f.State()
	if orders.Revision() > 0 && f.Call.Goal != UntilIdle && !state.ErrorsCreated.IsZero() {
		if step := f.NeedTable(f.Source.ErrorsID()); step != nil {
			return erasure.Orders{}, step
		} else if table := f.Tables[f.Source.ErrorsID()]; table != nil && !table.CreationTime.Equal(state.ErrorsCreated) { // It has been restored.
			return orders, nil
		}
	}
	due := orders.Due(state.Erasures)
	for _, region := range state.Unsearched {
		due.List = slices.Concat(due.List, orders.OfComputed(f.Source.ComputedColumns(), region).List)
	}
	return due, nil
}

// noteUnsearched has the rows of a batch searched afterwards, if some erased keys are computed. The screen knows only the inputs that have given them so far.
func (d *Draft) noteUnsearched() {
	if len(d.Rows.Loaded) > 0 && d.Pending.Erasures.OfComputed(d.Source.ComputedColumns(), d.Rows.Region).Revision() > 0 {
		d.Batch.After.Unsearched = append(slices.Clip(d.State().Unsearched), d.Rows.Region)
	}
}

// Seek returns the search for the rows that some orders erase, or the question that must come first.
// It covers a companion that is no longer kept, too.
func (f *Facts) Seek(orders erasure.Orders) (Seek, Step) {
	seek, rules, target := Seek{Orders: orders}, orders.Set().Rules, f.State().Target(f.Source)
	var within *sqltext.PartitionFilter
	if partitions, isKnown := orders.Region().Partitions(); isKnown && f.Mode.Reach(f.Source, f.State()) == OwnPartitions {
		within = &sqltext.PartitionFilter{Column: sqltext.Column{Name: f.Source.PartitionBy}, Grain: f.Source.PartitionGrain, Partitions: partitions}
	}
	for _, id := range []schema.TableID{target, config.ChangesTable.Of(target), config.HistoryTable.Of(target), f.Source.ErrorsID()} {
		search := erasure.Search{ID: id, Table: f.Tables[id], Rules: rules, Within: within}
		switch step := f.NeedTable(id); {
		case step != nil:
			return seek, step
		case id == f.Source.ErrorsID():
			seek.Errors = search.Table
		case search.CanMatch() && statement.HasProvenance(search.Table):
			seek.Tables = append(seek.Tables, search)
		}
	}
	seek.Keys = keysToFollow(f.Source, rules)
	return seek, nil
}

// keysToFollow lists the columns by which a row's other versions are known: the key in the tables, and its inputs in the files.
// There are none if every rule goes by the key already.
func keysToFollow(source *config.Source, rules []erasure.Order) [][]string {
	isOutside := func(column string) bool { return !slices.Contains(source.Key, column) }
	if len(source.Key) == 0 || !slices.ContainsFunc(rules, func(rule erasure.Order) bool { return slices.ContainsFunc(rule.Columns, isOutside) }) {
		return nil
	}
	if inputs := source.Inputs(source.Key); len(inputs) == len(source.Key) && !slices.ContainsFunc(inputs, isOutside) {
		return [][]string{inputs}
	}
	return [][]string{source.Key, source.Inputs(source.Key)}
}

// TaskOn labels a job that writes the table, so that the log shows whose rows it counts.
func TaskOn(id schema.TableID, source *config.Source, state ledger.State) string {
	switch target := state.Target(source); id {
	case target:
		return erasure.Task
	case config.ChangesTable.Of(target):
		return ledger.ChangesTask
	case config.HistoryTable.Of(target):
		return ledger.HistoryTask
	}
	return ledger.ErrorsTask
}

// Deletions returns the jobs that delete the rows, each confined to the days on which some were found.
func (e Erased) Deletions(source *config.Source, state ledger.State) (jobs []warehouse.Job) {
	for _, table := range e.Tables {
		var days schema.Partitions
		for _, each := range table.Days {
			if days.Null = days.Null || !each.Day.Valid; each.Day.Valid {
				days.Starts = append(days.Starts, each.Day.Date)
			}
		}
		for _, piece := range pieces(schema.Within(schema.Partitions{}.Union(days)), MaxJobPartitions) {
			if partitions, _ := piece.Partitions(); table.Table.TimePartitioning != nil {
				table.Within = &sqltext.PartitionFilter{Column: sqltext.Column{Name: table.Table.TimePartitioning.Field}, Grain: config.Daily, Partitions: partitions}
			}
			if job := table.Delete(); table.Rows > 0 {
				job.Task = TaskOn(table.ID, source, state)
				jobs = append(jobs, job)
			}
		}
	}
	return jobs
}

func (f *Facts) extentOf(tables []ErasedRows) *ledger.Extent {
	var days []statement.Day
	for _, table := range tables {
		days = append(days, table.Days...)
	}
	if partitions, isKnown := statement.RegionOf(f.Source, days...).Partitions(); isKnown {
		return &ledger.Extent{Partitions: partitions}
	}
	return nil
}

// eraseRecords adds their job, and counts the rows of the open ones as erased.
func (d *Draft) eraseRecords(records []ErasedRecord) Step {
	var files []landing.Object
	var shards, deleted, cleared []string
	for _, record := range records {
		if files, shards = append(files, record.File), append(shards, d.Place(record.File).Shard()); record.IsRefusal {
			cleared = append(cleared, record.ID)
		} else {
			deleted = append(deleted, record.ID)
		}
	}
	if step := d.NeedShards(slices.Compact(slices.Sorted(slices.Values(shards)))...); step != nil || len(records) == 0 {
		return step
	}
	d.Batch.Jobs = append(d.Batch.Jobs, statement.EraseErrors(d.Source, files, deleted, cleared))
	for _, record := range records {
		at := ledger.PlaceOf(d.Place(record.File))
		if v, _ := d.record(at).Version(record.File.Generation); record.IsOpen && !record.IsRefusal && v.OpenErrors > record.OthersOpen {
			v.OpenErrors, v.LetGo, v.Counts = v.OpenErrors-1, v.LetGo+1, v.Counts.Plus(ledger.Counts{Rejected: -1, Erased: 1})
			d.edit(at, d.record(at).With(v))
		}
	}
	return nil
}
