package backup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// guardCopies stops a copy that could overwrite the only rows left of a table: a lake table, its
// error table or companions, or a mart that accumulates.
func (c *copier) guardCopies(ctx context.Context, s *setup) error {
	if !c.backup.Overwrite {
		return nil
	}
	cfg := c.config
	g := guard{config: cfg, backup: c.backup, tables: c.tables, setup: s}
	for _, source := range cfg.SourceList() {
		if g.covers(source.LakeID) {
			if err := g.sourceTables(ctx, source, c.book(source.Name)); err != nil {
				return err
			}
		}
	}
	for _, mart := range cfg.MartList() {
		if mart.Kind.Accumulates() && g.covers(mart.ID) {
			if err := g.historyTable(ctx, mart.ID, func(time.Time) bool { return false }); err != nil {
				return err
			}
		}
	}
	return nil
}

type guard struct {
	config *config.Config
	backup *config.Backup
	tables warehouse.Client
	setup  *setup
}

func (g guard) covers(id schema.TableID) bool {
	return datasetID{id.Project, id.Dataset} == sourceOf(g.config, g.backup)
}

func (g guard) copyOf(id schema.TableID) schema.TableID {
	return destinationOf(g.backup).table(id.Table)
}

func (g guard) sourceTables(ctx context.Context, source *config.Source, book ledger.Book) error {
	if err := g.lakeTable(ctx, source, book); err != nil {
		return err
	}
	retractions, err := book.Retractions(ctx)
	if err != nil {
		return err
	}
	state, err := book.State(ctx)
	if err != nil {
		return err
	}
	for _, companion := range source.Companions() {
		retractedOrRebuilt := func(since time.Time) bool { return retractions.OrderedAfter(since) || state.Created.After(since) }
		if err := g.historyTable(ctx, companion.Of(source.LakeID), retractedOrRebuilt); err != nil {
			return err
		}
	}
	return g.historyTable(ctx, source.ErrorsID(), retractions.OrderedAfter)
}

// lakeTable keeps the copy of a lake table that is missing, replaced or emptied.
func (g guard) lakeTable(ctx context.Context, source *config.Source, book ledger.Book) error {
	head, err := book.Log.Head(ctx)
	if err != nil {
		return err
	}
	table, err := g.tables.Table(ctx, source.LakeID)
	if err != nil {
		return err
	}
	doubt, inDoubt := errors.AsType[finding.Error](ledger.StateOf(head).CheckOwnership(source, table))
	snapshot := ledger.StateOf(head).Snapshot
	emptySnapshot := !snapshot.Day.IsZero() && snapshot.Rows == 0
	emptied := !inDoubt && table != nil && table.NumRows == 0 && !source.Mode.Rules().FollowsDeletions && !emptySnapshot && !ledger.StateOf(head).EmptiedByMerge()
	if !inDoubt && !emptied {
		return nil
	}
	kept, err := g.tables.Table(ctx, g.copyOf(source.LakeID))
	if err != nil || kept == nil || emptied && kept.NumRows == 0 {
		return err
	}
	// A rebuild's swap replaces the table a moment before the log says so.
	if again, err := book.Log.Head(ctx); err != nil {
		return err
	} else if again.Number != head.Number || ledger.LifecycleOf(source, head, table, false).Phase == ledger.Swapping {
		return postponed(fmt.Sprintf("%s is being replaced; the next call looks again", source.LakeID))
	}
	if emptied {
		doubt = finding.Error{Cause: fmt.Sprintf("table %s has become empty", source.LakeID),
			Remedy: finding.Remedy{Text: "restore it and run {other}, or drop the copy if that is meant", Other: finding.NewCommand("adopt", source.Name)}}
	}
	g.block(source.LakeID, table == nil, doubt)
	return nil
}

// historyTable keeps the copy of a table whose old rows nothing can make again. Freshet creates
// such a table anew when it is missing, so one that is there may still have lost them.
// The function says whether a command may have taken rows from it since a time.
func (g guard) historyTable(ctx context.Context, id schema.TableID, shrankOnPurpose func(since time.Time) bool) error {
	kept, err := g.tables.Table(ctx, g.copyOf(id))
	if err != nil || kept == nil || kept.NumRows == 0 {
		return err
	}
	table, err := g.tables.Table(ctx, id)
	if err != nil {
		return err
	}
	if loss := lostHistory(table, kept, shrankOnPurpose(kept.LastModifiedTime)); loss != "" {
		g.block(id, table == nil, finding.Error{Cause: fmt.Sprintf("table %s %s", id, loss),
			Remedy: finding.Remedy{Text: "restore it from the copy, or drop the copy if its rows are not wanted, and then run {next}", Next: copyNow(g.backup)}})
	}
	return nil
}

// lostHistory says why a table, which is nil if it is missing, may lack the rows of its copy. It is empty if nothing does.
func lostHistory(table, kept *bigquery.TableMetadata, shrankOnPurpose bool) string {
	switch {
	case table == nil:
		return "is missing"
	case warehouse.Started(table).After(kept.LastModifiedTime):
		return "was started again without its earlier rows"
	case shrankOnPurpose:
	case table.NumRows == 0:
		return "has become empty"
	case table.CreationTime.After(kept.LastModifiedTime) && table.NumRows < kept.NumRows:
		return "was replaced by one with fewer rows"
	}
	return ""
}

func (g guard) block(id schema.TableID, missing bool, doubt finding.Error) {
	found := withRemedy(finding.Finding{
		Code: backuplog.SourceInDoubt, Severity: finding.Failure, Subject: id.String(),
		Message: fmt.Sprintf("%s, so copying has stopped to keep %s as it is", doubt.Cause, nameCopy(g.config, g.copyOf(id))),
	}, doubt.Remedy)
	if missing && strings.EqualFold(g.backup.To.Location, g.config.Location) {
		found.Statement = "CREATE TABLE " + id.SQL() + " COPY " + g.copyOf(id).SQL()
	}
	g.setup.block(found)
}
