package mart

import (
	"embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
)

//go:embed sql
var sqlFiles embed.FS

var statements = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		// GoogleSQL reads every escape that Go writes.
		"text": strconv.Quote,
		"list": func(columns []column) string {
			names := make([]string, len(columns))
			for i, c := range columns {
				names[i] = c.String()
			}
			return strings.Join(names, ", ")
		},
	}).ParseFS(sqlFiles, "sql/*.sql"))
})

// render fills in an embedded statement. Its data holds only quoted names, literals and the user's own SQL.
func render[T any](file string, data T) string {
	var text strings.Builder
	if err := statements().ExecuteTemplate(&text, file, data); err != nil {
		panic(err) // The templates are embedded and their data is typed, so this is a bug.
	}
	return strings.TrimSpace(text.String())
}

// statement is what the statements of a build are made from.
type statement struct {
	Table, Staging string
	// Type is TABLE, VIEW or the like.
	Type        string
	Replace     bool
	Columns     []column
	Key         []column
	Partition   string
	Cluster     []column
	Description string
	Labels      []label
	Query       string
	Day         civil.Date
}

type label struct{ Key, Value string }

// column prints as a quoted identifier.
type column schema.Field

func (c column) String() string { return schema.Quote(c.Name) }

// Assigned names the column on the left of SET, where "stored" alone would mean the whole row.
func (c column) Assigned() string {
	if strings.EqualFold(c.Name, "stored") {
		return "stored." + c.String()
	}
	return c.String()
}

// HasNaN reports whether the column can hold a value that does not equal itself.
func (c column) HasNaN() bool { return c.Type == schema.Float64 }

// FullType formats the type as DDL does, with a record's members.
func (c column) FullType() string {
	if c.Type != schema.Record {
		return schema.Field(c).TypeName()
	}
	var members []string
	for _, member := range columns(c.Fields) {
		members = append(members, member.String()+" "+member.FullType())
	}
	name := "STRUCT<" + strings.Join(members, ", ") + ">"
	if c.Mode == schema.Repeated {
		return "ARRAY<" + name + ">"
	}
	return name
}

func columns(fields schema.Schema) []column {
	var list []column
	for _, field := range fields {
		list = append(list, column(field))
	}
	return list
}

// named picks columns by name, without repeats. One that fields lacks has no type.
func named(fields schema.Schema, names ...string) []column {
	var list []column
	for _, name := range names {
		field, _ := fields.Find(name)
		field.Name = name
		if !slices.ContainsFunc(list, func(c column) bool { return strings.EqualFold(c.Name, name) }) {
			list = append(list, column(field))
		}
	}
	return list
}
