package main

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"
	"github.com/go-json-experiment/json/jsontext"
)

// cellText formats a value that is not NULL, keeping every digit. Records and arrays are JSON.
func cellText(value bigquery.Value, field *bigquery.FieldSchema) string {
	const clock = "15:04:05.999999"
	switch v := value.(type) {
	case []bigquery.Value:
		return string(appendValue(nil, v, field))
	case float64:
		if math.IsInf(v, 0) {
			return strings.TrimPrefix(fmt.Sprint(v), "+") + "inity"
		} else if math.IsNaN(v) {
			return "NaN"
		}
		return jsontext.Float(v).String()
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return v.FloatString(digits)
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case civil.DateTime:
		return v.In(time.UTC).Format(time.DateOnly + "T" + clock)
	case civil.Time:
		return civil.DateTime{Date: civil.Date{Year: 1, Month: 1, Day: 1}, Time: v}.In(time.UTC).Format(clock)
	case *bigquery.RangeValue:
		end := func(value bigquery.Value) string {
			if value == nil {
				return "UNBOUNDED"
			}
			return cellText(value, field)
		}
		return "[" + end(v.Start) + ", " + end(v.End) + ")"
	}
	return fmt.Sprint(value)
}

func appendRecord(out []byte, values []bigquery.Value, fields bigquery.Schema) []byte {
	out = append(out, '{')
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, fields[i].Name) // BigQuery's texts are valid UTF-8.
		out = appendValue(append(out, ':'), value, fields[i])
	}
	return append(out, '}')
}

// appendValue writes INT64, FLOAT64 and BOOL as JSON's own, and every other scalar as a string.
func appendValue(out []byte, value bigquery.Value, field *bigquery.FieldSchema) []byte {
	values, isList := value.([]bigquery.Value)
	switch {
	case field.Repeated:
		item := *field
		item.Repeated = false
		out = append(out, '[')
		for i, value := range values {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(out, value, &item)
		}
		return append(out, ']')
	case value == nil:
		return append(out, "null"...)
	case isList:
		return appendRecord(out, values, field.Schema)
	}
	text := cellText(value, field)
	switch field.Type {
	case bigquery.IntegerFieldType, bigquery.FloatFieldType, bigquery.BooleanFieldType, bigquery.JSONFieldType:
		if jsontext.Value(text).IsValid() {
			return append(out, text...)
		}
	}
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
