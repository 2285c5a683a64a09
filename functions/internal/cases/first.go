package cases

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
)

// WriteFirst writes a case, named after the source, that gives made-up rows on a day and expects them.
// It reports false if that case exists, or no rows can be made up that load.
func WriteFirst(cfg *config.Config, source *config.Source, day civil.Date) (bool, error) {
	object := madeUpName(source, day)
	folder, place := Folder(cfg, source.Name), landing.Place(cfg, source, object)
	if exists(folder) || place.Verdict != landing.Admitted || !filepath.IsLocal(object) {
		return false, nil
	}
	content, unwritable := madeUpFile(source)
	var rows bytes.Buffer
	job := screen.Job{Source: source, Object: landing.Object{Name: object, Size: int64(len(content))}, Day: place.Day, Rows: &rows, Rejects: io.Discard}
	if summary, refusal := job.Run(bytes.NewReader(content)); unwritable != nil || refusal != nil || summary.Rejected > 0 || summary.Rows == 0 {
		return false, nil //nolint:nilerr // The source is of use without a case.
	}
	files := map[string][]byte{
		filepath.Join(givenFolder, object):                         content,
		filepath.Join(expectFolder, source.LakeID.String()+".csv"): expectedRows(source, rows.Bytes()),
	}
	if awaited := landing.Completers(source, object); len(awaited) > 0 {
		files[filepath.Join(givenFolder, awaited[0])] = nil
	}
	for name, data := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
			return false, fmt.Errorf("write a first test case: %w", err)
		}
	}
	return true, nil
}

// expectedRows takes the columns that a screened copy and a test both write as plain text.
func expectedRows(source *config.Source, copied []byte) []byte {
	columns := source.FileColumns(nil).Without(func(f schema.Field) bool {
		return f.Mode == schema.Repeated || slices.Contains([]schema.Type{schema.Record, schema.JSON, schema.Geography, schema.Range, schema.Interval}, f.Type)
	})
	if len(columns) == 0 {
		columns = schema.Schema{{Name: schema.LineColumn}}
	}
	lines := []string{line(columns.Names())}
	for row := range bytes.Lines(copied) {
		var values map[string]json.RawMessage
		_ = json.Unmarshal(row, &values) // The screen has just written it.
		cells := make([]string, len(columns))
		for i, f := range columns {
			if value := values[source.Columns.Fields.LeanName(f)]; json.Unmarshal(value, &cells[i]) != nil {
				cells[i] = string(value)
			}
		}
		lines = append(lines, line(cells))
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}
