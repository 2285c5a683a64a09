package bigquery

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// conflict is a statement that lost against a change committed after its snapshot.
type conflict struct{ table tableID }

func (c conflict) Error() string { return "concurrent update of table " + c.table.String() }

func (s *statementRun) target() *table { return s.names.found[s.statement.Target.ID].table }

// admit applies a table's DML limits, once for all attempts.
func (s *statementRun) admit() error {
	if !s.kind.IsDML() || s.admitted || s.target().isTemporary() {
		return nil
	}
	s.admitted = true
	id := s.target().id()
	if err := s.server.quotas.spendDML(id); err != nil || s.kind == googlesql.Insert || s.inTransaction() {
		return err
	}
	release, waited, err := s.server.quotas.awaitTurn(s.tx.ctx, id)
	s.release = release
	if err == nil && waited {
		return errStale
	}
	return err
}

// rowChange is the effect of one DML statement on the partitions it touched.
type rowChange struct {
	touched       []partitionID
	before, after map[partitionID]partition
	mutated       bool
	at            int64
}

func (s *statementRun) runDML() error {
	seen := s.target()
	if seen.isTemporary() {
		change, err := s.changeRows(seen)
		if err == nil {
			s.temporary[seen.id().name] = change.applyTo(seen)
		}
		return err
	}
	if err := s.beforeWrite(); err != nil {
		return err
	}
	id := seen.id()
	s.out.target = id.reference()
	latest := s.tx.next.tables[id]
	if latest == nil || latest.Storage != seen.Storage {
		return s.lose(id, errStale)
	}
	change, err := s.changeRows(seen)
	var inEngine *duckdb.Error
	if errors.As(err, &inEngine) && inEngine.Type == duckdb.ErrorTypeTransaction || err == nil && change.conflicts(seen, latest, s.inTransaction()) {
		return s.lose(id, conflict{id})
	} else if err != nil {
		return err
	}
	changed := change.applyTo(latest)
	if s.kind != googlesql.Truncate {
		if err := checkPartitionLimits(changed, len(change.touched)); err != nil {
			return err
		}
	}
	s.tx.putTable(changed)
	if s.inTransaction() {
		// The transaction's later statements see this one.
		s.tx.snapshot = s.tx.snapshot.clone()
		s.tx.snapshot.tables[id] = change.applyTo(seen)
	}
	return nil
}

// lose passes on the cause for a rerun, unless the statement is in a transaction: that is never rerun.
func (s *statementRun) lose(id tableID, cause error) error {
	if s.inTransaction() {
		return fault.InvalidQuery.Errorf("Transaction is aborted due to concurrent update against table %s", id)
	}
	return cause
}

func (s *statementRun) changeRows(t *table) (*rowChange, error) {
	changes, err := s.statement.Exec(s.tx.ctx, s.tx.conn)
	if err != nil {
		return nil, err
	}
	s.out.statistics.NumDmlAffectedRows = changes.Inserted + changes.Updated + changes.Deleted
	s.out.statistics.DmlStats = &bq.DmlStatistics{InsertedRowCount: changes.Inserted, UpdatedRowCount: changes.Updated, DeletedRowCount: changes.Deleted}
	change := &rowChange{before: t.Partitions, mutated: changes.Updated+changes.Deleted > 0, at: s.server.nowMillis()}
	if s.out.statistics.NumDmlAffectedRows > 0 {
		change.touched = t.partitionsOf(changes.Partitions)
		change.after, err = s.tx.measure(t, change.touched)
	}
	switch {
	case s.kind == googlesql.Truncate, s.dropsPartitions(t, change):
		s.cost = cost{}
	case s.statement.Mutates && t.Meta.TimePartitioning == nil:
		s.cost.bytes += t.partitionBytes([]partitionID{wholeTable})
	case s.statement.Mutates:
		s.cost.bytes += t.partitionBytes(change.touched)
	}
	return change, err
}

// dropsPartitions reports whether this is a DELETE that Google documents as free: of whole partitions, by the partition column alone.
// It might not be in a table that is clustered by other columns, so that is billed.
func (s *statementRun) dropsPartitions(t *table, change *rowChange) bool {
	if s.kind != googlesql.Delete || t.Meta.TimePartitioning == nil || len(s.statement.Scans) != 1 || s.statement.Scans[0].Filter == "" {
		return false
	}
	read := s.statement.Scans[0].Columns
	if t.Meta.Clustering != nil {
		read = slices.Concat(read, t.Meta.Clustering.Fields)
	}
	return !slices.ContainsFunc(read, func(column string) bool { return !strings.EqualFold(column, t.Meta.TimePartitioning.Field) }) &&
		!slices.ContainsFunc(change.touched, func(id partitionID) bool { return change.after[id].Rows > 0 })
}

// conflicts reports whether another job has mutated what this change mutates: the same
// partition, or for a transaction the same table. Rows that are only added conflict with nothing.
func (c *rowChange) conflicts(seen, latest *table, wholeTable bool) bool {
	if !c.mutated || seen.Mutations == latest.Mutations {
		return false
	}
	return wholeTable || slices.ContainsFunc(c.touched, func(id partitionID) bool {
		old, existed := seen.Partitions[id]
		now, exists := latest.Partitions[id]
		return existed && (!exists || now.Mutation != old.Mutation)
	})
}

// applyTo adds the change to a table, which may have gained rows since the change was measured.
func (c *rowChange) applyTo(old *table) *table {
	t := old.clone()
	t.Partitions = make(map[partitionID]partition, len(old.Partitions))
	maps.Copy(t.Partitions, old.Partitions)
	var rewritten int64
	if c.mutated {
		t.Mutations++
	}
	for _, id := range c.touched {
		before, after := c.before[id], c.after[id]
		p, existed := t.Partitions[id]
		if c.mutated {
			rewritten += before.physicalBytes()
		}
		if c.mutated || !existed {
			p.Mutation = t.Mutations
		}
		bytes := make([]int64, len(t.fields()))
		copy(bytes, p.Bytes)
		for i, size := range after.Bytes {
			bytes[i] += size
		}
		for i, size := range before.Bytes {
			bytes[i] -= size
		}
		p.Rows, p.Bytes, p.Written = p.Rows+after.Rows-before.Rows, bytes, c.at
		t.Partitions[id] = p
		if p.Rows == 0 {
			delete(t.Partitions, id)
		}
	}
	t.Retired = retire(t.Retired, c.at, rewritten)
	return t
}
