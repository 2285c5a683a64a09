package config

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/internal/pathtemplate"
	"github.com/freshet-data/freshet/shared/schema"
)

// Source is a feed of files and the tables made from it. Each setting needs a `change` tag; see setting.go.
type Source struct {
	Description string `json:"description,omitempty" change:"none" jsonschema:"Written on the Source and lake tables"`
	Prefix      string `json:"prefix,omitempty" change:"files" jsonschema:"Folder that the files land under; may be empty"`
	Match       string `json:"match,omitempty" change:"files" jsonschema:"Take only files whose name matches this glob"`
	Exclude     string `json:"exclude,omitempty" change:"files" jsonschema:"Pass over files whose name matches this glob"`
	Topic       string `json:"topic,omitempty" change:"none" jsonschema:"Pub/Sub topic whose JSON messages land under the prefix"`
	Layout      Layout `json:"layout,omitempty" change:"screen,rebuild"`
	Path        string `json:"path,omitempty" change:"screen,rebuild" jsonschema:"Names below the prefix, such as region={region}/dt={dt}/*"`
	SourceTable string `json:"source_table,omitempty" change:"none" jsonschema:"dataset.name of the external table"`
	Table       string `json:"table,omitempty" change:"none" jsonschema:"dataset.name of the lake table"`

	CompleteWhen     string      `json:"complete_when,omitempty" change:"none" jsonschema:"Object, such as _SUCCESS, that a folder's files wait for"`
	CompleteWithin   Duration    `json:"complete_within,omitempty" change:"none" jsonschema:"Longest that a folder may wait for it after its last file"`
	MinSnapshotShare float64     `json:"min_snapshot_share,omitempty" change:"none" jsonschema:"In latest and mirror mode, hold a delivery that leaves less than this share (0 to 1) of the table's rows"`
	Allow            []Safeguard `json:"allow,omitempty" change:"none" jsonschema:"Holds that this feed does not need"`

	Columns Columns `json:"columns,omitzero" change:"screen"`
	Reading
	MaxAddedFields   int   `json:"max_added_fields,omitempty" change:"summary" jsonschema:"Most fields that unknown_fields: add may create"`
	SourceBadRecords int64 `json:"source_bad_records,omitempty" change:"none" jsonschema:"Bad rows that a query on the Source table may skip"`

	Shape
	NullKeys  NullKeys `json:"null_keys,omitempty" change:"summary" jsonschema:"reject sends a row with a NULL in its key to the error table; match takes NULL as a value"`
	ClusterBy []string `json:"cluster_by,omitempty" change:"none"`
	Keep      Duration `json:"keep,omitempty" change:"none" jsonschema:"Partitions and error records older than this expire"`

	KeepHistory bool     `json:"history,omitempty" change:"history" jsonschema:"Keep every version of each key in <table>_history"`
	Track       []string `json:"track,omitempty" change:"history" jsonschema:"With history, a version that differs in none of these columns adds no row"`

	FreshWithin    Duration `json:"fresh_within,omitempty" change:"none" jsonschema:"Longest quiet spell before the feed is stale"`
	EventTime      string   `json:"event_time,omitempty" change:"summary" jsonschema:"Column whose greatest value must keep advancing"`
	AllowIdentical bool     `json:"allow_identical,omitempty" change:"none" jsonschema:"Load a file, and count it as fresh, even if it repeats earlier bytes or is an empty snapshot"`
	Delivers       Calendar `json:"delivers,omitempty" change:"none" jsonschema:"Days with a delivery: weekdays, mon to sun, 1 to 31, last, or irregular"`
	Checks         []Check  `json:"checks,omitempty" change:"none"`

	Name     string         `json:"-"`
	SourceID schema.TableID `json:"-"`
	LakeID   schema.TableID `json:"-"`

	// template and completion are Path and CompleteWhen, parsed.
	template   *pathtemplate.Template
	completion *regexp.Regexp
	// zoneInDoubt says that the pipeline's timezone is not UTC, and that timestamp_zone is not stated.
	zoneInDoubt bool
}

