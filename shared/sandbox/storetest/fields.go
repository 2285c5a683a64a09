package storetest

import (
	stdcmp "cmp"
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/freshet-data/freshet/shared/store"
)

var update = flag.Bool("update-format", false, "rewrite the list of stored fields")

// CheckFields compares the JSON fields of a package's documents with those listed for the current format version.
func CheckFields(t *testing.T, documents ...reflect.Type) {
	t.Helper()
	lines := map[reflect.Type]string{}
	for _, document := range documents {
		describe(document, lines)
	}
	var got []string
	for _, line := range lines {
		got = append(got, line+"\n")
	}
	slices.Sort(got)
	path := fmt.Sprintf("testdata/format-%d.txt", store.FormatVersion)
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(got, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path) // A missing file shows as a difference.
	if diff := cmp.Diff(slices.Collect(strings.Lines(string(want))), got); diff != "" {
		t.Errorf("the stored fields differ from %s. If that version is released, raise store.FormatVersion, so that a rollback "+
			"cannot drop a field. Then run the test with -update-format.\n%s", path, diff)
	}
}

// describe gives each struct in a type one line, which lists its fields.
func describe(t reflect.Type, lines map[reflect.Type]string) {
	if t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || t.Implements(reflect.TypeFor[json.Marshaler]()) || lines[t] != "" {
		return
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		describe(t.Elem(), lines)
	case reflect.Struct:
		lines[t] = t.String() + ":"
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.IsExported() && name != "-" && (!field.Anonymous || name != "") {
				lines[t] += " " + stdcmp.Or(name, field.Name)
				describe(field.Type, lines)
			}
		}
	}
}
