package bigquery

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// CompressionRatio is the modelled number of logical bytes per physical byte.
// BigQuery's real ratio depends on the data.
const CompressionRatio = 4

// Periods in milliseconds.
const (
	minute           = int64(time.Minute / time.Millisecond)
	hour             = 60 * minute
	failSafePeriod   = 7 * 24 * hour
	longTermAfter    = 90 * 24 * hour
	longestRetention = maxTimeTravelHours*hour + failSafePeriod
)

// retiredBytes are physical bytes that were overwritten or deleted at one time.
type retiredBytes struct {
	At    int64 `json:"at"`
	Bytes int64 `json:"bytes"`
}

// retire returns a new history with bytes added. Entries within a minute are joined to keep it short.
func retire(history []retiredBytes, at, bytes int64) []retiredBytes {
	history = slices.DeleteFunc(slices.Clone(history), func(r retiredBytes) bool { return at-r.At >= longestRetention })
	if last := len(history) - 1; last >= 0 && history[last].At/minute == at/minute {
		history[last].Bytes += bytes
	} else if bytes > 0 {
		history = append(history, retiredBytes{at, bytes})
	}
	return history
}

func (p partition) physicalBytes() int64 {
	return (p.logicalBytes() + CompressionRatio - 1) / CompressionRatio
}

func (t *table) physicalBytes() (total int64) {
	for _, p := range t.Partitions {
		total += p.physicalBytes()
	}
	return total
}

type deletionReason string

const (
	droppedByUser       deletionReason = "USER_DELETED"
	droppedByExpiration deletionReason = "TABLE_EXPIRATION"
	droppedWithDataset  deletionReason = "DATASET_DELETION"
)

// deletedTable is a dropped table, with the time-travel window that its dataset had then.
type deletedTable struct {
	Table           *table         `json:"table"`
	At              int64          `json:"at"`
	Reason          deletionReason `json:"reason"`
	TimeTravelHours int64          `json:"timeTravelHours"`
}

func newDeletedTable(t *table, dataset *bq.Dataset, reason deletionReason, at int64) *deletedTable {
	gone := t.clone()
	gone.Retired = retire(t.Retired, at, t.physicalBytes())
	return &deletedTable{gone, at, reason, dataset.MaxTimeTravelHours}
}

// usage is a table's storage at one time. Its figures do not overlap.
type usage struct {
	rows, partitions                 int64
	activeLogical, longTermLogical   int64
	activePhysical, longTermPhysical int64
	timeTravel, failSafe             int64
	lastWritten                      int64
}

func (t *table) usage(now, timeTravelHours int64) usage {
	var u usage
	for _, p := range t.Partitions {
		u.rows, u.lastWritten = u.rows+p.Rows, max(u.lastWritten, p.Written)
		if now-p.Written < longTermAfter {
			u.activeLogical, u.activePhysical = u.activeLogical+p.logicalBytes(), u.activePhysical+p.physicalBytes()
		} else {
			u.longTermLogical, u.longTermPhysical = u.longTermLogical+p.logicalBytes(), u.longTermPhysical+p.physicalBytes()
		}
	}
	if t.Meta.TimePartitioning != nil {
		u.partitions = int64(len(t.Partitions))
	}
	for _, r := range t.Retired {
		if age := now - r.At; age < timeTravelHours*hour {
			u.timeTravel += r.Bytes
		} else if age < timeTravelHours*hour+failSafePeriod {
			u.failSafe += r.Bytes
		}
	}
	return u
}

// usage keeps the last logical size while the table can be restored: Google's own cost
// query has to filter that out.
func (d *deletedTable) usage(now int64) usage {
	u := d.Table.usage(now, d.TimeTravelHours)
	if now-d.At >= d.TimeTravelHours*hour {
		return usage{failSafe: u.failSafe}
	}
	u.activePhysical, u.longTermPhysical = 0, 0
	return u
}

// describe is a table as tables.get reports it.
func (s *Server) describe(c *catalog, t *table) *bq.Table {
	meta := *t.Meta
	u := t.usage(s.nowMillis(), c.datasets[t.id().datasetID].MaxTimeTravelHours)
	meta.NumRows, meta.NumPartitions = uint64(u.rows), u.partitions
	meta.NumBytes, meta.NumLongTermBytes = u.activeLogical+u.longTermLogical, u.longTermLogical
	meta.NumTotalLogicalBytes, meta.NumActiveLogicalBytes, meta.NumLongTermLogicalBytes = meta.NumBytes, u.activeLogical, u.longTermLogical
	meta.NumCurrentPhysicalBytes, meta.NumTimeTravelPhysicalBytes = u.activePhysical+u.longTermPhysical, u.timeTravel
	meta.NumActivePhysicalBytes, meta.NumLongTermPhysicalBytes = u.activePhysical+u.timeTravel, u.longTermPhysical
	meta.NumTotalPhysicalBytes = meta.NumCurrentPhysicalBytes + u.timeTravel
	meta.ForceSendFields = []string{"NumRows", "NumBytes"}
	return &meta
}

// SetStorageViewEnabled turns INFORMATION_SCHEMA.TABLE_STORAGE on or off for every project.
// It is on when the server opens.
func (s *Server) SetStorageViewEnabled(enabled bool) { s.storageViewOff.Store(!enabled) }

