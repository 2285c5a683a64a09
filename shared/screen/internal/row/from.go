package row

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// pathNode is a place in a record that `from` names, or that lies on the way to one.
type pathNode struct {
	members map[string]*pathNode
	items   map[int]*pathNode
	// text is the value there in the record that has the stamp.
	stamp uint64
	text  []byte
	twice bool
	// skippedIn is the stamp of the last record in which the array there had an item that no path names.
	skippedIn uint64
}

// add returns the node at the end of the path.
func (n *pathNode) add(path schema.FieldPath) *pathNode {
	for _, step := range path {
		if n.members == nil {
			n.members, n.items = map[string]*pathNode{}, map[int]*pathNode{}
		}
		if step.Index < 0 {
			n = childAt(n.members, step.Name)
		} else {
			n = childAt(n.items, step.Index)
		}
	}
	return n
}

func childAt[Key comparable](children map[Key]*pathNode, key Key) *pathNode {
	if children[key] == nil {
		children[key] = new(pathNode)
	}
	return children[key]
}

// capture passes over a value, and notes what it has at each node.
func (n *pathNode) capture(c *jsonscan.Cursor, stamp uint64) {
	first := c.Peek()
	start := c.At
	switch {
	case n == nil:
		c.Skip()
		return
	case first == '{' && len(n.members) > 0:
		for more := c.Enter('}'); more; more = c.More('}') {
			n.members[string(c.Key())].capture(c, stamp)
		}
	case first == '[' && len(n.items) > 0:
		n.setNullInside(stamp) // A short array has no such item, which is not a missing field.
		for i, more := 0, c.Enter(']'); more; i, more = i+1, c.More(']') {
			if n.items[i] == nil {
				n.skippedIn = stamp
			}
			n.items[i].capture(c, stamp)
		}
	case c.Null():
		n.setNullInside(stamp)
	default:
		c.Skip()
	}
	n.twice = n.stamp == stamp && n.text != nil
	n.stamp, n.text = stamp, c.Data[start:c.At]
}

func (n *pathNode) setNullInside(stamp uint64) {
	setNull := func(child *pathNode) {
		child.stamp, child.text, child.twice = stamp, nil, false
		child.setNullInside(stamp)
	}
	for _, child := range n.members {
		setNull(child)
	}
	for _, child := range n.items {
		setNull(child)
	}
}

// mappedMembers fills each column that has `from` with the first of its values that is not NULL.
func (r *Row) mappedMembers(of *record, stamp uint64) {
	for _, field := range of.mapped {
		for _, node := range field.from {
			if node.stamp != stamp {
				continue
			}
			r.see(field, stamp)
			c := jsonscan.Cursor{Data: node.text}
			if node.twice {
				r.fail(field.path, "the record has the field that fills this column twice; write it once")
			}
			if node.text != nil && !r.nullFor(&c, field) {
				r.open(field, stamp)
				r.jsonValue(&c, field)
				r.out = append(r.out, ',')
				break
			}
		}
	}
}

// PathsAround lists what `from` may find in the object around the records. A field that fills a column by its name belongs to the record.
func (r *Row) PathsAround() []schema.FieldPath {
	var paths []schema.FieldPath
	for _, c := range r.root.mapped {
		for i, path := range c.FromPaths() {
			if strings.HasPrefix(c.From[i], "$") && !c.OftenAbsent { // A field that records may all lack would get a stranger's value.
				paths = append(paths, path)
			}
		}
	}
	return slices.DeleteFunc(paths, func(path schema.FieldPath) bool { return r.Declares(path[0].Name) })
}

// fieldUse is how much of a file's field `from` takes.
type fieldUse int

const (
	unused fieldUse = iota
	partlyTaken
	taken
)

// fieldUses lists the fields that `from` reads, by their dotted paths.
func fieldUses(root *record) map[string]fieldUse {
	uses := map[string]fieldUse{}
	root.walk(func(parent *record, c *Column) bool {
		for _, path := range c.FromPaths() {
			for i := range path {
				location := locate(parent.path, path[:i+1].Dotted())
				uses[location] = max(uses[location], partlyTaken)
			}
			uses[locate(parent.path, path.Dotted())] = taken
		}
		return true
	})
	return uses
}

func (r *Row) useOf(parent []string, name []byte) fieldUse {
	if len(r.uses) == 0 {
		return unused
	}
	return r.uses[locate(parent, string(name))]
}

// locate gives the dotted path of a field.
func locate(parent []string, name string) string {
	if len(parent) == 0 {
		return name
	}
	return strings.Join(parent, ".") + "." + name
}
