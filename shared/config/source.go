package config

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// Source is a feed of files and the tables made from it.
type Source struct {
	Description string `json:"description,omitempty" jsonschema:"Written on the Source and lake tables"`
	Prefix      string `json:"prefix,omitempty" jsonschema:"Folder that the files land under; may be empty"`
	Match       string `json:"match,omitempty" jsonschema:"Take only files whose name matches this glob"`
	Exclude     string `json:"exclude,omitempty" jsonschema:"Pass over files whose name matches this glob"`
	Topic       string `json:"topic,omitempty" jsonschema:"Pub/Sub topic whose JSON messages land under the prefix"`
	Layout      Layout `json:"layout,omitempty"`
	SourceTable string `json:"source_table,omitempty" jsonschema:"dataset.name of the external table"`
	Table       string `json:"table,omitempty" jsonschema:"dataset.name of the lake table"`

	Columns Columns `json:"columns"`
	Reading
	MaxAddedFields   int   `json:"max_added_fields,omitempty" jsonschema:"Most fields that unknown_fields: add may create"`
	SourceBadRecords int64 `json:"source_bad_records,omitempty" jsonschema:"Bad rows that a query on the Source table may skip"`

	Shape
	ClusterBy []string `json:"cluster_by,omitempty"`

	FreshWithin    Duration `json:"fresh_within,omitempty" jsonschema:"Longest quiet spell before the feed is stale"`
	EventTime      string   `json:"event_time,omitempty" jsonschema:"Column whose greatest value must keep advancing"`
	AllowIdentical bool     `json:"allow_identical,omitempty" jsonschema:"Count a file as fresh even if it repeats earlier bytes"`
	Delivers       Calendar `json:"delivers,omitempty" jsonschema:"Days with a delivery: weekdays, mon to sun, 1 to 31, last, or irregular"`
	Checks         []Check  `json:"checks,omitempty"`

	Name     string         `json:"-"`
	SourceID schema.TableID `json:"-"`
	LakeID   schema.TableID `json:"-"`
}

// Reading is how a file's bytes become rows.
type Reading struct {
	Format           Format        `json:"format,omitempty"`
	Delimiter        string        `json:"delimiter,omitempty" jsonschema:"One ASCII character"`
	Header           *bool         `json:"header,omitempty" jsonschema:"false matches columns by position"`
	Quotes           *bool         `json:"quotes,omitempty" jsonschema:"false reads quotation marks as ordinary text"`
	Trim             *bool         `json:"trim,omitempty" jsonschema:"Remove white space around STRING values; false keeps it without a warning"`
	SkipLines        int           `json:"skip_lines,omitempty" jsonschema:"Lines to pass over before the header"`
	Encoding         string        `json:"encoding,omitempty" jsonschema:"Character encoding, such as Shift_JIS"`
	DateFormat       DateFormat    `json:"date_format,omitempty" jsonschema:"Spelling of dates, such as DD/MM/YYYY"`
	TimestampZone    Zone          `json:"timestamp_zone,omitzero" jsonschema:"Time zone of timestamps that name none"`
	DecimalSeparator DecimalMark   `json:"decimal_separator,omitempty" jsonschema:"Settles numbers such as 1,234"`
	NullMarkers      []string      `json:"null_markers,omitempty" jsonschema:"Texts that mean NULL"`
	UnknownFields    UnknownFields `json:"unknown_fields,omitempty"`
	MaxBadShare      *float64      `json:"max_bad_share,omitempty" jsonschema:"Refuse a file whole when more than this share (0 to 1) of its rows is bad"`
}

// HasHeader reports whether delimited files name their columns.
func (r Reading) HasHeader() bool { return r.Header == nil || *r.Header }

// HasQuotes reports whether delimited files may quote their cells.
func (r Reading) HasQuotes() bool { return r.Quotes == nil || *r.Quotes }

// Trims reports whether white space around STRING values is removed.
func (r Reading) Trims() bool { return r.Trim != nil && *r.Trim }

// Shape decides which rows a lake table holds and where. Changing it takes a rebuild.
type Shape struct {
	Mode           Mode     `json:"mode,omitempty"`
	Where          string   `json:"where,omitempty" jsonschema:"GoogleSQL condition, applied before deduplication"`
	Key            []string `json:"key,omitempty" jsonschema:"Columns that identify a row"`
	OrderBy        []string `json:"order_by,omitempty" jsonschema:"Columns whose greatest value wins"`
	PartitionBy    string   `json:"partition_by,omitempty" jsonschema:"A DATE, DATETIME or TIMESTAMP column"`
	PartitionGrain Grain    `json:"partition_grain,omitempty"`
}

// Differences words each setting in which s departs from the shape that a table was built with.
func (s Shape) Differences(built Shape) []string {
	var differences []string
	compare := func(key, was, is string) {
		if was != is {
			differences = append(differences, fmt.Sprintf("%s changed from %s to %s", key, cmp.Or(was, "nothing"), cmp.Or(is, "nothing")))
		}
	}
	names := func(columns ...string) string { return strings.ToLower(strings.Join(columns, ", ")) }
	sorted := func(columns []string) string { return names(slices.Sorted(slices.Values(columns))...) }
	compare("mode", string(built.Mode), string(s.Mode))
	compare("key", sorted(built.Key), sorted(s.Key))
	compare("order_by", names(built.OrderBy...), names(s.OrderBy...))
	compare("where", built.Where, s.Where)
	compare("partition_by", names(built.PartitionBy), names(s.PartitionBy))
	compare("partition_grain", string(built.PartitionGrain), string(s.PartitionGrain))
	return differences
}