// storageView is INFORMATION_SCHEMA.TABLE_STORAGE for one project and location.
func (s *Server) storageView(c *catalog, project, location string) (*googlesql.Table, error) {
	if s.storageViewOff.Load() {
		return nil, fault.Invalid.Errorf("INFORMATION_SCHEMA.TABLE_STORAGE hasn't been enabled for project %s. "+
			"Consider using one of the following SQL statements to enable data collection: "+
			"ALTER PROJECT `%[1]s` SET OPTIONS (`region-%s.enable_info_schema_storage` = TRUE)", project, strings.ToLower(location))
	}
	now := s.nowMillis()
	inScope := func(t *table) bool {
		return t.Meta.Type == typeTable && t.id().project == project && t.Meta.Location == location
	}
	var rows [][]viewCell
	for id, t := range c.tables {
		if inScope(t) {
			rows = append(rows, storageRow(t, t.usage(now, c.datasets[id.datasetID].MaxTimeTravelHours), deletedTable{}))
		}
	}
	for _, d := range c.deleted {
		if inScope(d.Table) && now-d.At < d.TimeTravelHours*hour+failSafePeriod {
			rows = append(rows, storageRow(d.Table, d.usage(now), *d))
		}
	}
	blank := storageRow(&table{Meta: &bq.Table{TableReference: &bq.TableReference{}}}, usage{}, deletedTable{})
	return viewOf(project+":region-"+location+".INFORMATION_SCHEMA.TABLE_STORAGE", blank, rows), nil
}

// partitionsView is a dataset's INFORMATION_SCHEMA.PARTITIONS, with the columns that Freshet reads.
func partitionsView(c *catalog, dataset datasetID) *googlesql.Table {
	row := func(table string, p partition) []viewCell {
		return []viewCell{textCell("table_name", table), timeCell("last_modified_time", p.Written)}
	}
	var rows [][]viewCell
	for _, name := range c.tableNames(dataset) {
		for _, p := range c.tables[dataset.table(name)].Partitions {
			rows = append(rows, row(name, p))
		}
	}
	return viewOf(dataset.String()+".INFORMATION_SCHEMA.PARTITIONS", row("", partition{}), rows)
}

// viewOf makes a system view. The blank row, which has no table_name and is left out again, gives
// the columns their names and types even when there is no other.
func viewOf(id string, blank []viewCell, rows [][]viewCell) *googlesql.Table {
	view := &googlesql.Table{ID: id, ReadOnly: true}
	var names, tuples []string
	for _, cell := range blank {
		names, view.Schema = append(names, cell.name), append(view.Schema, &columns.Field{Name: cell.name, Type: cell.typeName})
	}
	for _, row := range append(rows, blank) {
		values := make([]string, len(row))
		for i, cell := range row {
			values[i] = cell.value
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	view.Relation = fmt.Sprintf("(SELECT * FROM (VALUES %s) AS storage(%s) WHERE table_name <> '')", strings.Join(tuples, ", "), strings.Join(names, ", "))
	return view
}

// viewCell is one value of a system view, as a DuckDB expression.
type viewCell struct{ name, typeName, value string }

func textCell(name, value string) viewCell {
	return viewCell{name, "STRING", googlesql.QuoteString(value)}
}

func timeCell(name string, millis int64) viewCell {
	return viewCell{name, "TIMESTAMP", fmt.Sprintf("epoch_ms(nullif((%d)::BIGINT, 0))", millis)}
}

func storageRow(t *table, u usage, deletion deletedTable) []viewCell {
	number := func(name string, value int64) viewCell {
		return viewCell{name, "INTEGER", fmt.Sprintf("%d::BIGINT", value)}
	}
	id := t.id()
	return []viewCell{
		textCell("project_id", id.project),
		number("project_number", int64(crc32.ChecksumIEEE([]byte(id.project)))),
		textCell("table_catalog", id.project),
		textCell("table_schema", id.dataset),
		textCell("table_name", id.name),
		timeCell("creation_time", t.Meta.CreationTime),
		number("total_rows", u.rows),
		number("total_partitions", u.partitions),
		number("total_logical_bytes", u.activeLogical+u.longTermLogical),
		number("active_logical_bytes", u.activeLogical),
		number("long_term_logical_bytes", u.longTermLogical),
		number("current_physical_bytes", u.activePhysical+u.longTermPhysical),
		number("total_physical_bytes", u.activePhysical+u.longTermPhysical+u.timeTravel),
		number("active_physical_bytes", u.activePhysical+u.timeTravel),
		number("long_term_physical_bytes", u.longTermPhysical),
		number("time_travel_physical_bytes", u.timeTravel),
		timeCell("storage_last_modified_time", u.lastWritten),
		{"deleted", "BOOLEAN", fmt.Sprint(deletion.Table != nil)},
		textCell("table_type", "BASE TABLE"),
		textCell("managed_table_type", "NATIVE"),
		number("fail_safe_physical_bytes", u.failSafe),
		timeCell("last_metadata_index_refresh_time", 0),
		{"table_deletion_reason", "STRING", fmt.Sprintf("nullif('%s', '')", deletion.Reason)},
		timeCell("table_deletion_time", deletion.At),
	}
}
