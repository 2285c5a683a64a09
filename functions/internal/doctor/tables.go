package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file looks for what people set on a table that would later make a job or a copy fail.

// table is one that exists.
type table struct {
	id schema.TableID
	*bigquery.TableMetadata
}

// tables checks and returns those that the pipeline writes, reads or copies. It says nothing of an ordinary one.
func (e *exam) tables(ctx context.Context) (found []table) {
	client, graph := warehouse.New(e.env), mart.NewGraph(e.cfg)
	ids := e.tableIDs(ctx, graph)
	type lookup struct {
		table *bigquery.TableMetadata
		err   error
	}
	lookups := parallel.Map(parallel.Calls, ids, func(id schema.TableID) (l lookup) {
		l.table, l.err = client.Table(ctx, id)
		return l
	})
	for i, id := range ids {
		s, t := e.about(Tables, id.String()), table{id, lookups[i].table}
		if !s.read(lookups[i].err, "the table", apply) || t.TableMetadata == nil {
			continue
		}
		found = append(found, t)
		for _, backup := range e.cfg.BackupList() {
			if id.Project == e.cfg.Project && id.Dataset == backup.From && !strings.EqualFold(backup.To.Location, e.cfg.Location) {
				s.leavesLocation(ctx, t, backup)
			}
		}
		if warehouse.RequiresFilter(t.TableMetadata) {
			s.requiredFilter(ctx, id, graph)
		}
	}
	return found
}

func (e *exam) tableIDs(ctx context.Context, graph *mart.Graph) []schema.TableID {
	ids := e.readWhole()
	for _, node := range graph.Nodes {
		ids = append(ids, node.Table)
	}
	for _, backup := range e.cfg.BackupList() {
		copied, err := warehouse.New(e.env).Tables(ctx, e.cfg.Project, backup.From)
		if e.about(Tables, "dataset "+backup.From).read(err, "the list of tables", apply) {
			ids = append(ids, copied...)
		}
	}
	slices.SortFunc(ids, func(a, b schema.TableID) int { return strings.Compare(a.SQL(), b.SQL()) })
	return slices.Compact(ids)
}

// readWhole lists Freshet's own tables on which some of its statements have no partition filter.
func (e *exam) readWhole() (ids []schema.TableID) {
	for _, source := range e.cfg.SourceList() {
		ids = append(ids, source.ErrorsID(), e.cfg.LoadsID())
		for _, companion := range source.Companions() {
			ids = append(ids, companion.Of(source.LakeID))
		}
	}
	for _, m := range e.cfg.MartList() {
		if m.Kind != config.ScriptMart {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// leavesLocation checks a table that a backup copies to another location.
func (s *subject) leavesLocation(ctx context.Context, t table, backup *config.Backup) {
	if t.Type != bigquery.RegularTable {
		return
	}
	fix := fmt.Sprintf("give backups.%s.to a dataset in %s, or keep the table in a dataset that this backup does not copy", backup.Name, s.cfg.Location)
	refusal := fmt.Sprintf("so BigQuery does not copy it to %s for the backup %s", backup.To.Location, backup.Name)
	tagged := warehouse.TaggedColumns(t.TableMetadata)
	s.require(len(tagged) == 0, fix, "it has policy tags on %s, %s", strings.Join(tagged, ", "), refusal)
	// Operators may list the policies only in the pipeline's own datasets, so any other error says nothing.
	guarded, _ := errors.AsType[finding.Error](warehouse.New(s.env).CheckReplaceable(ctx, t.id, finding.Remedy{}))
	s.require(guarded.Code != warehouse.HasRowPolicies, fix, "it has row access policies, %s", refusal)
}

// requiredFilter checks a table that has require_partition_filter.
func (s *subject) requiredFilter(ctx context.Context, id schema.TableID, graph *mart.Graph) {
	const requires = "it requires a partition filter"
	if !s.require(!slices.Contains(s.readWhole(), id), warehouse.AllowUnfiltered(id), requires+", and some of Freshet's jobs must read all of it") {
		return
	}
	for _, node := range graph.Nodes {
		if node.Query != nil && s.lacksFilter(ctx, node.Query.SQL(), id) {
			s.add(Problem, requires+", which a whole build of the mart "+node.Name+" lacks", "add one to its SQL, or run "+warehouse.AllowUnfiltered(id))
		}
		for _, check := range node.Checks {
			if s.lacksFilter(ctx, check.SQL(node), id) {
				s.add(Problem, requires+", which "+check.Key+" lacks", "write the check as a query that has one, or run "+warehouse.AllowUnfiltered(id))
			}
		}
	}
	if slices.ContainsFunc(s.cfg.SourceList(), func(source *config.Source) bool { return source.LakeID == id }) {
		s.done(requires + "; turn that off for a rebuild or an adoption")
	}
}

// lacksFilter asks BigQuery in a dry run, which is free.
func (e *exam) lacksFilter(ctx context.Context, sql string, id schema.TableID) bool {
	_, err := warehouse.New(e.env).DryRun(ctx, warehouse.Job{SQL: sql, Task: "doctor"})
	refusal, isRefused := errors.AsType[*warehouse.JobError](err)
	if !isRefused {
		return false
	}
	unfiltered, _ := refusal.Unfiltered()
	return unfiltered == id
}
