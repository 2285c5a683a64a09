package config

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// enum is a string type with a fixed set of values.
type enum interface{ choices() []string }

// decode fills target from node. Unlike yaml.Unmarshal, it goes on after a fault, expands
// variables, and remembers the line of every key.
func (l *loader) decode(node *yaml.Node, target reflect.Value, at string) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if len(at) > maxKeyPath {
		l.fail(at[:100], "the keys are too long or nested too deeply; shorten them")
	}
	if l.tooManyProblems() || len(at) > maxKeyPath {
		return
	}
	if target.Kind() == reflect.Pointer {
		if node.Tag == "!!null" && target.Type().Elem().Kind() != reflect.Struct {
			return
		}
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if _, isSource := target.Addr().Interface().(*Source); node.Tag == "!!null" && isSource {
		node = &yaml.Node{Kind: yaml.MappingNode} // It may have all it needs from defaults.
	} else if node.Tag == "!!null" && !strings.HasSuffix(at, "]") {
		return
	}

	_, isText := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch short := target.Addr().Interface().(type) {
	case *Columns:
		target = reflect.ValueOf(&short.Fields).Elem()
		if node.Kind == yaml.ScalarNode {
			target = reflect.ValueOf(&short.path).Elem()
		}
	case *Defaults:
		l.decodeDefaults(node, target, at)
		return
	case *Source:
		l.decodeSource(node, target, at)
		return
	case *Declaration:
		if node.Kind == yaml.ScalarNode {
			target = reflect.ValueOf(&short.Table).Elem()
		}
	case *Envelope:
		if node.Kind == yaml.ScalarNode {
			target = reflect.ValueOf(&short.Kind).Elem()
		}
	}
	switch kind := target.Kind(); {
	case kind == reflect.Slice:
		l.decodeList(node, target, at)
	case kind == reflect.Map, kind == reflect.Struct && !isText:
		l.decodeEntries(l.entries(node, at), target, at)
	default:
		l.decodeScalar(node, target, at)
	}
}

// decodeList takes a single value for a list of one, as in `key: id`.
func (l *loader) decodeList(node *yaml.Node, target reflect.Value, at string) {
	items := node.Content
	switch node.Kind {
	case yaml.ScalarNode:
		items = []*yaml.Node{node}
	case yaml.MappingNode:
		l.fail(at, "expected a list; start each item with a dash")
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		key := fmt.Sprintf("%s[%d]", at, i)
		l.positions[key] = position{l.positions[at].file, item.Line}
		l.decode(item, target.Index(i), key)
	}
}

// entries returns those of a mapping, or nil for anything else.
func (l *loader) entries(node *yaml.Node, at string) map[string]written {
	if node.Kind != yaml.MappingNode {
		l.fail(at, "expected `key: value` pairs here; check the indentation")
		return nil
	}
	var values map[string]yaml.Node // Decoding applies `<<` merges and finds repeated keys.
	if err := node.Decode(&values); err != nil {
		l.syntaxError(err)
		return nil
	}
	keyLines, entries := map[string]int{}, map[string]written{}
	for pair := range slices.Chunk(node.Content, 2) {
		keyLines[pair[0].Value] = pair[0].Line
	}
	for name, value := range values {
		entries[name] = written{value, position{l.file, cmp.Or(keyLines[name], value.Line)}}
	}
	return entries
}

// decodeEntries goes in order of name, so `defaults` comes before `sources`.
func (l *loader) decodeEntries(entries map[string]written, target reflect.Value, at string) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		value, key := entries[name].value, strings.TrimPrefix(at+"."+name, ".")
		earlier := l.positions[key]
		l.positions[key] = entries[name].at
		if l.file != l.Path && !l.mayBeIncluded(key, earlier) {
			continue
		}
		if target.Kind() == reflect.Map {
			if target.IsNil() {
				target.Set(reflect.MakeMap(target.Type()))
			}
			item := reflect.New(target.Type().Elem()).Elem()
			l.decode(&value, item, key)
			target.SetMapIndex(reflect.ValueOf(name), item)
			continue
		}
		fields := l.keys(target.Type())
		if field, ok := fields[name]; ok {
			l.decode(&value, target.FieldByIndex(field.Index), key)
		} else if at != "" || !strings.HasPrefix(name, "x-") { // Top-level x- keys hold YAML anchors.
			l.fail(key, "unknown key; %s", Suggest(name, slices.Sorted(maps.Keys(fields))))
		}
	}
}

// keyOf is a struct field's key in the configuration, or "" if it has none.
func keyOf(field reflect.StructField) string {
	if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
		return name
	}
	return ""
}

func keysOf(structure reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(structure) {
		if name := keyOf(field); name != "" {
			fields[name] = field
		}
	}
	return fields
}

// keys is keysOf, worked out once for each type.
func (l *loader) keys(structure reflect.Type) map[string]reflect.StructField {
	if l.knownKeys[structure] == nil {
		l.knownKeys[structure] = keysOf(structure)
	}
	return l.knownKeys[structure]
}

func (l *loader) decodeScalar(node *yaml.Node, target reflect.Value, at string) {
	if node.Kind != yaml.ScalarNode {
		l.fail(at, "expected a single value; put it in quotes if it holds brackets or a colon")
		return
	}
	text, ok := l.expand(node.Value, at)
	if !ok {
		return
	}
	switch typed := target.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		if err := typed.UnmarshalText([]byte(text)); err != nil {
			l.fail(at, "%v", err)
		}
	case enum:
		if !slices.Contains(typed.choices(), strings.ToLower(text)) {
			l.fail(at, "%q is not a choice; %s", text, Suggest(text, typed.choices()))
			return
		}
		target.SetString(strings.ToLower(text))
	case *string:
		*typed = text
	case *bool:
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(typed) != nil {
			l.fail(at, "%q is neither true nor false; write one of those", text)
		}
	default:
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(typed) != nil || strings.HasPrefix(text, "-") {
			l.fail(at, "%q is not a number that fits here; write zero or more, without a unit", text)
		}
	}
}

var variable = regexp.MustCompile(`\$?\$\{(\w+)(:-[^}]*)?\}`)

// verbatim matches the keys whose values have no variables: descriptions, which a mart's columns are, and included files.
var verbatim = regexp.MustCompile(`\.description$|^marts\.[^.]+\.columns\.|^include\[`)

// expand replaces ${NAME} and ${NAME:-default}. It reports false when the value should be left at its default.
func (l *loader) expand(text, at string) (string, bool) {
	if verbatim.MatchString(at) {
		return text, true
	}
	complete := true
	expanded := variable.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name, fallback, hasFallback := strings.Cut(reference[2:len(reference)-1], ":-")
		value := cmp.Or(l.options.Getenv(name), fallback)
		if value == "" && !hasFallback {
			complete = false
			if _, hasDefault := l.places()[at]; !hasDefault || !l.options.Sandbox {
				l.fail(at, "the variable %s is not set; export it, or write the value here, or give it a default as in ${%[1]s:-VALUE}", name)
			}
		}
		return value
	})
	return expanded, complete
}
