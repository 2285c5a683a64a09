package guess

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
)

// This file chooses the settings that a delimited file's flaws call for. Each changes how all rows are read, so one odd row is no reason.

// dialect is what the rows of all samples show.
type dialect struct {
	// cures counts the flawed rows that each would help.
	cures map[delimited.Cure]int
	// footers has the length of that of each file that was read to its end.
	footers []int
	// nulls counts the cells that are \N. Of other cells with backslashes, escaped counts those that a dump could have written.
	nulls, escaped, unescaped     int
	hasQuotedCells, hasBlankCells bool
}

var dumpEscapes = regexp.MustCompile(`^([^\\]|\\[\\0btnrZ"',;|])*$`)

func (d *dialect) see(cells []delimited.Cell, flaw *delimited.Flaw) {
	if flaw != nil {
		if d.cures == nil {
			d.cures = map[delimited.Cure]int{}
		}
		d.cures[flaw.Cure]++
		return
	}
	for _, c := range cells {
		switch d.hasQuotedCells = d.hasQuotedCells || c.IsQuoted(); {
		case len(c.Text) == 0:
			d.hasBlankCells = d.hasBlankCells || !c.IsQuoted()
		case bytes.IndexByte(c.Text, '\\') < 0:
		case string(c.Text) == `\N`:
			d.nulls++
		case dumpEscapes.Match(c.Text):
			d.escaped++
		default:
			d.unescaped++
		}
	}
}

// adjust changes the one setting that the samples call for next, and reports whether there was one.
func (d *dialect) adjust(reading *config.Reading) bool {
	mayEscape := reading.Escape == "" && reading.Format != config.XLSX && d.unescaped == 0
	switch {
	case mayEscape && (d.cures[delimited.Backslashes] > 0 || d.nulls > 1 && reading.Format == config.TSV):
		reading.Escape = config.Backslash
	case d.cures[delimited.CloudSQLNulls] > 0:
		reading.NullMarkers = append(slices.Clip(reading.NullMarkers), delimited.CloudSQLNull)
	case d.cures[delimited.NoQuotes] > 0 && !d.hasQuotedCells && (reading.Format == config.TSV || d.cures[delimited.NoQuotes] > 1):
		reading.Quotes = new(false)
	case len(d.footers) > 0 && slices.Min(d.footers) > 0 && reading.SkipLastLines == 0:
		reading.SkipLastLines = slices.Min(d.footers)
	case d.cures[delimited.JaggedRows] > 1:
		reading.JaggedRows = true
	default:
		return false
	}
	return true
}

func (p *Proposal) askAboutBackslashes(seen *survey) {
	if d := seen.dialect; p.Reading.Escape == "" && p.Reading.Format != config.XLSX && d.nulls > 0 && d.escaped > 0 && d.unescaped == 0 {
		p.Questions = append(p.Questions, Question{
			Text:    `do backslashes start escapes such as \t, as in a database's dump?`,
			Answers: []Answer{{"escape: backslash", func(r *config.Reading) { r.Escape = config.Backslash }}},
		})
	}
}
