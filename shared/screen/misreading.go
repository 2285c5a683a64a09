package screen

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file notes where BigQuery's own reader, which the Source table uses, would fail on a file
// or give other values than the screen does.

// Misreading is what BigQuery's own reader would get wrong in one file.
type Misreading struct {
	// File is set if leaving columns out would not help.
	File Oddity `json:"file,omitempty"`
	// BadRows counts the rows that cannot be read. One that only lacks its key can.
	BadRows int64 `json:"bad_rows,omitempty"`
	// Columns is by the name of the top-level column.
	Columns map[string]Oddity `json:"columns,omitempty"`
}

// IsZero reports whether BigQuery reads the file as the screen does.
func (m Misreading) IsZero() bool { return m.File == "" && m.BadRows == 0 && len(m.Columns) == 0 }

// Replayed returns a file's misreading once its bad rows have been read again.
func (m Misreading) Replayed(replay Misreading) Misreading {
	m.File, m.BadRows = cmp.Or(m.File, replay.File), replay.BadRows
	if len(replay.Columns) > 0 {
		maps.Copy(replay.Columns, m.Columns)
		m.Columns = replay.Columns
	}
	return m
}

// Oddity is a cause of a misreading.
type Oddity string

// The oddities of a file, and then those of a column.
const (
	IsRefused      Oddity = "refused"
	IsRetracted    Oddity = "retracted"
	OddCompression Oddity = "compression"
	OddEncoding    Oddity = "encoding"
	HasBOM         Oddity = "bom"
	OddHeader      Oddity = "header"
	OddLines       Oddity = "lines"
	PaddedQuotes   Oddity = "padded_quotes"
	NotOneToALine  Oddity = "json_layout"
	NoBytes        Oddity = "empty"
	ManyColumns    Oddity = "columns"

	OtherName      Oddity = "name"
	OtherType      Oddity = "type"
	OtherForm      Oddity = "form"
	Cleaned        Oddity = "cleaned"
	LegacyCalendar Oddity = "calendar"
)

var oddityTexts = map[Oddity]string{
	IsRefused:      "it was refused",
	IsRetracted:    "it was retracted",
	OddCompression: "BigQuery reads no compressed file but text in gzip, which must be named .gz as no other file is",
	OddEncoding:    "BigQuery does not read its encoding; write UTF-8",
	HasBOM:         "it has a byte order mark; write UTF-8 without one",
	OddHeader:      "its header repeats a name, or is not where skip_lines and delimiter say",
	OddLines:       "it has lines that are neither rows nor empty, or that end in a lone CR",
	PaddedQuotes:   "it has spaces outside a cell's quotes",
	NotOneToALine:  "it does not have one JSON object per line",
	NoBytes:        "it is empty, which a Parquet file cannot be",
	ManyColumns:    "BigQuery would misread very many of its columns",
	OtherName:      "goes by another name, and BigQuery matches only the very same",
	OtherType:      "has another type than is declared",
	OtherForm:      "has values in a form that BigQuery does not read",
	Cleaned:        "has padding, null markers or CRLF line breaks, which BigQuery would keep",
	LegacyCalendar: "has dates in Spark's legacy calendar, which BigQuery would shift",
}

// Explain is a clause about a file. For the oddity of a column, it reads on from the column's name.
func (o Oddity) Explain() string { return oddityTexts[o] }

func (p *pass) misreadFile(why Oddity) { p.oddity = cmp.Or(p.oddity, why) }

func (c *column) misread(why Oddity) { c.oddity = cmp.Or(c.oddity, why) }

func (p *pass) misreading() Misreading {
	if p.summary.Tombstones > 0 {
		p.misreadFile(OddLines)
	}
	if p.oddity != "" {
		return Misreading{File: p.oddity}
	}
	m := Misreading{BadRows: p.unreadableRows}
	columns := map[string]Oddity{}
	p.root.walk(func(_ *record, c *column) bool {
		if c.oddity != "" {
			columns[c.path[0]] = c.oddity
		}
		return c.Stored()
	})
	if len(columns) > keptNames {
		return Misreading{File: ManyColumns}
	} else if len(columns) > 0 {
		m.Columns = columns
	}
	return m
}