// Shape decides which rows a lake table holds and where. Changing it takes a rebuild.
type Shape struct {
	Mode           Mode     `json:"mode,omitempty" change:"rebuild"`
	Where          string   `json:"where,omitempty" change:"summary,rebuild" compare:"sql" jsonschema:"GoogleSQL condition, applied before deduplication"`
	Key            []string `json:"key,omitempty" change:"screen,rebuild" compare:"set" jsonschema:"Columns that identify a row"`
	OrderBy        []string `json:"order_by,omitempty" change:"summary,rebuild" jsonschema:"Columns whose greatest value wins"`
	PartitionBy    string   `json:"partition_by,omitempty" change:"screen,rebuild" jsonschema:"A DATE, DATETIME or TIMESTAMP column"`
	PartitionGrain Grain    `json:"partition_grain,omitempty" change:"screen,rebuild"`
	DeleteWhen     string   `json:"delete_when,omitempty" change:"screen,rebuild" compare:"sql" jsonschema:"GoogleSQL condition; a row that meets it deletes its key"`

	Envelope       Envelope `json:"envelope,omitzero" change:"screen,rebuild" jsonschema:"The producer of a database's change feed, which gives the order, the deletes and the truncates"`
	PartialUpdates bool     `json:"partial_updates,omitempty" change:"screen,rebuild" jsonschema:"A field that a record lacks keeps its earlier value"`
}

// DefaultZone returns the zone of timestamps that name none, or nil if they could be in UTC or in the pipeline's timezone.
func (s *Source) DefaultZone() *time.Location {
	if s.zoneInDoubt {
		return nil
	}
	return s.TimestampZone.Location()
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

// NewScratchID names a table for work on the source that nobody reads.
func (c *Config) NewScratchID(s *Source) schema.TableID {
	return schema.TableID{Project: c.Project, Dataset: c.Datasets.Work, Table: s.Name + "_" + strings.ToLower(rand.Text()[:stagingRandom])}
}

// IsStaging reports whether a table's name is one that NewStagingID gives, or that of a table beside it.
func (s *Source) IsStaging(table string) bool {
	random, found := strings.CutPrefix(table, s.LakeID.Table+stagingInfix)
	random, _, _ = strings.Cut(random, "_")
	return found && len(random) == stagingRandom
}

// AllColumns are those that `where` can read: the declared ones, dt if names have a day, those that
// `unknown_fields: add` has created, and provenance.
func (s *Source) AllColumns(added schema.Schema) schema.Schema {
	return s.withDay().Union(s.withoutIgnored(added, "")).Union(schema.Provenance)
}

func (s *Source) withDay() schema.Schema {
	if s.Dated() {
		return s.Columns.Fields.Union(schema.Schema{schema.Day})
	}
	return s.Columns.Fields
}

func unstored(f schema.Field) bool { return !f.Stored() }

// RowColumns are the declared columns that are stored, and dt if names have a day.
func (s *Source) RowColumns() schema.Schema { return s.withDay().Without(unstored) }

// LakeColumns are the columns of the lake table, given those that `unknown_fields: add` has created.
func (s *Source) LakeColumns(added schema.Schema) schema.Schema {
	columns := s.AllColumns(added).Without(unstored)
	if !s.InParts() {
		return columns
	}
	for _, f := range s.Inheritable(columns) { // The version that states it may not have come yet.
		if f.Mode == schema.Required {
			columns[columns.Index(f.Name)].Mode = schema.Nullable
		}
	}
	return append(columns, schema.Unstated)
}

// FileColumns are the columns that are read from the files, given the added ones.
func (s *Source) FileColumns(added schema.Schema) schema.Schema {
	return s.asInDeleteRows().Union(s.withoutIgnored(added, "")).Without(schema.Field.Computed)
}

// KeepsPayloads reports whether error records may hold what a file holds.
func (s *Source) KeepsPayloads() bool {
	return (s.KeepPayloads == nil || *s.KeepPayloads) && !slices.ContainsFunc(s.Columns.Fields, unstored)
}

// Undeclared returns those of the dotted paths that the configuration neither reads nor ignores.
func (s *Source) Undeclared(paths []string) []string {
	read := append(s.FileColumns(nil).AsInFiles().Paths(), s.RowColumns().Paths()...)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return s.Ignores(path) || slices.ContainsFunc(read, func(known string) bool { return strings.EqualFold(known, path) })
	})
}

