package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// WouldLoseRows is the code of the loss check's refusal.
const WouldLoseRows finding.Code = "would_lose_rows"

// lossCheck refuses a rebuild or a repair after which a stored row or value would be gone that no landed file gives back.
// A nil *lossCheck lets every repair pass.
type lossCheck struct {
	*engine.Engine
	// what names the command, and allowing is the one that goes ahead all the same.
	what     string
	allowing finding.Command
}

func newLossCheck(e *engine.Engine, allowLoss bool, what string, command ...string) *lossCheck {
	if allowLoss {
		return nil
	}
	return &lossCheck{e, what, finding.NewCommand(append(command, "--allow-data-loss")...)}
}

func (c *lossCheck) refuse(rows int64, which, wayOut string) error {
	if rows == 0 {
		return nil
	}
	return finding.Error{Code: WouldLoseRows, Cause: fmt.Sprintf("%s would lose %d of the rows in %s, %s", c.what, rows, c.Source.LakeID, which),
		Remedy: finding.Remedy{Text: wayOut + "to go ahead without them run {other}", Other: c.allowing}}
}

func (c *lossCheck) count(ctx context.Context, jobs ...warehouse.Job) (most int64, err error) {
	for _, job := range jobs {
		counts, err := engine.Query[statement.Count](ctx, c.Engine, job)
		if err != nil {
			return 0, err
		}
		most = max(most, counts[0].Count)
	}
	return most, nil
}

// replacement is stored rows, and the tables that are to take their place.
type replacement struct {
	state ledger.State
	// table is the lake table, or nil if it is missing. Origins are those of the rows that go, also from the table of changes if withChanges.
	table       *bigquery.TableMetadata
	origins     []statement.Origin
	withChanges bool
	// lake has the stored tables and rebuiltLake the new ones, whose files have come to rebuilt.
	lake, rebuiltLake statement.Lake
	rebuilt           plan.Rebuilt
}

// ofRows is the part of the check that is about whole rows.
func (c *lossCheck) ofRows(ctx context.Context, r replacement) error {
	if r.state.IsSupersededBy(r.rebuilt.Snapshots) {
		return nil
	}
	if err := c.ofFiles(r.origins, r.rebuilt, "are now gone or refused"); err != nil || r.table == nil {
		return err
	}
	if err := c.ofEmptyDays(r); err != nil {
		return err
	}
	if rejecting := r.rebuilt.Rejecting(); len(rejecting) > 0 && statement.HasProvenance(r.table) {
		rows, err := c.count(ctx, statement.NewlyRejected(r.lake, r.rebuiltLake, rejecting, r.withChanges)...)
		if err != nil || rows > 0 {
			return cmp.Or(err, c.refuse(rows, "which are now rejected"+firstReason(r.rebuilt, rejecting), "change the settings that reject them, or "))
		}
	}
	if statement.HasProvenance(r.table) && !slices.ContainsFunc(r.origins, func(o statement.Origin) bool { return !o.File.Valid }) {
		return nil
	}
	return c.ofAdopted(ctx, r)
}

// ofEmptyDays refuses to forget a day of a history of snapshots. One without rows has closed every interval.
func (c *lossCheck) ofEmptyDays(r replacement) error {
	lost := r.state.RecordedDays.Without(func(day civil.Date) bool {
		_, isKept := r.rebuilt.RecordedDays.Of(day)
		return isKept
	})
	if len(lost) == 0 || !c.Source.RecordsSnapshots() {
		return nil
	}
	return finding.Error{Code: WouldLoseRows, Cause: fmt.Sprintf("%s would take dt=%s out of the history of %s, as its files are gone", c.what, lost.Last(), c.Source.LakeID),
		Remedy: finding.Remedy{Text: "upload them again, or go ahead without that day with {other}", Other: c.allowing}}
}

func firstReason(rebuilt plan.Rebuilt, rejecting []landing.Object) string {
	file := slices.MinFunc(rejecting, landing.Object.Compare)
	if version, _ := rebuilt.Version(file); len(version.Reasons) > 0 {
		return fmt.Sprintf(" (the first rejected line is in %q, %s)", file.Name, version.Reasons[0])
	}
	return ""
}

