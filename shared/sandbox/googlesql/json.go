package googlesql

import (
	"encoding/base64"
	"errors"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonNode is a JSON value that keeps the order of its members and the spelling of its numbers.
type jsonNode struct {
	kind jsontext.Kind
	// text is a scalar: a string's content, or the token of any other.
	text string
	// name is set on the members of an object.
	name  string
	items []*jsonNode
}

func parseJSON(text string) *jsonNode {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	next := func() jsontext.Token {
		token, err := decoder.ReadToken()
		if err != nil {
			panic(invalid("Invalid JSON: %v", err))
		}
		return token
	}
	var read func() *jsonNode
	read = func() *jsonNode {
		token := next()
		node := &jsonNode{kind: token.Kind(), text: token.String()}
		if !node.isContainer() {
			return node
		}
		for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			var name string
			if node.kind == '{' {
				name = next().String()
			}
			item := read()
			item.name = name
			node.items = append(node.items, item)
		}
		next()
		return node
	}
	root := read()
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		panic(invalid("Invalid JSON: text follows the value"))
	}
	return root
}

func (n *jsonNode) isContainer() bool { return n.kind == '{' || n.kind == '[' }

func quoteJSON(text string) string { return string(get(jsontext.AppendQuote(nil, text))) }

func (n *jsonNode) String() string {
	switch n.kind {
	case '"':
		return quoteJSON(n.text)
	case '[':
		return "[" + strings.Join(each(n.items, (*jsonNode).String), ",") + "]"
	case '{':
		return "{" + strings.Join(each(n.items, func(m *jsonNode) string { return quoteJSON(m.name) + ":" + m.String() }), ",") + "}"
	}
	return n.text
}

// What to do with a number that neither a 64-bit integer nor a FLOAT64 holds.
const (
	keepWideNumbers   = "keep"
	refuseWideNumbers = "exact"
	roundWideNumbers  = "round"
)

// normalize gives the form of the JSON type: members sorted, the first of each name kept, numbers respelled.
func (n *jsonNode) normalize(wideNumbers string) *jsonNode {
	if n.kind == '{' {
		slices.SortStableFunc(n.items, func(a, b *jsonNode) int { return strings.Compare(a.name, b.name) })
		n.items = slices.CompactFunc(n.items, func(a, b *jsonNode) bool { return a.name == b.name })
	}
	for _, item := range n.items {
		item.normalize(wideNumbers)
	}
	if n.kind != '0' {
		return n
	}
	if whole, ok := new(big.Int).SetString(n.text, 10); ok && (whole.IsInt64() || whole.IsUint64()) {
		return n
	}
	f, err := strconv.ParseFloat(n.text, 64)
	if err != nil {
		panic(invalid("Invalid JSON: the number %s is out of range", n.text))
	}
	shortest := strconv.FormatFloat(f, 'g', -1, 64)
	if size := math.Abs(f); size >= 1 && size < 1e15 {
		shortest = strconv.FormatFloat(f, 'f', -1, 64)
	}
	if wideNumbers == roundWideNumbers || exact(shortest).Cmp(exact(n.text)) == 0 {
		n.text = withPoint(shortest)
	} else if wideNumbers == refuseWideNumbers {
		panic(invalid("Invalid JSON: the number %s cannot be held without loss of precision", n.text))
	}
	return n
}

func (n *jsonNode) member(name string) *jsonNode {
	if i := slices.IndexFunc(n.items, func(m *jsonNode) bool { return m.name == name }); n.kind == '{' && i >= 0 {
		return n.items[i]
	}
	return nil
}

func (n *jsonNode) element(i int64) *jsonNode {
	if n.kind == '[' && i >= 0 && i < int64(len(n.items)) {
		return n.items[i]
	}
	return nil
}

// The two path syntaxes differ in how they quote a name.
var (
	standardStep = regexp.MustCompile(`^(?:\[\s*(\d+)\s*\]|\.([^."\[\]*$\\]+)|\."([^"\\]*)")`)
	legacyStep   = regexp.MustCompile(`^(?:\[\s*(\d+)\s*\]|\.([^."'\[\]*$\\]+)|\['([^'\\]*)'\])`)
)

// follow returns nil where the path leads nowhere, or the text is not JSON.
func follow(c call, step *regexp.Regexp) *jsonNode {
	node, _ := attempt(func() *jsonNode { return parseJSON(c.text(0)) })
	path, ok := strings.CutPrefix(c.textOr(1, "$"), "$")
	if !ok {
		panic(invalid("JSONPath must start with '$'"))
	}
	for path != "" {
		m := step.FindStringSubmatch(path)
		switch {
		case m == nil:
			panic(unsupported("the JSONPath %s", c.text(1)))
		case node == nil:
		case m[1] != "":
			node = node.element(int64(number(m[1])))
		default:
			node = node.member(m[2] + m[3])
		}
		path = path[len(m[0]):]
	}
	return node
}

