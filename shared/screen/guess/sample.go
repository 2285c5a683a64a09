package guess

import (
	"bytes"
	"errors"
	"io"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/workbook"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Sample is a file to learn from.
type Sample struct {
	Name    string
	Content io.ReaderAt
	Size    int64
	// MaxRecords is how many of its records are read, or zero for all.
	MaxRecords int
}

// errEnough ends the reading of a sample early.
var errEnough = errors.New("enough has been read")

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (s Sample) open() *io.SectionReader { return io.NewSectionReader(s.Content, 0, s.Size) }

func (s Sample) eachPart(read func(container.Part) error) error {
	holdsData := func(member string) bool { return landing.HoldsData(new(config.Source), member) }
	return unlessEnough(container.Open(s.Name, s.open(), s.Size).Each(holdsData, read))
}

// eachText is eachPart with a workbook's sheet in place of the workbook. The row has no columns, so it takes any field.
func (s Sample) eachText(reading config.Reading, read func(container.Part, *row.Row) error) error {
	source, err := sourceOf(reading, nil)
	if err != nil {
		return err
	}
	undeclared, _ := row.New(row.File{Source: source}) // It fails only on the values in a path.
	return s.eachPart(func(file container.Part) error {
		if source.Format == config.XLSX {
			return workbook.WithSheet(file, undeclared, func(text container.Part) error { return read(text, undeclared) })
		}
		return read(file, undeclared)
	})
}

// sourceOf returns a source that rejects any number of rows.
func sourceOf(reading config.Reading, columns schema.Schema) (*config.Source, error) {
	reading.MaxBadShare = new(1.0)
	reading, err := reading.Resolve()
	return &config.Source{Reading: reading, Layout: config.Flat, Columns: config.Columns{Fields: columns}}, err
}

// Screen reads the sample as Ingest would. It may give some rows more than MaxRecords, and the summary then has only their counts.
func (s Sample) Screen(source *config.Source, rows, rejects io.Writer) (report.Summary, error) {
	job := screen.Job{Source: source, Object: landing.Object{Name: s.Name, Size: s.Size}, Day: source.ReadName(s.Name).Day, Rows: rows, Rejects: rejects}
	if s.MaxRecords > 0 {
		job.Rows, job.Rejects = &limitedLines{rows, s.MaxRecords}, &limitedLines{rejects, s.MaxRecords}
	}
	summary, err := job.Run(s.open())
	return summary, unlessEnough(err)
}

type limitedLines struct {
	to   io.Writer
	left int
}

func (l *limitedLines) Write(data []byte) (int, error) {
	if l.left <= 0 {
		return 0, errEnough
	}
	l.left -= bytes.Count(data, []byte{'\n'})
	return l.to.Write(data)
}
