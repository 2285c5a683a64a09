package row

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// Column is a field, prepared for the hot loop.
type Column struct {
	schema.Field
	Values *convert.Column
	// FromPath says that the file's name fills it.
	FromPath bool

	// path is the chain of names from the top level down to the field.
	path []string
	// key is `"name":` as the copy has it, and keyInFile as a file most likely does.
	key, keyInFile []byte
	// from holds the places that `from` names.
	from    []*pathNode
	members *record
	// single says that a JSON string or number is a whole value of the field.
	single bool
	// seen and filled hold the stamp of the last record that named the field, and that gave it a value.
	seen, filled uint64
	// at is where that value starts in the row.
	at int
	// filledRows counts the rows in which it has one, and countedIn is the stamp of the last.
	filledRows int64
	countedIn  uint64
}

type record struct {
	path    []string
	columns []*Column
	// named are the columns that a field of their own name fills, and mapped those that have `from`.
	named, mapped, required []*Column
	// byName indexes named, also in lower case.
	byName      map[string]int
	byLooseName map[string]*Column
	// paths is nil unless a column is mapped.
	paths *pathNode
	// opened says that the file has held such a record.
	opened bool
}

// compile prepares the fields at a path. KeyOf gives the name that the copy has for each.
func compile(fields schema.Schema, path []string, rules *convert.Rules, keyOf func(schema.Field) string) *record {
	r := &record{path: path, byName: map[string]int{}, byLooseName: map[string]*Column{}}
	for _, f := range fields {
		c := &Column{Field: f, path: append(slices.Clone(path), f.Name), Values: rules.Column(f)}
		c.key, c.keyInFile = copyKey(keyOf(f)), append(jsonscan.AppendString(nil, []byte(f.Name)), ':')
		c.single = f.Mode != schema.Repeated && f.Type != schema.Record && f.Type != schema.JSON
		if f.Type == schema.Record {
			c.members = compile(f.Fields, c.path, rules, schema.Field.CopyName)
		}
		r.add(c)
	}
	return r
}

// copyKey leaves room after the key, for convert.AppendShort.
func copyKey(name string) []byte { return slices.Grow([]byte(`"`+name+`":`), convert.ShortText) }

// dotted is the column's path in a message.
func (c *Column) dotted() string { return strings.Join(c.path, ".") }

func (r *record) add(c *Column) {
	r.columns = append(r.columns, c)
	if c.Mode == schema.Required {
		r.required = append(r.required, c)
	}
	if len(c.From) == 0 {
		r.byName[c.Name], r.byName[strings.ToLower(c.Name)] = len(r.named), len(r.named)
		r.named, r.byLooseName[schema.Loose(c.Name)] = append(r.named, c), c
		return
	}
	if r.paths == nil {
		r.paths = new(pathNode)
	}
	r.mapped = append(r.mapped, c)
	for _, path := range c.FromPaths() {
		c.from = append(c.from, r.paths.add(path))
	}
}

// claims reports whether `from` names the field, which then fills no column of a merely similar name.
func (r *record) claims(name []byte) bool {
	return r.paths != nil && r.paths.members[string(name)] != nil
}

// find looks a field up in named, ignoring case as BigQuery does. It returns -1 for none.
func (r *record) find(name []byte) int {
	i, found := r.byName[string(name)]
	if !found {
		i, found = r.byName[strings.ToLower(string(name))]
	}
	if !found || r.claims(name) && r.named[i].Name != string(name) {
		return -1
	}
	return i
}

func (r *record) findLoosely(name []byte) *Column {
	if r.claims(name) {
		return nil
	}
	return r.byLooseName[schema.Loose(string(name))]
}

// walk visits the columns, parents first. Returning false passes over a column's members.
func (r *record) walk(visit func(parent *record, c *Column) bool) {
	for _, c := range r.columns {
		if visit(r, c) && c.members != nil {
			c.members.walk(visit)
		}
	}
}