// noteCompression takes the name of a file's signature. The Source table knows gzip by the file's name.
func (p *pass) noteCompression(signature string) {
	compressed := signature == zipFile || decompressors[signature] != nil
	if namedGzip := strings.HasSuffix(p.Object.Name, ".gz") && p.Source.Format != config.Parquet; namedGzip && signature != gzipFile || !namedGzip && compressed {
		p.misreadFile(OddCompression)
	}
}

var byteOrderMarks = [][]byte{utf8BOM, {0xff, 0xfe}, {0xfe, 0xff}}

// noteStart looks at a text file before any of it is read.
func (p *pass) noteStart(file part) {
	switch head := file.head(); {
	case slices.ContainsFunc(byteOrderMarks, func(mark []byte) bool { return bytes.HasPrefix(head, mark) }):
		p.misreadFile(HasBOM)
	case strings.HasPrefix(p.Source.Encoding, "utf-16") && !p.Source.Format.Delimited():
		p.misreadFile(OddEncoding)
	}
}

// noteText looks at what decoding a file's lines has met. Of the legacy encodings BigQuery has Latin-1, for CSV.
func (p *pass) noteText(c charset) {
	switch {
	case c.sawBOM:
		p.misreadFile(HasBOM)
	case c.beyondLatin1, c.recoded && (p.Source.Encoding != "windows-1252" || !p.Source.Format.Delimited()):
		p.misreadFile(OddEncoding)
	}
}

// noteHeader takes the header as it was found on a line, and its cells.
func (p *pass) noteHeader(h header, number int64, cells []cell) {
	if number != int64(p.Source.SkipLines)+1 || h.delimiter != p.Source.Delimiter {
		p.misreadFile(OddHeader)
	}
	for _, filled := range h.filled {
		for _, position := range filled.cells {
			written := string(cells[position].text)
			names := func(path schema.FieldPath) bool { return strings.EqualFold(path[0].Name, written) }
			if !slices.ContainsFunc(filled.FromPaths(), names) && (len(filled.From) > 0 || !strings.EqualFold(filled.Name, written)) {
				filled.misread(OtherName)
			}
		}
	}
	for _, each := range h.headings {
		if each.repeats == 0 || !schema.IsPlain(each.written) {
			continue
		}
		if first := h.headings[each.repeats-1]; first.taken && strings.EqualFold(first.written, each.written) {
			p.misreadFile(OddHeader)
		}
	}
}

// noteCell takes a cell, the text that the column made of it, and the stored bytes of its record.
func (c *column) noteCell(stored cell, text, record []byte) {
	if len(text) != len(stored.text) && c.rawType == "" ||
		stored.quoted && bytes.IndexByte(text, '\n') >= 0 && bytes.IndexByte(text, '\r') < 0 && bytes.IndexByte(record, '\r') >= 0 {
		c.misread(Cleaned)
	}
}

// noteTypes takes the fields of a file that carries its own types.
func (p *pass) noteTypes(inFile schema.Schema) {
	for _, c := range p.root.columns {
		if !p.typesFit(schema.Schema{c.Field}.AsInFiles(), inFile) {
			c.misread(OtherType)
		}
	}
}

func (p *pass) typesFit(declared, inFile schema.Schema) bool {
	for _, f := range declared {
		i := inFile.Index(f.Name)
		if i < 0 {
			continue
		}
		found, want := inFile[i], cmp.Or(RawType(p.Source.Reading, f), f.Type)
		sameType := found.Type == want || want == schema.Timestamp && found.Type == schema.DateTime
		if !sameType || (found.Mode == schema.Repeated) != (f.Mode == schema.Repeated) || !p.typesFit(f.Fields, found.Fields) {
			return false
		}
	}
	return true
}
