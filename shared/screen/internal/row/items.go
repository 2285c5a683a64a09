package row

import (
	"slices"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file accounts for the items of an array that `from` passes over, as $.data[0].id does with all but the first.

// pickedArray is an array of which columns take only some items.
type pickedArray struct {
	path schema.FieldPath
	node *pathNode
	// others is the undeclared field that stands for the rest.
	others Undeclared
	// holdsRows says that an item gives the key, or the whole row. Each of the others is then a row that would be lost.
	holdsRows bool
}

// pickedArrays lists those that the top-level columns reach.
func (r *Row) pickedArrays() []pickedArray {
	var arrays []pickedArray
	for _, c := range r.root.mapped {
		for _, path := range c.FromPaths() {
			for i, step := range path {
				if step.Index < 0 || r.takesWhole(path[:i]) || slices.ContainsFunc(arrays, func(a pickedArray) bool { return slices.Equal(a.path, path[:i]) }) {
					continue
				}
				array := pickedArray{path: path[:i], node: r.root.paths.add(path[:i]), holdsRows: r.takesRowFrom(path[:i])}
				if array.others = r.undeclaredAt(nil, array.path.Dotted()+report.OtherItems); !array.others.isIgnored {
					arrays = append(arrays, array)
				}
			}
		}
	}
	return arrays
}

// takesWhole reports whether a column has the value at the path, or one around it.
func (r *Row) takesWhole(path schema.FieldPath) bool {
	return r.Declares(path[0].Name) || slices.ContainsFunc(r.root.mapped, func(c *Column) bool {
		return slices.ContainsFunc(c.FromPaths(), func(from schema.FieldPath) bool { return startsWith(path, from) })
	})
}

func (r *Row) takesRowFrom(array schema.FieldPath) bool {
	all := true
	for _, c := range r.root.columns {
		isInside := slices.ContainsFunc(c.FromPaths(), func(from schema.FieldPath) bool { return startsWith(from, array) })
		if isInside && slices.Contains(r.identity.keyInputs, c.Name) {
			return true
		}
		all = all && (isInside || c.FromPath)
	}
	return all
}

func startsWith(path, start schema.FieldPath) bool {
	return len(start) <= len(path) && slices.Equal(path[:len(start)], start)
}

// checkOtherItems judges the arrays of the record that has just been read.
func (r *Row) checkOtherItems() {
	for i := range r.picked {
		switch array := &r.picked[i]; {
		case array.node.skippedIn != r.stamp:
		case array.holdsRows:
			r.breakRule(reject.Fault{Location: array.path.Dotted(), Message: private.Plain(
				"the array has items that from does not read, whose rows would be lost; set records to the array and let from start at an item, " +
					"or list " + array.others.location + " in ignore_fields")}, "")
		default:
			r.name(&array.others)
		}
	}
}
