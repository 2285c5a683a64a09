package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file decides what a verification compares. Its facts have every shard.

// Unprepared is nil if the tables match the configuration and the orders. Otherwise it is a question,
// a Stop, or another step, which only means that Merge has work to do.
func (f *Facts) Unprepared() Step {
	if target := f.Target(); target.retyped || len(target.Changes) > 0 || f.State().Erasures < f.Pending.Erasures.Revision() {
		return Alter{}
	}
	// Until the day's batch has deleted them, expired rows may still lie beside others of their file.
	if f.State().Horizon.Rows != f.Horizon().Rows && f.Source.PartitionBy != schema.DayColumn {
		return Alter{}
	}
	for _, companion := range f.Source.Companions() {
		if step := f.prepareCompanion(companion); step != nil {
			return step
		}
	}
	return nil
}

// IsOnItsWay reports whether a generation is held, is about to be merged, or has landed since the facts were read.
// A file that has waited too long, or that waits for a resume, is not.
func (f *Facts) IsOnItsWay(file landing.File) bool {
	version, done := f.Version(file)
	isDue := f.Pending.Has(ledger.MarkerKey(file, 0)) && !f.Life.Paused && f.Now.Sub(file.Uploaded) < f.Config.Alerts.MergeGrace.Std()
	return version.Status == ledger.Held || !done && (isDue || file.Uploaded.After(f.Now))
}

// Checks reports whether stored rows of this origin must be as a trial of the landed files has them.
// They need not be if their file is gone, or if they were adopted.
func (f *Facts) Checks(origin statement.Origin, rebuilt Rebuilt) bool {
	if !origin.File.Valid {
		return !f.State().AdoptedRows
	}
	file := f.Place(origin.Object())
	_, read := rebuilt.Version(file.Object)
	record := f.Shards.Record(ledger.PlaceOf(file))
	_, merged := record.Version(file.Generation)
	return read || f.Pending.Orders.InForce(file.Object) || f.GivesBack(file, rebuilt) || !merged && !record.Forgot
}

// CannotCompare reports whether the table holds a snapshot that the trial could not have: an adopted one, or one of which no file is left.
func (f *Facts) CannotCompare(rebuilt Rebuilt) bool {
	applied, given := f.State().Snapshots.Of("").Day, rebuilt.Snapshots.Of("").Day
	return given.Before(applied) || given == applied && !applied.IsZero() && f.State().AdoptedRows
}

// Compared returns the columns that a verification compares. It names the records that it leaves out,
// because they have stored fields which no file fills.
func (f *Facts) Compared() (columns schema.Schema, leftOut []string) {
	for _, kept := range f.Target().Kept {
		if record, _, isNested := strings.Cut(kept.Column, "."); isNested && !containsFold(leftOut, record) {
			leftOut = append(leftOut, record)
		}
	}
	return f.Lake().Columns.Without(func(c schema.Field) bool { return containsFold(leftOut, c.Name) }), leftOut
}

// Disturbs reports whether the batches since the earlier facts, or the open one, bear on what a trial of the files has been compared with.
func (f *Facts) Disturbs(earlier *Facts, files []landing.File) bool {
	was, is, open := earlier.State(), f.State(), cmp.Or(f.Head.Open, new(ledger.Batch))
	if was.Epoch != is.Epoch || !was.HasSnapshotsOf(is) || earlier.Pending.Orders.Revision != f.Pending.Orders.Revision ||
		was.Retractions != is.Retractions || was.Erasures != f.Pending.Erasures.Revision() || open.Whole || open.Indivisible || open.Kind.Repairs() {
		return true
	}
	return slices.ContainsFunc(files, func(file landing.File) bool {
		at := ledger.PlaceOf(file)
		_, edited := open.Edits[at.Shard][at.Name]
		return edited || !reflect.DeepEqual(earlier.Shards.Record(at), f.Shards.Record(at))
	})
}
