package bigquery

import (
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

const (
	maxPartitionsPerJob   = 4000
	maxPartitionsPerTable = 10_000
)

// partitionID is the Unix time at which a partition starts, or one of the constants below.
type partitionID int64

const (
	// wholeTable is the only partition of a table that is not partitioned.
	wholeTable partitionID = math.MinInt64 + 1 + iota
	nullPartition
	// outOfRange is BigQuery's __UNPARTITIONED__: the values outside these years.
	outOfRange
	firstPartitionYear, lastPartitionYear = 1960, 2159
)

// partition holds the figures that billing and storage are modelled from.
type partition struct {
	Rows int64 `json:"r"`
	// Bytes has the logical size of each column, in the schema's order.
	Bytes []int64 `json:"b"`
	// Written is the time of the last change, in milliseconds.
	Written int64 `json:"w"`
	// Mutation is the table's count of mutations when the partition was created or last mutated.
	Mutation int64 `json:"m,omitempty"`
}

func (p partition) logicalBytes() (total int64) {
	for _, bytes := range p.Bytes {
		total += bytes
	}
	return total
}

func (t *table) rows() (total int64) {
	for _, p := range t.Partitions {
		total += p.Rows
	}
	return total
}

// partitionColumn returns the column's DuckDB name, and the unit as date_trunc names it.
func (t *table) partitionColumn() (column, unit string) {
	return columns.Name(t.Meta.TimePartitioning.Field), strings.ToLower(t.Meta.TimePartitioning.Type)
}

// partitionExpr is the DuckDB expression for a row's partitionID. It must agree with partitionOf.
func (t *table) partitionExpr() string {
	if t.Meta.TimePartitioning == nil {
		return fmt.Sprintf("(%d)::BIGINT", wholeTable)
	}
	column, unit := t.partitionColumn()
	return fmt.Sprintf("CASE WHEN %[1]s IS NULL THEN %[3]d WHEN %[1]s < '%[5]d-01-01' OR %[1]s >= '%[6]d-01-01' THEN %[4]d ELSE epoch_ms(date_trunc('%[2]s', %[1]s)) // 1000 END",
		column, unit, nullPartition, outOfRange, firstPartitionYear, lastPartitionYear+1)
}

// partitionsOf maps values of the partitioning column to their partitions, sorted and distinct.
func (t *table) partitionsOf(values []any) []partitionID {
	if t.Meta.TimePartitioning == nil {
		return []partitionID{wholeTable}
	}
	ids := make([]partitionID, len(values))
	for i, value := range values {
		ids[i] = nullPartition
		if instant, ok := value.(time.Time); ok {
			ids[i] = partitionOf(instant.UTC(), t.Meta.TimePartitioning.Type)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func partitionOf(instant time.Time, unit string) partitionID {
	year, month, day := instant.Date()
	hour := 0
	switch {
	case year < firstPartitionYear || year > lastPartitionYear:
		return outOfRange
	case unit == "YEAR":
		month, day = time.January, 1
	case unit == "MONTH":
		day = 1
	case unit == "HOUR":
		hour = instant.Hour()
	}
	return partitionID(time.Date(year, month, day, hour, 0, 0, 0, time.UTC).Unix())
}

// spanFilter is a cheap predicate that holds for at least the rows of the sorted partitions.
func (t *table) spanFilter(ids []partitionID) string {
	if len(ids) == 0 || ids[0] <= outOfRange {
		return "true"
	}
	column, unit := t.partitionColumn()
	start := func(id partitionID) string { return time.Unix(int64(id), 0).UTC().Format(time.DateTime) }
	return fmt.Sprintf("%[1]s >= TIMESTAMP '%[2]s' AND %[1]s < TIMESTAMP '%[3]s' + INTERVAL 1 %[4]s", column, start(ids[0]), start(ids[len(ids)-1]), unit)
}

// measure sizes at least the given partitions (nil for all), and checks their rows against the schema's constraints.
func (tx *session) measure(t *table, ids []partitionID) (map[partitionID]partition, error) {
	var (
		id        partitionID
		violation sql.NullString
		row       = partition{Bytes: make([]int64, len(t.fields())), Written: tx.server.nowMillis()}
		targets   = []any{&id, &violation, &row.Rows}
		sizes     []string
	)
	for i, f := range t.fields() {
		sizes, targets = append(sizes, columns.TotalSize(f)), append(targets, &row.Bytes[i])
	}
	query := fmt.Sprintf("SELECT %s, any_value(%s), count(*), %s FROM %s WHERE %s GROUP BY 1",
		t.partitionExpr(), columns.Violation(t.fields()), strings.Join(sizes, ", "), t.Storage, t.spanFilter(ids))
	measured := map[partitionID]partition{}
	return measured, tx.eachRow(query, targets, func() error {
		if violation.Valid {
			return fault.InvalidQuery.Errorf("%s", violation.String)
		}
		p := row
		p.Bytes = slices.Clone(row.Bytes)
		measured[id] = p
		return nil
	})
}

func checkPartitionLimits(t *table, modified int) error {
	if modified > maxPartitionsPerJob {
		return fault.ResourcesExceeded.Errorf("Resources exceeded during query execution: Too many partitions produced by query, allowed %d, query produces at least %d partitions", maxPartitionsPerJob, modified)
	}
	if len(t.Partitions) > maxPartitionsPerTable {
		return fault.ResourcesExceeded.Errorf("Resources exceeded during query execution: Table %s will have %d partitions when the job finishes, exceeding limit %d.", t.id(), len(t.Partitions), maxPartitionsPerTable)
	}
	return nil
}

// partitionColumnType is the column's type in DuckDB.
func (t *table) partitionColumnType() string {
	if columns.Find(t.fields(), t.Meta.TimePartitioning.Field).Type == "DATE" {
		return "DATE"
	}
	return "TIMESTAMP"
}
