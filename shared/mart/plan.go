package mart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// kindLabel marks a table as a mart's, and says whether it holds rows that no query can bring back.
const kindLabel = "freshet_mart"

// planner works out a build's statements from the table as it stands. It changes nothing.
type planner struct {
	warehouse warehouse.Client
	node      *Node
	day       civil.Date
	now       time.Time
	// takeOver lets the mart have a table that Freshet did not create.
	takeOver bool
	// defined says that a view's last good build had the same recipe.
	defined bool
	// days are those that the build writes. The plan sets it to nil if it must write all.
	days *schema.Partitions

	stored *bigquery.TableMetadata
	// result holds the query's columns, and wanted those of the table.
	result, wanted schema.Schema
	script         []string
	// replacesStored says that the script drops or replaces the stored table.
	replacesStored bool
	gates          []gate
	// cluster is set if the table stays, and is to be clustered otherwise.
	cluster []string
}

// plan returns the statements as one script, which is empty when there is nothing to do.
// A permanent error is the mart's failure.
func (p *planner) plan(ctx context.Context) (string, error) {
	m := p.node.Mart
	if problems := p.node.Query.Problems; len(problems) > 0 {
		return "", cloud.Permanentf("%s:%d: %s", m.SQL, problems[0].Line, problems[0].Message)
	}
	for _, check := range p.node.Checks {
		if t := check.Template; check.Stops() && t != nil && len(t.Problems) > 0 {
			return "", cloud.Permanentf("check %s cannot run: %s", check.Title, t.Problems[0].Message)
		}
	}
	write := p.writeTable
	if m.Kind == config.ScriptMart {
		write = p.runScript
	}
	err := write(ctx)
	return strings.Join(p.script, ";\n\n"), err
}

func (p *planner) writeTable(ctx context.Context) (err error) {
	m := p.node.Mart
	p.stored, err = p.warehouse.Table(ctx, m.ID)
	if err != nil {
		return err
	}
	if err := p.checkOwnership(); err != nil {
		return err
	}
	if err := p.analyse(ctx); err != nil {
		return err
	}
	if p.tagged() {
		if err := p.dropLeftover(ctx); err != nil {
			return err
		}
	}
	switch {
	case m.Kind == config.ViewMart:
		p.replaceView()
	case m.Kind.Accumulates():
		err = p.accumulate(ctx)
	case p.tagged() && p.storedIsTable():
		err = p.alterAndRefill(p.replacement())
	default:
		p.replaceTable()
	}
	switch {
	case err != nil || !p.replacesStored:
		return err
	case p.tagged():
		return p.cannotAlter("this change of kind, partition_by or cluster_by")
	case p.storedIsTable():
		return p.warehouse.CheckReplaceable(ctx, m.ID, finding.Remedy{
			Text: "undo the change of its columns, description or layout, or drop the policies and run {other}", Other: finding.NewCommand("build", m.Name),
		})
	}
	return nil
}

func (p *planner) storedIsTable() bool {
	return p.stored != nil && p.stored.Type == bigquery.RegularTable
}

func (p *planner) storedKind() config.MartKind {
	if p.stored == nil || !warehouse.Managed(p.stored) {
		return ""
	}
	return config.MartKind(p.stored.Labels[kindLabel])
}

func (p *planner) checkOwnership() error {
	takeOver := finding.NewCommand("build", p.node.Name, "--take-over")
	switch m, kind := p.node.Mart, p.storedKind(); {
	case p.stored == nil, p.takeOver:
	case kind == "":
		return finding.Error{Code: ledger.TableForeign, Cause: fmt.Sprintf("%s exists, and Freshet did not create it as a mart", m.ID),
			Remedy: finding.Remedy{Text: "give the mart another table, or let it have this one with {other}", Other: takeOver}}
	case kind.Accumulates() && kind != m.Kind:
		return finding.Error{Code: ledger.TableForeign, Cause: fmt.Sprintf("%s holds the earlier rows of kind: %s, which kind: %s could lose", m.ID, kind, m.Kind),
			Remedy: finding.Remedy{Text: "give the mart another table, or go ahead with {other}", Other: takeOver}}
	}
	return nil
}