func scalarText(n *jsonNode) any {
	if n == nil || n.isContainer() || n.kind == 'n' {
		return nil
	}
	return n.text
}

func documentText(n *jsonNode) any {
	if n == nil {
		return nil
	}
	return n.String()
}

var jsonFunctions = func() map[string]goFunction {
	functions := map[string]goFunction{
		"parse_json": func(c call) any {
			mode := c.textOr(1, refuseWideNumbers)
			if mode != refuseWideNumbers && mode != roundWideNumbers {
				panic(invalid("Invalid `wide_number_mode` specified for PARSE_JSON: %s", mode))
			}
			return parseJSON(c.text(0)).normalize(mode).String()
		},
		"$subscript:JSON": func(c call) any {
			if name, ok := c.args[1].(string); ok {
				return documentText(parseJSON(c.text(0)).member(name))
			}
			return documentText(parseJSON(c.text(0)).element(c.int(1)))
		},
		"json_type:JSON": func(c call) any {
			names := map[jsontext.Kind]string{'{': "object", '[': "array", '"': "string", '0': "number", 't': "boolean", 'f': "boolean", 'n': "null"}
			return names[parseJSON(c.text(0)).kind]
		},
		"string:JSON":  func(c call) any { return jsonScalar(c, `"`, "a string") },
		"bool:JSON":    func(c call) any { return jsonScalar(c, "tf", "a boolean") == "true" },
		"int64:JSON":   jsonInteger,
		"float64:JSON": jsonFloat,
		"$json_scalar": encodeScalar,
	}
	extractors := map[[2]string]func(call, *jsonNode) any{
		{"json_value", "json_extract_scalar"}: func(_ call, n *jsonNode) any { return scalarText(n) },
		{"json_query", "json_extract"}: func(c call, n *jsonNode) any {
			if n != nil && n.kind == 'n' && c.kind == kindString {
				return nil
			}
			return documentText(n)
		},
		{"json_query_array", "json_extract_array"}: func(_ call, n *jsonNode) any {
			if n == nil || n.kind != '[' {
				return nil
			}
			return each(n.items, documentText)
		},
		{"json_value_array", "json_extract_string_array"}: func(_ call, n *jsonNode) any {
			if n == nil || n.kind != '[' || slices.ContainsFunc(n.items, (*jsonNode).isContainer) {
				return nil
			}
			return each(n.items, scalarText)
		},
	}
	for names, extractor := range extractors {
		for i, step := range []*regexp.Regexp{standardStep, legacyStep} {
			f := func(c call) any { return extractor(c, follow(c, step)) }
			functions[names[i]+":STRING"], functions[names[i]+":JSON"] = f, f
		}
	}
	return functions
}()

func jsonScalar(c call, kinds, description string) string {
	n := parseJSON(c.text(0))
	if !strings.ContainsRune(kinds, rune(n.kind)) {
		panic(invalid("The provided JSON input is not %s", description))
	}
	return n.text
}

func jsonInteger(c call) any {
	x := exact(jsonScalar(c, "0", "an integer"))
	if !x.IsInt() {
		panic(invalid("The provided JSON number: %s cannot be converted to an integer", c.text(0)))
	}
	return x
}

func jsonFloat(c call) any {
	x := exact(jsonScalar(c, "0", "a number"))
	f, same := x.Float64()
	mode := c.textOr(1, roundWideNumbers)
	if mode != roundWideNumbers && (mode != refuseWideNumbers || x.IsInt() && !same) {
		panic(invalid("JSON number: %s cannot be converted to FLOAT64 in the mode '%s'", c.text(0), mode))
	}
	return f
}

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
	case kindBytes:
		return quoteJSON(base64.StdEncoding.EncodeToString(val.([]byte)))
	case kindDatetime:
		return quoteJSON(strings.Replace(toText(val, c.kind), " ", "T", 1))
	case kindTimestamp:
		return quoteJSON(strings.Replace(civilText(c.time(0), kindDatetime, time.UTC), " ", "T", 1) + "Z")
	}
	return quoteJSON(toText(c.args[0], c.kind))
}

// encodeJSON renders the JSON text of any value.
func (r *renderer) encodeJSON(v value, quoteWide bool) value {
	switch v.typ.kind {
	case kindInterval, kindRange, kindGeography:
		panic(unsupported("%s as JSON", v.typ.kind))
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
