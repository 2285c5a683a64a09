package sqltext

import (
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// Column prints as a quoted identifier.
type Column schema.Field

func (c Column) String() string { return schema.Quote(c.Name) }

// Assigned names the column on the left of SET, where "stored" alone would mean the whole row.
func (c Column) Assigned() string {
	if strings.EqualFold(c.Name, "stored") {
		return "stored." + c.String()
	}
	return c.String()
}

// HasNaN reports whether the column can hold a value that does not equal itself.
func (c Column) HasNaN() bool { return c.Type == schema.Float64 }

// FullType formats the type as DDL does, with a record's members.
func (c Column) FullType() string {
	if c.Type != schema.Record {
		return schema.Field(c).TypeName()
	}
	var members []string
	for _, member := range Columns(c.Fields) {
		members = append(members, member.String()+" "+member.FullType())
	}
	name := "STRUCT<" + strings.Join(members, ", ") + ">"
	if c.Mode == schema.Repeated {
		return "ARRAY<" + name + ">"
	}
	return name
}

// Columns converts all the fields.
func Columns(fields schema.Schema) []Column {
	var list []Column
	for _, field := range fields {
		list = append(list, Column(field))
	}
	return list
}
