package guess

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonfile"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/workbook"
)

// This file guesses the format of a sample, and where its records start.

// start is how one sample begins.
type start struct {
	config.Reading
	// width is the number of cells in a file without a header.
	width   int
	size    int64
	isEmpty bool
}

// formats returns the sample's settings as far as its start shows them, once for each sheet of a workbook that has several.
func (s Sample) formats(given config.Reading) ([]config.Reading, error) {
	var sheets []string
	err := s.eachPart(func(file container.Part) (err error) {
		if found, _ := file.Identify(); found.Kind == container.Workbook {
			sheets, err = workbook.Sheets(file)
		}
		return cmp.Or(err, errEnough)
	})
	if err != nil || len(sheets) > 1 {
		readings := make([]config.Reading, len(sheets))
		for i, name := range sheets {
			readings[i] = config.Reading{Format: config.XLSX, Sheet: name}
		}
		return readings, err
	}
	own, err := s.sniff(given)
	if own.isEmpty && err == nil {
		err = ErrNoFields
	}
	own.Header, own.SkipLines = nil, 0
	return []config.Reading{own.Reading}, err
}

func (s Sample) sniff(given config.Reading) (own start, err error) {
	own.Reading, own.size = given, s.Size
	err = s.eachPart(func(file container.Part) error {
		found, _ := file.Identify()
		for format, reader := range typedFormats {
			if found.Kind == reader.Signature {
				own.Format, own.Delimiter, own.Encoding = format, "", ""
			}
		}
		if found.Kind == container.Workbook {
			own.Format, own.Delimiter, own.Encoding = config.XLSX, "", ""
		}
		own.isEmpty = len(file.Head()) == 0
		return cmp.Or(file.Err(), errEnough)
	})
	if _, isTyped := typedFormats[own.Format]; err != nil || isTyped || own.isEmpty {
		return own, err
	}
	asCells := config.Reading{Format: config.CSV, Delimiter: own.Delimiter, Encoding: own.Encoding}
	if own.Format == config.XLSX {
		asCells = config.Reading{Format: config.XLSX, Sheet: own.Sheet}
	}
	err = s.eachText(asCells, func(file container.Part, r *row.Row) error {
		text, err := lines.Open(file, r.Source.Encoding)
		switch {
		case err != nil:
			return err
		case own.Format != config.XLSX && given.Delimiter == "" && isJSON(file.Name, text):
			sniffJSON(&own.Reading, file.Name, text)
		default:
			own.width = sniffCells(&own.Reading, r.Source.Reading, delimited.FirstLines(lines.NewReader(text, r.Source.Encoding), r.Source.Delimiter))
		}
		return errEnough
	})
	return own, err
}

// commonReading is that of the newest sample. Where samples differ in their title, the screen finds the header file by file.
// The largest says where the records are, since a file of one record with an array can look like a file of that array's items.
func commonReading(starts []start) config.Reading {
	filled := slices.DeleteFunc(slices.Clone(starts), func(each start) bool { return each.isEmpty })
	if len(filled) == 0 {
		return starts[0].Reading
	}
	common := filled[len(filled)-1].Reading
	common.Records = slices.MaxFunc(filled, func(a, b start) int { return cmp.Compare(a.size, b.size) }).Records
	for _, each := range filled {
		if each.SkipLines != common.SkipLines && common.HasHeader() {
			common.SkipLines = 0
		}
		if each.Format == config.JSON && common.Format == "" {
			common.Format = config.JSON
		}
	}
	return common
}

var (
	startsLikeJSON = regexp.MustCompile(`^[\s\x1e]*(null\s*)*(\{\s*["}]|\[\s*(\{|\]|null))`)
	namedJSON      = regexp.MustCompile(`(?i)\.(json|ndjson|jsonl)\b`)
	namedByLine    = regexp.MustCompile(`(?i)\.(ndjson|jsonl)\b`)
	idName         = regexp.MustCompile(`(?i)^_?(uu)?id$`)
)

func isJSON(name string, text *bufio.Reader) bool {
	head, _ := text.Peek(1024) // An error comes again with the first read.
	return startsLikeJSON.Match(head) || namedJSON.MatchString(path.Base(name))
}

func sniffJSON(reading *config.Reading, name string, text *bufio.Reader) {
	layout := jsonfile.LayoutOf(text)
	if layout != jsonfile.InAnArray && !namedByLine.MatchString(path.Base(name)) {
		reading.Records = findRecords(text)
	}
	if layout != jsonfile.OneToALine || reading.Records != "" {
		reading.Format = config.JSON
	}
}

