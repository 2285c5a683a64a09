package schema

import (
	"strings"

	"cloud.google.com/go/bigquery"
)

var wireTypes = map[Type]bigquery.FieldType{
	Int64: bigquery.IntegerFieldType, Float64: bigquery.FloatFieldType, Bool: bigquery.BooleanFieldType,
}

// BigQuery converts the schema for Google's client.
func (s Schema) BigQuery() bigquery.Schema {
	return s.Over(nil)
}

// Over converts the schema for an update of a table that now has the stored one. What Field does
// not model, such as policy tags and default values, is carried over.
func (s Schema) Over(stored bigquery.Schema) bigquery.Schema {
	existing := FromBigQuery(stored).Positions()
	var out bigquery.Schema
	for _, f := range s {
		var field bigquery.FieldSchema
		if i, exists := existing[strings.ToLower(f.Name)]; exists {
			field = *stored[i]
		}
		field.Name, field.Description = f.Name, f.Description
		field.Required, field.Repeated = f.Mode == Required, f.Mode == Repeated
		field.MaxLength, field.Precision, field.Scale = int64(f.MaxLength), int64(f.Precision), int64(f.Scale)
		field.Schema = f.Fields.Over(field.Schema)
		field.Type = bigquery.FieldType(f.Type)
		if wire, ok := wireTypes[f.Type]; ok {
			field.Type = wire
		}
		if f.Type == Range {
			field.RangeElementType = &bigquery.RangeElementType{Type: bigquery.FieldType(f.Element.Type)}
		}
		out = append(out, &field)
	}
	return out
}

// FromBigQuery converts a schema that Google's client returned.
func FromBigQuery(fields bigquery.Schema) Schema {
	var out Schema
	for _, f := range fields {
		field := Field{
			Name: f.Name, Type: canonical(string(f.Type)), Description: f.Description, Fields: FromBigQuery(f.Schema),
			MaxLength: Bound(f.MaxLength), Precision: Bound(f.Precision), Scale: Bound(f.Scale),
		}
		switch {
		case f.Repeated:
			field.Mode = Repeated
		case f.Required:
			field.Mode = Required
		}
		if f.RangeElementType != nil {
			field.Element.Type = canonical(string(f.RangeElementType.Type))
		}
		out = append(out, field)
	}
	return out
}