// Prunes reports whether a batch's partitions are the only ones that can hold its rows' earlier versions.
func (s Shape) Prunes() bool {
	return s.PartitionBy != "" && (s.Mode != Merge || slices.Contains(s.Key, s.PartitionBy))
}

// ErrorsID names the table of rejected rows.
func (s *Source) ErrorsID() schema.TableID { return s.LakeID.WithSuffix("_error_records") }

const (
	stagingInfix  = "_rebuild_"
	stagingRandom = 8
)

// NewStagingID names a table for one rebuild to fill.
func (s *Source) NewStagingID() schema.TableID {
	return s.LakeID.WithSuffix(stagingInfix + strings.ToLower(rand.Text()[:stagingRandom]))
}

// IsStaging reports whether a table's name is one that NewStagingID gives.
func (s *Source) IsStaging(table string) bool {
	random, found := strings.CutPrefix(table, s.LakeID.Table+stagingInfix)
	return found && len(random) == stagingRandom
}

// RowColumns are the declared columns, and dt in the hive layout.
func (s *Source) RowColumns() schema.Schema {
	if s.Layout == Hive {
		return s.Columns.Fields.Union(schema.Schema{schema.Day})
	}
	return s.Columns.Fields
}

// LakeColumns are the columns of the lake table, given those that `unknown_fields: add` has created.
func (s *Source) LakeColumns(added schema.Schema) schema.Schema {
	return s.RowColumns().Union(added).Union(schema.Provenance)
}

// Fingerprint changes whenever a file would have to be screened again.
func (s *Source) Fingerprint() string {
	return fingerprint(struct {
		Columns     schema.Schema
		Reading     Reading
		Layout      Layout
		PartitionBy string
		Grain       Grain
	}{s.Columns.Fields.Map(func(f *schema.Field) { f.Description = "" }), s.Reading, s.Layout, s.PartitionBy, s.PartitionGrain})
}

// History says in words which rows the lake table keeps.
func (s *Source) History() string {
	switch s.Mode {
	case Append:
		return "every file's rows, once; an overwritten file replaces its own rows"
	case Mirror:
		return "the rows of the files now in the bucket"
	}
	identity := slices.DeleteFunc(slices.Clone(s.Key), func(name string) bool { return s.Layout == Hive && name == schema.DayColumn })
	winner := "the latest upload wins"
	switch {
	case len(s.OrderBy) > 0:
		winner = "the greatest " + strings.Join(s.OrderBy, ", then ") + " wins"
	case s.Layout == Hive && len(identity) == len(s.Key):
		winner = "the latest dt wins"
	}
	if len(identity) < len(s.Key) {
		return fmt.Sprintf("one row per (%s) for each fetch day, so history accumulates; within a day %s", strings.Join(identity, ", "), winner)
	}
	return fmt.Sprintf("one row per (%s), with no earlier versions; %s", strings.Join(identity, ", "), winner)
}

// Layout is how files are arranged under a prefix.
type Layout string

// The layouts.
const (
	Hive Layout = "hive"
	Flat Layout = "flat"
)

func (Layout) choices() []string { return []string{"hive", "flat"} }

// Format is a file format. Text formats may also be gzipped.
type Format string

// The formats.
const (
	NDJSON  Format = "ndjson"
	CSV     Format = "csv"
	TSV     Format = "tsv"
	Parquet Format = "parquet"
)

func (Format) choices() []string { return []string{"ndjson", "csv", "tsv", "parquet"} }

// Delimited reports whether the format is CSV or TSV.
func (f Format) Delimited() bool { return f == CSV || f == TSV }

// Mode is what a lake table holds.
type Mode string

// The modes.
const (
	Merge  Mode = "merge"
	Append Mode = "append"
	Mirror Mode = "mirror"
)

func (Mode) choices() []string { return []string{"merge", "append", "mirror"} }

// UnknownFields is what becomes of a field that is not declared.
type UnknownFields string

// The policies for unknown fields.
const (
	Ignore UnknownFields = "ignore"
	Reject UnknownFields = "reject"
	Add    UnknownFields = "add"
)

func (UnknownFields) choices() []string { return []string{"ignore", "reject", "add"} }

// DecimalMark separates a number's whole part from its fraction.
type DecimalMark string

func (DecimalMark) choices() []string { return []string{".", ","} }

// Columns are declared in place, or by the path of a BigQuery schema file.
type Columns struct {
	Fields schema.Schema
	path   string
}

// Fingerprint changes with any setting that bears on the source's jobs.
func (c *Config) Fingerprint(source *Source) string {
	return fingerprint(struct {
		Source   *Source
		Timeouts Timeouts
		Cap      Size
	}{source, c.Timeouts, c.MaxBytesBilled})
}
