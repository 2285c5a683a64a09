package guess

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/infer"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// This file types a sample's values. Unlike `unknown_fields: add`, it reads dates and times in texts.

// maxMembers is the point at which an object is taken for a map, whose keys are data.
const maxMembers = 500

// policyFor takes fields of any name.
func policyFor(format config.Format) infer.Policy {
	policy := infer.Policy{
		KeyOf: func(name string) (string, bool) { return name, true }, KindOf: jsonKind,
		MaxMembers: maxMembers, Valueless: schema.String, Memberless: schema.JSON,
	}
	if format.HasCells() {
		policy.KindOf = cellKind
	}
	return policy
}

func jsonKind(v jsonscan.Scalar) schema.Type {
	switch kind := infer.LiteralKind(v); {
	case !v.Literal:
		return timeKind(v.Text)
	case kind == schema.Float64 && losesDigits(string(v.Text)):
		return schema.Numeric
	default:
		return kind
	}
}

// maxDigits is the length past which a whole number in a cell is taken for an id.
const maxDigits = 15

// cellKind lets a text be taken for a number or a boolean too.
func cellKind(v jsonscan.Scalar) schema.Type {
	if bytes.EqualFold(v.Text, []byte("true")) || bytes.EqualFold(v.Text, []byte("false")) {
		return schema.Bool
	}
	v.Literal = len(v.Text) > 0 && jsonscan.NumberLength(v.Text) == len(v.Text)
	if kind := jsonKind(v); kind != schema.Int64 || len(v.Text) <= maxDigits {
		return kind
	}
	return schema.String
}

// losesDigits reports whether a decimal without an exponent would come back from a FLOAT64 as another number.
func losesDigits(text string) bool {
	if len(text) <= maxDigits || strings.ContainsAny(text, "eE") {
		return false
	}
	nearest, _ := strconv.ParseFloat(text, 64) // One that is too large differs too.
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") != strconv.FormatFloat(nearest, 'f', -1, 64)
}

// looksLikeADate keeps versions such as 2024.1.2, and numbers such as 20240102, from being taken for dates.
var looksLikeADate = regexp.MustCompile(`^\d{4}[-/年]|^\p{Han}.+日|^\d\d? [A-Z]|^[A-Z][a-z]+,? \d`)

func timeKind(text []byte) schema.Type {
	if len(text) == len(time.DateOnly) && convert.IsISODate(text) {
		return schema.Date
	}
	if !looksLikeADate.Match(text) {
		return schema.String
	}
	switch parsed, ok := convert.ParseTime(text, ""); {
	case !ok:
		return schema.String
	case parsed.Zone != nil:
		return schema.Timestamp
	case bytes.ContainsRune(text, ':'):
		return schema.DateTime
	}
	return schema.Date
}