// ColumnFor returns a STRING column that takes a field which a file has under a dotted path.
func (s *Source) ColumnFor(path string) schema.Field {
	from, name := schema.PathTo(path), schema.NameFor(path)
	parent, _, dotted := strings.Cut(path, ".")
	if holder, _ := s.FileColumns(nil).AsInFiles().Find(parent); dotted && holder.Type == schema.Record {
		from = "$"
		for step := range strings.SplitSeq(path, ".") {
			from += schema.StepTo(step)
		}
	}
	for columns := s.AllColumns(nil); columns.Index(name) >= 0; {
		name += "_2"
	}
	if name == from {
		return schema.Field{Name: name, Type: schema.String}
	}
	return schema.Field{Name: name, Type: schema.String, From: []string{from}}
}

// Expected returns those of the dotted paths that are declared and not marked often_absent.
func (s *Source) Expected(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		field, declared := s.Columns.Fields.At(strings.Split(path, "."))
		return !declared || field.OftenAbsent
	})
}

// Keeps says in words which rows the lake table keeps.
func (s *Source) Keeps() string {
	if promise := s.Mode.Promise(); promise.Replaces == ByDay {
		return s.describeSnapshots(promise.Keeps)
	} else if promise.Replaces != ByKey {
		return promise.Keeps
	}
	identity := slices.DeleteFunc(slices.Clone(s.Key), func(name string) bool { return s.Dated() && name == schema.DayColumn })
	winner := "the latest upload wins"
	switch {
	case s.HasEnvelope():
		winner = "changes apply in the order of the database's log"
	case len(s.OrderBy) > 0:
		winner = "the greatest " + strings.Join(s.OrderBy, ", then ") + " wins"
	case s.Dated() && len(identity) == len(s.Key):
		winner = "the latest dt wins"
	}
	if s.PartialUpdates {
		winner += " for each column that it states"
	}
	if s.DeleteWhen != "" && !s.HasEnvelope() {
		winner += ", and deletes the key if it meets delete_when"
	}
	if s.KeepHistory {
		return fmt.Sprintf("one row per (%s), with every version in %s; %s", strings.Join(s.Key, ", "), HistoryTable.Of(s.LakeID).Table, winner)
	}
	if len(identity) < len(s.Key) {
		return fmt.Sprintf("one row per (%s) for each fetch day, so history accumulates; within a day %s", strings.Join(identity, ", "), winner)
	}
	return fmt.Sprintf("one row per (%s), with no earlier versions; %s", strings.Join(identity, ", "), winner)
}

// Accumulates reports whether its tables can get larger as time passes.
func (s *Source) Accumulates() bool {
	return s.Mode.Promise().Replaces != ByDay || s.KeepHistory || s.Template().Branched()
}

func (s *Source) describeSnapshots(keeps string) string {
	if s.Template().Branched() {
		keeps += " of each branch"
	}
	if len(s.Key) > 0 {
		keeps += fmt.Sprintf(", one per (%s)", strings.Join(s.Key, ", "))
	}
	if s.KeepHistory {
		keeps += ", with every version in " + HistoryTable.Of(s.LakeID).Table
	}
	return keeps
}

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
