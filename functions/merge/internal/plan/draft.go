package plan

import (
	"cmp"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Draft is a batch that is being composed: what it does to the ledger, the rows and the error records.
type Draft struct {
	*Facts
	Batch *ledger.Batch
	Rows  Rows
	// Snapshots are those of the work.
	Snapshots []ledger.Snapshot
	// SkipsLake says that only the companions get the rows.
	SkipsLake bool

	// discounted says by id why a file did not count as a delivery.
	discounted map[string]string
	// teaching has, by id, what each file adds to the usual.
	teaching map[string]ledger.Likeness
	// rejecting are the files that bring error records. Of the reviewed files any other record is resolved, and of the closed ones every record.
	rejecting, reviewed, closed []landing.Object
}

func (f *Facts) newDraft(kind ledger.BatchKind, deliveries []ledger.Delivery) *Draft {
	d := &Draft{Facts: f, Batch: f.NewBatch(kind), Rows: Rows{Region: schema.Nowhere()}}
	d.Batch.After.Arrivals, d.discounted = f.State().Arrivals.Judge(f.Config, f.Source, deliveries)
	return d
}

// record returns an object's record with what the batch has done to it so far.
func (d *Draft) record(at ledger.Place) ledger.Record {
	if record, edited := d.Batch.Edits[at.Shard][at.Name]; edited {
		return record
	}
	return d.Shards.Record(at)
}

// edit has the batch rewrite a record, and keeps the state's sums in line.
func (d *Draft) edit(at ledger.Place, after ledger.Record) {
	before, state := d.record(at), &d.Batch.After
	count := func(record ledger.Record, sign int64) {
		for _, version := range record.Versions {
			state.OpenErrors += sign * version.OpenErrors
			if version.Status == ledger.Refused {
				state.OpenRefusals += sign * version.OpenErrors
			}
		}
	}
	count(before, -1)
	count(after, +1)
	state.Misread = state.Misread.Replace(before, after)
	d.Batch.Edits.Set(at, withoutLostReasons(before, after))
}

// withoutLostReasons drops the reasons of a generation that has lost error records without being read again.
// They are those of its first records, which may be the ones that went.
func withoutLostReasons(before, after ledger.Record) ledger.Record {
	after.Versions = slices.Clone(after.Versions)
	for i, version := range after.Versions {
		if earlier, _ := before.Version(version.Generation); version.Batch == earlier.Batch && version.Counts.Rejected < earlier.Counts.Rejected {
			after.Versions[i].Reasons = nil
		}
	}
	return after
}

// versionOf is what the ledger will say of a file. Its counts are added when the batch has run.
func (d *Draft) versionOf(file ledger.BatchFile, earlier ledger.Version) ledger.Version {
	version := ledger.Version{
		Generation: file.Generation, Uploaded: file.Uploaded, Status: file.Fate, Batch: d.Batch.Number, At: d.Now, Replay: file.Replay,
		Rows: file.Rows, LetGo: file.LetGo(), Content: ledger.ContentOf(file.Object), OpenErrors: file.Rejected, Reasons: private.Strings(file.Reasons), Unknown: file.Unknown, Absent: file.Absent,
		RejectedLines: file.RejectedLines, Fingerprint: file.Fingerprint, Discounted: d.discounted[file.ID()], Misread: new(file.Misread),
		Taught: cmp.Or(d.taught(file.Place(), file.Generation), d.teaching[file.ID()]),
	}
	if version.IsUnread = file.IsUnread; file.IsUnread || file.Rows == 0 && file.Expired > 0 {
		version.Discounted = "its rows are older than keep"
	} else if file.Rows == 0 && file.Erased > 0 {
		version.Discounted = "its rows are erased"
	}
	if file.Dismissed {
		version.OpenErrors = 0
	}
	if earlier.Rows > 0 {
		version.Discounted = earlier.Discounted // Reading it again makes it no repeat.
	}
	return version
}

// note gathers a file's error records and what the state should remember of it.
// If the file was read before, the error table may hold records of it that no longer apply.
func (d *Draft) note(file ledger.BatchFile, readBefore bool) {
	after := &d.Batch.After
	if file.Fate != ledger.Held {
		after.Unknown, after.Absence = union(after.Unknown, file.Unknown), after.Absence.With(file)
		if len(file.Unknown) > 0 {
			after.UnknownIn = after.UnknownIn.With(file.Name, d.DayOf(d.Place(file.Object)))
		}
	}
	if readBefore {
		d.reviewed = append(d.reviewed, file.Object)
	}
	if file.Rejected == 0 {
		return
	}
	d.rejecting, after.Withheld = append(d.rejecting, file.Object), d.Source.Withheld()
	if file.Dismissed {
		d.close(file.Object)
	} else if file.Refusal != "" {
		after.LastRefusal = ledger.Problem{File: file.Name, Reason: file.Refusal, At: d.Now}
	}
}

// Add adds a job for each of the scopes.
func (d *Draft) Add(scopes []statement.Scope, write func(statement.Scope) warehouse.Job) {
	for _, scope := range scopes {
		d.Batch.Jobs = append(d.Batch.Jobs, write(scope))
	}
}

func (d *Draft) close(object landing.Object) {
	d.closed, d.reviewed = append(d.closed, object), append(d.reviewed, object)
}

// closeOutdated resolves the error records of the generations that a newer one has corrected, or of all if the object has ended.
func (d *Draft) closeOutdated(name string, record ledger.Record, ended bool) ledger.Record {
	record.Versions = slices.Clone(record.Versions)
	for i, version := range record.Versions {
		if object := version.Object(name); version.OpenErrors > 0 && (ended || IsCorrected(record, object)) {
			record.Versions[i].OpenErrors = 0
			d.close(object)
		}
	}
	return record
}

// IsCorrected reports whether a newer generation has taken the place of the object's, so that its error records no longer apply.
// One without a good row does not take the place of one that had some.
func IsCorrected(record ledger.Record, object landing.Object) bool {
	version, _ := record.Version(object.Generation)
	return slices.ContainsFunc(record.Versions, func(newer ledger.Version) bool {
		takesPlace := newer.Stands() || newer.Status == ledger.Held && version.Status == ledger.Refused
		return takesPlace && newer.Object(object.Name).Compare(object) > 0 && (newer.HadRows() || newer.Status != ledger.Merged || version.Rows == 0)
	})
}

func (d *Draft) writesErrors() bool { return len(d.rejecting)+len(d.reviewed) > 0 }

// addErrorJobs writes the batch's error records, and then resolves those that no longer apply.
// One MERGE that did both would read the whole table.
func (d *Draft) addErrorJobs(records statement.Records) {
	if len(d.rejecting) > 0 {
		d.Batch.Jobs = append(d.Batch.Jobs, statement.WriteErrors(d.Source, records, d.rejecting, d.closed, d.Now))
	} else {
		records = statement.Records{}
	}
	if len(d.reviewed) == 0 {
		return
	}
	d.Batch.Jobs = append(d.Batch.Jobs, statement.Resolve(d.Source, records, d.reviewed, d.Now))
	// A record that was written before ignore_fields named a field is cleared once it is resolved.
	since := d.State().WithheldSince
	earlier := slices.DeleteFunc(slices.Clone(d.reviewed), func(file landing.Object) bool { return file.Uploaded.After(since) })
	if len(earlier) > 0 && len(d.Source.IgnoreFields) > 0 {
		d.Batch.Jobs = append(d.Batch.Jobs, statement.Withhold(d.Source, since, earlier))
	}
}

// withhold clears the earlier error records, if the source has begun to keep more out of them.
func withhold(f *Facts) Step {
	withheld, earlier := f.Source.Withheld(), f.State().Withheld
	if !withheld.Exceeds(earlier) {
		return nil
	} else if step := f.NeedTable(f.Source.ErrorsID()); step != nil {
		return step
	}
	batch := f.NewBatch(ledger.SchemaBatch)
	// The union keeps two configurations from undoing each other during a deployment.
	withheld.Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(withheld.Fields, earlier.Fields))))
	batch.After.Withheld = withheld
	if table := f.Tables[f.Source.ErrorsID()]; table != nil && table.NumRows > 0 {
		batch.Jobs, batch.After.WithheldSince = append(batch.Jobs, statement.Withhold(f.Source, f.Now, nil)), f.Now
	}
	return Log{batch}
}

// keptNames bounds a list of users' field names.
const keptNames = 50

func union(a, b []string) []string {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	return names[:min(len(names), keptNames)]
}
