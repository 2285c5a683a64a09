package googlesql

import (
	"errors"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonNode is a JSON value that keeps the order of its members and the format of its numbers.
type jsonNode struct {
	kind jsontext.Kind
	// text is a scalar: a string's content, or the token of any other.
	text string
	// name is set on the members of an object.
	name     string
	items    []*jsonNode
	complete bool
}

func parseJSON(text string) *jsonNode {
	root := &jsonNode{}
	root.parse(text)
	return root
}

// parse leaves what it read before a fault in place.
func (n *jsonNode) parse(text string) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	next := func() jsontext.Token {
		token, err := decoder.ReadToken()
		if err != nil {
			panic(invalid("Invalid JSON: %v", err))
		}
		return token
	}
	var read func(*jsonNode)
	read = func(node *jsonNode) {
		token := next()
		node.kind, node.text = token.Kind(), token.String()
		if node.isContainer() {
			for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
				item := &jsonNode{}
				if node.kind == '{' {
					item.name = next().String()
				}
				node.items = append(node.items, item)
				read(item)
			}
			next()
		}
		node.complete = true
	}
	read(n)
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		panic(invalid("Invalid JSON: text follows the value"))
	}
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

// normalize gives the form of the JSON type: members sorted, the first of each name kept, numbers rewritten.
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

// follow returns nil where the path leads nowhere. Like BigQuery it ignores a fault after the value sought.
func follow(c call, step *regexp.Regexp) *jsonNode {
	node := &jsonNode{}
	_, _ = attempt(func() any { node.parse(c.text(0)); return nil })
	path, ok := strings.CutPrefix(c.textOr(1, "$"), "$")
	if !ok && !strings.Contains(path, " $") { // a lax path is valid, and refused below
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
	if node == nil || !node.complete {
		return nil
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
		"$json_range":  encodeRange,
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
