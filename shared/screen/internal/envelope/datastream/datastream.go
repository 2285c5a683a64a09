// Package datastream is the envelope of Google's Datastream, in Avro or JSON. Each event has a whole row.
package datastream

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const kind = string(config.Datastream)

type event struct {
	ReadMethod string        `json:"read_method"`
	Timestamp  string        `json:"source_timestamp"`
	Metadata   *metadata     `json:"source_metadata"`
	Payload    change.Fields `json:"payload"`
}

// metadata has the members of all databases.
type metadata struct {
	Database   string   `json:"database"`
	Schema     string   `json:"schema"`
	Table      string   `json:"table"`
	ChangeType string   `json:"change_type"`
	Key        []string `json:"primary_keys"`
	IsDeleted  bool     `json:"is_deleted"`

	LogFile     string `json:"log_file"`
	LogPosition uint64 `json:"log_position"`

	LSN string `json:"lsn"`

	SCN  uint64 `json:"scn"`
	RSID string `json:"rs_id"`
	SSN  uint64 `json:"ssn"`
}

// Open returns the reader of a file.
func Open(file *change.File) change.Reader {
	return func(text []byte) ([]change.Change, error) {
		e, err := change.Decode[event](kind, text)
		parsed, hasTime := convert.ParseTime([]byte(e.Timestamp), "")
		if err != nil || e.Metadata == nil || e.Payload == nil || !hasTime {
			return nil, change.NotOf(kind)
		} else if !file.Takes(change.TableName(e.Metadata.Database, e.Metadata.Schema, e.Metadata.Table)) {
			return nil, nil
		}
		c := change.Change{Operation: e.Metadata.operation(), Time: parsed.Instant(), Row: e.Payload, Key: e.Metadata.Key}
		if c.Position = e.position(c); c.Position == nil {
			return nil, report.Refuse("its events have no log position in source_metadata, so they cannot be put in order; for MySQL, use the CDC method that goes by binary log positions")
		}
		for i, field := range c.Row {
			c.Row[i].Value = e.converted(field.Value, file.Column(field.Name))
		}
		return []change.Change{c}, nil
	}
}

func (m *metadata) operation() schema.Operation {
	switch {
	case m.IsDeleted || strings.HasSuffix(m.ChangeType, "DELETE"):
		return schema.Delete
	case strings.HasPrefix(m.ChangeType, "UPDATE"):
		return schema.Update
	}
	return schema.Insert
}

// position puts a backfill before all changes, since its time says nothing of which it has seen.
func (e event) position(c change.Change) change.Position {
	if strings.Contains(e.ReadMethod, "backfill") {
		return change.Position{0, uint64(c.Time.UnixMilli())}
	}
	m, position := e.Metadata, change.Position{1}
	if file, isBinlog := change.BinlogNumber(m.LogFile); isBinlog {
		position = append(position, file, m.LogPosition)
	} else if lsn := change.ParseHex(m.LSN); lsn != nil {
		position = append(position, lsn...)
	} else if m.SCN != 0 {
		position = append(append(append(position, m.SCN), change.ParseHex(m.RSID)...), m.SSN)
	} else {
		return nil
	}
	if c.Operation != schema.Delete { // One statement can take a key from one row and give it to another.
		position = append(position, 1)
	}
	return position
}

// converted reads Datastream's own types, by what the column is declared as. An array is a tree of records.
func (e event) converted(value jsontext.Value, declared schema.Field) jsontext.Value {
	var array struct {
		Items []jsontext.Value `json:"nestedArray"`
		Item  jsontext.Value   `json:"elementValue"`
	}
	if value.Kind() == '{' && json.Unmarshal(value, &array, json.RejectUnknownMembers(true)) == nil && array.Item != nil {
		if array.Items == nil {
			return e.converted(array.Item, declared)
		}
		items := make([][]byte, len(array.Items))
		for i, item := range array.Items {
			items[i] = e.converted(item, declared)
		}
		return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
	}
	return e.scalar(value, declared)
}

func (e event) scalar(value jsontext.Value, declared schema.Field) jsontext.Value {
	var parts struct {
		Timestamp  jsontext.Value `json:"timestamp"`
		Date, Time string         `json:",case:ignore"`
	}
	if value.Kind() == '{' && declared.Type.Temporal() && json.Unmarshal(value, &parts) == nil {
		if value = parts.Timestamp; value == nil {
			value = change.Quote(parts.Date + " " + cmp.Or(parts.Time, "00:00:00"))
		}
	}
	micros, notWhole := strconv.ParseInt(string(value), 10, 64)
	text, _ := change.Text(value)
	switch parsed, isTime := convert.ParseTime([]byte(text), ""); {
	case declared.Type == schema.Time && declared.Unit == "" && notWhole == nil:
		return change.FromClock(time.Duration(micros) * time.Microsecond)
	case declared.Type == schema.DateTime && isTime: // One without a zone is written as if it were in UTC.
		return change.FromLocal(parsed.Instant())
	case strings.HasPrefix(e.ReadMethod, "mysql"):
		return change.FromText(value, declared)
	}
	return change.FromDocument(value, declared)
}