// findRecords returns the path of the longest array of objects in a file that is one object around
// its records, as an API's answer is. An object with an id is a record itself.
func findRecords(text io.Reader) string {
	decoder := jsontext.NewDecoder(text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	best, longest := "", 0
	var walk func(at string) error
	walk = func(at string) error {
		kind := decoder.PeekKind()
		if kind != '{' && kind != '[' {
			return decoder.SkipValue()
		}
		_, err := decoder.ReadToken()
		for objects := 0; err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; {
			if kind == '{' {
				err = walkMember(decoder, at, walk)
				continue
			}
			if decoder.PeekKind() == '{' {
				objects++
			}
			if objects > longest {
				best, longest = at, objects
			}
			err = decoder.SkipValue()
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
		return err
	}
	if walk("$") != nil {
		return ""
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return ""
	}
	return best
}

func walkMember(decoder *jsontext.Decoder, at string, walk func(at string) error) error {
	key, err := decoder.ReadToken()
	switch {
	case err != nil:
		return err
	case at == "$" && idName.MatchString(key.String()):
		return errEnough
	}
	return walk(at + schema.StepTo(key.String()))
}

// sniffCells takes the delimiter that cuts the most lines into the same number of cells. The first
// such line is the header, unless it holds data. It returns that number if there is no header.
func sniffCells(reading *config.Reading, asCSV config.Reading, candidates []lines.Line) int {
	if reading.Format = asCSV.Format; len(candidates) == 0 {
		return 0
	} else if delimited.FieldsLine(candidates) >= 0 {
		sniffLog(reading, candidates)
		return 0
	}
	delimiters := delimited.UsualDelimiters
	if declared, found := delimited.ExcelSeparator(candidates[0]); found {
		delimiters, candidates = []string{declared}, candidates[min(1, len(candidates)-1):]
	}
	if asCSV.Stated.Delimiter {
		delimiters = []string{asCSV.Delimiter}
	}
	best := table{delimiter: delimiters[0], width: 1}
	for _, delimiter := range delimiters {
		if t := tableOf(asCSV, candidates, delimiter); t.width > 1 && (t.first == 0 || t.lines > 1) && cmp.Or(t.lines-best.lines, t.filled-best.filled) > 0 {
			best = t
		}
	}
	switch reading.Delimiter = best.delimiter; best.delimiter {
	case "\t":
		reading.Format, reading.Delimiter = config.TSV, ""
	case ",":
		reading.Delimiter = ""
	}
	if best.first > 0 || len(delimiters) == 1 { // Blank lines need no setting.
		reading.SkipLines = int(candidates[best.first].Number - 1)
	}
	if cells, _ := delimited.SplitAt(asCSV, candidates, best.first, best.delimiter); holdsData(cells) {
		reading.Header = new(false)
		return best.width
	}
	return 0
}

// sniffLog takes a file with a #Fields: line. Such a log has a dash for NULL and no quoting, unless it is CSV as Exchange's is.
func sniffLog(reading *config.Reading, candidates []lines.Line) {
	if bytes.ContainsRune(candidates[delimited.FieldsLine(candidates)].Text, ',') {
		return
	}
	if slices.ContainsFunc(candidates, func(l lines.Line) bool { return !delimited.IsDirective(l) && bytes.ContainsRune(l.Text, '\t') }) {
		reading.Format = config.TSV
	} else {
		reading.Delimiter = cmp.Or(reading.Delimiter, " ")
	}
	reading.Quotes, reading.NullMarkers = new(false), []string{"-"}
}

// table is the shape that a delimiter gives to a file's first lines.
type table struct {
	delimiter string
	// width is the commonest number of cells, and lines how many have it.
	width, lines int
	// first is the line on which the table starts, and filled counts its cells that are not empty.
	first, filled int
}

func tableOf(asCSV config.Reading, candidates []lines.Line, delimiter string) table {
	t, counts := table{delimiter: delimiter}, map[int]int{}
	widths, filled := make([]int, len(candidates)), make([]int, len(candidates))
	isRow := make([]bool, len(candidates))
	for i := range candidates {
		cells, ok := delimited.SplitAt(asCSV, candidates, i, delimiter)
		if !ok { // Its quoting needs a setting that is found later.
			cells = nil
			for text := range bytes.SplitSeq(candidates[i].Text, []byte(delimiter)) {
				cells = append(cells, delimited.Cell{Text: text})
			}
		}
		widths[i], filled[i] = len(cells), delimited.FilledCells(cells)
		isRow[i] = filled[i] > 1 && holdsData(cells[:1])
		counts[widths[i]]++
		if widths[i] > 1 && cmp.Or(counts[widths[i]]-t.lines, widths[i]-t.width) > 0 && (ok || t.lines == 0 || widths[i] == t.width) {
			t.width, t.lines = widths[i], counts[widths[i]]
		}
	}
	fullest := slices.Max(filled)
	// A title has few cells, or a spreadsheet has padded it with empty ones. Rows may end in one delimiter more.
	for t.first < len(candidates)-1 && !isRow[t.first] && (widths[t.first] < t.width && filled[t.first] < fullest || 2*filled[t.first] <= min(fullest, t.width)) {
		t.first++
	}
	// A longer title, such as "Date,2026-10-01,", is set off from a fuller header by an empty line.
	if gap := t.first + slices.Index(filled[t.first:], 0); gap > t.first && gap+1 < len(filled) && filled[gap+1] > slices.Max(filled[:gap]) {
		if cells, _ := delimited.SplitAt(asCSV, candidates, gap+1, delimiter); !holdsData(cells) && !slices.Contains(isRow[:gap], true) {
			t.first = gap + 1
		}
	}
	t.filled = filled[t.first]
	return t
}

var year = regexp.MustCompile(`^(19|20)\d\d$`)

// holdsData reports whether a line has a number, a time or an e-mail address. Years and plain dates can head the columns of a report.
func holdsData(cells []delimited.Cell) bool {
	for i, c := range cells {
		text := bytes.TrimSpace(c.Text)
		found := formOf(text)
		isValue := found > plainText && found != code && found != nullWord && (found != boolean || len(text) > 1)
		headsReport := i > 0 && (found == isoDate || found == unorderedDate || year.Match(text))
		if isValue && !headsReport || string(text) == `\N` || address.Match(text) {
			return true
		}
	}
	return false
}
