package googlesql

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// value is a rendered expression. Its SQL is safe as an operand and has exactly the DuckDB type of typ.
type value struct {
	sql string
	typ *sqlType
	// known marks a constant, and val is then what DuckDB's driver would return for it: nil, bool,
	// int64, float64, string, []byte, time.Time, duckdb.Decimal, []any or map[string]any.
	known bool
	val   any
}

func (t *sqlType) of(format string, args ...any) value {
	return value{sql: fmt.Sprintf(format, args...), typ: t}
}

func (t *sqlType) cast(sql string) value { return t.of("CAST(%s AS %s)", sql, t.duck()) }

func sqlOf(values []value) []string { return each(values, func(v value) string { return v.sql }) }

func (v value) field(i int) value {
	typ := v.typ.fields[i].typ
	if record, ok := v.val.(map[string]any); ok {
		return typ.constant(recordField(record, v.typ.fieldName(i)))
	}
	return typ.of("struct_extract_at(%s, %d)", v.sql, i+1)
}

func (v value) fields() []value {
	fields := make([]value, len(v.typ.fields))
	for i := range fields {
		fields[i] = v.field(i)
	}
	return fields
}

// recordField ignores case, as both dialects do.
func recordField(record map[string]any, name string) any {
	if v, ok := record[name]; ok {
		return v
	}
	for key, v := range record {
		if strings.EqualFold(key, name) {
			return v
		}
	}
	return nil
}

func allKnown(values []value) bool {
	for _, v := range values {
		if !v.known {
			return false
		}
	}
	return true
}

func (t *sqlType) makeStruct(fields []value) value {
	record := map[string]any{}
	items := make([]string, len(fields))
	for i, f := range fields {
		items[i] = QuoteIdent(t.fieldName(i)) + " := " + f.sql
		record[t.fieldName(i)] = f.val
	}
	v := t.cast("struct_pack(" + commas(items) + ")")
	if allKnown(fields) {
		v.known, v.val = true, record
	}
	return v
}

func (t *sqlType) makeArray(elements []value) value {
	v := t.cast("[" + commas(sqlOf(elements)) + "]")
	if allKnown(elements) {
		v.known, v.val = true, each(elements, func(e value) any { return e.val })
	}
	return v
}

// constant renders a Go value as a literal of this type.
func (t *sqlType) constant(val any) value {
	var v value
	switch x := val.(type) {
	case nil:
		v = t.cast("NULL")
	case bool:
		v = t.of("%t", x)
	case string:
		v = t.cast(QuoteString(x))
	case []byte:
		v = t.of("from_hex('%s')", hex.EncodeToString(x))
	case int64:
		v = t.cast(strconv.FormatInt(x, 10))
	case float64:
		v = t.cast("'" + strconv.FormatFloat(x, 'g', -1, 64) + "'")
	case duckdb.Decimal:
		v = t.cast("'" + decimalText(exact(x)) + "'")
	case time.Time:
		v = t.cast("'" + x.UTC().Format(civilLayouts[t.kind]) + "'")
	case []any:
		return t.makeArray(each(x, t.elem.constant))
	case map[string]any:
		return t.makeStruct(value{typ: t, val: x}.fields())
	default:
		panic(fmt.Sprintf("no literal for a %T", val))
	}
	v.known, v.val = true, val
	return v
}

// literalValue reads one of the analyzer's values.
func literalValue(v *gsql.Value, t *sqlType) any {
	if get(v.IsNull()) {
		return nil
	}
	switch t.kind {
	case kindBool:
		return get(v.BoolValue())
	case kindInt:
		return get(v.Int64Value())
	case kindFloat:
		return get(v.DoubleValue())
	case kindString:
		if get(v.TypeKind()) == gsql.TypeKindTypeEnum {
			return get(v.EnumDisplayName())
		}
		return get(v.StringValue())
	case kindBytes:
		return []byte(get(v.BytesValue()))
	case kindTimestamp:
		return time.UnixMicro(get(v.ToUnixMicros())).UTC()
	case kindJSON:
		return fromText(get(v.JsonString()), t)
	case kindRange:
		return rangeText(literalValue(get(v.Start()), t.elem), literalValue(get(v.End()), t.elem), t.elem.kind)
	case kindArray:
		elements := make([]any, get(v.NumElements()))
		for i := range elements {
			elements[i] = literalValue(get(v.Element(int32(i))), t.elem)
		}
		return elements
	case kindStruct:
		record := map[string]any{}
		for i, f := range t.fields {
			record[t.fieldName(i)] = literalValue(get(v.Field(int32(i))), f.typ)
		}
		return record
	}
	return fromText(get(v.DebugString(false)), t)
}

