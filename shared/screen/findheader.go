package screen

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// headerSearch is how many lines may be a title above the header.
const headerSearch = 30

// usualDelimiters are tried where the source states none.
var usualDelimiters = []string{",", ";", "\t", "||", "|"}

// headerReading is one way to read a file's start: a line as the header, cut by a delimiter.
type headerReading struct {
	// index is the line's place among those that were searched.
	index     int
	text      string
	delimiter string
	// matched counts the columns that it names, and undeclared its other names.
	matched, undeclared int
}

// readHeader leaves the splitter at the first row, with the file's delimiter.
func (p *pass) readHeader(s *splitter) (header, error) {
	if !p.Source.HasHeader() {
		return p.byPosition(), nil
	}
	if err := p.findHeader(s); err != nil {
		return header{}, err
	}
	first, ok := s.input.next()
	if !ok {
		return header{}, s.input.err()
	}
	record, err := s.split(first)
	if record.garbled || bytes.IndexByte(record.text, 0) >= 0 {
		return header{}, refuse("line %d: %s", record.number, p.garbledMessage())
	} else if err != nil {
		return header{}, refuse("line %d: %v", record.number, err)
	}
	h := p.byName(s.cells)
	if len(h.filled) == 0 && p.sample == nil {
		return h, refuse("%s names none of the declared columns; give them from: with the names as they are written, or set header: false to match them by position",
			showLine(record))
	}
	h.delimiter = string(s.delimiter)
	p.noteHeader(h, record.number, s.cells)
	p.header, p.heading = string(record.text), h
	return h, p.checkHeader(h, record.number)
}

// findHeader passes over what is above the header. The declared columns say where that is: it is
// the one reading that names more of them than any other.
func (p *pass) findHeader(s *splitter) error {
	candidates := firstLines(s)
	if len(candidates) == 0 {
		return nil
	}
	plain := p.tryHeader(candidates, 0, string(s.delimiter))
	best := plain
	if plain.matched < len(p.Source.FileColumns(nil)) { // A column that the path fills may be there too.
		readings := p.headerReadings(candidates, string(s.delimiter))
		best = slices.MaxFunc(append([]headerReading{plain}, readings...), func(a, b headerReading) int { return a.matched - b.matched })
		if best != plain && !p.mayTake(best, plain, readings) {
			return refuse("%s does not name the declared columns: %s",
				showLine(candidates[0]), adviceFor(best, plain, candidates[best.index].number))
		}
		if i := p.rowAbove(candidates, best); i >= 0 {
			return refuse("%s looks like a row, and the header is on line %d; put the header first, or set skip_lines: %d if what is above it is a title",
				showLine(candidates[i]), candidates[best.index].number, candidates[best.index].number-1)
		}
	}
	s.delimiter = []byte(best.delimiter)
	s.input.handBack(candidates[best.index:]...)
	return nil
}

// firstLines reads the lines that may be the header, from the first that is not empty.
func firstLines(s *splitter) []line {
	var found []line
	for size := 0; len(found) < headerSearch && size < 1<<20; {
		next, ok := s.input.next()
		if !ok {
			break
		}
		if len(found) > 0 || len(bytes.Trim(next.text, " \t\""+string(s.delimiter))) > 0 {
			found, size = append(found, next.clone()), size+len(next.raw)
		}
	}
	return found
}

// splitAt cuts the record that starts on one of the lines.
func (p *pass) splitAt(candidates []line, index int, delimiter string) ([]cell, bool) {
	rest := newLines(strings.NewReader(""), "")
	rest.handBack(candidates[index+1:]...)
	trial := newSplitter(rest, p.Source.Reading, delimiter)
	_, err := trial.split(candidates[index])
	return trial.cells, err == nil
}

func (p *pass) tryHeader(candidates []line, index int, delimiter string) headerReading {
	r := headerReading{index: index, text: string(candidates[index].text), delimiter: delimiter}
	if cells, ok := p.splitAt(candidates, index, delimiter); ok {
		h := p.byName(cells)
		r.matched = len(h.filled)
		for _, each := range h.headings {
			if !each.taken && each.written != "" {
				r.undeclared++
			}
		}
	}
	return r
}

// headerReadings lists the readings that name any column, by line.
func (p *pass) headerReadings(candidates []line, configured string) []headerReading {
	delimiters := slices.Concat([]string{configured}, usualDelimiters)
	if declared, found := excelSeparator(candidates[0]); found {
		delimiters = append(delimiters, declared)
	}
	var readings []headerReading
	for index, candidate := range candidates {
		for i, delimiter := range delimiters {
			if i > 0 && (slices.Index(delimiters, delimiter) < i || !bytes.Contains(candidate.text, []byte(delimiter))) {
				continue
			}
			if r := p.tryHeader(candidates, index, delimiter); r.matched > 0 {
				readings = append(readings, r)
			}
		}
	}
	return readings
}

// excelSeparator reads a first line such as sep=;.
func excelSeparator(first line) (string, bool) {
	declared, found := strings.CutPrefix(strings.Trim(string(first.text), `"`), "sep=")
	return declared, found && len(declared) == 1
}

// mayTake reports whether the best reading is beyond doubt, and no stated setting rules it out.
func (p *pass) mayTake(best, plain headerReading, readings []headerReading) bool {
	moves := best.index > 0
	expected := len(p.Source.Expected(p.Source.FileColumns(nil).Without(p.Source.FromPath).Names()))
	if moves && (p.Source.Stated.SkipLines || 2*best.matched <= expected) || best.delimiter != plain.delimiter && p.Source.Stated.Delimiter {
		return false
	}
	return !slices.ContainsFunc(readings, func(other headerReading) bool {
		if other.index < best.index { // It may be a header itself, with rows below it.
			return 2*other.matched > best.matched || other.undeclared == 0 && other.index < best.index-2
		}
		sameHeader := other.text == best.text && strings.Contains(best.delimiter, other.delimiter)
		return other.matched == best.matched && !sameHeader
	})
}

// rowAbove finds a line above the header that could be one of its rows, as in a file that was sorted whole. It returns -1 for none.
func (p *pass) rowAbove(candidates []line, best headerReading) int {
	names, _ := p.splitAt(candidates, best.index, best.delimiter)
	h, how := p.byName(names), inference{ofSample: true, readsCells: true}
	for i := range best.index {
		cells, ok := p.splitAt(candidates, i, best.delimiter)
		misfits := func(c filledColumn) bool {
			text := bytes.TrimSpace(cells[c.cells[0]].text)
			return c.Type != schema.String && len(text) > 0 && how.kindOf(value{text: text}) == schema.String
		}
		if ok && len(cells) == len(names) && 2*filledCells(cells) > len(cells) && !slices.ContainsFunc(h.filled, misfits) {
			return i
		}
	}
	return -1
}

func adviceFor(best, plain headerReading, number int64) string {
	var fixes []string
	if best.index > 0 {
		fixes = append(fixes, fmt.Sprintf("the header seems to be on line %d, so set skip_lines: %d", number, number-1))
	}
	if best.delimiter != plain.delimiter {
		fixes = append(fixes, fmt.Sprintf("cells seem to be separated by %[1]q, so set delimiter: %[1]q", best.delimiter))
	}
	return strings.Join(fixes, "; ")
}
