package merge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sourcetable"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// composer decides, without any I/O, what a batch does to the tables and the ledger.
type composer struct {
	source *config.Source
	rules  config.ModeRules
	copies store.Folder
	batch  *ledger.Batch
	// replacesAll says that the batch applies a snapshot.
	replacesAll bool

	// discounted says by id why a file did not count as a delivery.
	discounted map[string]string
	// found holds the partitions with stored rows of the batch's keys, if they were looked up.
	found *schema.Partitions

	// loaded are the files whose rows are loaded. rewrites says that one is being reloaded.
	loaded   []ledger.Screened
	rewrites bool
	// replaced lists the objects whose earlier rows go. kept lists, as GENERATION/NAME,
	// the loaded generations of which the table has rows already.
	replaced, kept []string
	partitions     schema.Partitions

	// rejects lists the copies of error records. Of the file ids in reviewed, any other record is
	// resolved; of those in superseded, every record is.
	rejects, reviewed, superseded []string
	uploads                       []time.Time
}

// compose fills in a new batch for the work. The columns are those that it writes.
func compose(batch *ledger.Batch, cfg *config.Config, source *config.Source, copies store.Folder, work *workload, columns schema.Schema) {
	batch.Files, batch.PartialEdits = work.files, ledger.Edits{}
	batch.Notes = remarks(cfg, source, work.files)
	c := composer{source: source, rules: source.Mode.Rules(), copies: copies, batch: batch, replacesAll: work.replacesAll, found: work.found}
	batch.After.Arrivals, c.discounted = batch.Before.Arrivals.Judge(cfg, source, work.files)
	if work.snapshot != nil {
		batch.After.Snapshot = *work.snapshot
	}

	byObject := map[recordKey][]ledger.Screened{}
	ended := map[recordKey]bool{}
	for _, key := range work.deleted {
		byObject[key], ended[key] = nil, true
	}
	for _, file := range work.files {
		key := recordKey{file.Shard(), file.Name}
		byObject[key] = append(byObject[key], file)
	}
	for _, key := range slices.SortedFunc(maps.Keys(byObject), func(a, b recordKey) int { return cmp.Compare(a.name, b.name) }) {
		deleted := ended[key] || work.present != nil && work.present[key.name] == 0
		c.object(key, work.shards[key.shard].Records[key.name], byObject[key], deleted)
		c.resolveEarlier(key.name, work.lakeShards[key.shard].Records[key.name], batch.Edits[key.shard][key.name])
	}

	batch.Notes = append(batch.Notes, sourceTableRemarks(source, columns, batch)...)

	// Rows go first: until its error records have committed too, a file is not done.
	batch.Jobs = append(c.rowJobs(batch.Before.Target(source), columns), c.errorJobs()...)
	if source.Where != "" && len(c.loaded) > 0 {
		statement := newRowsStatement(source, source.LakeID, columns)
		batch.CountFiltered = &warehouse.Job{Task: countTask, SQL: render("filtered.sql", statement), Input: statement.Rows.input(c.copies, c.loaded)}
	}
}

// remarks describes what is odd about files that load all the same, each kind once.
func remarks(cfg *config.Config, source *config.Source, files []ledger.Screened) []string {
	var remarks []string
	if i := slices.IndexFunc(files, func(file ledger.Screened) bool { return file.Padded != "" }); i >= 0 {
		remarks = append(remarks, "kept the spaces around values of "+files[i].Padded+"; set trim: true if they are padding, or trim: false if they belong")
	}
	early := func(file ledger.Screened) bool { return file.Day.After(cfg.Today(file.Uploaded).AddDays(1)) }
	if i := slices.IndexFunc(files, early); i >= 0 && (source.Mode.Rules().Keyed || source.Mode.Rules().Snapshots) {
		remarks = append(remarks, fmt.Sprintf("%q is dated in the future, so its rows outrank those of every file until then; "+
			"if that is a mistake, take it back with `freshet retract`", files[i].Name))
	}
	return remarks
}

// sourceTableRemarks names the first thing that the Source table leaves out of files that load without a fault.
func sourceTableRemarks(source *config.Source, columns schema.Schema, batch *ledger.Batch) []string {
	for _, file := range batch.Files {
		if file.Rejected > 0 || file.Misread.BadRows > 0 || file.Misread.IsZero() {
			continue
		}
		if remark := sourcetable.Remark(source, columns, batch.After.Misread, file); remark != "" {
			return []string{remark}
		}
	}
	return nil
}

