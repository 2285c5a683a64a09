package merge

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file carries out orders to retract files, in three steps. One batch records them in the ledger,
// and marks for reload the files that may hold earlier versions of their keys. The next removes their
// rows. Then the marked files are merged again.

// obeyRetractions returns the batch of the first or the second step, if one is due.
func (p planner) obeyRetractions(ctx context.Context, head ledger.Head, table tablePlan) (ledger.Retractions, *ledger.Batch, error) {
	batch := newBatch(head, ledger.RetractBatch, p.writer.now())
	state := batch.Before
	if removing := state.Removing; removing != nil {
		batch.Jobs, batch.After.Removing = removalJobs(p.source, state, *removing, table.inputColumns()), nil
		batch.Notes = []string{"retract " + nameFiles(removing.Files)}
		// A history puts the earlier versions back at once, wherever they belong.
		if removing.Partitions.Len() > 0 && (!p.source.KeepHistory || staysInPartition(p.source, state)) {
			batch.Extent = &ledger.Extent{Partitions: removing.Partitions}
		}
		return ledger.Retractions{}, batch, p.tables.ensureErrorTable(ctx)
	}
	retractions, err := p.book.Retractions(ctx)
	if err != nil || retractions.Revision == state.Retractions {
		return retractions, nil, err
	}
	batch.After.Retractions = retractions.Revision
	_, err = p.planRetractions(ctx, batch, retractions.Since(state.Retractions))
	return retractions, batch, err
}

func nameFiles(objects []landing.Object) string {
	if len(objects) == 1 {
		return fmt.Sprintf("%q", objects[0].Name)
	}
	return fmt.Sprintf("%q and %s", objects[0].Name, phrase.Counted(len(objects)-1, "more file"))
}

// retractionPlan is what recording some orders comes to.
type retractionPlan struct {
	// rows counts those that the files have in the lake table, and changes those in its table of changes.
	rows, changes int64
	errorRecords  int64
	// reread are the generations that are to be merged again.
	reread []landing.Object
}

// planRetractions fills in the batch that records the orders.
func (p planner) planRetractions(ctx context.Context, batch *ledger.Batch, orders []ledger.Retraction) (plan retractionPlan, err error) {
	var names []string
	for _, order := range orders {
		names = append(names, p.screener.place(order.Object).Shard())
	}
	shards, err := p.book.Ledger(batch.Before.Epoch).Read(ctx, names...)
	if err != nil {
		return plan, err
	}
	var retracted []retractedFile
	for _, order := range orders {
		file := p.screener.place(order.Object)
		key := recordKey{file.Shard(), file.Name}
		before := recordOf(batch, shards, key)
		version, known := before.Version(file.Generation)
		if !order.Undone {
			retracted, plan.errorRecords = append(retracted, retractedFile{file, version, known}), plan.errorRecords+version.OpenErrors
			edit(batch, key, before, withRetracted(before, file.Object, batch.Number))
		} else if version.Status == ledger.Retracted {
			edit(batch, key, before, p.withRestored(before, version))
			plan.reread, batch.Notes = append(plan.reread, file.Object), append(batch.Notes, fmt.Sprintf("undo the retraction of %q", file.Name))
		}
	}
	if len(retracted) == 0 {
		return plan, nil
	}
	if err := p.findRetractedRows(ctx, batch, retracted, &plan); err != nil {
		return plan, err
	}
	earlier, err := p.markEarlierVersions(ctx, batch, shards, retracted)
	plan.reread = append(plan.reread, earlier...)
	return plan, err
}

// retractedFile has the version that the ledger had before, if it was known.
type retractedFile struct {
	landing.File
	version ledger.Version
	known   bool
}

func withRetracted(record ledger.Record, object landing.Object, batch int64) ledger.Record {
	version, _ := record.Version(object.Generation)
	if version.Status != ledger.Retracted {
		version = ledger.Version{
			Generation: object.Generation, Uploaded: object.Uploaded, Status: ledger.Retracted, Was: version.Status, Batch: batch,
			Replay: version.Replay, Partitions: version.Partitions,
		}
	}
	record.Holds = slices.DeleteFunc(slices.Clone(record.Holds), func(generation int64) bool { return generation == object.Generation })
	record.Deleted = false // A mirror looks again.
	return record.With(version)
}

// withRestored undoes a retraction. A generation that was never merged becomes new again.
func (p planner) withRestored(record ledger.Record, version ledger.Version) ledger.Record {
	if version.Was == "" {
		record.Versions = slices.DeleteFunc(slices.Clone(record.Versions), func(v ledger.Version) bool { return v.Generation == version.Generation })
		return record
	}
	version.Status, version.Was, version.Reload = version.Was, "", ledger.Refill
	return record.With(version)
}

