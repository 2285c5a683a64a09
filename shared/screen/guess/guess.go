// Package guess proposes the settings and the columns of a source from a sample. Only `init` guesses: a source says
// what it takes, so no function has this package.
package guess

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Sample is a file to propose a source for.
type Sample struct {
	Name    string
	Content io.ReaderAt
	Size    int64
}

// maxTrials bounds the passes over a sample, each of which changes a setting or some types.
const maxTrials = 8

// Propose returns the settings and the columns under which the sample loads whole, as far as any
// can. Settings that are given stay as they are, and those that need not be stated are left unset.
func Propose(file Sample, given config.Reading) (config.Reading, schema.Schema, error) {
	reading, width, err := file.sniff(given)
	if err != nil {
		return reading, nil, err
	}
	columns, learned, err := file.infer(reading, width)
	for trial := 0; trial < maxTrials && err == nil && learned.adjust(&reading); trial++ {
		columns, learned, err = file.infer(reading, width)
	}
	if err != nil {
		return reading, nil, err
	}
	if len(columns) == 0 {
		return reading, nil, file.explainEmpty(reading)
	}
	columns = nameColumns(columns, true)
	if !reading.HasHeader() {
		columns = columns.Map(func(f *schema.Field) { f.From = nil })
	}
	return reading, columns, file.loosen(reading, columns)
}

func (s Sample) open() *io.SectionReader { return io.NewSectionReader(s.Content, 0, s.Size) }

func (s Sample) eachPart(read func(container.Part) error) error {
	holdsData := func(member string) bool { return landing.HoldsData(new(config.Source), member) }
	return container.Open(s.Name, s.open(), s.Size).Each(holdsData, read)
}

// sourceOf returns a source that rejects any number of rows.
func sourceOf(reading config.Reading, columns schema.Schema) (*config.Source, error) {
	reading.MaxBadShare = new(1.0)
	reading, err := reading.Resolve()
	return &config.Source{Reading: reading, Layout: config.Flat, Columns: config.Columns{Fields: columns}}, err
}

// screen reads the sample as a source would, and writes only its error records.
func (s Sample) screen(reading config.Reading, columns schema.Schema, rejects io.Writer) (report.Summary, error) {
	source, err := sourceOf(reading, columns)
	if err != nil {
		return report.Summary{}, err
	}
	return screen.Job{Source: source, Object: landing.Object{Name: s.Name, Size: s.Size}, Rows: io.Discard, Rejects: rejects}.Run(s.open())
}

// explainEmpty says why the sample has given no field.
func (s Sample) explainEmpty(reading config.Reading) error {
	if summary, _ := s.screen(reading, nil, io.Discard); len(summary.Reasons) > 0 {
		return summary.Reasons[0]
	}
	return errors.New("it has no fields; give a sample with data")
}

// nameColumns gives each field a name that needs no quoting in most tools, and From where that is another.
func nameColumns(fields schema.Schema, reservesDay bool) schema.Schema {
	named, inUse := slices.Clone(fields), map[string]bool{schema.DayColumn: reservesDay}
	keeps := func(f schema.Field) bool { return schema.NameFor(f.Name) == f.Name && !inUse[strings.ToLower(f.Name)] }
	var renamed []int
	for i, f := range fields {
		named[i].Fields = nameColumns(f.Fields, false)
		if keeps(f) {
			inUse[strings.ToLower(f.Name)] = true
		} else {
			renamed = append(renamed, i)
		}
	}
	for _, i := range renamed {
		f := &named[i]
		stem := schema.NameFor(f.Name)
		if reservesDay && strings.EqualFold(stem, schema.DayColumn) {
			stem = "record_" + stem
		}
		f.From, f.Name = []string{schema.PathTo(f.Name)}, stem
		for n := 2; inUse[strings.ToLower(f.Name)]; n++ {
			f.Name = fmt.Sprintf("%s_%d", stem, n)
		}
		inUse[strings.ToLower(f.Name)] = true
	}
	return named
}

// loosen changes each column that rejects a value of the sample into one that takes any.
func (s Sample) loosen(reading config.Reading, columns schema.Schema) error {
	for range maxTrials {
		failed, err := s.failingFields(reading, columns)
		if _, isRefused := errors.AsType[*report.Refusal](err); isRefused {
			err = nil // The draft is proved later, which says so.
		}
		if err != nil || !loosenColumns(columns, "", failed) {
			return err
		}
	}
	return nil
}

// failingFields returns the dotted paths of those that are at fault in any row.
func (s Sample) failingFields(reading config.Reading, columns schema.Schema) (map[string]bool, error) {
	records, rejects := io.Pipe()
	go func() {
		_, err := s.screen(reading, columns, rejects)
		rejects.CloseWithError(err)
	}()
	defer records.Close()
	failed := map[string]bool{}
	for decoder := json.NewDecoder(records); ; {
		var record reject.Record
		var message reject.Message
		if err := decoder.Decode(&record); errors.Is(err, io.EOF) {
			return failed, nil
		} else if err != nil {
			return failed, err
		} else if err := json.Unmarshal([]byte(record.ErrorMessage), &message); err != nil {
			return failed, err
		}
		for _, fault := range message.Errors {
			failed[fault.Location] = true
		}
	}
}

func loosenColumns(columns schema.Schema, parent string, failed map[string]bool) (changed bool) {
	for i := range columns {
		f := &columns[i]
		if failed[parent+f.Name] {
			loose := schema.String
			if f.Type == schema.Record || f.Mode == schema.Repeated {
				loose = schema.JSON
			} else if f.Type == schema.Numeric {
				loose = schema.BigNumeric
			}
			changed = changed || f.Type != loose
			f.Type, f.Mode, f.Fields = loose, schema.Nullable, nil
		}
		changed = loosenColumns(f.Fields, parent+f.Name+".", failed) || changed
	}
	return changed
}
