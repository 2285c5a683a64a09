// Package canal is the envelope of Canal's flat messages, each of which has the rows of one statement with every value as text.
package canal

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"golang.org/x/text/encoding/charmap"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const kind = string(config.Canal)

type message struct {
	Type     string            `json:"type"`
	Database string            `json:"database"`
	Table    string            `json:"table"`
	Data     []change.Fields   `json:"data"`
	Old      []change.Fields   `json:"old"`
	Key      []string          `json:"pkNames"`
	Types    map[string]string `json:"mysqlType"`
	// A message has no position in the binlog. These come closest: when it was executed, when Canal built it, and its batch.
	Executed uint64 `json:"es"`
	Built    uint64 `json:"ts"`
	Batch    uint64 `json:"id"`
}

var operations = map[string]schema.Operation{"INIT": schema.Insert, "INSERT": schema.Insert, "UPDATE": schema.Update, "DELETE": schema.Delete, "TRUNCATE": schema.Truncate}

// Open returns the reader of a file.
func Open(file *change.File) change.Reader {
	var truncated change.Position
	return func(text []byte) (changes []change.Change, err error) {
		m, err := change.Decode[message](kind, text)
		operation, isChange := operations[m.Type]
		switch {
		case err != nil || m.Type == "" || !isChange && len(m.Data) > 0:
			return nil, change.NotOf(kind)
		case !isChange || !file.Takes(change.TableName(m.Database, m.Table)):
			return nil, nil
		case m.Executed == 0 && m.Type != "INIT":
			return nil, report.Refuse("its messages have no es, so they cannot be put in order; have Canal write them whole, with canal.mq.flatMessage=true")
		}
		// Messages often share all three. A truncate then comes after those above it in the file, and before those below.
		position := change.Position{m.Executed, m.Built, m.Batch}
		if slices.Equal(truncated[:min(len(truncated), len(position))], position) {
			position = append(position, truncated[len(position)]+1)
		}
		if operation == schema.Truncate {
			position = append(position, 0)
			m.Data, truncated = []change.Fields{nil}, position
		}
		for i, fields := range m.Data {
			c := change.Change{Operation: operation, Position: position, Time: time.UnixMilli(int64(m.Executed)), Row: m.converted(file, fields), Key: m.Key}
			if operation == schema.Update && i < len(m.Old) {
				c.Old = m.converted(file, m.Old[i])
			}
			changes = append(changes, c)
		}
		return changes, nil
	}
}

var (
	numberType = regexp.MustCompile(`(?i)^((tiny|small|medium|big)?int|decimal|numeric|float|double)\b`)
	listType   = regexp.MustCompile(`(?i)^(enum|set)\(`)
	label      = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

func (m message) converted(file *change.File, fields change.Fields) change.Fields {
	for i, field := range fields {
		if text, isText := change.Text(field.Value); isText {
			fields[i].Value = fromText(text, m.Types[field.Name], file.Column(field.Name))
		}
	}
	return fields
}

func fromText(text, mysqlType string, declared schema.Field) jsontext.Value {
	switch {
	case declared.Type == schema.Bytes: // Each byte is written as one character.
		if data, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(text)); err == nil {
			return change.FromBytes(data)
		}
	case declared.Type == "" && numberType.MatchString(mysqlType) && jsontext.Value(text).IsValid(): // So that it is added as a number.
		return jsontext.Value(text)
	case declared.Type != schema.Int64 && listType.MatchString(mysqlType):
		text = labels(text, mysqlType)
	}
	return change.FromDocument(change.Quote(text), declared)
}

// labels reads an ENUM, which the binlog has as a number from 1, or a SET, which it has as a bit for each label.
func labels(text, mysqlType string) string {
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return text
	}
	var chosen []string
	for i, quoted := range label.FindAllStringSubmatch(mysqlType, -1) {
		if isSet := strings.EqualFold(mysqlType[:3], "set"); isSet && number>>i&1 == 1 || !isSet && number == uint64(i+1) {
			chosen = append(chosen, strings.ReplaceAll(quoted[1], "''", "'"))
		}
	}
	return strings.Join(chosen, ",")
}
