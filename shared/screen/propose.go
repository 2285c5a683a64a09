package screen

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
)

// Sample is a file to propose a source for.
type Sample struct {
	Name    string
	Content io.ReaderAt
	Size    int64
}

// sample is what a pass learns about a Sample, besides the types of its values.
type sample struct {
	// width is the number of cells in a file without a header.
	width int
	// ownColumns are those of a format that has types.
	ownColumns schema.Schema
	// fix is that of the first fault that has one.
	fix func(*config.Reading)
	// footer counts the rejected lines of one cell at the end.
	footer int
	// endsInNumber says that the last line is a lone number, which may be a count of the rows or a row cut short.
	endsInNumber bool
	// hasBackslashNull says that a cell is \N.
	hasBackslashNull bool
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
	columns = nameColumns(columns, true)
	if !reading.HasHeader() {
		columns = columns.Map(func(f *schema.Field) { f.From = nil })
	}
	return reading, columns, file.loosen(reading, columns)
}

// pass starts a pass that writes nothing, and rejects any number of rows.
func (s Sample) pass(reading config.Reading, columns schema.Schema) (*pass, error) {
	reading, err := reading.Resolve()
	p := newPass(Job{
		Source: &config.Source{Reading: reading, Layout: config.Flat, Columns: config.Columns{Fields: columns}},
		Object: landing.Object{Name: s.Name, Size: s.Size}, Rows: io.Discard, Rejects: io.Discard,
	})
	p.judgesShare = false
	return p, err
}

func (s Sample) open() Content { return io.NewSectionReader(s.Content, 0, s.Size) }

// infer types the fields of the whole sample, under their own names.
func (s Sample) infer(reading config.Reading, width int) (schema.Schema, *sample, error) {
	p, err := s.pass(reading, nil)
	if err != nil {
		return nil, nil, err
	}
	learned := &sample{width: width}
	p.sample, p.discovered = learned, &inferredType{shared: &inference{ofSample: true, readsCells: reading.Format.Delimited()}}
	p.onReject = func(faults []fault) {
		if learned.fix == nil {
			learned.fix = faults[0].fix
		}
	}
	summary, err := p.run(s.open())
	columns := slices.Concat(learned.ownColumns, summary.Discovered)
	switch {
	case err != nil || len(columns) > 0:
	case summary.Rejected > 0:
		err = summary.Reasons[0]
	default:
		err = errors.New("it has no fields; give a sample with data")
	}
	return columns, learned, err
}

func (s *sample) addColumns(columns schema.Schema) {
	if s.ownColumns == nil {
		s.ownColumns = columns
		return
	}
	s.ownColumns = s.ownColumns.Union(columns)
}

// seeHeader makes a column of each named heading, even if it holds no value.
func (s *sample) seeHeader(h header, fields *inferredType) header {
	for position := range s.width {
		h.headings = append(h.headings, heading{written: unnamed(position), name: unnamed(position)})
	}
	for _, each := range h.headings {
		if each.written != "" {
			fields.member(each.name)
		}
	}
	return h
}

func (s *sample) seeRecord(cells []cell, rejected bool) {
	s.footer++
	if !rejected || len(cells) > 1 {
		s.footer = 0
	}
	s.endsInNumber = s.footer > 0 && len(cells) == 1 && numberLength(cells[0].text) == len(cells[0].text)
	s.hasBackslashNull = s.hasBackslashNull || slices.ContainsFunc(cells, func(c cell) bool { return string(c.text) == `\N` && !c.null })
}

// adjust changes the one setting that the sample calls for next, and reports whether there was one.
func (s *sample) adjust(reading *config.Reading) bool {
	switch {
	case s.hasBackslashNull && reading.Escape == "":
		readBackslashes(reading)
	case s.endsInNumber:
		return false
	case s.footer > 0 && s.footer <= headerSearch && reading.SkipLastLines == 0:
		reading.SkipLastLines = s.footer
	case s.fix != nil:
		s.fix(reading)
	default:
		return false
	}
	return true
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
		p, err := s.pass(reading, columns)
		if err != nil {
			return err
		}
		failed := map[string]bool{}
		p.onReject = func(faults []fault) {
			for _, f := range faults {
				failed[f.Location] = true
			}
		}
		if _, err := p.run(s.open()); err != nil || !loosenColumns(columns, "", failed) {
			return err
		}
	}
	return nil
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
