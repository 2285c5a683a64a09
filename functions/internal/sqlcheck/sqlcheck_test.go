//go:build cgo

package sqlcheck

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-data/freshet/shared/config"
)

func TestProblemsNameTheirPlace(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"freshet.yaml": "sources: {s: {where: idd > 0, columns: [{name: id, type: INT64}]}}\nmarts: {a: {sql: a.sql}, b: {sql: b.sql}}",
		"a.sql":        `SELECT id AS renamed FROM ${ref("s")}`,
		"b.sql":        "SELECT\n  id\nFROM ${ref('a')}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(filepath.Join(dir, "freshet.yaml"), config.Options{Sandbox: true})
	if err != nil {
		t.Fatal(err)
	}
	if problems := Where(cfg); len(problems) != 1 || !strings.Contains(problems[0].Message, "idd") {
		t.Errorf("where: %v", problems)
	}
	if problems, _ := Marts(cfg, nil); len(problems) != 1 || filepath.Base(problems[0].File) != "b.sql" || problems[0].Line != 2 {
		t.Errorf("marts: %v", problems)
	}
}
