package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Verification is how a source's tables differ from what its landed files give.
type Verification struct {
	Source string `json:"source"`
	Paused bool   `json:"paused,omitempty"`
	// Files counts those that were compared. Unmerged names those of them that Merge has not merged.
	Files    int      `json:"files"`
	Unmerged []string `json:"unmerged,omitempty"`
	// Pending names the files that were left out, because they are on their way to the table.
	Pending []string `json:"pending,omitempty"`
	// Tables has the lake table, and then its companions.
	Tables []Compared `json:"tables"`
	// MissingColumns names the fields of the files that `unknown_fields: add` has yet to add. No row is compared then.
	MissingColumns []string `json:"missing_columns,omitempty"`
	// Unchecked counts the lake rows that could not be checked: adopted ones, and those of the Gone and the LeftOut files.
	Unchecked int64    `json:"unchecked"`
	Gone      []string `json:"gone,omitempty"`
	// LeftOut files are in the bucket, but the settings exclude them or their folder is not complete.
	LeftOut          []string `json:"left_out,omitempty"`
	UncheckedColumns []string `json:"unchecked_columns,omitempty"`
	BilledBytes      int64    `json:"billed_bytes"`
}

// Compared is one table.
type Compared struct {
	Table string `json:"table"`
	statement.Tally
	// Query shows the rows that differ, if any do. It works until Expires.
	Query   string    `json:"query,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// Agrees reports whether no row differs.
func (v Verification) Agrees() bool {
	return len(v.MissingColumns) == 0 && !slices.ContainsFunc(v.Tables, func(c Compared) bool { return c.Tally != statement.Tally{} })
}

func (v Verification) countsLike(other Verification) bool {
	return slices.EqualFunc(v.Tables, other.Tables, func(a, b Compared) bool { return a.Tally == b.Tally })
}

// verifier compares the tables with one trial of the landed files.
type verifier struct {
	*engine.Engine
	days    Days
	facts   *plan.Facts
	listing landing.Listing
	// files are those to read, and pending those that are on their way.
	files, pending []landing.File

	trial      *engine.Trial
	comparison statement.Comparison
	// checked has the ids of the files that the comparison lists, and views counts those that were made.
	checked map[string]bool
	views   int
}

// newVerifier reads where the source stands, and finds the landed files of the days.
func newVerifier(ctx context.Context, e *engine.Engine, days Days) (*verifier, error) {
	f, err := observeAll(ctx, e)
	if err == nil {
		err = cmp.Or(f.Life.Allows(ledger.VerifyAction), f.CheckReady())
	}
	if err == nil {
		err = checkPrepared(ctx, e, f)
	}
	if err != nil {
		return nil, err
	}
	v := &verifier{Engine: e, days: days, facts: f, checked: map[string]bool{}}
	if f.Mode.SkipsOlder() { // The snapshots that the tables hold are checked whatever was asked.
		v.days = Days{}
	}
	v.listing, err = e.ListAll(ctx)
	for _, file := range v.listing.With(landing.Admitted) {
		switch version, _ := f.Version(file); {
		case !v.days.has(f.DayOf(file)) || f.State().Outdates(file.Placement) || version.Status == ledger.Adopted || f.Pending.Orders.InForce(file.Object):
		case f.Source.FileHasExpired(file.Day, f.Horizon()):
		case f.IsOnItsWay(file):
			v.pending = append(v.pending, file)
		default:
			v.files = append(v.files, file)
		}
	}
	return v, err
}

func observeAll(ctx context.Context, e *engine.Engine) (*plan.Facts, error) {
	f, err := e.Observe(ctx)
	if err != nil {
		return nil, err
	}
	return f, study(ctx, e, f)
}

// checkPrepared refuses tables that Merge has yet to bring in line with the configuration.
func checkPrepared(ctx context.Context, e *engine.Engine, f *plan.Facts) error {
	for step := f.Unprepared(); step != nil; step = f.Unprepared() {
		if stop, isStop := step.(plan.Stop); isStop {
			return stop.Err
		} else if step.Kind() != plan.Question {
			return finding.Error{Code: plan.NotReady, Cause: "its tables lack a change that the configuration or an order asks for",
				Remedy: finding.Remedy{Text: "run {next} first", Next: finding.NewCommand("sync", e.Source.Name)}}
		} else if err := e.Answer(ctx, f, step); err != nil {
			return err
		}
	}
	return nil
}

// PriceVerification estimates loading the files, and then reading both the stored tables and the trial's.
func PriceVerification(ctx context.Context, e *engine.Engine, days Days) (plan.Estimate, error) {
	v, err := newVerifier(ctx, e, days)
	if err != nil {
		return plan.Estimate{}, err
	}
	companions, err := readCompanions(ctx, e)
	estimate := e.Setup.Price(landing.Objects(v.files), nil, plan.UsualGrowth)
	for _, table := range append(slices.Collect(maps.Values(companions)), v.facts.Life.Table) {
		// Its origins are one query, and its comparison another, which also reads the list of files and the table of changes.
		estimate = e.Setup.Plus(estimate, 2*table.NumBytes+int64(float64(estimate.Bytes)*plan.UsualGrowth)+6*warehouse.MinimumBilled)
	}
	return estimate, err
}

// maxTrials is how often the files are read while batches keep changing their rows, and maxComparisons how often one trial is compared.
const maxTrials, maxComparisons = 3, 3

// Verify compares them, and changes nothing that readers see. Merging goes on meanwhile.
func Verify(ctx context.Context, e *engine.Engine, days Days) (Verification, error) {
	for range maxTrials {
		v, err := newVerifier(ctx, e, days)
		if err != nil {
			return Verification{}, err
		}
		if result, err := v.verify(ctx); !errors.Is(err, errStale) {
			return result, err
		}
	}
	return Verification{}, finding.Error{Code: keptChanging, Cause: "the rows that were being compared kept changing",
		Remedy: finding.Remedy{Text: "verify days whose files stay as they are, or try again between two deliveries"}}
}

const keptChanging finding.Code = "kept_changing"

// verify returns errStale if a difference may be the work of a batch that the trial has not seen.
func (v *verifier) verify(ctx context.Context) (Verification, error) {
	err := v.begin(ctx)
	defer closeTrial(ctx, v.Engine, v.trial)
	if err == nil {
		err = v.trial.Load(ctx, v.files)
	}
	var last Verification
	for comparisons := 0; comparisons < maxComparisons && err == nil; comparisons++ {
		result, err := v.compare(ctx)
		if err != nil || result.Agrees() || len(result.MissingColumns) > 0 {
			return result, err
		}
		now, err := observeAll(ctx, v.Engine)
		if err != nil || now.Disturbs(v.facts, v.files) {
			return result, cmp.Or(err, errStale)
		}
		// A batch of other files makes the tables disagree for a moment, so a difference must then show twice.
		if isQuiet := now.Head.Open == nil && now.Head.Number == v.facts.Head.Number && v.facts.Head.Open == nil; isQuiet || result.countsLike(last) {
			v.trial.Tables = nil // The views read them, until they expire.
			return result, nil
		}
		last = result
	}
	return last, cmp.Or(err, errStale)
}

// begin makes the trial, and the table that lists the files which are checked.
func (v *verifier) begin(ctx context.Context) (err error) {
	f := v.facts
	// The trial passes over the pending files as it does over retracted ones, even where it reads a whole folder.
	orders := f.Pending.Orders.With(landing.Objects(v.pending), false, f.Now)
	choice := plan.Choice{From: f.State().Snapshots.Sizes(), Takes: func(file landing.Placement) bool { return !f.State().Outdates(file) }}
	if v.trial, err = v.NewTrial(ctx, f, orders, choice); err != nil {
		return err
	}
	c := &v.comparison
	c.Lake, c.Trial = f.Lake(), statement.Lake{Source: v.trial.Source, ID: v.trial.Source.LakeID}
	c.ChecksUnattributed = f.Checks(statement.Origin{}, plan.Rebuilt{}) && v.days == Days{}
	c.Checked, err = v.trial.CreateBeside(ctx, "_checked", statement.CheckedColumns())
	return err
}

func (v *verifier) compare(ctx context.Context) (Verification, error) {
	f, lake := v.facts, &v.comparison.Lake
	result := Verification{Source: v.Source.Name, Paused: f.Life.Paused, Pending: landing.Names(v.pending), Tables: []Compared{}}
	rebuilt, err := v.collect(ctx, &result)
	if err != nil || len(result.MissingColumns) > 0 {
		return result, err
	}
	if lake.Columns, result.UncheckedColumns = f.Compared(); v.days != (Days{}) {
		lake.Within = f.Confine(v.stored(), v.trial.Files)
	}
	if err := v.listChecked(ctx, rebuilt, &result); err != nil {
		return result, err
	}
	for i, id := range lake.Tables() {
		compared := Compared{Table: id.String()}
		if f.CannotCompare(rebuilt) {
			result.Files = 0
		} else if compared, err = v.count(ctx, id, statement.Differences(v.comparison)[i]); err != nil {
			return result, err
		}
		result.Tables = append(result.Tables, compared)
	}
	result.BilledBytes = v.trial.Cost.BytesBilled
	return result, nil
}

// collect reads what the trial has come to.
func (v *verifier) collect(ctx context.Context, result *Verification) (plan.Rebuilt, error) {
	for _, file := range v.trial.Files {
		result.Files++
		if _, done := v.facts.Version(v.facts.Place(file.Object)); !done && file.Loads() {
			result.Unmerged = append(result.Unmerged, file.Name)
		}
	}
	slices.Sort(result.Unmerged)
	added, err := v.trial.Book.Added(ctx)
	if err != nil {
		return plan.Rebuilt{}, err
	}
	result.MissingColumns = slices.DeleteFunc(added.Paths(), func(path string) bool { return slices.Contains(v.facts.Pending.Added.Paths(), path) })
	rebuilt, err := v.trial.Rebuilt(ctx)
	rebuilt.Waiting = v.Setup.Waiting(v.listing)
	for _, file := range v.pending {
		rebuilt.Waiting[file.Name] = true
		if record := rebuilt.Records[file.Name].Without(file.Generation); len(record.Versions) > 0 {
			rebuilt.Records[file.Name] = record
		} else {
			delete(rebuilt.Records, file.Name)
		}
	}
	return rebuilt, err
}

// stored returns the generations of the days whose rows the table may have, by the ledger.
func (v *verifier) stored() (files []landing.File) {
	for at, record := range v.facts.Shards.All() {
		for _, version := range v.facts.Mode.Stored(record) {
			if file := v.facts.Place(version.Object(at.Name)); v.days.has(v.facts.DayOf(file)) && version.Status != ledger.Adopted && !v.facts.HasExpired(file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// listChecked sorts the stored rows into those that must be as the trial has them, and those that cannot be checked.
func (v *verifier) listChecked(ctx context.Context, rebuilt plan.Rebuilt, result *Verification) error {
	f := v.facts
	stored, changes, err := origins(ctx, v.Engine, v.comparison.Lake, statement.Files{All: true}, len(v.Source.Companions()) > 0)
	var more []landing.Object
	unread := slices.DeleteFunc(v.stored(), func(file landing.File) bool { return f.GivesBack(file, rebuilt) || v.trial.Files[file.ID()].Fate != "" })
	for i, origin := range slices.Concat(stored, changes) {
		file := f.Place(origin.Object())
		switch {
		case origin.File.Valid && (!v.days.has(f.DayOf(file)) || f.IsOnItsWay(file)):
		case !f.Checks(origin, rebuilt) || f.CannotCompare(rebuilt):
			if i < len(stored) {
				result.Unchecked += origin.Count
			}
			if origin.File.Valid {
				unread = append(unread, file)
			}
		case origin.File.Valid && !v.checked[file.ID()]:
			more, v.checked[file.ID()] = append(more, file.Object), true
		}
	}
	result.Gone, result.LeftOut = v.sortUnread(unread)
	for chunk := range slices.Chunk(more, plan.MaxNamedFiles) {
		if err == nil {
			_, err = engine.Ask[struct{}](ctx, v.trial, statement.ListChecked(v.comparison, chunk))
		}
	}
	return err
}

// sortUnread names the files that have left the bucket, and those that are still there.
func (v *verifier) sortUnread(files []landing.File) (gone, there []string) {
	listed := map[string]bool{}
	for _, file := range v.listing.Files {
		listed[file.ID()] = true
	}
	for _, file := range files {
		if listed[file.ID()] {
			there = append(there, file.Name)
		} else {
			gone = append(gone, file.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(gone))), slices.Compact(slices.Sorted(slices.Values(there)))
}

// count makes a view of the rows in which a table differs, and counts them.
func (v *verifier) count(ctx context.Context, table schema.TableID, differences string) (Compared, error) {
	v.views++
	compared, view := Compared{Table: table.String()}, v.trial.Source.LakeID.WithSuffix(fmt.Sprint("_differences_", v.views))
	if _, err := v.trial.Create(ctx, view, &bigquery.TableMetadata{ViewQuery: differences}); err != nil {
		return compared, err
	}
	tallies, err := engine.Ask[statement.Tally](ctx, v.trial, statement.CountDifferences(view))
	if err == nil && tallies[0] != (statement.Tally{}) {
		compared.Tally, compared.Query, compared.Expires = tallies[0], "SELECT * FROM "+view.SQL(), v.trial.Expires()
	}
	return compared, err
}
