package avrofile

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/avro"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// fullName is what a union calls a branch: a named type's full name, or else the name of its kind.
func fullName(n *avro.SchemaNode) string {
	switch {
	case !slices.Contains([]string{"record", "error", "enum", "fixed"}, n.Type):
		return n.Type
	case n.Namespace == "" || strings.Contains(n.Name, "."):
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

// register notes the named types. A schema defines each before it refers to it, perhaps by its short name.
func (r *reader) register(n *avro.SchemaNode, namespace string) {
	if n == nil {
		return
	}
	if name := fullName(n); name != n.Type {
		r.named[name], namespace = n, name[:strings.LastIndexByte(name, '.')+1]
	} else if r.named[namespace+n.Type] != nil {
		n.Type = namespace + n.Type
	}
	for i := range n.Fields {
		r.register(&n.Fields[i].Type, namespace)
	}
	for i := range n.Branches {
		r.register(&n.Branches[i], namespace)
	}
	r.register(n.Items, namespace)
	r.register(n.Values, namespace)
}

func (r *reader) resolve(n *avro.SchemaNode) *avro.SchemaNode { return cmp.Or(r.named[n.Type], n) }

// withoutNull returns the one other type of a union with null, and any other type as it is.
func (r *reader) withoutNull(n *avro.SchemaNode) *avro.SchemaNode {
	others := slices.DeleteFunc(slices.Clone(n.Branches), func(branch avro.SchemaNode) bool { return branch.Type == "null" })
	if len(others) == 1 {
		n = &others[0]
	}
	return r.resolve(n)
}

func (r *reader) Columns() schema.Schema {
	room := schema.MaxColumns
	return r.fields(r.record, nil, &room)
}

var (
	logicalTypes = map[string]schema.Type{
		"date": schema.Date, "time-millis": schema.Time, "time-micros": schema.Time, "duration": schema.Interval, "uuid": schema.String,
		"timestamp-millis": schema.Timestamp, "timestamp-micros": schema.Timestamp, "timestamp-nanos": schema.Timestamp,
		"local-timestamp-millis": schema.DateTime, "local-timestamp-micros": schema.DateTime, "local-timestamp-nanos": schema.DateTime,
		"datetime": schema.DateTime, // BigQuery's exports mark a string so.
	}
	plainTypes = map[string]schema.Type{
		"null": schema.String, "boolean": schema.Bool, "int": schema.Int64, "long": schema.Int64, "float": schema.Float64, "double": schema.Float64,
		"string": schema.String, "enum": schema.String, "bytes": schema.Bytes, "fixed": schema.Bytes,
	}
)

// field types a value inside the enclosing records. A record that holds itself is JSON, as is a union of unlike
// types. So is any record once the room for columns is used up, since a short schema can stand for millions.
func (r *reader) field(n *avro.SchemaNode, enclosing []*avro.SchemaNode, room *int) schema.Field {
	n = r.withoutNull(n)
	*room--
	switch {
	case n.LogicalType == "decimal" && n.Precision > 0:
		return schema.Field{Type: typed.DecimalType(n.Precision, n.Scale)}
	case n.Type == "array":
		return typed.ArrayOf(r.field(n.Items, enclosing, room))
	case n.Type == "map":
		value := r.field(n.Values, enclosing, room)
		value.Name = "value"
		return typed.ArrayOf(schema.Field{Type: schema.Record, Fields: schema.Schema{{Name: "key", Type: schema.String}, value}})
	case len(n.Branches) > 0:
		return schema.Field{Type: unionType(n.Branches)}
	case len(n.Fields) == 0 || slices.Contains(enclosing, n) || *room < 0:
		return schema.Field{Type: cmp.Or(logicalTypes[n.LogicalType], plainTypes[n.Type], schema.JSON)}
	}
	return schema.Field{Type: schema.Record, Fields: r.fields(n, enclosing, room)}
}

func (r *reader) fields(n *avro.SchemaNode, enclosing []*avro.SchemaNode, room *int) (fields schema.Schema) {
	for i, each := range n.Fields {
		member := r.field(&n.Fields[i].Type, append(enclosing, n), room)
		member.Name = each.Name
		if utf8.RuneCountInString(each.Doc) <= schema.MaxColumnDescription {
			member.Description = each.Doc
		}
		fields = append(fields, member)
	}
	return fields
}

func unionType(branches []avro.SchemaNode) schema.Type {
	var types []schema.Type
	for _, branch := range branches {
		if branch.Type != "null" {
			types = append(types, cmp.Or(logicalTypes[branch.LogicalType], plainTypes[branch.Type], schema.JSON))
		}
	}
	if types = slices.Compact(types); len(types) == 1 {
		return types[0]
	}
	return schema.JSON
}
