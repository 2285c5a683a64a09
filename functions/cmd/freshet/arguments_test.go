package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAFaultyArgumentIsExplainedAndNeverRepeated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "freshet.yaml")
	if err := os.WriteFile(path, []byte("sources: {s: {columns: [{name: id, type: INT64}]}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"put":                  "put needs PATH, a local file or folder; write `freshet put PATH DEST`",
		"put secret":           "put needs DEST, the object's name",
		"put a b secret":       "put takes 2 arguments, and got 3",
		"retract":              "retract needs OBJECT, the whole name",
		"accept":               "accept needs SOURCE",
		"ls a secret":          "ls takes 1 argument, and got 2",
		"status secret":        "status takes no argument, and got 1",
		"export":               "export needs dbt or dataform",
		"export secret":        "export needs dbt or dataform",
		"verify":               "write `freshet verify SOURCE... | --all",
		"rebuild secret --all": "rebuild takes names or --all, not both",
		"erase":                "erase needs SOURCE",
		"erase secret":         "erase needs SOURCE, the name of a source in the configuration (s)",
		"erase s id=secret":    "erase takes 1 argument, and got 2",
		"erase s -1secret":     "an argument starts with a dash",
		"erase s ---secret":    "an argument starts with a dash",
	} {
		var stderr strings.Builder
		code := run(t.Context(), append(strings.Fields(line), "-c", path), nil, io.Discard, &stderr)
		if said := stderr.String(); code != exitUsage || !strings.Contains(said, want) || strings.Contains(said, "secret") {
			t.Errorf("%s: exit %d with %q, want %q", line, code, said, want)
		}
	}
}

func TestEachUsageLineCanBeChecked(t *testing.T) {
	root := (&app{stdout: &output{to: io.Discard}, stderr: &output{to: io.Discard}}).rootCommand()
	for _, command := range root.Commands() {
		var enough []string
		for _, p := range parametersOf(command.Use) {
			if !p.isOptional && p.choices() == nil && meanings[p.name] == "" {
				t.Errorf("%s: %s has no meaning", command.Use, p.name)
			}
			enough = append(enough, append(p.choices(), "x")[0])
		}
		if problem := misfit(command.Use, enough); problem != "" {
			t.Errorf("%s with %q %s", command.Use, enough, problem)
		}
		if err := command.ValidateArgs(slices.Concat(enough, []string{"x"})); (err == nil) != strings.Contains(command.Use, "...") {
			t.Errorf("%s with one more argument: %v", command.Use, err)
		}
	}
}
