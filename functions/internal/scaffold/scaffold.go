// Package scaffold drafts a source for `freshet init`, from a sample file or from existing tables.
package scaffold

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
)

// Draft is a source, and what is known of the pipeline around it.
type Draft struct {
	Project, Location, Bucket string
	Source                    config.Source
}

// Example is a draft to start from without any input.
func Example() Draft {
	return Draft{Source: config.Source{Name: "events", Layout: config.Hive, Columns: config.Columns{Fields: schema.Schema{
		{Name: "id", Type: schema.String}, {Name: "value", Type: schema.Float64}, {Name: "updated_at", Type: schema.Timestamp},
	}}, Shape: config.Shape{Key: []string{"id"}, OrderBy: []string{"updated_at"}}}}
}

var notInName = regexp.MustCompile(`^[^A-Za-z]+|\W+`)

// Name gives the source its name and a prefix to match. Without a name, it makes a valid one from that of the file or table.
func (d *Draft) Name(name string) {
	d.Source.Name = cmp.Or(name, strings.Trim(notInName.ReplaceAllString(d.Source.Name, "_"), "_"), "events")
	if d.Source.Prefix == "" && d.Source.SourceTable == "" {
		d.Source.Prefix = "raw/" + d.Source.Name + "/"
	}
}

var formatsByExtension = map[string]config.Format{
	".ndjson": config.NDJSON, ".jsonl": config.NDJSON, ".json": config.NDJSON, ".csv": config.CSV, ".tsv": config.TSV, ".parquet": config.Parquet,
}

// Sample is a file to infer columns from.
type Sample struct {
	file   *os.File
	source config.Source
	// reading is the source's, with its defaults filled in.
	reading config.Reading
}

// OpenSample takes the file's format from its name. The delimiter and the encoding may be empty.
func OpenSample(path, delimiter, encoding string) (*Sample, error) {
	base := strings.TrimSuffix(filepath.Base(path), ".gz")
	format, known := formatsByExtension[strings.ToLower(filepath.Ext(base))]
	if !known {
		return nil, fmt.Errorf("the name of %s does not give its format; end it in .ndjson, .csv, .tsv or .parquet", path)
	}
	source := config.Source{
		Name: strings.TrimSuffix(base, filepath.Ext(base)), Layout: config.Hive,
		Reading: config.Reading{Format: format, Delimiter: delimiter, Encoding: encoding},
	}
	reading, err := source.Resolve()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	return &Sample{file, source, reading}, err
}

// Infer reads and closes the sample. It also returns the fields whose names cannot be a column's.
func (s *Sample) Infer() (d Draft, unusable []string, err error) {
	defer s.file.Close()
	info, err := s.file.Stat()
	if err != nil {
		return d, nil, err
	}
	columns, unusable, err := screen.Infer(s.reading, s.file, info.Size())
	if err != nil {
		return d, nil, fmt.Errorf("cannot infer columns from %s: %w (see --delimiter and --encoding)", s.file.Name(), err)
	}
	d.Source = s.source
	d.Source.Columns.Fields = slices.DeleteFunc(columns, func(f schema.Field) bool { return strings.EqualFold(f.Name, schema.DayColumn) })
	return d, unusable, nil
}
