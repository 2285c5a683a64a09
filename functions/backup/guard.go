package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// guardCopies stops a copy that would overwrite rows which their table has lost unasked.
// It reads metadata and Freshet's logs, and runs no query.
func (c *copier) guardCopies(ctx context.Context, s *setup) error {
	if !c.backup.Overwrite {
		return nil
	}
	copies, err := destinationOf(c.backup).readTables(ctx, c.bigQuery, c.tables)
	if err != nil {
		return err
	}
	g := c.newGuard(copies)
	if err := g.checkOwnTables(ctx); err != nil {
		return err
	}
	// A mirror or another tool's table may be halfway through a reload, so it is judged only when that matters.
	inDoubt := func(f finding.Finding) bool { return f.Code == backuplog.SourceInDoubt }
	wanted := c.record.Active == nil && c.wanted()
	if wanted || slices.ContainsFunc(c.record.Preflight, inDoubt) {
		g.doubts = append(g.doubts, g.deferred...)
		if err := g.checkOtherTables(ctx); err != nil {
			return err
		}
	}

	s.unsettled = g.unsettled
	slices.SortStableFunc(g.doubts, func(a, b doubt) int { return strings.Compare(a.table.Table, b.table.Table) })
	for _, d := range slices.CompactFunc(g.doubts, func(a, b doubt) bool { return a.table == b.table }) {
		if !c.request.AllowLoss || !d.allowable {
			s.block(g.finding(d))
			continue
		}
		c.log.Warn("a loss of rows is allowed", "subject", d.table.String(), "loss", d.Cause)
		c.allowed = append(c.allowed, d.Cause)
	}
	copying := wanted && !s.blocked && s.unsettled.cause == ""
	for name, a := range g.accounts {
		switch {
		case copies[name].Rows == 0 && c.record.Active == nil:
			a.forgive()
		case c.request.AllowLoss || copying:
			a.settle()
		}
	}
	for id, feeder := range g.feeders {
		// A loss stays on record while copies go on, since a mart may be built from the table only later.
		switch a := feeder.account; {
		case a.Baseline == 0:
			a.forgive()
			a.Baseline = a.Rows
		case c.request.AllowLoss || copying && feeder.sound:
			a.settle()
			a.Baseline = a.Rows
		}
		g.accounts[feederKey(id)] = feeder.account
	}
	return c.storeAccounts(ctx, g.accounts)
}

// shrunkDuring names the tables whose new copies lack rows that went unasked after a run was claimed.
func (c *copier) shrunkDuring(ctx context.Context, claim *backuplog.Claim, copies map[string]backuplog.TableState) ([]string, error) {
	var smaller []string
	for name, kept := range copies {
		if kept.Rows < claim.Source[name].Rows {
			smaller = append(smaller, name)
		}
	}
	if len(smaller) == 0 || !claim.Overwrite {
		return nil, nil
	}
	g := c.newGuard(claim.Source)
	err := g.checkOwnTables(ctx)
	if err == nil {
		err = g.checkOtherTables(ctx)
	}
	return slices.DeleteFunc(smaller, func(name string) bool {
		_, inDoubt := g.doubtOf(sourceOf(c.config, c.backup).table(name))
		return !inDoubt
	}), err
}

// storeAccounts yields to a call that stored its own meanwhile, which may have allowed a loss.
func (c *copier) storeAccounts(ctx context.Context, accounts map[string]*account) error {
	read, next := c.record.Accounts, map[string]backuplog.Account{}
	for name, a := range accounts {
		next[name] = backuplog.Account(*a)
	}
	if maps.Equal(read, next) {
		return nil
	}
	return c.update(ctx, func(record *backuplog.Record) bool {
		if !c.request.AllowLoss && !maps.Equal(record.Accounts, read) {
			return false
		}
		record.Accounts = next
		return true
	})
}

// guard is one look at the tables of a backup's dataset.
type guard struct {
	*copier
	copies map[string]backuplog.TableState
	// accounts holds those of Freshet's own tables, by name.
	accounts map[string]*account
	// stored holds them as the last call left them.
	stored map[string]backuplog.Account
	// feeders holds the tables in other datasets that the marts are made from.
	feeders map[schema.TableID]feeder
	// deferred holds the doubts that may pass before a copy is due.
	doubts, deferred []doubt
	// unsettled says why some table cannot be judged now, if one cannot.
	unsettled postponed
}

