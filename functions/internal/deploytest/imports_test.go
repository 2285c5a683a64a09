package deploytest

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	module    = "github.com/freshet-data/freshet"
	framework = "github.com/GoogleCloudPlatform/functions-framework-go"
	analyzer  = "github.com/goccy/go-googlesql"
)

// localOnly is what deployed code must never import.
var localOnly = []string{module + "/shared/sandbox", module + "/shared/screen/guess", analyzer, "github.com/duckdb", "github.com/fsouza", "github.com/spf13/cobra", "testing", "C"}

var repository = os.DirFS("../../..")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(name, parent string) bool { return name == parent || strings.HasPrefix(name, parent+"/") }

// codeFiles lists the files of the folders that hold Go code, and those at the root.
func codeFiles(t *testing.T) []string {
	files, err := doublestar.Glob(repository, "{*,functions/**,shared/**,infra/*}", doublestar.WithFilesOnly())
	must(t, err)
	return files
}

// importsOf maps each package among the files to its imports, whatever the build tags.
func importsOf(t *testing.T, tree fs.FS, files []string) map[string][]string {
	imports := map[string][]string{}
	for _, name := range files {
		if !strings.HasSuffix(name, ".go") || strings.Contains(name, "testdata/") {
			continue
		}
		text, err := fs.ReadFile(tree, name)
		must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		must(t, err)
		pkg := path.Join(module, path.Dir(name))
		list := imports[pkg]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			list = append(list, imported)
		}
		slices.Sort(list)
		imports[pkg] = slices.Compact(list)
	}
	return imports
}

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

// reach returns a package and all that it imports, directly or through the module's own packages.
func reach(imports map[string][]string, from string) []string {
	found := []string{from}
	for i := 0; i < len(found); i++ {
		for _, imported := range imports[found[i]] {
			if !slices.Contains(found, imported) {
				found = append(found, imported)
			}
		}
	}
	return found
}

func TestImportRules(t *testing.T) {
	imports := importsOf(t, repository, slices.DeleteFunc(codeFiles(t), isTest))
	forbid := func(from, target, rule string) {
		if _, exists := imports[from]; !exists {
			t.Fatalf("there is no package %s", from)
		}
		for _, pkg := range reach(imports, from) {
			if i := slices.IndexFunc(imports[pkg], func(imported string) bool { return within(imported, target) }); i >= 0 {
				t.Errorf("%s, yet %s reaches %s through %s", rule, from, imports[pkg][i], pkg)
			}
		}
	}
	for _, target := range localOnly {
		forbid(module, target, "deployed code stays clear of the sandbox and the CLI")
		forbid(module+"/functions/cmd/server", target, "the server stays clear of the sandbox and the CLI")
	}
	jobs := []string{"ingest", "merge", "backup", "watchdog"}
	for _, job := range jobs {
		for _, other := range jobs {
			if other != job {
				forbid(module+"/functions/"+job, module+"/functions/"+other, "no function imports another")
			}
		}
	}
	var analyzerUsers []string
	for _, pkg := range slices.Sorted(maps.Keys(imports)) {
		if slices.Contains(imports[pkg], analyzer) {
			analyzerUsers = append(analyzerUsers, pkg)
		}
	}
	if len(analyzerUsers) != 1 {
		t.Errorf("exactly one package may import the analyzer, and these do: %v", analyzerUsers)
	}

	for pkg, list := range importsOf(t, repository, codeFiles(t)) {
		if within(pkg, module+"/shared") && slices.ContainsFunc(list, func(imported string) bool { return within(imported, module+"/functions") }) {
			t.Errorf("shared/ never imports functions/, not even in tests, yet %s does", pkg)
		}
	}
}
