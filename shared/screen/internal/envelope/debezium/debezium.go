// Package debezium is the envelope of Debezium's connectors for relational databases, with or without Kafka Connect's schema.
package debezium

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
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/internal/sentinel"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const kind = string(config.Debezium)

type wrapped struct {
	Schema  jsontext.Value `json:"schema"`
	Payload jsontext.Value `json:"payload"`
}

type event struct {
	Op     string        `json:"op"`
	Before change.Fields `json:"before"`
	After  change.Fields `json:"after"`
	Source *source       `json:"source"`
}

// source says where and when the change was made. Which members give its position depends on the database.
type source struct {
	Database string `json:"db"`
	Schema   string `json:"schema"`
	Table    string `json:"table"`
	Millis   int64  `json:"ts_ms"`
	Micros   int64  `json:"ts_us"`

	LSN      *uint64 `json:"lsn"`
	Sequence string  `json:"sequence"`

	File string `json:"file"`
	Pos  uint64 `json:"pos"`
	Row  uint64 `json:"row"`

	CommitLSN string `json:"commit_lsn"`
	ChangeLSN string `json:"change_lsn"`
	Serial    uint64 `json:"event_serial_no"`

	SCN  string `json:"scn"`
	RSID string `json:"rs_id"`
	SSN  uint64 `json:"ssn"`
}

var operations = map[string]schema.Operation{"r": schema.Insert, "c": schema.Insert, "u": schema.Update, "d": schema.Delete, "t": schema.Truncate}

type reader struct {
	file *change.File
	// types are those of the last schema, which nearly every record repeats.
	schema jsontext.Value
	types  map[string]fieldType
}

// Open returns the reader of a file.
func Open(file *change.File) change.Reader { return (&reader{file: file}).read }

func (r *reader) read(text []byte) ([]change.Change, error) {
	outer, err := change.Decode[wrapped](kind, text)
	if err == nil && len(outer.Payload) > 0 && outer.Schema.Kind() != '"' {
		text = outer.Payload
	} else {
		outer.Schema = nil
	}
	e, err := change.Decode[event](kind, text)
	operation, isChange := operations[e.Op]
	switch {
	case err != nil:
		return nil, err
	case e.Op == "m", e.Op == "" && isMark(text):
		return nil, nil
	case !isChange || e.Source == nil:
		return nil, change.NotOf(kind)
	case !r.file.Takes(change.TableName(e.Source.Database, e.Source.Schema, e.Source.Table)):
		return nil, nil
	}
	c := change.Change{Operation: operation, Position: e.Source.position(e.Op == "r"), Time: e.Source.time()}
	if c.Position == nil {
		return nil, report.Refuse("its events have no log position in source, so they cannot be put in order; have the connector and its transforms keep that block whole")
	} else if e.Op != "r" { // A snapshot's row shows the table as it was before the change at its position.
		c.Position = append(c.Position, 1)
	}
	if !bytes.Equal(outer.Schema, r.schema) {
		r.schema, r.types = outer.Schema, typesIn(outer.Schema)
	}
	if c.Row, err = r.stated(e.After); err == nil {
		// Without a full replica identity, before has zeros for what it does not know, which must not stand in for a placeholder.
		c.Old, err = r.stated(slices.DeleteFunc(e.Before, func(f change.Field) bool { return operation != schema.Delete && c.Row.Value(f.Name) == nil }))
	}
	if e.Op == "c" && len(c.Row) < len(e.After) { // Only a change of key creates a row that has unchanged values.
		c.Operation = schema.Move
	} else if len(c.Row) < len(e.After) {
		c.Operation = schema.Update
	}
	return []change.Change{c}, err
}

// isMark reports whether a record is a tombstone, a heartbeat, the start or end of a transaction, or a change of schema.
func isMark(text []byte) bool {
	var members change.Fields
	if json.Unmarshal(text, &members) != nil {
		return false
	}
	status, _ := change.Text(members.Value("status"))
	isHeartbeat := len(members) == 1 && members[0].Name == "ts_ms"
	return string(text) == "null" || isHeartbeat || (status == "BEGIN" || status == "END") && members.Value("event_count") != nil || members.Value("tableChanges") != nil
}

// stated leaves out the values that are placeholders, and converts the others.
func (r *reader) stated(fields change.Fields) (kept change.Fields, err error) {
	for _, field := range fields {
		if sentinel.IsPlaceholder(field.Value) {
			continue
		}
		if field.Value, err = r.types[field.Name].convert(field.Value, r.file.Column(field.Name)); err != nil {
			return nil, err
		}
		kept = append(kept, field)
	}
	return kept, nil
}

func (s *source) position(isSnapshot bool) change.Position {
	if file, isBinlog := change.BinlogNumber(s.File); isBinlog && s.LSN == nil {
		return change.Position{file, s.Pos, s.Row}
	} else if commit := change.ParseHex(s.CommitLSN); commit != nil {
		return append(append(commit, change.ParseHex(cmp.Or(s.ChangeLSN, "0:0:0"))...), s.Serial)
	} else if scn, err := strconv.ParseUint(s.SCN, 10, 64); err == nil && isSnapshot {
		return change.Position{scn}
	} else if err == nil {
		return slices.Concat(change.Position{scn}, change.ParseHex(s.RSID), change.Position{s.SSN})
	}
	return s.inPostgreSQL(isSnapshot)
}

// inPostgreSQL puts a change no earlier than the commit that was streamed before it. A transaction that was open during
// a snapshot has changes below the snapshot's LSN, which the snapshot has not seen.
func (s *source) inPostgreSQL(isSnapshot bool) change.Position {
	var reached []uint64 // The last commit, if any, and the last change, as in ["12","34"].
	for _, digits := range strings.FieldsFunc(s.Sequence, func(r rune) bool { return r < '0' || r > '9' }) {
		lsn, _ := strconv.ParseUint(digits, 10, 64) // One that overflows is the greatest.
		reached = append(reached, lsn)
	}
	switch {
	case s.LSN != nil && isSnapshot:
		return change.Position{*s.LSN, 0}
	case s.LSN != nil && len(reached) == 2:
		return change.Position{max(reached[0], *s.LSN), *s.LSN}
	case s.LSN != nil:
		return change.Position{*s.LSN, *s.LSN}
	case len(reached) > 0: // A row of an incremental snapshot has no LSN of its own.
		return change.Position{slices.Max(reached), reached[len(reached)-1], 2}
	}
	return nil
}

func (s *source) time() time.Time {
	if micros := cmp.Or(s.Micros, s.Millis*1000); micros != 0 {
		return time.UnixMicro(micros)
	}
	return time.Time{}
}
