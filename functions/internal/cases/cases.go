// Package cases reads a team's own test cases, and compares tables with the rows that they expect.
package cases

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// The names inside the folder of the configuration, and inside that of a case.
const (
	testsFolder  = "tests"
	givenFolder  = "given"
	expectFolder = "expect"
	setupFile    = "setup.sql"
)

// Case is one folder below tests/.
type Case struct {
	// Given is the folder that mirrors the bucket, or empty if there is none.
	Given string
	// Setup is SQL that runs first, such as to fill a declared table.
	Setup   string
	Expects []Expectation
}

// Expectation is the rows of some of a table's columns.
type Expectation struct {
	File    string
	Table   schema.TableID
	Columns []string
	Rows    [][]string
}

// Names lists the folders that have files to give or rows to expect.
func Names(cfg *config.Config) []string {
	var names []string
	entries, _ := os.ReadDir(cfg.Beside(testsFolder)) // Without the folder there are no cases.
	for _, entry := range entries {
		if folder := Folder(cfg, entry.Name()); exists(filepath.Join(folder, givenFolder)) || exists(filepath.Join(folder, expectFolder)) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Folder is that of the named case.
func Folder(cfg *config.Config, name string) string {
	return cfg.Beside(filepath.Join(testsFolder, name))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Read returns the named case. One that expects nothing is an error, as it could not fail.
func Read(cfg *config.Config, name string) (Case, error) {
	c, folder := Case{}, Folder(cfg, name)
	if given := filepath.Join(folder, givenFolder); exists(given) {
		c.Given = given
	}
	setup, err := readText(filepath.Join(folder, setupFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	c.Setup = setup
	entries, _ := os.ReadDir(filepath.Join(folder, expectFolder)) // It is reported below as empty.
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, ".") || name == "Thumbs.db" || name == "desktop.ini" { // A file manager's own.
			continue
		}
		expected, err := readExpectation(cfg, filepath.Join(folder, expectFolder, entry.Name()))
		if err != nil {
			return c, err
		}
		c.Expects = append(c.Expects, expected)
	}
	if len(c.Expects) == 0 {
		return c, fmt.Errorf("%s expects nothing; add %s", folder, filepath.Join(expectFolder, "DATASET.TABLE.csv"))
	}
	return c, nil
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return text, err
}

func readExpectation(cfg *config.Config, path string) (Expectation, error) {
	e := Expectation{File: path}
	name, extension := filepath.Base(path), filepath.Ext(path)
	var err error
	e.Table, err = schema.ParseTableID(strings.TrimSuffix(name, extension), cfg.Project)
	if err != nil || !strings.EqualFold(extension, ".csv") {
		return e, fmt.Errorf("%s is not named after a table; name it like lake.orders.csv", path)
	}
	text, err := readText(path)
	if err != nil {
		return e, err
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace = true
	records, err := reader.ReadAll()
	if err != nil {
		return e, fmt.Errorf("%s: %w; give each row one cell for each column, with commas between them", path, err)
	} else if len(records) == 0 {
		return e, fmt.Errorf("%s is empty; start it with the names of the columns to compare", path)
	}
	for len(records[0]) > 1 && !slices.ContainsFunc(records, func(row []string) bool { return row[len(row)-1] != "" }) {
		for i, row := range records { // A spreadsheet may save empty columns.
			records[i] = row[:len(row)-1]
		}
	}
	e.Rows = records[1:]
	for _, column := range records[0] {
		e.Columns = append(e.Columns, strings.TrimSpace(column))
	}
	return e, nil
}