// analyse learns the query's columns from a dry run, which is free, and whose errors name the file's own lines.
func (p *planner) analyse(ctx context.Context) (err error) {
	m, sql, advice := p.node.Mart, p.node.Query.SQL(), "fix the query, or the table that it names"
	if p.stored == nil && p.node.Query.ReadsSelf() {
		sql, advice = p.node.Query.Outline(), "until the first build, ${self()} can stand only inside a WHERE, HAVING or QUALIFY condition"
	}
	p.result, err = p.warehouse.DryRun(ctx, warehouse.Job{SQL: sql, Task: string(BuildTask), Subject: m.Name})
	if cloud.Transient(err) {
		return err
	} else if err != nil {
		return cloud.Permanentf("%s: %w; %s", m.SQL, err, advice)
	}
	var misfits []Misfit
	p.wanted, misfits = Columns(m, p.result)
	if len(misfits) > 0 {
		return cloud.Permanentf("%s: %s", m.SQL, misfits[0].Message)
	}
	return nil
}

// definition is the mart's table as the configuration describes it. Labels that others added are kept.
func (p *planner) definition() statement {
	m := p.node.Mart
	labels := map[string]string{}
	if p.stored != nil {
		maps.Copy(labels, p.stored.Labels)
	}
	labels[warehouse.ManagerLabel], labels[kindLabel] = warehouse.Manager, string(m.Kind)
	if p.stored == nil && m.Kind.Accumulates() {
		labels[warehouse.StartedLabel] = warehouse.StartedAt(p.now)
	}
	s := statement{
		Table: m.ID.SQL(), Staging: m.StagingID().SQL(), Description: m.Description, Day: p.day,
		Partition: byDay(p.wanted, partitionColumn(m)), Cluster: named(p.wanted, m.ClusterBy...), Key: named(p.wanted, m.Key...),
		Columns: sqltext.Columns(p.wanted),
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		s.Labels = append(s.Labels, label{key, labels[key]})
	}
	return s
}

// replacement is the definition with the query. It lists the columns only to describe them.
func (p *planner) replacement() statement {
	s := p.definition()
	s.Query = p.node.Query.SQL()
	if len(p.node.Mart.Columns) == 0 {
		s.Columns = nil
	}
	return s
}

func (p *planner) add(file string, s statement) { p.script = append(p.script, render(file, s)) }

func (p *planner) transaction(statements ...[]string) {
	p.script = append(p.script, render("transaction.sql", slices.Concat(statements...)))
}

// together adds the statements, as a transaction if they need one.
func (p *planner) together(atomic bool, statements ...[]string) {
	if atomic {
		p.transaction(statements...)
	} else {
		p.script = append(p.script, slices.Concat(statements...)...)
	}
}

// checkResult runs the query into a temporary table, and has the rows that it gives pass the gates.
// DDL cannot be rolled back, so this goes before a statement that creates the mart's table.
func (p *planner) checkResult(result statement, rows string) {
	p.together(p.node.gated(), p.sourceGates(), []string{render("result.sql", result)}, p.ownGates(rows))
}

func (p *planner) dropStored() {
	p.replacesStored = true
	kind := map[bigquery.TableType]string{
		bigquery.ViewTable: "VIEW", bigquery.MaterializedView: "MATERIALIZED VIEW", bigquery.ExternalTable: "EXTERNAL TABLE", bigquery.Snapshot: "SNAPSHOT TABLE",
	}[p.stored.Type]
	p.add("drop.sql", statement{Type: cmp.Or(kind, "TABLE"), Table: p.node.Table.SQL()})
}

func (p *planner) replaceView() {
	s := p.replacement()
	s.Replace = p.stored != nil && p.stored.Type == bigquery.ViewTable
	switch {
	case s.Replace && p.defined && p.storedKind() == config.ViewMart && slices.Equal(schema.FromBigQuery(p.stored.Schema).Paths(), p.wanted.Paths()):
		return
	case p.stored != nil && !s.Replace:
		p.dropStored()
	}
	p.add("create_view.sql", s)
}

