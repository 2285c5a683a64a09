// Package scaffold drafts a source for `freshet init`, from a sample file or from existing tables.
package scaffold

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// Draft is a source, and what is known of the pipeline around it.
type Draft struct {
	Project, Location, Bucket string
	Source                    config.Source
	// Keys are the sets of columns that are unique in the sample.
	Keys [][]string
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