func (c *copier) newGuard(copies map[string]backuplog.TableState) *guard {
	return &guard{copier: c, copies: copies, accounts: map[string]*account{}, stored: c.record.Accounts, feeders: map[schema.TableID]feeder{}}
}

// doubtOf returns the first doubt about a table, deferred or not.
func (g *guard) doubtOf(id schema.TableID) (doubt, bool) {
	for _, d := range slices.Concat(g.doubts, g.deferred) {
		if d.table == id {
			return d, true
		}
	}
	return doubt{}, false
}

// doubt is a reason to keep a table's copy.
type doubt struct {
	finding.Error
	// repair is the part of the remedy that brings the rows back, if the doubt is allowable.
	repair finding.Remedy
	table  schema.TableID
	// allowable says that --allow-data-loss answers it.
	allowable bool
	// tableMissing says that the copy can be put back under the table's name.
	tableMissing bool
}

// tableCopy is what the destination has of a table. It is zero if there is no copy.
type tableCopy struct {
	rows int64
	made time.Time
}

func (g *guard) copyOf(id schema.TableID) tableCopy {
	kept := g.copies[id.Table]
	return tableCopy{int64(kept.Rows), kept.Modified}
}

func (g *guard) covers(id schema.TableID) bool {
	return datasetID{id.Project, id.Dataset} == sourceOf(g.config, g.backup)
}

// logPage is how many outcomes are in memory at once.
const logPage = 500

func (g *guard) checkOwnTables(ctx context.Context) error {
	for _, source := range g.config.SourceList() {
		if g.covers(source.LakeID) {
			if err := g.checkSource(ctx, source, rolesOf(source)); err != nil {
				return err
			}
		}
	}
	return g.checkMarts(ctx)
}

// checkOtherTables judges by size alone the tables that others write, or a script that may do anything.
func (g *guard) checkOtherTables(ctx context.Context) error {
	var ids []schema.TableID
	marts := g.config.MartList()
	for name, kept := range g.copies {
		id := sourceOf(g.config, g.backup).table(name)
		scripted := slices.ContainsFunc(marts, func(m *config.Mart) bool { return m.ID == id && m.Kind == config.ScriptMart })
		// A script may rightly empty a small table, and its account shows what was deleted by hand.
		if (g.accounts[name] == nil || scripted && g.unerased(id) >= leastToHalve) && kept.Rows > 0 && !isStaging(g.config, name) {
			ids = append(ids, id)
		}
	}
	tables, err := g.readEach(ctx, ids)
	for id, table := range tables {
		if kept := g.copyOf(id); isOrdinary(table) && collapsed(int64(table.NumRows), g.unerased(id)) {
			g.doubts = append(g.doubts, g.loss(id, fmt.Sprintf("has %s where its copy has %d", rows(table.NumRows), kept.rows), restoreIt))
		}
	}
	return err
}

// unerased counts the rows of a table's copy, less those that erasures have taken since.
func (g *guard) unerased(id schema.TableID) int64 {
	if a := g.accounts[id.Table]; a != nil {
		return g.copyOf(id).rows - a.Erased
	}
	return g.copyOf(id).rows
}

// readEach returns the tables' metadata, with nil for one that is missing.
func (g *guard) readEach(ctx context.Context, ids []schema.TableID) (map[schema.TableID]*bigquery.TableMetadata, error) {
	read := make([]*bigquery.TableMetadata, len(ids))
	err := parallel.Each(ctx, ids, func(ctx context.Context, i int, id schema.TableID) (err error) {
		read[i], err = g.tables.Table(ctx, id)
		return err
	})
	tables := map[schema.TableID]*bigquery.TableMetadata{}
	for i, id := range ids {
		tables[id] = read[i]
	}
	return tables, err
}

func isOrdinary(table *bigquery.TableMetadata) bool {
	return table != nil && table.Type == bigquery.RegularTable
}

var restoreIt = finding.Remedy{Text: "restore the table from its copy"}

