package screen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
)

// Fill says how often a file's good rows have a value in each declared column. It has one Level for each, in their order.
type Fill string

// Level is how often a column has a value.
type Level byte

// The levels.
const (
	Never        Level = '-'
	Sometimes    Level = 's'
	NearlyAlways Level = 'a' // in nine rows of ten
)

// Levels returns them by dotted path. The source must be the one that read the file.
func (f Fill) Levels(source *config.Source) map[string]Level {
	paths, levels := source.FileColumns(nil).Paths(), map[string]Level{}
	for i := 0; i < len(f) && len(f) == len(paths); i++ {
		levels[paths[i]] = Level(f[i])
	}
	return levels
}

// With returns the fill with other levels for some columns.
func (f Fill) With(source *config.Source, levels map[string]Level) Fill {
	changed, paths := []byte(f), source.FileColumns(nil).Paths()
	for i := 0; i < len(f) && len(f) == len(paths); i++ {
		changed[i] = byte(cmp.Or(levels[paths[i]], Level(f[i])))
	}
	return Fill(changed)
}

// LevelOf is that of a column with a value in some of the rows.
func LevelOf(filled, rows int64) Level {
	switch {
	case filled == 0:
		return Never
	case filled*10 >= rows*9:
		return NearlyAlways
	}
	return Sometimes
}

func (p *pass) fill() Fill {
	if p.summary.Rows == 0 {
		return ""
	}
	p.uncount()
	levels, withData := map[string]Level{}, p.rowsWithData()
	p.root.walk(func(_ *record, c *column) bool {
		switch path := strings.Join(c.path, "."); {
		case c.fromPath: // Its value says nothing of what the producer writes.
			levels[path] = Sometimes
		case slices.Contains(p.neededByDeletes, c.path[0]):
			levels[path] = LevelOf(c.filledRows, p.summary.Rows)
		default:
			levels[path] = LevelOf(c.filledRows, withData)
		}
		return true
	})
	var fill []byte
	for _, path := range p.Source.FileColumns(nil).Paths() {
		fill = append(fill, byte(levels[path]))
	}
	return Fill(fill)
}

// fewBareRows is how many rows may pass for deletes, however few others there are.
const fewBareRows = 20

// rowsWithData estimates how many rows are no deletes, which only BigQuery can tell for sure. A delete often has
// just the columns that it needs, so the fullest other column counts the rest, unless that leaves out most rows.
func (p *pass) rowsWithData() int64 {
	var fullest int64
	for _, c := range p.root.columns {
		if !c.fromPath && !slices.Contains(p.neededByDeletes, c.Name) {
			fullest = max(fullest, c.filledRows)
		}
	}
	if bare := p.summary.Rows - fullest; p.Source.DeleteWhen != "" && bare < max(fewBareRows, fullest) {
		return fullest
	}
	return p.summary.Rows
}

// uncount takes back the values of the last row, unless that was written.
func (p *pass) uncount() {
	if !p.row.isOpen {
		return
	}
	p.row.isOpen = false
	p.root.walk(func(_ *record, c *column) bool {
		if c.countedIn == p.row.serial {
			c.filledRows, c.countedIn = c.filledRows-1, 0
		}
		return true
	})
}
