package mode

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// appending is mode: append. The table holds each file's rows once, and a file's newest generation replaces those of its earlier ones.
type appending struct{}

func (appending) Choose(f *plan.Facts) (*plan.Work, plan.Step) { return plan.ChooseFiles(f) }

func (appending) Safeguards() []config.Safeguard {
	return []config.Safeguard{config.RenamedColumn, config.RepeatedFile, config.RewrittenFolder}
}

func (appending) Refuses(o plan.Overwrite) (private.Text, bool) {
	if current, _ := o.Record.Current(); current.Status == ledger.Adopted && o.File.Compare(current.Object(o.File.Name)) > 0 {
		return private.Plain("it overwrites a file whose rows were adopted and cannot be told from the others, so loading it would double them; rebuild the source"), true
	}
	return failedUpload(o)
}

// failedUpload keeps an empty file or an error page from replacing rows that are in the table, or on their way there.
func failedUpload(o plan.Overwrite) (private.Text, bool) {
	file, earlier := o.File, slices.Concat(stored(o.Record), stored(o.LakeRecord))
	for _, other := range o.Beside {
		earlier = append(earlier, outline(other))
	}
	i := slices.IndexFunc(earlier, func(v ledger.Version) bool { return empties(outline(file), v) })
	if i < 0 || file.IsUnread {
		return private.Text{}, false
	}
	cause := private.Plain("it has no good row")
	if file.Rows > 0 {
		cause = private.Sprintf("it has one record, which lacks %s and has undeclared fields, as an error page would", strings.Join(file.Absent, ", "))
	} else if len(file.Reasons) > 0 {
		cause = private.Sprintf("it has no good row (%s)", file.Reasons[0])
	}
	return private.Sprintf("%s, so it does not replace the rows of the file that it overwrote; upload it again, or take those rows back by retracting %s",
		cause, fmt.Sprintf("%s#%d", file.Name, earlier[i].Generation)), true
}

// outline is as much of a file's version as empties needs.
func outline(file ledger.Screened) ledger.Version {
	return ledger.Version{Generation: file.Generation, Uploaded: file.Uploaded, Rows: file.Rows, LetGo: file.LetGo(), RejectedLines: file.RejectedLines, Absent: file.Absent, Unknown: file.Unknown}
}

// empties reports whether a generation is a failed upload over an earlier one with rows. It has
// no good row, or it has one record in place of several with other fields than those had.
func empties(v, earlier ledger.Version) bool {
	isErrorPage := v.Rows == 1 && earlier.Rows > 1 && len(v.Absent) > len(earlier.Absent) && len(v.Unknown) > len(earlier.Unknown)
	return earlier.Rows > 0 && earlier.Object("").Compare(v.Object("")) < 0 && (!v.HadRows() || v.Rows == 0 && v.RejectedLines != 0 || isErrorPage)
}

func (appending) Place(source *config.Source, o plan.Object) (ledger.Record, plan.Rows) {
	record := o.After
	// A failed upload that was merged before the generation it overwrote is refused now, so that the order of events leaves no trace.
	for _, file := range o.Offered {
		for _, v := range record.Versions {
			if v.Status == ledger.Merged && empties(v, outline(file)) {
				v.Status = ledger.Refused
				record = record.With(v)
			}
		}
	}
	current, _ := record.Current()
	rows, replaces := plan.Rows{Region: schema.Nowhere()}, o.Ended
	for _, file := range o.Offered {
		switch version, _ := record.Version(file.Generation); {
		case file.Generation == current.Generation && !o.Ended:
			replaces = true
			if file.Rows > 0 {
				rows.Loaded, rows.Region = []ledger.Screened{file}, plan.RegionOf(source, file)
			}
		case version.Status == ledger.Merged:
			version.Status = ledger.Superseded
			record = record.With(version)
		}
	}
	if !replaces {
		return record, rows
	}
	record.Stored, record.Region = nil, schema.Anywhere()
	if len(rows.Loaded) > 0 {
		record.Stored, record.Region = []int64{current.Generation}, rows.Region
	}
	for _, generation := range o.Before.Stored {
		rows.Region = rows.Region.Union(o.Before.Region)
		if object := (landing.Object{Name: o.Name, Generation: generation}); slices.Contains(record.Stored, generation) {
			rows.Kept, record.Region = append(rows.Kept, object), record.Region.Union(o.Before.Region)
		} else {
			rows.Replaced = append(rows.Replaced, object)
		}
	}
	return record, rows
}

func (appending) Write(d *plan.Draft) plan.Step {
	rows := d.Rows
	if len(rows.Loaded)+len(rows.Replaced) == 0 {
		return nil
	}
	replaced := statement.Files{Objects: rows.Replaced}
	d.Add(plan.Scopes(rows.Region, nil), func(scope statement.Scope) warehouse.Job {
		if len(rows.Loaded) > 0 {
			return statement.Append(d.Incoming(), scope, replaced, statement.Files{Objects: rows.Kept})
		}
		return statement.Remove(d.Lake(), scope.Touched, replaced)
	})
	d.Covers(rows.Region, false)
	return nil
}

func (appending) Reach(source *config.Source, _ ledger.State) plan.Reach {
	if source.PartitionBy == "" {
		return plan.NewRows
	}
	return plan.OwnPartitions
}

func (appending) SkipsOlder() bool { return false }

func (appending) WatchesDeletions() bool { return false }

func (appending) Stored(record ledger.Record) []ledger.Version { return stored(record) }

func stored(record ledger.Record) []ledger.Version {
	return slices.DeleteFunc(slices.Clone(record.Versions), func(v ledger.Version) bool { return !slices.Contains(record.Stored, v.Generation) })
}

func (appending) GivesBack(file landing.File, rebuilt plan.Rebuilt) bool {
	version, _ := rebuilt.Version(file.Object)
	current, stands := rebuilt.Records[file.Name].Current()
	return version.Status == ledger.Retracted || stands && (current.HadRows() || current.Generation != file.Generation)
}

func (appending) LostAdopted(stored statement.Lake, rebuilt schema.TableID, hasProvenance bool) warehouse.Job {
	return statement.LostRows(stored, rebuilt, hasProvenance)
}

func (appending) OutlivesFile() bool { return true }

func (appending) Uncovers(earlier ledger.Version) bool { return earlier.Status != ledger.Adopted }

func (appending) Reread(s plan.Survey) (r plan.Rereading) {
	for _, file := range s.Retracted {
		record := s.Shards.Record(ledger.PlaceOf(file))
		if earlier, stands := record.Current(); stands && earlier.Rows > 0 && !slices.Contains(record.Stored, earlier.Generation) {
			r.Rivals = append(r.Rivals, plan.Done{File: s.Place(earlier.Object(file.Name)), Version: earlier})
		}
	}
	return r
}

func (appending) Adopt(a *plan.Adoption) error {
	a.SeedOrigins(a.MayBeOlder)
	a.SeedHolds()
	switch {
	case !a.Unattributed:
	case a.Through.IsZero() && !a.CarryAdopted():
		return a.NeedsThrough("has no key, so Freshet cannot tell which files it already holds")
	case a.Through.IsZero():
	case len(a.Days) > 0 && a.Days[len(a.Days)-1].After(a.Through):
		return cloud.Permanentf("%s already has rows of dt=%s, which merging again would double; pass --merged-through %[2]s", a.Source.LakeID, a.Days[len(a.Days)-1])
	default: // A folder that the old pipeline skipped is merged.
		a.SeedDays(func(day civil.Date) bool {
			return !day.After(a.Through) && (a.Days == nil || slices.Contains(a.Days, day))
		})
	}
	return nil
}
