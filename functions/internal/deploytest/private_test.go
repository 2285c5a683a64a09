package deploytest

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
)

// The values in a message can be read only through private.Reveal, so its callers are all the places that they can reach.
func TestOnlyTheErrorTableAndTheTerminalRevealValues(t *testing.T) {
	allowed := func(name string) bool {
		isOfTheCLI := within(name, "functions/cmd/freshet") || within(name, "functions/internal/scaffold")
		return name == "shared/screen/reject/log.go" || isOfTheCLI || strings.HasSuffix(name, "_test.go")
	}
	for _, name := range slices.DeleteFunc(codeFiles(t), allowed) {
		text, err := fs.ReadFile(repository, name)
		must(t, err)
		if strings.Contains(string(text), "private.Reveal(") {
			t.Errorf("%s reveals the values in a message", name)
		}
	}
}
