package change

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file turns values into the JSON that the screen takes for their columns. One that it cannot is left as it is, for the screen to reject.

// Quote returns a text as JSON.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // Bytes that are not UTF-8 have been rejected.
	return quoted
}

// Text returns what a JSON string says. It reports false for any other value.
func Text(value jsontext.Value) (string, bool) {
	if value.Kind() != '"' {
		return "", false
	}
	text, err := jsontext.AppendUnquote(nil, value)
	return string(text), err == nil
}

// FromText is for a producer that writes a value as the database prints it: a document inside a string, and bytes in hexadecimal.
func FromText(value jsontext.Value, column schema.Field) jsontext.Value {
	text, _ := Text(value)
	if data, err := hex.DecodeString(strings.TrimPrefix(text, `\x`)); column.Type == schema.Bytes && value.Kind() == '"' && err == nil {
		return FromBytes(data)
	}
	return FromDocument(value, column)
}

// FromDocument takes a document out of its string, for a column that holds one.
func FromDocument(value jsontext.Value, column schema.Field) jsontext.Value {
	if column.Type != schema.JSON && column.Type != schema.Record {
		return value
	}
	if text, isText := Text(value); isText && jsontext.Value(text).IsValid() {
		return jsontext.Value(text)
	}
	return value
}

// FromBytes returns bytes as JSON.
func FromBytes(data []byte) jsontext.Value { return Quote(base64.StdEncoding.EncodeToString(data)) }

// FromClock returns a time of day. One that a day cannot hold, as MySQL allows, keeps its excess so that it is rejected.
func FromClock(sinceMidnight time.Duration) jsontext.Value {
	if sinceMidnight < 0 || sinceMidnight >= 24*time.Hour {
		return Quote(sinceMidnight.String())
	}
	return Quote(time.Time{}.Add(sinceMidnight).Format("15:04:05.999999"))
}

// FromLocal returns a date and time that have no zone.
func FromLocal(t time.Time) jsontext.Value {
	return Quote(t.UTC().Format("2006-01-02 15:04:05.999999"))
}
