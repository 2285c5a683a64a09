// Package scaffold drafts sources for `freshet init`, from the files of a folder or a bucket, or from existing tables.
package scaffold

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/meaning"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
)

// Draft is a source, with the reasons for its settings.
type Draft struct {
	// Project, Location and Bucket are what is known of the pipeline around it.
	Project, Location, Bucket string
	Source                    config.Source
	// Why gives the evidence for its mode. With InDoubt, the evidence allows others.
	Why     string
	InDoubt bool
	// Keys are the sets of columns that are unique within each sampled delivery.
	Keys   [][]string
	Rhythm meaning.Rhythm

	// Objects are those that it takes, and Proof is what came of screening a sample of them.
	Objects []landing.Object
	Proof   Proof
	Notes   []string
}

// Proof sums up the screening of some files.
type Proof struct {
	Rows, Rejected int64
	// Reasons explain the first rejected rows, and each refused file. They may quote values.
	Reasons, Refusals []string
	// Unknown names fields that have no column.
	Unknown []string
}

// Example is a draft to start from without any input.
func Example() Draft {
	return Draft{Source: config.Source{Name: "events", Layout: config.Hive, Columns: config.Columns{Fields: schema.Schema{
		{Name: "id", Type: schema.String}, {Name: "value", Type: schema.Float64}, {Name: "updated_at", Type: schema.Timestamp},
	}}, Shape: config.Shape{Key: []string{"id"}, OrderBy: []string{"updated_at"}}}}
}

var notInName = regexp.MustCompile(`^[^A-Za-z]+|\W+`)

// maxName leaves room for a number within the 63 characters of a source's name.
const maxName = 58

// SourceName makes a valid one from that of a file, a folder or a table. It is empty if nothing of that is left.
func SourceName(text string) string {
	name := strings.Trim(notInName.ReplaceAllString(text, "_"), "_")
	return name[:min(len(name), maxName)]
}

// Name gives the source its name and a prefix to match. Without a name, it makes a valid one from that of the table.
func (d *Draft) Name(name string) {
	d.Source.Name = cmp.Or(name, SourceName(d.Source.Name), "events")
	if d.Source.Prefix == "" && d.Source.SourceTable == "" {
		d.Source.Prefix = "raw/" + d.Source.Name + "/"
	}
}

// resolve reads the source as it would be written.
func (d Draft) resolve() (*config.Config, *config.Source, error) {
	d.Source.Name = "trial"
	cfg, err := config.Parse("the draft", []byte("sources:\n"+d.render(nil)), config.Options{Sandbox: true})
	if problems, _ := errors.AsType[config.Problems](err); len(problems) > 0 {
		return nil, nil, errors.New(problems[0].Message)
	} else if err != nil {
		return nil, nil, err
	}
	return cfg, cfg.Sources[d.Source.Name], nil
}
