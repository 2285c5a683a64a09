package scaffold

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/freshet-data/freshet/shared/config"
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
		text, err := AddTo([]byte(existing), d)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		cfg, err := config.Parse("freshet.yaml", text, config.Options{Sandbox: true})
		if err != nil || cfg.Sources["added"] == nil || (cfg.Sources["old"] != nil) != strings.Contains(existing, old) || !bytes.Contains(text, []byte("# kept")) {
			t.Errorf("%s: error %v in\n%s", name, err, text)
		}
	}
}

func TestASourceIsWrittenAgainstTheDefaultsThatAreThere(t *testing.T) {
	d := Example()
	d.Name("added")
	text, err := AddTo([]byte("defaults: {format: csv, delimiter: ';', mode: latest, fresh_within: 3d, unknown_fields: add}\n"), d)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse("freshet.yaml", text, config.Options{Sandbox: true})
	if s := cfg.Sources["added"]; err != nil || s.Format != config.NDJSON || s.Mode != config.Merge || s.FreshWithin.Std() != 72*time.Hour || s.UnknownFields != config.Add {
		t.Errorf("error %v in\n%s", err, text)
	}
}
