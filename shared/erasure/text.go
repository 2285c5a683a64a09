package erasure

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file gives a value the text that is hashed, once in Go and once in SQL.

// separator goes before each column's text, and null stands for a column without one.
const separator, null = "\x1f", "\x1e"

// Fold leaves out what does not tell one person from another: white space around a value, and the letter case of an e-mail address.
func Fold(text []byte) []byte {
	if text = bytes.TrimSpace(text); bytes.IndexByte(text, '@') > 0 {
		return cases.Lower(language.Und).Bytes(text)
	}
	return text
}

func foldInSQL(text string) string {
	return fmt.Sprintf("IF(STRPOS(TRIM(%[1]s), '@') > 1, LOWER(TRIM(%[1]s)), TRIM(%[1]s))", text)
}

// Text takes a value as the screen writes it, without quotes or escapes.
func Text(t schema.Type, written []byte) []byte {
	if t != schema.Timestamp && t != schema.DateTime && t != schema.Time {
		return written
	}
	seconds, fraction, _ := bytes.Cut(bytes.TrimSuffix(bytes.Replace(written, []byte("T"), []byte(" "), 1), []byte("Z")), []byte("."))
	return slices.Concat(seconds, []byte("."), slices.Concat(fraction, []byte("000000"))[:6])
}

// textInSQL has the same for each type that has a text on which both sides agree.
var textInSQL = map[schema.Type]string{
	schema.String:     "%s",
	schema.Int64:      "CAST(%s AS STRING)",
	schema.Numeric:    "CAST(%s AS STRING)",
	schema.BigNumeric: "CAST(%s AS STRING)",
	schema.Bool:       "CAST(%s AS STRING)",
	schema.Date:       "CAST(%s AS STRING)",
	schema.Bytes:      "TO_BASE64(%s)",
	schema.Timestamp:  "FORMAT_TIMESTAMP('%%E4Y-%%m-%%d %%H:%%M:%%E6S', %s, 'UTC')",
	schema.DateTime:   "FORMAT_DATETIME('%%E4Y-%%m-%%d %%H:%%M:%%E6S', %s)",
	schema.Time:       "FORMAT_TIME('%%H:%%M:%%E6S', %s)",
}

// CanFind reports whether SQL can hash each of the columns in a table that has these.
func CanFind(table schema.Schema, columns ...string) bool {
	return !slices.ContainsFunc(columns, func(column string) bool { return columnInSQL(table, column) == "" })
}

// columnInSQL is empty for a column that the table lacks, that lies in an array, or whose type has no text.
func columnInSQL(table schema.Schema, column string) string {
	var field schema.Field
	steps := strings.Split(column, ".")
	for i, name := range steps {
		if field, _ = table.Find(name); field.Mode == schema.Repeated {
			return ""
		}
		steps[i], table = schema.Quote(name), field.Fields
	}
	if format, hasText := textInSQL[field.Type]; hasText {
		return fmt.Sprintf(format, "stored."+strings.Join(steps, "."))
	}
	return ""
}