// findRetractedRows asks the tables where the files' rows are, for the batch that removes them.
func (p planner) findRetractedRows(ctx context.Context, batch *ledger.Batch, retracted []retractedFile, plan *retractionPlan) error {
	removing, target := &ledger.Removing{}, batch.Before.Target(p.source)
	var listed schema.Partitions
	for _, file := range retracted {
		removing.Files, listed = append(removing.Files, file.Object), listed.Union(file.version.Partitions)
	}
	statement := tableStatement{OfFiles: true}
	if !slices.ContainsFunc(retracted, func(file retractedFile) bool { return file.version.Partitions.Len() == 0 }) {
		statement.Touched = filterOf(p.source, listed)
	}
	if p.source.PartitionBy != "" {
		statement.Partition = schema.Quote(p.source.PartitionBy)
	}
	var versions int64
	counts := map[schema.TableID]*int64{target: &plan.rows}
	if p.source.KeepHistory {
		counts[config.HistoryTable.Of(target)] = &versions
	}
	if len(p.source.Companions()) > 0 {
		counts[config.ChangesTable.Of(target)] = &plan.changes
	}
	for id, count := range counts {
		statement.Table = id.SQL()
		origins, err := query[origin](ctx, p.tables, string(ledger.RetractBatch), render("origins.sql", statement), filesList(removing.Files)...)
		if err != nil {
			return err
		}
		for _, o := range origins {
			*count += o.Count
			removing.Partitions = removing.Partitions.Union(o.partition(p.source))
		}
	}
	removing.HasRows, batch.After.Removing = plan.rows+plan.changes+versions > 0, removing
	return nil
}

// partition is empty for a table that has none.
func (o origin) partition(source *config.Source) schema.Partitions {
	if o.Day.Valid {
		return schema.Partitions{Starts: []civil.Date{source.PartitionGrain.Start(o.Day.Date)}}
	}
	return schema.Partitions{Null: source.PartitionBy != ""}
}

// markEarlierVersions marks the files that hold what the retracted ones replaced, and returns them.
// The shards are those of the retracted files.
func (p planner) markEarlierVersions(ctx context.Context, batch *ledger.Batch, shards ledger.Shards, retracted []retractedFile) (_ []landing.Object, err error) {
	rules, removing := p.source.Mode.Rules(), batch.After.Removing
	if rules.Snapshots {
		if slices.ContainsFunc(retracted, func(file retractedFile) bool { return file.Day == batch.Before.Snapshot.Day }) {
			// The next snapshot replaces the rows in one statement, so that readers never see the table without one.
			batch.After.Snapshot, removing.HasRows = ledger.Snapshot{Withdrawn: true}, false
		}
		return nil, nil
	}
	// An earlier generation of the same name is current again, with its error records and, without a key, its rows.
	marked := markForReload(batch, shards, ledger.Refill, func(name string, record ledger.Record, v ledger.Version) bool {
		current, _ := record.Current()
		return !rules.FollowsDeletions && v.Generation == current.Generation && (!rules.Keyed || v.RowCounts().Rejected > 0) &&
			slices.ContainsFunc(retracted, func(file retractedFile) bool {
				return file.Name == name && file.known && file.version.Status != ledger.Refused && file.Compare(v.Object(name)) > 0
			})
	})
	// A file whose batch failed halfway may have deleted keys and left no trace of that.
	untraced := p.source.DeleteWhen != "" && slices.ContainsFunc(retracted, func(file retractedFile) bool { return !file.known })
	if !rules.Keyed || !removing.HasRows && !untraced {
		return marked, nil
	}
	if !slices.Contains(p.source.Key, schema.DayColumn) || !p.source.Dated() { // Otherwise only the same days have those keys.
		shards, err = p.book.Ledger(batch.Before.Epoch).ReadAll(ctx)
	}
	isPruned := staysInPartition(p.source, batch.Before) && !untraced
	return append(marked, markForReload(batch, shards, ledger.Refill, func(_ string, _ ledger.Record, v ledger.Version) bool {
		return hasLoaded(v) && (!isPruned || v.Partitions.Len() == 0 || v.Partitions.Overlaps(removing.Partitions))
	})...), err
}

// removalJobs may all be repeated: the table of changes, which says which keys are affected, loses its rows last.
func removalJobs(source *config.Source, state ledger.State, removing ledger.Removing, columns schema.Schema) []warehouse.Job {
	var jobs []warehouse.Job
	files, target := filesList(removing.Files), state.Target(source)
	remove := func(task string, table schema.TableID, piece schema.Partitions) {
		sql := render("retract.sql", tableStatement{Table: table.SQL(), Touched: filterOf(source, piece)})
		jobs = append(jobs, warehouse.Job{Task: task, SQL: sql, Lists: files})
	}
	for _, piece := range removing.Partitions.Split(maxJobPartitions) {
		if !removing.HasRows {
			break
		}
		remove(string(ledger.RetractBatch), target, piece)
		statement := newRowsStatement(source, target, columns)
		statement.Retracts = true
		if staysInPartition(source, state) {
			statement.Touched = filterOf(source, piece)
		}
		if source.KeepHistory {
			jobs = append(jobs, warehouse.Job{Task: string(ledger.RetractBatch), SQL: render("restore.sql", statement), Lists: files})
		}
		jobs = append(jobs, historyJobs(source, statement, files)...)
		if source.KeepHistory { // One that was not kept for a time may have rows that the changes have lost.
			remove(ledger.HistoryTask, config.HistoryTable.Of(target), piece)
		}
		if statement.Changes != "" {
			remove(ledger.ChangesTask, config.ChangesTable.Of(target), piece)
		}
	}

	ids := warehouse.List{Name: "files"}
	var uploads []time.Time
	for _, file := range removing.Files {
		ids.Values, uploads = append(ids.Values, file.ID()), append(uploads, file.Uploaded)
	}
	sql := render("retract_errors.sql", errorsStatement{Table: source.ErrorsID().SQL(), Uploads: uploadFilter(uploads)})
	return append(jobs, warehouse.Job{Task: ledger.ErrorsTask, SQL: sql, Lists: []warehouse.List{ids}})
}
