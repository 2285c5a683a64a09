package guess

import (
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/dms"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonfile"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/spread"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file finds the tables of a change feed, and their columns and keys.

// signatures are members that an ordinary record with an "op", "action" or "type" does not have.
var signatures = map[config.EnvelopeKind]*regexp.Regexp{
	config.Canal:      regexp.MustCompile(`"(es|mysqlType|isDdl)"\s*:`),
	config.Datastream: regexp.MustCompile(`"source_metadata"\s*:`),
	config.Debezium:   regexp.MustCompile(`(?s)"source"\s*:\s*\{.*"(connector|lsn|pos|scn|commit_lsn)"\s*:`),
	config.Wal2JSON:   regexp.MustCompile(`"(columnnames|keynames)"\s*:|"(columns|identity)"\s*:\s*\[\s*\{\s*"name"`),
}

// eachRecord hands over the sample's records as JSON, until take returns an error.
func (s Sample) eachRecord(reading config.Reading, take spread.Take) error {
	records := jsonfile.Format{}.Records
	if typedFormat, isTyped := typedFormats[reading.Format]; isTyped {
		records = typedFormat.Records
	} else if reading.Format.HasCells() {
		records = delimited.Format{}.Records
	}
	count := 0
	return s.eachText(reading, func(file container.Part, r *row.Row) error {
		return records(file, row.NewWriter(r, io.Discard, io.Discard), func(record *lines.Line) error {
			if count++; count == s.MaxRecords+1 && s.MaxRecords > 0 {
				return errEnough
			} else if record.Garbled || record.Broken != nil {
				return nil //nolint:nilerr // The screen reports it.
			}
			return take(record)
		})
	})
}

// producer returns who has written the sample, or "" if it is no change feed.
func (s Sample) producer(reading config.Reading) (found config.EnvelopeKind, err error) {
	if dms.NamesFile(s.Name) && (reading.Format.HasCells() || reading.Format == config.Parquet) {
		return config.DMS, nil
	} else if reading.Format.HasCells() {
		return "", nil
	}
	s.MaxRecords, reading.Records = probedRecords, ""
	err = s.eachRecord(reading, func(record *lines.Line) error {
		for _, kind := range slices.Sorted(maps.Keys(signatures)) {
			if !signatures[kind].Match(record.Text) {
				continue
			}
			changes, err := envelope.Open(kind, &change.File{Takes: func(string) bool { return true }})(record.Text)
			if _, isRefused := errors.AsType[*report.Refusal](err); isRefused {
				return err
			} else if len(changes) > 0 {
				found = kind
				return errEnough
			}
		}
		return nil
	})
	return found, err
}

// changedTables returns none for a sample that is no change feed.
func (s Sample) changedTables(reading config.Reading) (tables []Table, err error) {
	kind, err := s.producer(reading)
	if kind == "" || err != nil {
		return nil, err
	}
	if reading.Records = ""; kind == config.DMS {
		return []Table{{Reading: reading, Envelope: config.Envelope{Kind: kind}}}, nil
	}
	read := envelope.Open(kind, &change.File{Takes: func(name string) bool {
		if !slices.ContainsFunc(tables, func(t Table) bool { return t.Name == name }) {
			tables = append(tables, Table{Name: name, Reading: reading, Envelope: config.Envelope{Kind: kind, Table: name}})
		}
		return false
	}})
	err = s.eachRecord(reading, func(record *lines.Line) error {
		_, _ = read(record.Text) // It is only asked for the table.
		return nil
	})
	return tables, err
}

func (v *survey) readChanges(file Sample, reading config.Reading, of config.Envelope) error {
	about := &change.File{Name: file.Name, Takes: of.Picks}
	read := envelope.Open(of.Kind, about)
	defer v.changes.endFile()
	return file.eachRecord(reading, func(record *lines.Line) error {
		if of.Kind == config.DMS && about.Columns == nil {
			about.Columns = dms.ColumnsOf(file.Name, record.Text)
		}
		changes, _ := read(record.Text) // What cannot be read comes up when the draft is proved.
		for _, each := range changes {
			if v.changes.see(each); each.Operation.Removes() {
				continue
			}
			for _, value := range each.Row {
				if text, isText := change.Text(value.Value); isText && reading.Format.HasCells() {
					v.row.member(value.Name).seeCell([]byte(text))
				} else {
					v.row.member(value.Name).read(&jsonscan.Cursor{Data: value.Value})
				}
			}
		}
		return nil
	})
}

// changeLog gathers what a table's changes show of its key.
type changeLog struct {
	named []string
	// identity has the fields by which updates and deletes have named their rows.
	identity []string
	// inserted has the first values of each row that the file being read inserts. No key is shorter than leastKey of them.
	inserted map[string]bool
	leastKey int
}

const maxGuessedKey = 3

func (l *changeLog) see(c change.Change) {
	if len(c.Key) > 0 {
		l.named = c.Key
	}
	if c.Operation == schema.Delete && len(c.Old) > 0 || len(c.Old) > 0 && l.identity == nil && c.Row.Value(c.Old[0].Name).String() == c.Old[0].Value.String() {
		l.identity = nil
		for _, field := range c.Old {
			l.identity = append(l.identity, field.Name)
		}
	}
	if c.Operation != schema.Insert { // A key may be inserted again after it.
		l.endFile()
		return
	} else if l.inserted == nil {
		l.inserted = map[string]bool{}
	}
	start := ""
	for i, field := range c.Row[:min(len(c.Row), maxGuessedKey)] {
		if start += string(field.Value) + ","; l.inserted[start] {
			l.leastKey = max(l.leastKey, i+2)
		}
		l.inserted[start] = true
	}
}

func (l *changeLog) endFile() { l.inserted = nil }

// key returns the one that the feed names. Failing that, it goes by the columns' names, and then by their order.
func (l *changeLog) key(table string, columns schema.Schema) (key []string, isSure bool) {
	areColumns := func(names []string) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(columns.Names(), name) })
	}
	switch {
	case areColumns(l.named):
		return slices.Clone(l.named), true
	case areColumns(l.identity) && len(l.identity) < len(columns):
		return slices.Clone(l.identity), true
	}
	if i := slices.IndexFunc(columns, func(f schema.Field) bool { return IsOwnID(table, f.Name) }); i > 0 || i == 0 && l.leastKey <= 1 {
		return []string{columns[i].Name}, true
	}
	if length := max(1, l.leastKey); length <= min(len(columns), maxGuessedKey) {
		return columns[:length].Names(), false
	}
	return nil, false
}

// IsOwnID reports whether a column is named as the id of a table's rows: id, or order_id in shop.orders.
func IsOwnID(table, column string) bool {
	table, column = Words(table[strings.LastIndexByte(table, '.')+1:]), Words(column)
	thing, hasID := strings.CutSuffix(column, "_id")
	plurals := []string{thing, thing + "s", thing + "es", strings.TrimSuffix(thing, "y") + "ies"}
	return slices.Contains([]string{"id", "_id", "uuid", "pk"}, column) || hasID && slices.Contains(plurals, table)
}
