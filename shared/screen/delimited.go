package screen

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// heading is what one position of a delimited record holds.
type heading struct {
	name []byte
	// column is nil when the name is not declared.
	column *column
}

func (p *pass) newSplitter(input *lines) *splitter {
	return &splitter{input: input, delimiter: p.Source.Delimiter[0], quotes: p.Source.HasQuotes()}
}

type delimitedFormat struct{}

func (delimitedFormat) read(p *pass, content Content) error {
	input, err := openLines(content, p.Object.Name, p.Source.Encoding)
	if err != nil {
		return err
	}
	for range p.Source.SkipLines {
		if _, ok := input.next(); !ok {
			break
		}
	}
	s := p.newSplitter(input)
	headings, err := p.readHeader(s)
	if err != nil {
		return err
	}
	return p.delimitedRows(s, headings)
}

func (delimitedFormat) reread(p *pass, payload Payload) error {
	header, input := payload.Header, payloadLines(payload, p.Source.Encoding)
	headings, err := p.readHeader(p.newSplitter(newLines(strings.NewReader(header), "")))
	if err != nil {
		return err
	}
	return p.delimitedRows(p.newSplitter(input), headings)
}

func (p *pass) readHeader(s *splitter) ([]heading, error) {
	if !p.Source.HasHeader() {
		var headings []heading
		for _, c := range p.root.columns[:len(p.Source.Columns.Fields)] {
			headings = append(headings, heading{[]byte(c.Name), c})
		}
		return headings, nil
	}
	for first, ok := s.input.next(); ok; first, ok = s.input.next() {
		header, err := s.split(first)
		if err == nil && s.empty() {
			continue
		}
		if header.garbled || bytes.IndexByte(header.text, 0) >= 0 {
			return nil, refuse("line %d: %s", header.number, p.garbledMessage())
		}
		p.header = string(header.text)
		p.padded = len(s.cells) > 1 && !slices.ContainsFunc(s.cells[1:], func(c cell) bool { return !bytes.HasPrefix(c.text, []byte{' '}) })
		headings := p.headings(s.cells)
		if err != nil || matched(headings) < len(p.Source.Columns.Fields) {
			if cause := p.diagnoseHeader(s, header.clone(), headings, err); cause != nil {
				return nil, cause
			}
		}
		return headings, p.checkHeadings(headings, header.number)
	}
	return nil, s.input.err()
}

var asColumnName = strings.NewReplacer(" ", "_", "-", "_")

func (p *pass) headings(cells []cell) []heading {
	headings := make([]heading, len(cells))
	for i, c := range cells {
		headings[i].name = []byte(asColumnName.Replace(string(bytes.TrimSpace(c.text))))
		if at := p.root.find(headings[i].name); at >= 0 {
			headings[i].column = p.root.columns[at]
		}
	}
	return headings
}

func matched(headings []heading) int {
	count := 0
	for _, h := range headings {
		if h.column != nil {
			count++
		}
	}
	return count
}

// headerSearch is how many lines may be a title above the header.
const headerSearch = 30

// diagnoseHeader looks for the setting that would match more of the declared columns.
func (p *pass) diagnoseHeader(s *splitter, header line, headings []heading, quoting error) error {
	candidates := []line{header}
	for len(candidates) < headerSearch {
		next, ok := s.input.next()
		if !ok {
			break
		}
		candidates = append(candidates, next.clone())
		if len(next.raw) > 1<<20 {
			break
		}
	}
	s.input.unread = slices.Concat(candidates[1:], s.input.unread)

	best, advice := matched(headings), ""
	for _, candidate := range candidates {
		for _, delimiter := range []byte{s.delimiter, ',', ';', '\t', '|'} {
			trial := splitter{input: newLines(strings.NewReader(""), ""), delimiter: delimiter, quotes: s.quotes}
			if _, err := trial.split(candidate); err != nil || matched(p.headings(trial.cells)) <= best {
				continue
			}
			best = matched(p.headings(trial.cells))
			var fixes []string
			if candidate.number != header.number {
				fixes = append(fixes, fmt.Sprintf("the header is on line %d, so set skip_lines: %d", candidate.number, candidate.number-1))
			}
			if delimiter != s.delimiter {
				fixes = append(fixes, fmt.Sprintf("cells are separated by %[1]q, so set delimiter: %[1]q", string(delimiter)))
			}
			advice = strings.Join(fixes, "; ")
		}
	}
	switch {
	case advice != "":
		return refuse("line %d, %s, does not name the declared columns: %s", header.number, excerpt(header.text), advice)
	case quoting != nil:
		return refuse("line %d: %v", header.number, quoting)
	case best == 0 && p.rowLimit == 0:
		return refuse("line %d, %s, names none of the declared columns; fix the header, or set header: false to match columns by position", header.number, excerpt(header.text))
	}
	return nil
}

