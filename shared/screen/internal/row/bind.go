package row

import (
	"slices"

	"github.com/freshet-data/freshet/shared/screen/report"
)

// Binding says what the rows need of one top-level field of a file whose fields are the same in every record.
// If it has neither a column nor an undeclared field, the field must be given to ReadObject, with the others of its kind.
type Binding struct {
	// Column is set if the field alone fills that column, and nothing else.
	Column *Column
	// Undeclared is set if none of its values is needed.
	Undeclared *Undeclared
}

// Bind matches the names of such fields to the columns, as ReadObject would.
func (r *Row) Bind(names []string) []Binding {
	fills, filledBy, mappedFrom := make([][]*Column, len(names)), map[*Column]int{}, map[string][]*Column{}
	for _, c := range r.root.mapped {
		for _, path := range c.FromPaths() {
			mappedFrom[path[0].Name] = append(mappedFrom[path[0].Name], c)
			if len(path) > 1 && slices.Contains(names, path[0].Name) {
				filledBy[c]++ // A part of a field is no whole one.
			}
		}
	}
	for i, name := range names {
		if at := r.root.find([]byte(name)); at >= 0 {
			fills[i] = []*Column{r.root.named[at]}
		} else if c := r.root.findLoosely([]byte(name)); c != nil {
			fills[i] = []*Column{c}
		}
		for _, c := range append(fills[i], mappedFrom[name]...) {
			filledBy[c]++
		}
		fills[i] = append(fills[i], mappedFrom[name]...)
	}
	bindings := make([]Binding, len(names))
	for i, name := range names {
		switch {
		case len(fills[i]) == 1 && filledBy[fills[i][0]] == 1 && fills[i][0].single:
			c := fills[i][0]
			if bindings[i].Column = c; len(c.From) == 0 && !r.Declares(name) {
				c.Values.Misread(report.OtherName)
			}
		case len(fills[i]) > 0 || r.IsDay([]byte(name)) || r.useOf(nil, []byte(name)) != unused:
		default:
			if u := r.Undeclared(name); u.isIgnored || r.undeclared.types == nil {
				bindings[i].Undeclared = u
			}
		}
	}
	return bindings
}
