// Package guess proposes the settings and the columns of a source from samples. Only `init` guesses: a source says
// what it takes, so no deployed function imports this package.
package guess

import (
	"errors"
	"io"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// Table is one set of rows in a feed's files: all of them, a sheet, or the changes of one table of a database.
type Table struct {
	// Name is that of the sheet or of the database's table, if a file may have others.
	Name string
	// Reading has the settings that are known. They stay as they are.
	Reading  config.Reading
	Envelope config.Envelope
	// Fields names those of the first records. It is empty for a change feed.
	Fields []string
}

// Proposal is how a table loads. Settings that need not be stated are left unset.
type Proposal struct {
	Reading config.Reading
	Columns schema.Schema
	// Key is that of a change feed. Unless KeyIsSure, it only fits the sample.
	Key       []string
	KeyIsSure bool
	// HasOtherBackslashes says that some would be misread as escapes.
	HasOtherBackslashes bool
	// Notes explain the cells that are not of their column's type.
	Notes     []string
	Questions []Question
}

// Question is a doubt that the samples leave. Without an answer, the proposal loses nothing of what they hold.
type Question struct {
	Text string
	// Columns are those that stay STRING without an answer.
	Columns []string
	Answers []Answer
}

// Answer settles a Question with a setting.
type Answer struct {
	// Setting is written as in the configuration.
	Setting string
	Apply   func(*config.Reading)
}

// probedRecords are enough to name a file's fields.
const probedRecords = 200

// Tables lists those of a file, under the settings that are given.
func Tables(file Sample, given config.Reading) ([]Table, error) {
	readings, err := file.formats(given)
	if err != nil {
		return nil, err
	}
	var tables []Table
	for _, reading := range readings {
		changed, err := file.changedTables(reading)
		if err != nil || len(changed) > 0 {
			return changed, err
		}
		table, head := Table{Name: reading.Sheet, Reading: given}, file
		table.Reading.Sheet, head.MaxRecords = reading.Sheet, probedRecords
		seen, _, err := surveyAll([]Sample{head}, table)
		if err != nil {
			return nil, err
		}
		if table.Fields = seen.names(); len(table.Fields) == 0 {
			return nil, file.explainEmpty(reading)
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// Propose takes the samples of one table, oldest first.
func Propose(files []Sample, table Table) (Proposal, error) {
	seen, reading, err := surveyAll(files, table)
	if err != nil {
		return Proposal{}, err
	}
	p := Proposal{Reading: reading, HasOtherBackslashes: seen.dialect.unescaped > 0}
	p.typeColumns(seen, table.Envelope.Kind == "")
	if len(p.Columns) == 0 {
		return p, files[len(files)-1].explainEmpty(reading)
	}
	if table.Envelope.Kind != "" {
		p.Key, p.KeyIsSure = seen.changes.key(table.Name, p.Columns)
	}
	if p.Columns = nameColumns(p.Columns, true); !reading.HasHeader() {
		p.Columns = p.Columns.Map(func(f *schema.Field) { f.From = nil })
	}
	for i, field := range p.Key {
		at := slices.IndexFunc(p.Columns, func(f schema.Field) bool { return f.Name == field || slices.Contains(f.From, schema.PathTo(field)) })
		p.Key[i] = p.Columns[at].Name
	}
	p.askAboutBackslashes(seen)
	return p, p.loosen(files, table.Envelope)
}

// explainEmpty says why the sample has given no field.
func (s Sample) explainEmpty(reading config.Reading) error {
	if source, err := sourceOf(reading, nil); err == nil {
		if summary, _ := s.Screen(source, io.Discard, io.Discard); len(summary.Reasons) > 0 {
			return summary.Reasons[0]
		}
	}
	return ErrNoFields
}

// ErrNoFields is the error for a sample that is empty.
var ErrNoFields = errors.New("it has no fields; give a sample with data")