// object accounts for all of one object's pending generations.
func (c *composer) object(key recordKey, before ledger.Record, files []ledger.Screened, deleted bool) {
	record := before
	record.Versions, record.Deleted = slices.Clone(before.Versions), deleted && c.rules.FollowsDeletions
	for _, file := range files {
		record = record.With(c.version(before, file))
		c.note(file)
		if !c.rules.Keyed && !c.rules.Snapshots && file.Passed == "" && file.Replay == 0 {
			refuseEmptyOverwrites(record, outline(file))
		}
	}
	current, _ := record.Current()

	var loaded []ledger.Screened
	for _, file := range files {
		version, _ := record.Version(file.Generation)
		switch {
		case version.Status == ledger.Refused, file.Passed != "", c.rules.Snapshots && file.Partial:
		case c.rules.Keyed, c.rules.Snapshots, file.Generation == current.Generation && !deleted:
			loaded = append(loaded, file)
		case file.Replay == 0:
			version.Status = ledger.Superseded
			record = record.With(version)
		}
	}
	for _, file := range loaded {
		if file.RowsCopy != "" {
			c.loaded, c.partitions = append(c.loaded, file), c.partitions.Union(file.Partitions)
			c.rewrites = c.rewrites || isRewritten(before, file)
		}
	}
	switch {
	case c.rules.Keyed || !deleted && len(loaded) == 0:
	case c.rules.Snapshots:
		record.Holds = nil
		for _, file := range loaded {
			record.Holds = []int64{file.Generation}
		}
	default:
		record.Holds, record.Partitions = c.replace(key, before, loaded)
	}

	for i, version := range record.Versions {
		object := version.Object(key.name)
		if version.OpenErrors > 0 && (deleted || isCorrected(record, object)) {
			record.Versions[i].OpenErrors = 0
			c.resolveAll(object)
		}
	}
	edit(c.batch, key, before, record)
}

// resolveEarlier resolves the error records of generations that only the lake table's ledger knows,
// once a rebuild has loaded a newer one.
func (c *composer) resolveEarlier(name string, lake, rebuilt ledger.Record) {
	current, loaded := rebuilt.Current()
	for _, version := range lake.Versions {
		if object := version.Object(name); loaded && version.OpenErrors > 0 && object.Compare(current.Object(name)) < 0 {
			c.resolveAll(object)
		}
	}
}

func (c *composer) resolveAll(object landing.Object) {
	c.superseded, c.reviewed = append(c.superseded, object.ID()), append(c.reviewed, object.ID())
	c.uploads = append(c.uploads, object.Uploaded)
}

// isRewritten reports whether the file's rows are to replace those that it gave before, which may have had other values.
func isRewritten(before ledger.Record, file ledger.Screened) bool {
	version, _ := before.Version(file.Generation)
	readOtherwise := version.Reading != "" && version.Reading != ledger.Reading(file.Fingerprint)
	return (version.Reload == ledger.Rewrite || version.Reload == ledger.Refill && readOtherwise) && !file.Partial && file.Rows > 0
}

// keptPartitions bounds those that the ledger lists for a file.
const keptPartitions = 40

func (c *composer) version(before ledger.Record, file ledger.Screened) ledger.Version {
	version := ledger.Version{
		Generation: file.Generation, Uploaded: file.Uploaded, Status: cmp.Or(file.Passed, ledger.Merged), Batch: c.batch.Number,
		Rows: file.Rows, OpenErrors: file.Rejected, Reasons: private.Strings(file.Reasons), Unknown: file.Unknown, Absent: file.Absent, Replay: file.Replay,
		RejectedLines: file.RejectedLines, Reading: ledger.Reading(file.Fingerprint), Fingerprint: file.Fingerprint,
		Discounted: c.discounted[file.ID()], Misread: new(file.Misread),
	}
	if file.Dismissed {
		version.OpenErrors = 0
	}
	earlier, known := before.Version(file.Generation)
	if known && earlier.Rows > 0 {
		version.Discounted = earlier.Discounted // Reading it again makes it no repeat.
	}
	if file.Partial {
		version.Reload, version.Reading, version.Fingerprint = earlier.Reload, earlier.Reading, earlier.Fingerprint
		version.Misread = earlier.Misread
		if earlier.Misread != nil && file.Rows > 0 { // Otherwise it only dismisses records.
			version.Misread = new(earlier.Misread.Replayed(file.Misread))
		}
	}
	if all := earlier.Partitions.Union(file.Partitions); c.rules.Keyed && all.Len() <= keptPartitions && (earlier.Rows == 0 || earlier.Partitions.Len() > 0) {
		version.Partitions = all
	}
	switch {
	case known && earlier.Status != ledger.Refused && (file.Partial || file.Refusal != "" && !c.rules.Snapshots):
		// A replay never takes back the rows that were loaded before.
		version.Status, version.Rows = earlier.Status, earlier.Rows+file.Rows
		version.Absent, version.Counts = earlier.Absent, earlier.RowCounts()
	case file.Refusal != "", file.Partial && file.Rows == 0:
		version.Status = ledger.Refused
		if file.Partial {
			version.Counts = earlier.RowCounts()
		}
	}
	return version
}

