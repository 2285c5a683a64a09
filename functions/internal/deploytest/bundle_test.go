package deploytest

import (
	"archive/zip"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// ignored applies .gcloudignore, whose rules are git's: the last match counts, and nothing comes
// back from a folder that is left out.
func ignored(t *testing.T, name string) bool {
	text, err := fs.ReadFile(repository, ".gcloudignore")
	must(t, err)
	levels := strings.Split(name, "/")
	for depth := range levels {
		out := false
		for line := range strings.Lines(string(text)) {
			pattern, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
			pattern, foldersOnly := strings.CutSuffix(pattern, "/")
			if pattern == "" || pattern[0] == '#' || foldersOnly && depth == len(levels)-1 {
				continue
			}
			if !strings.Contains(pattern, "/") {
				pattern = "**/" + pattern
			}
			if doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "/"), path.Join(levels[:depth+1]...)) {
				out = !negated
			}
		}
		if out {
			return true
		}
	}
	return false
}

// uploadedCode is what gcloud would upload of the module.
func uploadedCode(t *testing.T) []string {
	return slices.DeleteFunc(codeFiles(t), func(name string) bool {
		atRoot := !strings.Contains(name, "/")
		return ignored(t, name) || atRoot && !strings.HasSuffix(name, ".go") && !strings.HasPrefix(name, "go.")
	})
}

func zipNames(bundle *zip.Reader) []string {
	var names []string
	for _, file := range bundle.File {
		names = append(names, file.Name)
	}
	return names
}

// checkBuildpackRules holds an upload against what Google's buildpack asks of it.
func checkBuildpackRules(t *testing.T, tree fs.FS, files []string) {
	var rootPackages []string
	for _, name := range files {
		if isTest(name) {
			t.Errorf("the upload has the test %s, whose imports `go mod tidy` would fetch", name)
		}
		if !strings.Contains(name, "/") && strings.HasSuffix(name, ".go") {
			text, err := fs.ReadFile(tree, name)
			must(t, err)
			file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.PackageClauseOnly)
			must(t, err)
			rootPackages = append(rootPackages, file.Name.Name)
		}
	}
	rootPackages = slices.Compact(rootPackages)
	if len(rootPackages) != 1 || rootPackages[0] == "main" {
		t.Errorf("the root must hold exactly one package, and not main; it holds %v", rootPackages)
	}
	imports := importsOf(t, tree, files)
	if !slices.Contains(imports[module], framework+"/functions") {
		t.Errorf("the root package must itself import %s/functions", framework)
	}
	for pkg, list := range imports {
		for _, imported := range list {
			if _, present := imports[imported]; within(imported, module) && !present {
				t.Errorf("%s imports %s, which the upload lacks; change .gcloudignore and infra/bundle.tf", pkg, imported)
			}
			if slices.ContainsFunc(localOnly, func(parent string) bool { return within(imported, parent) }) {
				t.Errorf("%s is uploaded and imports %s; change .gcloudignore and infra/bundle.tf", pkg, imported)
			}
		}
	}
}

func TestGcloudUpload(t *testing.T) {
	checkBuildpackRules(t, repository, uploadedCode(t))
	for name, want := range map[string]bool{
		"go.mod": false, "go.sum": false, "freshet.yaml": false, "marts/totals.sql": false, "schemas/sales.json": false, "functions/merge/sql/upsert.sql": false,
		".freshet/storage/catalog.jsonl": true, ".git/config": true, ".ci/tools/bin/golangci-lint": true, "terraform.tfstate": true, "freshet": true,
	} {
		if got := ignored(t, name); got != want {
			t.Errorf("%s: left out is %t, want %t", name, got, want)
		}
	}
}
