package screen

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/width"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
)

// value is a scalar as the file formats it, without quotes or escapes.
type value struct {
	text []byte
	// plain says that text needs no escaping in JSON.
	plain bool
	// literal says that it was a JSON number or boolean, whose meaning no locale changes.
	literal bool
}

// valueFormat is how a source writes its values.
type valueFormat struct {
	dateLayout string
	// zone is that of timestamps which name none. It is nil where those are rejected.
	zone        *time.Location
	decimalMark config.DecimalMark
	nullMarkers []string
	trims       bool
}

func newValueFormat(s *config.Source) valueFormat {
	return valueFormat{s.DateFormat.Layout(), s.DefaultZone(), s.DecimalSeparator, s.NullMarkers, s.Trims()}
}

func (s *valueFormat) isNullMarker(text []byte) bool {
	return slices.ContainsFunc(s.nullMarkers, func(marker string) bool { return marker == string(text) })
}

// convert appends the canonical JSON of v. Its errors read on from the quoted value.
func (s *valueFormat) convert(out []byte, f *column, v value) ([]byte, error) {
	if f.Type == schema.String {
		if s.trims {
			v.text = bytes.TrimSpace(v.text)
		}
		if f.MaxLength > 0 && utf8.RuneCount(v.text) > int(f.MaxLength) {
			return nil, fmt.Errorf("is longer than %s allows; raise maxLength", f.TypeName())
		}
		if v.plain {
			return append(append(append(out, '"'), v.text...), '"'), nil
		}
		return appendString(out, v.text), nil
	}
	if n := len(v.text); n > 0 && (!isGraphicASCII(v.text[0]) || !isGraphicASCII(v.text[n-1])) {
		v.text = bytes.TrimSpace(v.text)
		if len(v.text) > 0 && v.text[0] >= utf8.RuneSelf {
			v.text = width.Fold.Bytes(v.text) // Full-width digits, as Japanese input methods type them.
		}
	}
	out, err := s.convertTyped(out, f, v)
	if err != nil && (slices.Contains(nullWords, strings.ToLower(string(v.text))) || zeroDate.Match(v.text) && f.Type.Temporal()) {
		return nil, fmt.Errorf("is not of type %s; if it means NULL, list it in null_markers", f.Type)
	}
	return out, err
}

func isGraphicASCII(b byte) bool { return b-'!' <= '~'-'!' }

// zeroDate is what MySQL and SAP write for no date.
var zeroDate = regexp.MustCompile(`^0000[-/.]?00[-/.]?00([ T][0:.]+Z?)?$`)

var nullWords = []string{"", "-", "--", `\n`, "null", "(null)", "nil", "none", "na", "n/a", "#n/a", "nan", "nat"}

func (s *valueFormat) convertTyped(out []byte, f *column, v value) ([]byte, error) {
	if f.Unit != "" && isNumber(v.text) {
		return countedTime(out, &f.Field, v.text)
	}
	switch f.Type {
	case schema.Int64:
		return s.integer(out, v)
	case schema.Float64:
		return s.float(out, v)
	case schema.Date:
		out, err := s.date(out, v.text)
		return out, withUnitAdvice(err, f.Type, v.text)
	case schema.Timestamp:
		return s.timestamp(out, f.units, v.text)
	case schema.Bool:
		return boolean(out, v.text)
	case schema.Numeric, schema.BigNumeric:
		return s.decimal(out, &f.Field, v)
	case schema.DateTime:
		out, err := s.dateTime(out, v.text)
		return out, withUnitAdvice(err, f.Type, v.text)
	case schema.Time:
		out, err := timeOfDay(out, v.text)
		return out, withUnitAdvice(err, f.Type, v.text)
	case schema.Bytes:
		return base64Bytes(out, &f.Field, v.text)
	case schema.JSON:
		return document(out, v.text)
	case schema.Interval:
		return interval(out, v.text)
	case schema.Range:
		return s.period(out, f, v.text)
	case schema.Geography:
		return geography(out, v.text)
	}
	return nil, fmt.Errorf("cannot fill a %s; use a format that nests, such as ndjson", f.Type)
}

func appendString(out, text []byte) []byte {
	out, _ = jsontext.AppendQuote(out, text) // The text is valid UTF-8.
	return out
}

func boolean(out, text []byte) ([]byte, error) {
	if string(text) == "true" || string(text) == "false" {
		return append(out, text...), nil
	}
	switch strings.ToLower(string(text)) {
	case "true", "t", "yes", "y", "1":
		return append(out, "true"...), nil
	case "false", "f", "no", "n", "0":
		return append(out, "false"...), nil
	}
	return nil, errors.New("is not a BOOL; write true or false, yes or no, or 1 or 0")
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

func base64Bytes(out []byte, f *schema.Field, text []byte) ([]byte, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(toStandardBase64.Replace(string(text)), "="))
	if err != nil {
		return nil, errors.New("is not base64, which is how files hold BYTES; encode it, or declare the field STRING")
	}
	if f.MaxLength > 0 && len(data) > int(f.MaxLength) {
		return nil, fmt.Errorf("is longer than %s allows; raise maxLength", f.TypeName())
	}
	return append(base64.StdEncoding.AppendEncode(append(out, '"'), data), '"'), nil
}

func document(out, text []byte) ([]byte, error) {
	walk := cursor{data: text, checksNumbers: true}
	walk.skip(nil)
	compact := jsontext.Value(bytes.Clone(text))
	if walk.err != nil || compact.Compact(jsontext.AllowDuplicateNames(false)) != nil {
		return nil, fmt.Errorf("is not JSON with distinct keys and at most %d levels; fix it, or declare the field STRING", maxNesting)
	}
	if walk.wideNumber != nil {
		return nil, private.Sprintf("holds %s, which BigQuery's JSON cannot keep; write it as a string, or declare the field STRING",
			private.Withhold("the number "+excerpt(walk.wideNumber), "a number"))
	}
	return append(out, compact...), nil
}
