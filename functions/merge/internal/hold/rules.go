package hold

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const (
	// UsualDeliveries is how many deliveries make a column usual.
	UsualDeliveries = 7
	// FewestRows is the least size at which a blank column or a smaller table is unlikely to be chance.
	FewestRows = 20
)

const uploadAgain = "upload a corrected file"

func futureDay(c Case) (reason, fix string) {
	switch {
	case c.Day.After(c.Today.AddDays(1)):
		return fmt.Sprintf("its day, %s, is after tomorrow, so its rows would outrank those of every delivery until then", c.Day),
			"if the day is mistyped, upload it under the right one and give this one up"
	case slices.Contains(c.LeftWhileHeld, config.FutureDay):
		return fmt.Sprintf("it came before its day, %s, and has since been deleted", c.Day), "if the day was mistyped, give it up"
	}
	return "", ""
}

func renamedColumn(c Case) (reason, fix string) {
	lacking := slices.DeleteFunc(slices.Clone(c.Absent), func(column string) bool { return c.Usual.Level(column) == report.Never })
	// A producer may send both names for a while. So beside a column that was always there, any field is new that was not.
	known := c.Usual.Unknown
	if slices.ContainsFunc(lacking, func(column string) bool { return c.Usual.Level(column) == report.NearlyAlways }) {
		known = c.Usual.Common
	}
	var fields []string
	for _, field := range c.Profile.Unknown {
		if _, wasDeclared := c.Usual.Fill[field]; !wasDeclared && !slices.Contains(known, field) && !strings.HasSuffix(field, report.OtherItems) {
			fields = append(fields, strconv.Quote(field))
		}
	}
	if c.Rows == 0 || len(lacking) == 0 || len(fields) == 0 {
		return "", ""
	}
	return fmt.Sprintf("it lacks %s, which earlier deliveries filled, and has %s, which is new and would be ignored", phrase.Few(lacking), phrase.Few(fields)),
		"if a column was renamed, list both names in its from, or " + uploadAgain
}

// unfilled returns the columns that have no value in any row, if the rows are enough for that to mean something.
func (c Case) unfilled() (columns []string) {
	for _, column := range slices.Sorted(maps.Keys(c.Profile.Fill)) {
		if c.Rows >= FewestRows && c.Profile.Level(column) == report.Never {
			columns = append(columns, column)
		}
	}
	return c.Source.Expected(columns)
}

// Blank returns those of them that the deliveries before it nearly always filled. A record stands for its fields.
func (c Case) Blank() (columns []string) {
	for _, column := range c.unfilled() {
		isInside := len(columns) > 0 && strings.HasPrefix(column, columns[len(columns)-1]+".")
		if c.Usual.Deliveries >= UsualDeliveries && c.Usual.Level(column) == report.NearlyAlways && !isInside {
			columns = append(columns, column)
		}
	}
	return columns
}

func blankColumn(c Case) (reason, fix string) {
	// A renamed column is blank too, and one hold says it better.
	if renamed, _ := renamedColumn(c); len(c.Blank()) == 0 || renamed != "" && !c.Source.Allows(config.RenamedColumn) {
		return "", ""
	}
	return fmt.Sprintf("all of its %s have NULL in %s, which the last %d deliveries nearly always filled",
		phrase.Counted(c.Rows, "row"), phrase.Few(c.Blank()), UsualDeliveries), uploadAgain
}

func repeatedFile(c Case) (reason, fix string) {
	// In a folder that was written again, the repeat is the file to keep.
	if c.Repeat == nil || len(c.Rewrites) > 0 {
		return "", ""
	}
	return fmt.Sprintf("%q has the same bytes as %q, so those rows would be doubled", path.Base(c.Repeat.Name), c.Repeat.Of), "if it was sent twice, delete it"
}

func rewrittenFolder(c Case) (reason, fix string) {
	if len(c.Rewrites) == 0 && slices.Contains(c.LeftWhileHeld, config.RewrittenFolder) {
		return "it came in place of merged files and has since been deleted too, so a later run may have replaced it", "if one has, give it up"
	} else if len(c.Rewrites) == 0 {
		return "", ""
	}
	var names []string
	for _, name := range c.Rewrites {
		names = append(names, strconv.Quote(name))
	}
	return fmt.Sprintf("what was merged from its folder has gone (%s), so it may be the same rows written again, which would be doubled", phrase.Few(names)),
		"if it replaces those files, retract them, and use mode: mirror for a job that overwrites its output"
}

func shrink(c Case) (reason, fix string) {
	if c.Size == nil || c.Size.After >= c.Size.Before {
		return "", ""
	}
	before, after, share := c.Size.Before, c.Size.After, c.Source.MinSnapshotShare
	left := fmt.Sprintf("it would leave %s in place of the table's %s", phrase.Counted(after, "row"), humanize.Comma(before))
	if fix = "upload the whole of it"; c.Source.Mode.Promise().Deletion == config.RowsGo {
		fix = "put those files back whole"
	}
	switch {
	case after == 0:
		return fmt.Sprintf("it would empty the table, which has %s", phrase.Counted(before, "row")), fix
	case share > 0 && float64(after) < share*float64(before):
		return left + ", which is under min_snapshot_share", fix
	case share == 0 && before >= FewestRows && 2*after < before:
		return left + ", which is under half", fix
	}
	return "", ""
}

func rejectedRows(c Case) (reason, fix string) {
	if c.Rejected <= c.LackedRows || c.Source.MaxBadShare != nil {
		return "", ""
	}
	usual := "a snapshot usually has none"
	if c.LackedRows > 0 {
		usual = "the last snapshot had " + humanize.Comma(c.LackedRows)
	}
	return fmt.Sprintf("the table would lack its %s, where %s", phrase.Counted(c.Rejected, "rejected row"), usual),
		uploadAgain + ", fix the configuration, or state in max_bad_share how many may be missing"
}
