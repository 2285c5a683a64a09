package report

import (
	"cmp"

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
