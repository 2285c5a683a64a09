package merge

import (
	"embed"
	"fmt"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

//go:embed sql
var sqlFiles embed.FS

var templates = sqltext.Parse(sqlFiles)

func render[Data any](file string, data Data) string { return sqltext.Render(templates, file, data) }

func pick(from schema.Schema, names []string) []sqltext.Column {
	var columns []sqltext.Column
	for _, name := range names {
		if f, found := from.Find(name); found {
			columns = append(columns, sqltext.Column(f))
		}
	}
	return columns
}

// tableStatement is the data of a statement about whole tables.
type tableStatement struct {
	Table, Staging, Errors string
	Key, Columns           []sqltext.Column
	Rank                   ranking
	Column                 sqltext.Column
	Type                   string
	Partition              string
	HasProvenance          bool
	// OfFiles limits it to the rows of some files, which lie in Touched.
	OfFiles bool
	Touched *sqltext.PartitionFilter
}

// rowsStatement is the data of a statement that writes a batch's rows.
type rowsStatement struct {
	Table, Where string
	Columns, Key []sqltext.Column
	Rank         ranking
	Rows         batchRows
	// Touched limits the stored rows that are read, and Slice the incoming ones.
	Touched, Slice *sqltext.PartitionFilter
	// LookedUp says that Touched has all the rows of the batch's keys, and perhaps only some of another key's.
	LookedUp bool
	// Overlaps says that the table may hold rows of the batch's own generations, and Replaces that it holds earlier ones, which must go.
	Overlaps, Replaces bool
	// Rewrites lets a row replace the stored one from the same line.
	Rewrites bool

	DeleteWhen string
	// Changes and History are the companions that the source has. In those, Version is part of a row's identity.
	Changes, History string
	Version, Track   []sqltext.Column
	// FromLake takes the lake table's rows in place of a batch's, and Retracts leaves out those of the files.
	FromLake, Retracts bool
}

// newRowsStatement takes the table that batches fill, and its columns.
func newRowsStatement(source *config.Source, table schema.TableID, columns schema.Schema) rowsStatement {
	s := rowsStatement{
		Table: table.SQL(), Where: source.Where, DeleteWhen: source.DeleteWhen, Rows: batchRowsOf(source, columns),
		Columns: pick(columns, columns.Names()), Key: pick(columns, source.Key), Rank: pick(columns, rank(source)),
	}
	if len(source.Companions()) > 0 {
		s.Changes = config.ChangesTable.Of(table).SQL()
	}
	if source.KeepHistory {
		s.History, s.Track = config.HistoryTable.Of(table).SQL(), pick(columns, source.Track)
	}
	return s
}

// Identifies reports whether a delete row needs the column.
func (s rowsStatement) Identifies(column sqltext.Column) bool {
	return slices.ContainsFunc(append(slices.Clip(s.Key), s.Rank...), func(c sqltext.Column) bool { return c.Name == column.Name })
}

// filesList is the parameter of of_files.sql.
func filesList(objects []landing.Object) []warehouse.List {
	list := warehouse.List{Name: "files"}
	for _, object := range objects {
		list.Values = append(list.Values, fmt.Sprint(object.Generation, "/", object.Name))
	}
	return []warehouse.List{list}
}

// errorsStatement is the data of a statement on the error table.
type errorsStatement struct {
	Table   string
	Uploads *sqltext.PartitionFilter
	Now     time.Time
	// HasRecords says that the batch brings error records.
	HasRecords bool
	// Withholds says that a stored record may hold more of its row than the source now keeps.
	Withholds bool
}

// filterOf returns nil for a table without partitions, or for an empty set, which stands for all.
func filterOf(source *config.Source, partitions schema.Partitions) *sqltext.PartitionFilter {
	by, partitioned := source.LakeColumns(nil).Find(source.PartitionBy)
	if !partitioned || partitions.Len() == 0 {
		return nil
	}
	return &sqltext.PartitionFilter{Column: sqltext.Column(by), Grain: source.PartitionGrain, Partitions: partitions}
}

// staysInPartition reports whether all the stored versions of a key lie in one partition.
func staysInPartition(source *config.Source, state ledger.State) bool {
	// Whoever wrote adopted rows may have computed their partitions otherwise.
	return source.Prunes() || source.PartitionFollowsKey() && !state.AdoptedRows
}

// uploadFilter selects the error table's partitions for files uploaded at the given times.
func uploadFilter(uploads []time.Time) *sqltext.PartitionFilter {
	var days schema.Partitions
	for _, at := range uploads {
		days.Starts = append(days.Starts, civil.DateOf(at.UTC()))
	}
	return &sqltext.PartitionFilter{Column: sqltext.Column{Name: errorsPartition, Type: schema.Timestamp}, Grain: errorsGrain, Partitions: schema.Partitions{}.Union(days)}
}