// note gathers a file's error records and what the state should remember of it.
func (c *composer) note(file ledger.Screened) {
	after := &c.batch.After
	after.Unknown, after.Absence = union(after.Unknown, file.Unknown), after.Absence.With(file)
	// After a replay or in a rebuild, the error table may hold records that no longer apply.
	again := file.Replay > 0 || after.Rebuild != nil
	if again {
		c.reviewed = append(c.reviewed, file.ID())
	}
	if again || file.RejectsCopy != "" {
		c.uploads = append(c.uploads, file.Uploaded)
	}
	if file.RejectsCopy == "" {
		return
	}
	c.rejects, after.Withheld = append(c.rejects, c.copies.URI(file.RejectsCopy)), c.source.Withheld()
	switch {
	case file.Dismissed:
		c.resolveAll(file.Object)
	case file.Refilled && after.LastError.File != "":
	case file.Refusal != "":
		after.LastRefusal = ledger.Problem{File: file.Name, Reason: file.Refusal, At: c.batch.Time}
	default:
		after.LastError = ledger.Problem{File: file.Name, Reason: file.Reasons[0].String(), At: c.batch.Time}
	}
}

// replace makes the loaded generation, if any, the only one whose rows an append or mirror table holds.
func (c *composer) replace(key recordKey, before ledger.Record, loaded []ledger.Screened) (holds []int64, partitions schema.Partitions) {
	for _, file := range loaded {
		if isRewritten(before, file) {
			c.replaced = append(c.replaced, key.name)
		} else if slices.Contains(before.Holds, file.Generation) {
			partitions, c.kept = before.Partitions, append(c.kept, fmt.Sprint(file.Generation, "/", file.Name))
		}
		if file.Rows == 0 && !slices.Contains(before.Holds, file.Generation) {
			continue
		}
		holds, partitions = []int64{file.Generation}, partitions.Union(file.Partitions)
	}
	if len(before.Holds) > 0 {
		c.partitions = c.partitions.Union(before.Partitions)
		if !slices.Equal(before.Holds, holds) {
			c.replaced = append(c.replaced, key.name)
		}
	}
	partial := before
	partial.Holds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Holds, holds))))
	partial.Partitions = before.Partitions.Union(partitions)
	c.batch.PartialEdits.Set(key.shard, key.name, partial)
	return holds, partitions
}

// edit has the batch rewrite a record, and keeps the state's sums in line.
func edit(batch *ledger.Batch, key recordKey, before, after ledger.Record) {
	count := func(record ledger.Record, sign int64) {
		for _, version := range record.Versions {
			batch.After.OpenErrors += sign * version.OpenErrors
			if version.Status == ledger.Refused {
				batch.After.OpenRefusals += sign * version.OpenErrors
			}
		}
	}
	count(before, -1)
	count(after, +1)
	batch.After.Misread = batch.After.Misread.Replace(before, after)
	batch.Edits.Set(key.shard, key.name, after)
	if slices.ContainsFunc(after.Versions, awaitsReload) {
		if i, listed := slices.BinarySearch(batch.After.Reloads, key.shard); !listed {
			batch.After.Reloads = slices.Insert(slices.Clip(batch.After.Reloads), i, key.shard)
		}
	}
}

func undescribed(columns schema.Schema) schema.Schema {
	return columns.Optional().Map(func(f *schema.Field) {
		f.Description, f.Unit, f.OftenAbsent, f.From, f.Expr, f.Store = "", "", false, nil, "", nil
	})
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }
