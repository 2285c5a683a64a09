package row

import (
	"cmp"
	"slices"

	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file sums up what the columns have seen, once the rows of a file have been read.

// absentColumns lists the declared fields that no record has, where the record around them was there.
// Key columns come first, so that the list's bound never hides one.
func (r *Row) absentColumns() []string {
	var keys, others []string
	r.root.walk(func(parent *record, c *Column) bool {
		if c.seen != 0 {
			return true
		}
		_, declared := r.Source.Columns.Fields.At(c.path) // An added field is not.
		switch path := c.dotted(); {
		case !parent.opened || c.OftenAbsent || !declared:
		case r.RoleOf(c) != "":
			keys = append(keys, path)
		default:
			others = append(others, path)
		}
		return false
	})
	absent := append(keys, others...)
	return absent[:min(len(absent), report.KeptNames)]
}

// checkHasFields refuses a file of one row such as {}, which would load a row of NULLs and replace the rows of an earlier upload.
func (r *Row) checkHasFields() error {
	if slices.ContainsFunc(r.root.columns, func(c *Column) bool { return c.seen != 0 && !c.FromPath }) {
		return nil
	}
	return report.Refuse("its only record has no field; upload it again, or write a null for a field if a row of NULLs is meant")
}

func (r *Row) checkUnitsAndCurrencies() error {
	var err error
	r.root.walk(func(_ *record, c *Column) bool {
		err = cmp.Or(err, c.Values.Check(c.path))
		return true
	})
	return err
}

func (r *Row) fill(rows int64) report.Fill {
	r.uncount()
	levels, withData := map[string]report.Level{}, r.rowsWithData(rows)
	r.root.walk(func(_ *record, c *Column) bool {
		switch path := c.dotted(); {
		case c.FromPath: // Its value says nothing of what the producer writes.
			levels[path] = report.Sometimes
		case slices.Contains(r.neededByDeletes, c.path[0]):
			levels[path] = report.LevelOf(c.filledRows, rows)
		default:
			levels[path] = report.LevelOf(c.filledRows, withData)
		}
		return true
	})
	var fill []byte
	for _, path := range r.Source.FileColumns(nil).Paths() {
		fill = append(fill, byte(levels[path]))
	}
	return report.Fill(fill)
}

// fewBareRows is how many rows may pass for deletes, however few others there are.
const fewBareRows = 20

// rowsWithData estimates how many rows are no deletes, which only BigQuery can tell for sure. A delete often has
// just the columns that it needs, so the fullest other column counts the rest, unless that leaves out most rows.
func (r *Row) rowsWithData(rows int64) int64 {
	var fullest int64
	for _, c := range r.root.columns {
		if !c.FromPath && !slices.Contains(r.neededByDeletes, c.Name) {
			fullest = max(fullest, c.filledRows)
		}
	}
	if bare := rows - fullest; r.Source.DeleteWhen != "" && bare < max(fewBareRows, fullest) {
		return fullest
	}
	return rows
}

// misreadColumns says by the name of each top-level column why BigQuery's own reader would misread it.
func (r *Row) misreadColumns() (columns map[string]report.Oddity) {
	r.root.walk(func(_ *record, c *Column) bool {
		if c.Values.Oddity != "" {
			if columns == nil {
				columns = map[string]report.Oddity{}
			}
			columns[c.path[0]] = c.Values.Oddity
		}
		return c.Stored()
	})
	return columns
}

// learnColumns takes over what the columns of a fork have seen.
func (r *Row) learnColumns(own, fork *record) {
	own.opened = own.opened || fork.opened
	for i, c := range own.columns {
		theirs := fork.columns[i]
		if theirs.seen != 0 {
			r.stamps++ // It is no record's stamp.
			c.seen = r.stamps
		}
		c.filledRows, theirs.filledRows = c.filledRows+theirs.filledRows, 0
		c.Values.LearnFrom(theirs.Values)
		if c.members != nil {
			r.learnColumns(c.members, theirs.members)
		}
	}
}
