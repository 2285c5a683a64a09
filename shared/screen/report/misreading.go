package report

import (
	"cmp"
	"maps"
)

// This file says where BigQuery's own reader, which the Source table uses, would fail on a file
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

// Note records an oddity of the whole file, unless it has one.
func (m *Misreading) Note(why Oddity) { m.File = cmp.Or(m.File, why) }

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
