package watchdog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/sourcetable"
)

// judgeSource holds the external table against the configuration and the recent folders.
// It is a side branch: the lake never reads it, so nothing is behind it.
func (c *checker) judgeSource(ctx context.Context, e *evidence) Row {
	name, table := e.Source.Name, e.Source.SourceID
	row := Row{ID: ID{Source, name}, Inputs: []ID{{Landing, name}}, Paused: c.controls.IsPaused(name)}
	if e.filesErr != nil {
		c.unknown(&row, e.filesErr)
		return row
	}
	plan, err := within(ctx, func(ctx context.Context) (sourcetable.Plan, error) {
		return c.sourceTable(e.Source).Knowing(e.state).Plan(ctx, e.mergedFolders()...)
	})
	arrived := e.state.Arrivals.At
	switch {
	case err != nil:
		c.unknown(&row, err)
	case plan.Foreign:
		row.setFault(finding.Finding{
			Code: SourceForeign, Next: c.command("adopt", name),
			Message: fmt.Sprintf("%s is not Freshet's, so it is not kept up to date; take it over, or set source_table to another name", table),
		})
	case plan.None != "" && len(plan.Changes) == 0:
		row.setFresh("it has no Source table, as "+plan.None, arrived)
	case len(plan.Changes) > 0 && row.Paused:
		row.setFresh(table.String()+" is left as it is while the source is paused", arrived)
	case plan.Missing && arrived.IsZero() && len(e.waiting()) > 0:
		row.setFresh(table.String()+" is made with the first merge", arrived)
	case plan.Missing:
		row.setFault(finding.Finding{Code: SourceMissing, Message: "table " + table.String() + " is missing", Next: c.command("sync", name)})
	case len(plan.Changes) > 0:
		// After a deploy or a deletion, the next sweep fixes this by itself.
		row.setPatientFault(Stale, finding.Finding{
			Code: SourceDiffers, Next: c.command("sync", name),
			Message: fmt.Sprintf("%s is out of step with the configuration or the bucket; a sync would %s", table, strings.Join(plan.Changes, ", and ")),
		}, c.Config.Schedules.Sweep.Std()+c.secondRun())
	case len(e.waiting()) > 0:
		row.setFresh(table.String()+" covers the merged folders", arrived)
	case len(plan.Files)+len(plan.Columns) > 0 || plan.Full:
		row.setFresh(table.String()+" shows a part of what is in the bucket", arrived)
	case e.state.Misread.Odd > 0:
		row.setFresh(table.String()+" is in step with the recent folders, and leaves out any older file that BigQuery would misread", arrived)
	default:
		row.setFresh(table.String()+" is in step with the bucket", arrived)
	}
	c.noteOmissions(&row, table.String(), plan)
	return row
}

func (c *checker) noteOmissions(row *Row, table string, plan sourcetable.Plan) {
	var parts []string
	var next string
	if n := len(plan.Columns); n > 0 {
		parts = append(parts, fmt.Sprintf("column %s%s, because %s", plan.Columns[0].Name, andOthers(n), plan.Columns[0].Why))
	}
	if n := len(plan.Files); n > 0 {
		newest := plan.Files[n-1]
		parts, next = append(parts, fmt.Sprintf("file %q%s, because %s", newest.Name, andOthers(n), newest.Why)), c.trace(newest.Name)
	}
	if plan.Full {
		parts = append(parts, "its oldest days, because BigQuery allows it no more URIs")
	}
	if len(parts) > 0 {
		row.note(finding.Finding{
			Code: SourceLeavesOut, Next: next,
			Message: fmt.Sprintf("%s leaves out %s. The lake is not affected, so query that", table, strings.Join(parts, "; and ")),
		})
	}
}

func andOthers(total int) string {
	if total == 1 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", total-1)
}

// mergedFolders splits the recent listing around the folders with waiting files. The table is
// refreshed when those are merged, so if it lacks them, that is the lake's fault.
func (e *evidence) mergedFolders() []landing.Listing {
	pending := map[string]bool{}
	for _, file := range slices.Concat(e.waiting(), e.incomplete) {
		pending[landing.Place(e.Landing.Config, e.Source, file.Name).Folder] = true
	}
	if pending[e.Source.Prefix] { // A source without days is one folder.
		return nil
	}
	var listings []landing.Listing
	for _, recent := range e.recent {
		listings = append(listings, landing.Listing{Span: recent.Span})
		for _, file := range recent.Files {
			last := &listings[len(listings)-1]
			switch folder := landing.Under(file.Folder); {
			case !pending[file.Folder]:
				last.Files = append(last.Files, file)
			case last.Span.From != folder.Before:
				last.Span.Before = folder.From
				listings = append(listings, landing.Listing{Span: landing.Span{From: folder.Before, Before: recent.Span.Before}})
			}
		}
	}
	return listings
}
