// Package wal2json is the envelope of PostgreSQL's plugin of that name. Its format 1 has an object for each
// transaction, and format 2 one for each row. Both leave out a large value that an update has not changed.
package wal2json

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const kind = string(config.Wal2JSON)

// record has the members of both formats.
type record struct {
	Timestamp string `json:"timestamp"`

	NextLSN string     `json:"nextlsn"`
	Change  *[]rowOfV1 `json:"change"`

	Action   string   `json:"action"`
	LSN      string   `json:"lsn"`
	Schema   string   `json:"schema"`
	Table    string   `json:"table"`
	Columns  []column `json:"columns"`
	Identity []column `json:"identity"`
	Key      []column `json:"pk"`
}

type column struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}

type rowOfV1 struct {
	Kind    string           `json:"kind"`
	Schema  string           `json:"schema"`
	Table   string           `json:"table"`
	Names   []string         `json:"columnnames"`
	Values  []jsontext.Value `json:"columnvalues"`
	OldKeys struct {
		Names  []string         `json:"keynames"`
		Values []jsontext.Value `json:"keyvalues"`
	} `json:"oldkeys"`
}

// operations is empty for the marks of a transaction, and for a message.
var operations = map[string]schema.Operation{
	"I": schema.Insert, "U": schema.Update, "D": schema.Delete, "T": schema.Truncate, "B": "", "C": "", "M": "",
	"insert": schema.Insert, "update": schema.Update, "delete": schema.Delete, "truncate": schema.Truncate, "message": "",
}

// Open returns the reader of a file.
func Open(file *change.File) change.Reader {
	return func(text []byte) (changes []change.Change, err error) {
		whole, err := change.Decode[record](kind, text)
		if err != nil {
			return nil, err
		}
		rows, isSound := whole.rows()
		for i, each := range rows {
			operation, isKnown := operations[each.Action]
			if !isKnown || !isSound {
				return nil, change.NotOf(kind)
			} else if operation == "" || !file.Takes(change.TableName(each.Schema, each.Table)) {
				continue
			}
			c := change.Change{Operation: operation, Row: fieldsOf(file, each.Columns), Old: fieldsOf(file, each.Identity)}
			for _, part := range each.Key {
				c.Key = append(c.Key, part.Name)
			}
			if c.Position, c.Time, err = each.place(file, i); err != nil {
				return nil, err
			}
			changes = append(changes, c)
		}
		return changes, nil
	}
}

// rows returns them as format 2 has them. In format 1, they share the position of their transaction's end.
func (r record) rows() (rows []record, isSound bool) {
	if r.Change == nil {
		return []record{r}, true
	}
	isSound = true
	paired := func(names []string, values []jsontext.Value) (columns []column) {
		isSound = isSound && len(names) == len(values)
		for i := range min(len(names), len(values)) {
			columns = append(columns, column{names[i], values[i]})
		}
		return columns
	}
	for _, each := range *r.Change {
		rows = append(rows, record{
			Timestamp: r.Timestamp, LSN: r.NextLSN, Action: each.Kind, Schema: each.Schema, Table: each.Table,
			Columns: paired(each.Names, each.Values), Identity: paired(each.OldKeys.Names, each.OldKeys.Values),
		})
	}
	return rows, isSound
}

func (r record) place(file *change.File, index int) (position change.Position, at time.Time, err error) {
	if position = change.ParseHex(r.LSN); len(position) != 2 {
		return nil, at, report.Refuse("its changes have no log position, so they cannot be put in order; give wal2json the option include-lsn=1")
	}
	for _, zone := range []string{"-07", "-07:00"} {
		if parsed, err := time.Parse("2006-01-02 15:04:05.999999"+zone, r.Timestamp); err == nil {
			at = parsed
		}
	}
	if at.IsZero() && file.NeedsTime {
		return nil, at, report.Refuse("its changes have no time, which a history needs; give wal2json the option include-timestamp=1")
	}
	return append(position, uint64(index)), at, nil
}

func fieldsOf(file *change.File, columns []column) (fields change.Fields) {
	for _, each := range columns {
		declared, value := file.Column(each.Name), each.Value
		if text, isText := change.Text(value); declared.Mode == schema.Repeated && isText {
			value = fromArray(text, declared)
		} else if len(value) > 0 {
			value = change.FromText(value, declared)
		} else {
			continue
		}
		fields = append(fields, change.Field{Name: each.Name, Value: value})
	}
	return fields
}

// fromArray reads PostgreSQL's text for an array of one dimension, such as {1,"a b",NULL}.
func fromArray(text string, declared schema.Field) jsontext.Value {
	inside, isArray := strings.CutPrefix(text, "{")
	if inside = strings.TrimSuffix(inside, "}"); !isArray || strings.HasPrefix(inside, "{") {
		return change.Quote(text)
	}
	var items []string
	for inside != "" {
		var item string
		if quoted := inside[0] == '"'; quoted {
			item, inside = cutQuoted(inside[1:])
		} else if item, inside, _ = strings.Cut(inside, ","); item == "NULL" {
			items = append(items, "null")
			continue
		}
		items = append(items, string(change.FromText(change.Quote(item), declared)))
	}
	return jsontext.Value("[" + strings.Join(items, ",") + "]")
}

// cutQuoted returns an item up to its closing quote, and what follows its comma.
func cutQuoted(text string) (item, rest string) {
	var plain []byte
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"':
			return string(plain), strings.TrimPrefix(text[i+1:], ",")
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
		plain = append(plain, text[i])
	}
	return string(plain), ""
}