// checkOldRows reports false for a table whose old rows nothing can make again, and that is missing
// or that Freshet has created anew since its copy was made.
func (g *guard) checkOldRows(id schema.TableID, table *bigquery.TableMetadata) bool {
	switch kept := g.copyOf(id); {
	case kept.rows == 0:
		return true
	case table == nil:
		g.doubts = append(g.doubts, doubt{table: id, tableMissing: true, Error: finding.Error{Cause: fmt.Sprintf("table %s is missing", id),
			Remedy: finding.Remedy{Text: "restore it from the copy, or drop the copy if its rows are not wanted, and then run {next}", Next: copyNow(g.backup)}}})
	case warehouse.Started(table).After(kept.made):
		g.doubts = append(g.doubts, g.loss(id, "was started again without its earlier rows", restoreIt))
	default:
		return true
	}
	return false
}

// count enters a table's size in its account. The size is unreliable while Freshet writes the table.
// If rows seem to be missing then, the copy waits until the log shows whether they were deleted on purpose.
func (g *guard) count(id schema.TableID, table *bigquery.TableMetadata, beingWritten bool) {
	if !isOrdinary(table) {
		return
	}
	a, size := g.accounts[id.Table], int64(table.NumRows)
	switch {
	case beingWritten && size < a.Rows:
		g.unsettle(id)
	case beingWritten:
	case !table.CreationTime.Equal(a.Created):
		a.replaced(size, g.copyOf(id).rows)
		a.Created = table.CreationTime.UTC()
	default:
		a.counted(size)
	}
}

func (g *guard) unsettle(id schema.TableID) {
	if g.copyOf(id).rows > 0 {
		g.unsettled = postponed{fmt.Sprintf("%s is being written, so its rows cannot be counted", id),
			finding.Remedy{Text: "the next call looks again, and {next} finishes work that was cut short", Next: finding.NewCommand("sync")}}
	}
}

// judge raises the doubt that a table's account gives. The repair says how its rows can be brought back.
func (g *guard) judge(id schema.TableID, table *bigquery.TableMetadata, repair finding.Remedy) {
	a, kept := g.accounts[id.Table], g.copyOf(id)
	if !isOrdinary(table) || kept.rows == 0 {
		return
	}
	expires := table.TimePartitioning != nil && table.TimePartitioning.Expiration > 0
	switch {
	case a.Missing > 0 && (!expires || collapsed(a.Rows, kept.rows)):
		g.doubts = append(g.doubts, g.loss(id, fmt.Sprintf("has lost %s that Freshet was not asked to remove", phrase.Counted(a.Missing, "row")), repair))
	case a.vanished(kept.rows):
		g.deferred = append(g.deferred, g.loss(id, fmt.Sprintf("has lost %s whose files have left the bucket", phrase.Counted(a.Turnover.Gone, "row")),
			finding.Remedy{Text: "put the files back"}))
	case a.cutDown(kept.rows):
		g.deferred = append(g.deferred, g.loss(id, fmt.Sprintf("has gone from %s to %d, as smaller files replaced its own", phrase.Counted(kept.rows, "row"), a.Rows),
			finding.Remedy{Text: "upload the whole files again"}))
	}
}

// loss is a doubt that the user may answer by allowing it.
func (g *guard) loss(id schema.TableID, what string, repair finding.Remedy) doubt {
	remedy := repair
	remedy.Text += "; if the loss is meant, run {other}"
	remedy.Other = finding.NewCommand("backup", g.backup.Name, "--allow-data-loss")
	return doubt{table: id, allowable: true, repair: repair, Error: finding.Error{Cause: fmt.Sprintf("table %s %s", id, what), Remedy: remedy}}
}

func (g *guard) finding(d doubt) finding.Finding {
	kept := destinationOf(g.backup).table(d.table.Table)
	found := withRemedy(finding.Finding{
		Code: backuplog.SourceInDoubt, Severity: finding.Failure, Subject: d.table.String(),
		Message: fmt.Sprintf("%s, so copying has stopped to keep %s as it is", d.Cause, nameCopy(g.config, kept)),
	}, d.Remedy)
	if d.tableMissing && strings.EqualFold(g.backup.To.Location, g.config.Location) {
		found.Statement = "CREATE TABLE " + d.table.SQL() + " COPY " + kept.SQL()
	}
	return found
}