func (p *pass) checkHeadings(headings []heading, number int64) error {
	present := map[*column]bool{}
	for _, h := range headings {
		if h.column != nil && present[h.column] {
			return refuse("the header on line %d names %s twice; rename or remove one", number, h.column.Name)
		}
		present[h.column] = true
	}
	for _, c := range p.root.columns {
		if !present[c] && (c.Mode == schema.Required || slices.Contains(p.Source.Key, c.Name) && !c.OftenAbsent) {
			return refuse("the header on line %d lacks %s, which is REQUIRED or part of the key; add it, or fix its spelling", number, c.Name)
		}
	}
	return nil
}

func (p *pass) delimitedRows(s *splitter, headings []heading) error {
	for first, ok := s.input.next(); ok && !p.enough(); first, ok = s.input.next() {
		record, err := s.split(first)
		if err == nil && s.empty() {
			continue
		}
		p.begin()
		if record.garbled {
			err = errors.New(p.garbledMessage())
		} else if err == nil {
			err = p.checkShape(s.cells, headings)
		}
		if err != nil {
			p.fail(nil, "%v", err)
		} else {
			p.cells(s.cells, headings)
		}
		if err := p.end(record); err != nil {
			return err
		}
	}
	return s.input.err()
}

func (p *pass) checkShape(cells []cell, headings []heading) error {
	if len(cells) != len(headings) {
		return fmt.Errorf("expected %d cells and found %d; quote cells that hold %q, or check delimiter", len(headings), len(cells), p.Source.Delimiter)
	}
	for i, c := range cells {
		if !bytes.EqualFold(bytes.TrimSpace(c.text), headings[i].name) {
			return nil
		}
	}
	if p.Source.HasHeader() {
		return errors.New("the line repeats the header; upload files one by one instead of joining them")
	}
	return errors.New("the line is a header; remove header: false")
}

func (p *pass) cells(cells []cell, headings []heading) {
	p.stamp++
	p.root.opened = true
	for i, h := range headings {
		text := cells[i].text
		if h.column != nil {
			h.column.seen = p.stamp
			p.row.known++
		}
		if h.column != nil && h.column.Type != schema.String || (p.padded || p.values.trims) && !cells[i].quoted {
			text = bytes.TrimSpace(text)
		}
		// Only quotes can make an empty text a value, and only of a type that has one.
		keepsEmpty := cells[i].quoted && h.column != nil && (h.column.Type == schema.String || h.column.Type == schema.Bytes)
		null := len(text) == 0 && !keepsEmpty || p.values.isNullMarker(text)
		switch {
		case h.column != nil && !null:
			p.open(h.column, p.stamp)
			p.scalar(h.column, value{text: text})
			p.row.out = append(p.row.out, ',')
		case h.column != nil:
		case p.isDay(p.root, h.name):
			if !null {
				p.checkDay(text)
			}
		case len(h.name) == 0:
			if !null {
				p.undeclared(p.root, fmt.Appendf(nil, "(column %d)", i+1))
			}
		case null && p.Source.UnknownFields == config.Add:
			p.undeclared(p.root, h.name)
		default:
			p.undeclared(p.root, h.name).see(value{text: text})
		}
	}
	p.checkRequired(p.root, p.stamp)
}
