// Package reject writes the error records of rows and files that are not loaded.
package reject

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Columns is the schema of <table>_error_records. The first four columns are those of
// Dataflow's Pub/Sub to BigQuery template.
var Columns = schema.Schema{
	{Name: "timestamp", Type: schema.Timestamp, Description: "When the file was uploaded"},
	{Name: "payloadString", Type: schema.String, Description: "The rejected row as text, up to 1 MiB"},
	{Name: "payloadBytes", Type: schema.Bytes, Description: "The rejected row's original bytes"},
	{Name: "errorMessage", Type: schema.String, Description: "JSON: the row's index, and each error with its location"},
	{Name: "id", Type: schema.String, Description: "Stable id of the record: file_id and line"},
	{Name: "file", Type: schema.String, Description: "Object that held the row"},
	{Name: "generation", Type: schema.Int64, Description: "Generation of that object"},
	{Name: "line", Type: schema.Int64, Description: "Line on which the row starts; NULL when the whole file was refused"},
	{Name: "file_id", Type: schema.String, Description: "Stable id of the object's generation"},
	{Name: "header", Type: schema.String, Description: "Header of a CSV or TSV file, which gives the row's cells their names"},
	{Name: "resolved_at", Type: schema.Timestamp, Description: "When a replay or a newer upload resolved the error; NULL while it is open"},
}

// Record is a row of that table.
type Record struct {
	Timestamp     json.RawMessage `json:"timestamp"`
	PayloadString string          `json:"payloadString,omitempty"`
	PayloadBytes  []byte          `json:"payloadBytes,omitempty"`
	ErrorMessage  string          `json:"errorMessage"`
	ID            string          `json:"id"`
	File          string          `json:"file"`
	Generation    int64           `json:"generation,string"`
	Line          int64           `json:"line,omitempty"`
	FileID        string          `json:"file_id"`
	Header        string          `json:"header,omitempty"`
}

// Payload returns its row, as the screen reads that again.
func (r Record) Payload() report.Payload {
	var message Message
	_ = json.Unmarshal([]byte(r.ErrorMessage), &message) // One that someone has edited has no typed row.
	return report.Payload{Line: r.Line, Header: r.Header, Bytes: r.PayloadBytes, Typed: r.PayloadString, TypedAs: message.TypedAs}
}

// MaxPayloadString bounds the column of that name.
const MaxPayloadString = 1 << 20

// Message is the JSON in the column errorMessage.
type Message struct {
	Errors []detail `json:"errors"`
	Index  int64    `json:"index"`
	// Within places the row in its member of a zip archive, or a change in its record.
	Within string `json:"within,omitempty"`
	// TypedAs is set if payloadString is the whole row as it was typed. It is the fingerprint that the row was read under.
	TypedAs string `json:"typed_as,omitempty"`
}

type detail struct {
	DebugInfo string `json:"debugInfo"`
	Location  string `json:"location"`
	Message   string `json:"message"`
	Reason    string `json:"reason"`
}

// Fault is one reason why a row is rejected.
type Fault struct {
	// Location is the dotted path of its field, or empty for the whole record.
	Location  string
	Message   private.Text
	DebugInfo string
}

// NoSuchField is worded as in Dataflow's template, full stop and all.
const NoSuchField = "no such field."

// The messages about a key that is no use. The screen gives them, and Merge does for a computed key.
const (
	NullKey   = "the key has no value here, so such rows would replace each other; supply one, or set null_keys: match if NULL is a key like any other"
	EmptyKey  = "the key is empty, so such rows would replace each other; supply one, or set null_keys: match if it is a key like any other"
	PaddedKey = "has white space around it, which would make it another key; set trim: true if that is padding, or trim: false if it belongs"
)

// text gives the fault on one line.
func (f Fault) text() private.Text {
	text := f.Message
	if f.DebugInfo != "" {
		if text.String() == NoSuchField {
			text = private.Plain(strings.TrimSuffix(NoSuchField, "."))
		}
		text = private.Sprintf("%s; %s", text, f.DebugInfo)
	}
	if f.Location != "" {
		return private.Sprintf("%s: %s", f.Location, text)
	}
	return text
}

// reasonFor says where a row is, and why it is rejected.
func reasonFor(number int64, within string, first Fault) private.Text {
	if within != "" {
		within = " (" + within + ")"
	}
	return private.Sprintf("line %d%s: %s", number, within, first.text())
}

// WithoutLine returns a file's reasons once a line's record has gone, and so many are left.
func WithoutLine(reasons []private.Text, line, left int64) []private.Text {
	reasons = slices.DeleteFunc(slices.Clone(reasons), func(reason private.Text) bool {
		var of int64
		_, err := fmt.Sscanf(reason.String(), "line %d", &of)
		return err == nil && of == line
	})
	if len(reasons) == 0 && left > 0 {
		return []private.Text{private.Plain("some of its rows are rejected; their error records say why")}
	}
	return reasons
}

// ReasonIn returns the first reason that an errorMessage gives, with any value that it quotes. The line is zero for a refused file.
func ReasonIn(line int64, message string) string {
	var content Message
	if json.Unmarshal([]byte(message), &content) != nil || len(content.Errors) == 0 {
		return message
	}
	first := content.Errors[0]
	if line == 0 {
		return strings.TrimPrefix(first.Message, "file ")
	}
	return reasonFor(line, content.Within, Fault{Location: first.Location, Message: private.Plain(first.Message), DebugInfo: first.DebugInfo}).String()
}
