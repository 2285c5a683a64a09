package delimited

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// header says what each position of a delimited record holds.
type header struct {
	headings []heading
	// filled lists the columns that the file has, in its order.
	filled []filledColumn
	// padded says that the header has a space after each delimiter, so the rows' spaces are layout too.
	padded bool
	// line is the header as it is written, and number where it is.
	line   string
	number int64
}

type heading struct {
	// written is the header's cell. The name is the same, with _2 or _3 after a repeat, or (column 4) for a blank one.
	written, name string
	// repeats is the position of the first heading of this name, plus one.
	repeats int
	// taken says that a column reads the position.
	taken bool
}

// filledColumn takes the first of its cells that is not NULL.
type filledColumn struct {
	// index is its place among the row's columns.
	index int
	cells []int
}

// Unnamed is the name of a position that has none.
func Unnamed(position int) string { return fmt.Sprintf("(column %d)", position+1) }

// byPosition is the header of a file that has none.
func (t *Table) byPosition() header {
	var h header
	for i, c := range t.row.Columns()[:len(t.row.Source.FileColumns(nil))] {
		if !c.FromPath {
			h.filled = append(h.filled, filledColumn{i, []int{len(h.headings)}})
			h.headings = append(h.headings, heading{written: c.Name, name: c.Name, taken: true})
		}
	}
	return h
}

// wantedName is a name by which a column can be found in the header, and where it was found.
type wantedName struct {
	index    int
	name     string
	position int
}

func (t *Table) wantedNames() []wantedName {
	var wanted []wantedName
	for i, c := range t.row.Columns() {
		if len(c.From) == 0 {
			wanted = append(wanted, wantedName{i, c.Name, -1})
		}
		for _, path := range c.FromPaths() {
			wanted = append(wanted, wantedName{i, strings.TrimSpace(path[0].Name), -1})
		}
	}
	return wanted
}

// byName matches a header's cells to the columns: first the very same names, then similar ones.
func (t *Table) byName(cells []Cell) header {
	wanted := t.wantedNames()
	h := header{headings: nameHeadings(cells, wanted)}
	h.padded = len(cells) > 1 && !slices.ContainsFunc(cells[1:], func(c Cell) bool { return !bytes.HasPrefix(c.Text, []byte{' '}) })
	for _, reduce := range []func(string) string{func(name string) string { return name }, schema.Loose} {
		free := map[string]int{}
		for i, each := range slices.Backward(h.headings) {
			if !each.taken {
				free[reduce(each.name)] = i
			}
		}
		for i, w := range wanted {
			if position, found := free[reduce(w.name)]; found && w.position < 0 {
				wanted[i].position, h.headings[position].taken = position, true
			}
		}
	}
	for _, w := range wanted {
		switch last := len(h.filled) - 1; {
		case w.position < 0:
		case last >= 0 && h.filled[last].index == w.index:
			h.filled[last].cells = append(h.filled[last].cells, w.position)
		default:
			h.filled = append(h.filled, filledColumn{w.index, []int{w.position}})
		}
	}
	slices.SortStableFunc(h.filled, func(a, b filledColumn) int { return a.cells[0] - b.cells[0] })
	return h
}

// nameHeadings gives each position a name of its own. One that is only similar to an earlier one
// counts as a repeat too, unless a column asks for just that name.
func nameHeadings(cells []Cell, wanted []wantedName) []heading {
	headings := make([]heading, len(cells))
	unclaimed, inUse := map[string]bool{}, map[string]bool{}
	for _, w := range wanted {
		unclaimed[w.name] = true
	}
	for i, c := range cells {
		headings[i].written = string(bytes.TrimSpace(c.Text))
		inUse[schema.Loose(headings[i].written)] = true
	}
	first, count := map[string]int{}, map[string]int{}
	for i := range headings {
		h := &headings[i]
		loose := schema.Loose(h.written)
		switch h.name = h.written; {
		case h.written == "":
			h.name = Unnamed(i)
		case first[loose] == 0:
			first[loose], count[loose] = i+1, 1
		case !unclaimed[h.written]:
			for h.repeats = first[loose]; inUse[schema.Loose(h.name)]; h.name = fmt.Sprintf("%s_%d", h.written, count[loose]) {
				count[loose]++
			}
		}
		delete(unclaimed, h.written)
	}
	return headings
}

// checkHeader refuses a header under which rows would load wrongly, and names the undeclared fields as they are reported.
func (t *Table) checkHeader() error {
	h, number := t.header, t.header.number
	if number == 0 { // The file has no header line.
		return nil
	}
	for i, each := range h.headings {
		if each.taken || t.row.Source.Ignores(each.name) {
			continue
		}
		// A plain name can be a column of the Source table too.
		if plain := schema.Underscored(each.name); schema.IsPlain(plain) && !t.row.Declares(plain) {
			h.headings[i].name = plain
		}
		if each.repeats > 0 && h.headings[each.repeats-1].taken && t.row.Source.UnknownFields != config.Add {
			return report.Refuse("the header on line %d names %s twice, and the repeat goes by %q; declare {name: %s, type: STRING, from: %[3]q}, or list that name in ignore_fields",
				number, h.headings[each.repeats-1].written, each.name, t.row.Source.ColumnFor(each.name).Name)
		}
	}
	present := map[int]bool{}
	for _, filled := range h.filled {
		present[filled.index] = true
	}
	for i, c := range t.row.Columns() {
		role := t.row.RoleOf(c)
		otherwise := ", or mark it often_absent: true if NULL is meant"
		if c.Mode == schema.Required {
			role, otherwise = "REQUIRED", ""
		}
		if !present[i] && !c.FromPath && role != "" {
			return report.Refuse("the header on line %d lacks %s, which is %s; add it, or give the column from: with the name as it is written%s", number, c.Name, role, otherwise)
		}
	}
	return nil
}
