package googlesql

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
)

// encodeScalar gives a scalar's JSON. With its second argument, what a FLOAT64 might not hold is quoted.
func encodeScalar(c call) any {
	switch val := c.args[0]; c.kind {
	case kindBool, kindJSON:
		return toText(val, c.kind)
	case kindFloat:
		if !finite(c.float(0)) {
			return quoteJSON(wireFloat(c.float(0)))
		}
		return floatString(c.float(0))
	case kindInt, kindNumeric, kindBigNumeric:
		if x := c.exact(0); c.args[1] == false || x.IsInt() && x.Num().CmpAbs(big.NewInt(1<<53)) <= 0 {
			return decimalText(x)
		}
	case kindInterval:
		return quoteJSON(parseInterval(c.text(0)).duration())
	case kindBytes:
		return quoteJSON(base64.StdEncoding.EncodeToString(val.([]byte)))
	case kindDatetime:
		return quoteJSON(strings.Replace(toText(val, c.kind), " ", "T", 1))
	case kindTimestamp:
		return quoteJSON(strings.Replace(civilText(c.time(0), kindDatetime, time.UTC), " ", "T", 1) + "Z")
	}
	return quoteJSON(toText(c.args[0], c.kind))
}

func encodeRange(c call) any {
	kind := typeKind(c.text(1))
	start, end := parseRange(c.text(0), kind)
	bounds := each([]any{start, end}, func(bound any) any {
		if bound == nil {
			return "null"
		}
		return encodeScalar(call{args: []any{bound}, kind: kind})
	})
	return fmt.Sprintf(`{"start":%s,"end":%s}`, bounds...)
}

// encodeJSON renders the JSON text of any value.
func (r *renderer) encodeJSON(v value, quoteWide bool) value {
	switch v.typ.kind {
	case kindRange:
		v = r.callGo("$json_range", stringType, v, stringType.constant(string(v.typ.elem.kind)))
	case kindArray:
		elements := r.transform(v, func(e value) value { return r.encodeJSON(e, quoteWide) })
		v = stringType.of("'[' || %s || ']'", r.callGo("array_to_string", stringType, elements, stringType.constant(",")).sql)
	case kindStruct:
		v = r.bind([]value{v}, func(a []value) value {
			var members []string
			for i, field := range a[0].fields() {
				members = append(members, QuoteString(quoteJSON(v.typ.fields[i].name)+":")+" || "+r.encodeJSON(field, quoteWide).sql)
			}
			return stringType.of("CASE WHEN %s IS NOT NULL THEN '{' || concat_ws(',', %s) || '}' END", a[0].sql, commas(members))
		})
	default:
		v = r.callGo("$json_scalar", stringType, v, boolType.constant(quoteWide))
	}
	return stringType.of("coalesce(%s, 'null')", v.sql)
}

// jsonConstructor renders the functions that turn values of any type into JSON.
func (r *renderer) jsonConstructor(name string, args []value, typ *sqlType, safe bool) (value, bool) {
	var text string
	switch name {
	case "to_json_string", "to_json":
		if len(args) > 1 && args[1].val != false {
			panic(unsupported("the second argument of %s", strings.ToUpper(name)))
		}
		if name == "to_json_string" {
			return r.encodeJSON(args[0], true), true
		}
		text = r.encodeJSON(args[0], false).sql
	case "json_array":
		text = "'[' || concat_ws(',', NULL" + strings.Join(each(args, func(v value) string { return ", " + r.encodeJSON(v, false).sql }), "") + ") || ']'"
	case "json_object":
		members := []string{"NULL"}
		for pair := range slices.Chunk(args, 2) {
			if pair[0].typ.kind != kindString {
				panic(unsupported("JSON_OBJECT of two arrays"))
			}
			key := required(pair[0], "Invalid input to JSON_OBJECT: A key cannot be NULL")
			members = append(members, r.encodeJSON(key, false).sql+" || ':' || "+r.encodeJSON(pair[1], false).sql)
		}
		text = "'{' || concat_ws(',', " + commas(members) + ") || '}'"
	default:
		return value{}, false
	}
	return r.callGo(safePrefix(safe)+"parse_json", typ, stringType.of("(%s)", text), stringType.constant(roundWideNumbers)), true
}
