// Package sqltexttest keeps the whole text of each SQL template in view of a reviewer. Other tests check its effect.
package sqltexttest

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update-sql", false, "rewrite testdata/sql")

// Compare holds rendered templates, by file, against testdata/sql. Every one of the files must be
// among them, unless it is one of the parts that others include.
func Compare(t *testing.T, files fs.FS, rendered map[string]string, parts ...string) {
	t.Helper()
	entries, err := fs.ReadDir(files, "sql")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		text, found := rendered[entry.Name()]
		if !found {
			if !slices.Contains(parts, entry.Name()) {
				t.Errorf("%s is not rendered by this test", entry.Name())
			}
			continue
		}
		path := filepath.Join("testdata", "sql", entry.Name())
		if *update {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), text+"\n"); err != nil || diff != "" {
			t.Errorf("%s (-want +got), which -update-sql rewrites: %v\n%s", path, err, diff)
		}
	}
}
