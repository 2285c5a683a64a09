package scaffold

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

func TestASourceIsAddedToAnyLayoutOfYAML(t *testing.T) {
	const old = "old: {columns: [{name: id, type: INT64}]}"
	for name, existing := range map[string]string{
		"no sources":       "timezone: UTC # kept",
		"empty sources":    "sources: # kept\ntimezone: UTC\n",
		"deep indentation": "sources:\n\n      # kept\n      " + old + "\n",
		"one space":        "sources: # kept\n " + old,
		"quoted key":       "# kept\n\"sources\":\n  " + old + "\n",
		"braces":           "# kept\nsources: {" + old + "}\n",
		"CRLF":             "sources: # kept\r\n  " + old + "\r\n",
		"the word in text": "x-note: |\n  sources:\n# kept\nsources:\n  " + old + "\n",
	} {
		d := Example()
		d.Name("added")
		text, err := d.AddTo([]byte(existing))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		cfg, err := config.Parse("freshet.yaml", text, config.Options{Sandbox: true})
		if err != nil || cfg.Sources["added"] == nil || (cfg.Sources["old"] != nil) != strings.Contains(existing, old) || !bytes.Contains(text, []byte("# kept")) {
			t.Errorf("%s: error %v in\n%s", name, err, text)
		}
	}
}

func TestASampleGivesItsNameAndColumns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "2026 Sales.csv")
	if err := os.WriteFile(path, []byte("id;dt;paid\n1;2026-10-10;true\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	sample, err := OpenSample(path, ";", "")
	if err != nil {
		t.Fatal(err)
	}
	d, _, err := sample.Infer()
	d.Name("")
	want := schema.Schema{{Name: "id", Type: schema.Int64}, {Name: "paid", Type: schema.Bool}}
	if err != nil || d.Source.Prefix != "raw/Sales/" || !reflect.DeepEqual(d.Source.Columns.Fields, want) {
		t.Errorf("got %+v, error %v", d.Source, err)
	}
}