func (c *lossCheck) ofFiles(origins []statement.Origin, rebuilt plan.Rebuilt, because string) error {
	rows, files := c.Setup.LostFiles(origins, rebuilt)
	return c.refuse(rows, fmt.Sprintf("whose files %s (%s)", because, nameSome(files)), "")
}

func nameSome(files []landing.Object) string {
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprintf("%q", file.Name))
	}
	return phrase.Few(slices.Compact(slices.Sorted(slices.Values(names))))
}

// ofAdopted looks in the rebuilt table for each row without provenance.
func (c *lossCheck) ofAdopted(ctx context.Context, r replacement) (err error) {
	r.lake.Columns, r.lake.AdoptedThrough = plan.Comparable(c.Source.RowColumns(), schema.FromBigQuery(r.table.Schema)), civil.Date{}
	lost := int64(r.table.NumRows)
	if len(r.lake.Columns) > 0 && !slices.ContainsFunc(c.Source.Key, func(name string) bool { return r.lake.Columns.Index(name) < 0 }) {
		lost, err = c.count(ctx, c.Setup.Mode.LostAdopted(r.lake, r.rebuiltLake.ID, statement.HasProvenance(r.table)))
	}
	return cmp.Or(err, c.refuse(lost, "which Freshet did not load and no landed file holds", ""))
}

// filled is a statement that counts the rows of some files with a value under any of the paths.
type filled func(l statement.Lake, stored schema.Schema, paths []string, files statement.Files) warehouse.Job

// ofColumns refuses to drop values under the paths, which no file has filled, from the rows of some files.
func (c *lossCheck) ofColumns(ctx context.Context, r replacement, query filled, paths []string, files statement.Files) error {
	if len(paths) == 0 || !files.All && len(files.Objects) == 0 {
		return nil
	}
	rows, err := c.count(ctx, query(r.lake, schema.FromBigQuery(r.table.Schema), paths, files))
	if err != nil || rows == 0 {
		return err
	}
	return finding.Error{Code: WouldLoseRows,
		Cause:  fmt.Sprintf("%s would lose the values of %s, which no landed file has filled, in %s of %s", c.what, strings.Join(paths, ", "), phrase.Counted(rows, "row"), c.Source.LakeID),
		Remedy: finding.Remedy{Text: "copy them to a table of their own, and then go ahead without them with {other}", Other: c.allowing}}
}

// origins asks the lake table, and perhaps the table of changes, where the rows of some files are.
func origins(ctx context.Context, e *engine.Engine, lake statement.Lake, files statement.Files, withChanges bool) (stored, changes []statement.Origin, err error) {
	stored, err = engine.Query[statement.Origin](ctx, e, statement.Origins(lake, files))
	if err == nil && withChanges {
		changes, err = engine.Query[statement.Origin](ctx, e, statement.OriginsOfChanges(lake, files))
	}
	horizon := e.Horizon()
	hasExpired := func(o statement.Origin) bool { return horizon.Drops(o.Day.Date) } // BigQuery may not have deleted them yet.
	return slices.DeleteFunc(stored, hasExpired), slices.DeleteFunc(changes, hasExpired), err
}

// together counts each row once, though a table of changes that has all versions has the lake table's rows too.
func together(stored, changes []statement.Origin, hasAllVersions bool) []statement.Origin {
	if hasAllVersions {
		stored = slices.DeleteFunc(slices.Clone(stored), func(o statement.Origin) bool { return o.File.Valid })
	}
	return slices.Concat(stored, changes)
}

