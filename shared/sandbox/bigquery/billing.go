package bigquery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	mebibyte = 1 << 20
	// minimumBilled applies to each query, and to each table it reads.
	minimumBilled = 10 * mebibyte
)

// tableRead is everything that one statement reads of one table.
type tableRead struct {
	*source
	scans []googlesql.Scan
	// files are an external table's, after pruning.
	files []externalFile
	// partitions are a native table's, after pruning.
	partitions []partitionID
	bytes      int64
}

// planReads works out which files and partitions a statement reads, without reading any file.
func (tx *session) planReads(names *scope, statement *googlesql.Statement) ([]*tableRead, error) {
	var reads []*tableRead
	for _, scan := range statement.Scans {
		at := slices.IndexFunc(reads, func(r *tableRead) bool { return r.compiled.ID == scan.Table.ID })
		if at < 0 {
			at, reads = len(reads), append(reads, &tableRead{source: names.found[scan.Table.ID]})
		}
		reads[at].scans = append(reads[at].scans, scan)
	}
	for _, read := range reads {
		var err error
		switch {
		case read.table == nil:
			read.bytes = minimumBilled
		case read.lacksRequiredFilter():
			err = fault.InvalidQuery.Errorf("Cannot query over table '%s' without a filter over column(s) '%s' that can be used for partition elimination",
				read.table.id(), strings.Join(read.compiled.PartitionColumns, "', '"))
		case read.table.Meta.Type == typeExternal:
			err = tx.planFiles(read)
		default:
			err = tx.planPartitions(read)
		}
		if err != nil {
			return nil, err
		}
	}
	return reads, nil
}

func (r *tableRead) isExternal() bool { return r.table != nil && r.table.Meta.Type == typeExternal }

func (r *tableRead) uses(column string) bool {
	return slices.ContainsFunc(r.scans, func(scan googlesql.Scan) bool { return slices.Contains(scan.Columns, column) })
}

// filter holds for the rows that any scan reads. It is empty if one of them is not pruned.
func (r *tableRead) filter() string {
	var filters []string
	for _, scan := range r.scans {
		if scan.Filter == "" {
			return ""
		}
		filters = append(filters, "("+scan.Filter+")")
	}
	return strings.Join(filters, " OR ")
}

func (r *tableRead) lacksRequiredFilter() bool {
	meta := r.table.Meta
	required := meta.RequirePartitionFilter || meta.TimePartitioning != nil && meta.TimePartitioning.RequirePartitionFilter
	if config := meta.ExternalDataConfiguration; config != nil && config.HivePartitioningOptions != nil {
		required = required || config.HivePartitioningOptions.RequirePartitionFilter
	}
	return required && len(r.compiled.PartitionColumns) > 0 && r.filter() == ""
}

func (r *tableRead) fileBytes() (total int64) {
	for _, file := range r.files {
		total += file.Size
	}
	return total
}

func (tx *session) planFiles(read *tableRead) error {
	config := read.table.Meta.ExternalDataConfiguration
	files, err := tx.server.tableFiles(read.table.Meta)
	if err != nil {
		return err
	}
	keys, _ := hiveKeys(config)
	read.files, err = tx.pruneFiles(files, keys, read.filter())
	if config.SourceFormat != formatParquet {
		read.bytes = read.fileBytes()
	}
	return err
}

// planPartitions counts each column of each partition once, however many scans read it.
func (tx *session) planPartitions(read *tableRead) error {
	readBy := map[partitionID]*tableRead{}
	for _, scan := range read.scans {
		ids, err := tx.prunePartitions(read.table, scan.Filter)
		if err != nil {
			return err
		}
		for _, id := range ids {
			readBy[id] = cmp.Or(readBy[id], &tableRead{})
			readBy[id].scans = append(readBy[id].scans, scan)
		}
	}
	for id, scans := range readBy {
		read.partitions, read.bytes = append(read.partitions, id), read.bytes+read.table.columnBytes(id, scans.uses)
	}
	return nil
}

func (t *table) columnBytes(id partitionID, wanted func(column string) bool) (total int64) {
	for i, bytes := range t.Partitions[id].Bytes {
		if wanted(t.fields()[i].Name) {
			total += bytes
		}
	}
	return total
}

func (t *table) partitionBytes(ids []partitionID) (total int64) {
	for _, id := range ids {
		total += t.Partitions[id].logicalBytes()
	}
	return total
}

func (tx *session) prunePartitions(t *table, filter string) ([]partitionID, error) {
	if filter == "" || len(t.Partitions) == 0 {
		return slices.Collect(maps.Keys(t.Partitions)), nil
	}
	column, unit := t.partitionColumn()
	candidates := t.Storage
	if columnType := t.partitionColumnType(); columnType != "DATE" || unit != "day" {
		// BigQuery reads a partition that could hold a match, even if no row of it does.
		step := "1 day"
		if unit == "day" || unit == "hour" {
			step = "1 hour"
		}
		candidates = fmt.Sprintf(`(SELECT %[1]s FROM %[2]s UNION ALL
			SELECT unnest(range(start, start + INTERVAL 1 %[3]s, INTERVAL '%[4]s'))::%[5]s
			FROM (SELECT DISTINCT date_trunc('%[3]s', %[1]s)::TIMESTAMP AS start FROM %[2]s))`, column, t.Storage, unit, step, columnType)
	}
	var (
		ids []partitionID
		id  partitionID
	)
	err := tx.eachRow(fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s", t.partitionExpr(), candidates, filter), []any{&id}, func() error {
		ids = append(ids, id)
		return nil
	})
	return ids, err
}

// cost is what a statement processes.
type cost struct {
	bytes  int64
	tables int
}

func costOf(reads []*tableRead) cost {
	c := cost{tables: len(reads)}
	for _, read := range reads {
		c.bytes += read.bytes
	}
	return c
}

// billed rounds up to a mebibyte, and to the minimum unless nothing was read.
func (c cost) billed() int64 {
	if c.bytes == 0 {
		return 0
	}
	return max((c.bytes+mebibyte-1)/mebibyte*mebibyte, int64(max(c.tables, 1))*minimumBilled)
}
