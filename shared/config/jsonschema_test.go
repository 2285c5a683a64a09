package config

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/freshet-data/freshet/shared/schema"
)

var update = flag.Bool("update", false, "rewrite the published JSON Schema")

const publishedSchema = "../../docs/freshet.schema.json"

// describe derives the JSON Schema of a setting from its Go type, as the decoder reads it.
func describe(t reflect.Type) *jsonschema.Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	text := &jsonschema.Schema{Type: "string"}
	switch zero := reflect.Zero(t).Interface().(type) {
	case enum:
		return oneOf(zero.choices())
	case schema.Type:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{oneOf(typeNames()), text}}
	case schema.Mode:
		return oneOf([]string{"NULLABLE", "REQUIRED", "REPEATED"})
	case schema.Unit:
		return oneOf([]string{"s", "ms", "us", "ns", "days"})
	case schema.Schema:
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Ref: "#/$defs/column"}}
	case Columns:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{describe(reflect.TypeFor[schema.Schema]()), text}}
	case Declaration:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{describeMapping(t), text}}
	case Envelope:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{describeMapping(t), oneOf(zero.Kind.choices())}}
	case Duration, Zone:
		return text
	case Size, DeliveryDay, schema.Bound:
		return &jsonschema.Schema{Types: []string{"string", "integer"}}
	}
	switch t.Kind() {
	case reflect.Struct:
		return describeMapping(t)
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: describe(t.Elem())}
	case reflect.Slice:
		list := &jsonschema.Schema{Type: "array", Items: describe(t.Elem())}
		if t.Elem().Kind() == reflect.Struct {
			return list
		}
		list.Items = &jsonschema.Schema{Types: []string{"string", "number", "boolean", "null"}}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{list, describe(t.Elem())}}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.String:
		return text
	}
	return &jsonschema.Schema{Type: "number"}
}

func oneOf(choices []string) *jsonschema.Schema {
	s := new(jsonschema.Schema)
	for _, choice := range choices {
		s.Enum = append(s.Enum, choice)
	}
	return s
}

func describeMapping(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for name, field := range keysOf(t) {
		s.Properties[name] = describe(field.Type)
		s.Properties[name].Description = field.Tag.Get("jsonschema")
		if !strings.Contains(field.Tag.Get("json"), ",omit") {
			s.Required = append(s.Required, name)
		}
	}
	slices.Sort(s.Required)
	return s
}

func TestPublishedSchema(t *testing.T) {
	root := describe(reflect.TypeFor[Config]())
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", "freshet.yaml"
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": {}}
	root.Defs = map[string]*jsonschema.Schema{"column": describeMapping(reflect.TypeFor[schema.Field]())}
	want, err := json.MarshalIndent(root, "", "  ")
	if err == nil && *update {
		err = os.WriteFile(publishedSchema, append(want, '\n'), 0o644)
	}
	published, readErr := os.ReadFile(publishedSchema)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	if diff := cmp.Diff(string(want)+"\n", string(published)); diff != "" {
		t.Errorf("run `go test ./shared/config -update`:\n%s", diff)
	}

	resolved, err := root.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	demo, err := os.ReadFile("../../functions/cmd/freshet/demo/freshet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{string(demo): true, "sources: {s: {columns: a.json, prefx: a}}": false} {
		var document map[string]any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(document); (err == nil) != valid {
			t.Errorf("%.40q: got %v, want valid %v", text, err, valid)
		}
	}
}

func TestEveryKeyIsInTheReference(t *testing.T) {
	reference, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range []reflect.Type{reflect.TypeFor[Config](), reflect.TypeFor[Source](), reflect.TypeFor[Alerts](), reflect.TypeFor[Schedules]()} {
		for name := range keysOf(section) {
			if !strings.Contains(string(reference), name+"`") {
				t.Errorf("docs/configuration.md does not mention %s", name)
			}
		}
	}
}