// ofRepair checks the stored rows of the files that a repair reads again. Those of a retracted file are meant to go.
// It also reports whether, with the check off, a stored row may now be rejected.
func (c *lossCheck) ofRepair(ctx context.Context, r *repair) (rejectsStored bool, err error) {
	s, f := r.result.Statement, r.facts
	if c == nil {
		return len(r.result.Rejecting()) > 0, nil
	}
	target := f.Target()
	foreign := plan.ForeignColumns(target, f.State(), r.Source.MustNotStore(schema.FromBigQuery(target.Stored.Schema)))
	replaced := replacement{f.State(), target.Stored, nil, len(r.Source.Companions()) > 0, s.Lake, s.Trial, r.result.Rebuilt}
	// A row that is updated keeps its other columns. A record is written whole, and these rows are replaced.
	err = c.ofColumns(ctx, replaced, statement.Filled, plan.Nested(foreign), s.Replaced)
	if err != nil || len(r.Orders) > 0 { // The files that a retraction reads are checked as rivals.
		return false, err
	}
	if err := c.ofColumns(ctx, replaced, statement.Filled, foreign, statement.Files{Objects: f.Recut(r.Repair, r.result)}); err != nil {
		return false, err
	}
	if err := c.ofColumns(ctx, replaced, statement.FilledRepeats, foreign, s.Replaced); err != nil {
		return false, err
	}
	isLost := func(file landing.Object) bool { return !r.Setup.GivesBack(f.Place(file), r.result.Rebuilt) }
	if s.Replaced.All || slices.ContainsFunc(s.Replaced.Objects, isLost) {
		stored, changes, err := origins(ctx, r.Engine, s.Lake, s.Replaced, replaced.withChanges)
		if err != nil {
			return false, err
		}
		replaced.origins = together(stored, changes, r.Source.KeepsVersions())
	}
	return false, c.ofRows(ctx, replaced)
}

// ofRivals refuses to take rows away while a file that may hold their earlier versions does not give all its rows again.
func (c *lossCheck) ofRivals(ctx context.Context, r *repair, rebuilt plan.Rebuilt) error {
	if c == nil {
		return nil
	}
	rereading := r.rereading()
	var lost []landing.File
	for _, object := range c.Setup.LostRivals(rereading.Rivals, rebuilt) {
		lost = append(lost, landing.File{Object: object, Placement: landing.Placement{Verdict: landing.Admitted}})
	}
	unfit, gone, err := readable(ctx, c.Engine, lost)
	var cause string
	switch gone = append(gone, rereading.Forgotten...); {
	case err != nil:
		return err
	case len(gone) > 0:
		cause = fmt.Sprintf("earlier versions of its rows may be in files that are gone from the bucket or overwritten (%s)", nameSome(gone))
	case len(unfit) > 0:
		cause = fmt.Sprintf("earlier versions of its rows may be in files that today's settings leave out or reject rows of (%s)", nameSome(landing.Objects(unfit)))
	case rereading.Adopted:
		cause = "its rows may have replaced adopted rows, which no landed file holds"
	default:
		return nil
	}
	return finding.Error{Code: WouldLoseRows, Cause: c.what + " could lose rows, because " + cause,
		Remedy: finding.Remedy{Text: "upload a corrected file instead, or go ahead without them with {other}", Other: c.allowing}}
}

// foresee says what some merged files would give again. It screens only those that were read under other settings.
func foresee(ctx context.Context, f *plan.Facts, e *engine.Engine, merged []plan.Done) (present []landing.File, foreseen plan.Rebuilt, err error) {
	files, versions := make([]landing.File, len(merged)), map[string]ledger.Version{}
	for i, file := range merged {
		files[i], versions[file.ID()] = file.File, file.Version
	}
	if present, _, err = readable(ctx, e, files); err != nil {
		return nil, foreseen, err
	}
	var mutex sync.Mutex
	var loading []plan.Done
	err = engine.EachFile(present, func(file landing.File) error {
		version := versions[file.ID()]
		if version.Fingerprint != f.Fingerprint && version.Rows > 0 {
			screened, err := e.Preview(ctx, file, f.Pending.Added)
			if version.Rows = screened.Rows; err != nil || screened.Rows == 0 {
				return err
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		loading = append(loading, plan.Done{File: file, Version: version})
		return nil
	})
	return present, plan.Foreseen(loading), err
}