var (
	integerText = regexp.MustCompile(`^[+-]?(\d+|0[xX][0-9a-fA-F]+)$`)
	floatText   = regexp.MustCompile(`(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$`)
)

// fromText is CAST(text AS t).
func fromText(text string, t *sqlType) any {
	trimmed := strings.TrimSpace(text)
	switch t.kind {
	case kindString:
		return text
	case kindBytes:
		return []byte(text)
	case kindBool:
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower == "true"
		}
		panic(invalid("Bad bool value: %s", text))
	case kindInt:
		base := 10
		if strings.ContainsAny(trimmed, "xX") {
			base = 0
		}
		if n, err := strconv.ParseInt(trimmed, base, 64); err == nil && integerText.MatchString(trimmed) {
			return n
		}
		panic(invalid("Bad int64 value: %s", text))
	case kindFloat:
		if !floatText.MatchString(trimmed) {
			panic(invalid("Bad double value: %s", text))
		}
		if strings.HasSuffix(strings.ToLower(trimmed), "nan") {
			return math.NaN()
		}
		f, _ := strconv.ParseFloat(trimmed, 64) // too large a number is infinite
		return f
	case kindNumeric, kindBigNumeric:
		return fromExact(parseDecimal(trimmed, t.kind), t.kind)
	case kindDate, kindTime, kindDatetime, kindTimestamp:
		return parseCivil(trimmed, t.kind, time.UTC)
	case kindJSON:
		return parseJSON(text).normalize(keepWideNumbers).String()
	case kindInterval:
		return parseInterval(trimmed).String()
	case kindGeography:
		return geographyText(trimmed)
	case kindRange:
		start, end := parseRange(trimmed, t.elem.kind)
		return rangeText(start, end, t.elem.kind)
	}
	panic(invalid("A %s cannot be read from text", t.kind))
}

type parameter struct {
	name string
	value
}

func readParameter(p *bq.QueryParameter) parameter {
	v, err := attempt(func() value {
		typ := parameterType(p.ParameterType)
		return typ.constant(parameterValue(p.ParameterValue, typ))
	})
	if hasReason(err, Invalid) {
		panic(invalid("Invalid value for query parameter '%s': %v", p.Name, err))
	}
	return parameter{p.Name, get(v, err)}
}

func parameterType(p *bq.QueryParameterType) *sqlType {
	if p == nil {
		panic(invalid("it has no type"))
	}
	t := &sqlType{kind: kindNamed(p.Type)}
	switch t.kind {
	case kindArray:
		t.elem = parameterType(p.ArrayType)
	case kindRange:
		t.elem = parameterType(p.RangeElementType)
	case kindStruct:
		for _, f := range p.StructTypes {
			t.fields = append(t.fields, structField{f.Name, parameterType(f.Type)})
		}
	}
	return t
}

// parameterValue reads a value from the wire type, in which an empty string and NULL look
// alike: a STRING or BYTES is NULL only if the value is absent or NullFields lists Value.
func parameterValue(p *bq.QueryParameterValue, t *sqlType) any {
	if p == nil {
		p = &bq.QueryParameterValue{NullFields: []string{"Value"}}
	}
	switch {
	case t.kind == kindArray:
		return each(p.ArrayValues, func(e *bq.QueryParameterValue) any { return parameterValue(e, t.elem) })
	case t.kind == kindStruct && p.StructValues != nil:
		record := map[string]any{}
		for i, f := range t.fields {
			if field, ok := p.StructValues[f.name]; ok {
				record[t.fieldName(i)] = parameterValue(&field, f.typ)
			}
		}
		return record
	case t.kind == kindRange && p.RangeValue != nil:
		return rangeText(parameterValue(p.RangeValue.Start, t.elem), parameterValue(p.RangeValue.End, t.elem), t.elem.kind)
	case p.Value == "" && (len(p.NullFields) > 0 || t.kind != kindString && t.kind != kindBytes):
		return nil
	case t.kind == kindBytes:
		return decodeBase64(p.Value)
	}
	return fromText(p.Value, t)
}

func decodeBase64(text string) []byte {
	plain := strings.NewReplacer("-", "+", "_", "/", " ", "", "\n", "", "\r", "").Replace(text)
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(plain, "="))
	if err != nil {
		panic(invalid("Failed to decode invalid base64 string"))
	}
	return data
}