func (p *planner) replaceTable() {
	s := p.replacement()
	if p.suitsQuery() && !p.node.readsChangeHistory {
		p.refill(s)
		return
	}
	p.days = nil
	if p.node.gated() {
		p.checkResult(statement{Query: s.Query}, resultTable)
		s.Query = p.node.firstRows(resultTable, p.day)
	} else if (s.Partition != "" || len(s.Cluster) > 0) && !p.node.Query.isRecursive() {
		// BigQuery will not partition or cluster the result of an ORDER BY, nor nest a recursive query.
		s.Query = "SELECT * FROM (\n" + s.Query + "\n)"
	}
	// Without OR REPLACE, a table that someone creates meanwhile is safe.
	s.Replace = p.stored != nil
	p.replacesStored = s.Replace
	if s.Replace && !p.sameLayout() {
		p.swapIn(s)
	} else {
		p.add("create_table.sql", s)
	}
	if p.node.gated() {
		p.script = append(p.script, dropResult())
	}
}

// refill uses DML, which counts toward neither the 1,500 modifications that a table may have in a day, nor the 30,000 of its partitions.
func (p *planner) refill(s statement) {
	s.Columns = sqltext.Columns(p.wanted)
	switch {
	case p.days == nil:
		p.transaction(p.sourceGates(), []string{render("refill.sql", s)}, p.ownGates(s.Table))
	case p.days.Len() > 0:
		column, _ := p.wanted.Find(p.node.Mart.PartitionBy)
		s.Query, s.Days = p.node.Query.For(p.days), onDays(sqltext.Column(column), p.days)
		p.transaction(p.sourceGates(), []string{render("replace_days.sql", s)}, p.ownGates(s.Table))
	}
}

// suitsQuery reports whether the stored table is the one that replacing it would make, apart from its rows.
func (p *planner) suitsQuery() bool {
	if p.storedKind() != p.node.Mart.Kind || !p.sameLayout() || p.stored.Description != p.node.Mart.Description {
		return false
	}
	return slices.EqualFunc(sqltext.Columns(schema.FromBigQuery(p.stored.Schema)), sqltext.Columns(p.wanted), func(have, want sqltext.Column) bool {
		return have.Name == want.Name && have.FullType() == want.FullType()
	})
}

func (p *planner) samePartitioning() bool {
	wanted := &bigquery.TableMetadata{TimePartitioning: warehouse.Partitioning(partitionColumn(p.node.Mart), config.Daily)}
	return p.storedIsTable() && warehouse.PartitioningOf(p.stored) == warehouse.PartitioningOf(wanted)
}

func (p *planner) sameLayout() bool {
	return p.samePartitioning() && slices.EqualFunc(warehouse.ClusterColumns(p.stored), p.node.Mart.ClusterBy, strings.EqualFold)
}

// swapIn replaces the stored table by one of another layout, which BigQuery will not do in one
// statement. The old table goes only once the new one is complete.
func (p *planner) swapIn(s statement) {
	staged := s
	staged.Table, staged.Replace = s.Staging, false
	p.add("drop.sql", statement{Type: "TABLE", Table: s.Staging})
	p.add("create_table.sql", staged)
	p.dropStored()
	p.add("move.sql", s)
}

// addColumns adds the wanted columns that the table lacks, and returns all that it then has.
func (p *planner) addColumns(stored schema.Schema) schema.Schema {
	positions := stored.Positions()
	added := p.wanted.Without(func(f schema.Field) bool {
		_, isStored := positions[strings.ToLower(f.Name)]
		return isStored
	})
	if len(added) > 0 {
		p.add("add_columns.sql", statement{Table: p.node.Table.SQL(), Columns: sqltext.Columns(added)})
	}
	return slices.Concat(stored, added)
}

// describeTable writes the labels and the description on a table that stays.
func (p *planner) describeTable(s statement) {
	if m := p.node.Mart; p.storedKind() != m.Kind || m.Description != "" && m.Description != p.stored.Description {
		p.add("describe_table.sql", s)
	}
}
