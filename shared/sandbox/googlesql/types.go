package googlesql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
	bq "google.golang.org/api/bigquery/v2"
)

// typeKind is a type's name in GoogleSQL.
type typeKind string

const (
	kindInt        typeKind = "INT64"
	kindFloat      typeKind = "FLOAT64"
	kindNumeric    typeKind = "NUMERIC"
	kindBigNumeric typeKind = "BIGNUMERIC"
	kindBool       typeKind = "BOOL"
	kindString     typeKind = "STRING"
	kindBytes      typeKind = "BYTES"
	kindDate       typeKind = "DATE"
	kindTime       typeKind = "TIME"
	kindDatetime   typeKind = "DATETIME"
	kindTimestamp  typeKind = "TIMESTAMP"
	kindGeography  typeKind = "GEOGRAPHY"
	kindInterval   typeKind = "INTERVAL"
	kindJSON       typeKind = "JSON"
	kindRange      typeKind = "RANGE"
	kindArray      typeKind = "ARRAY"
	kindStruct     typeKind = "STRUCT"
)

var scalarKinds = map[typeKind]struct {
	analyzer gsql.TypeKind
	duck     string
}{
	kindInt:        {gsql.TypeKindTypeInt64, "BIGINT"},
	kindFloat:      {gsql.TypeKindTypeDouble, "DOUBLE"},
	kindNumeric:    {gsql.TypeKindTypeNumeric, "DECIMAL(38,9)"},
	kindBigNumeric: {gsql.TypeKindTypeBignumeric, "VARCHAR"},
	kindBool:       {gsql.TypeKindTypeBool, "BOOLEAN"},
	kindString:     {gsql.TypeKindTypeString, "VARCHAR"},
	kindBytes:      {gsql.TypeKindTypeBytes, "BLOB"},
	kindDate:       {gsql.TypeKindTypeDate, "DATE"},
	kindTime:       {gsql.TypeKindTypeTime, "TIME"},
	kindDatetime:   {gsql.TypeKindTypeDatetime, "TIMESTAMP"},
	kindTimestamp:  {gsql.TypeKindTypeTimestamp, "TIMESTAMP"},
	kindGeography:  {gsql.TypeKindTypeGeography, "VARCHAR"},
	kindInterval:   {gsql.TypeKindTypeInterval, "VARCHAR"},
	kindJSON:       {gsql.TypeKindTypeJson, "VARCHAR"},
	kindRange:      {gsql.TypeKindTypeRange, "VARCHAR"},
}

var (
	legacyNames = map[typeKind]string{kindInt: "INTEGER", kindFloat: "FLOAT", kindBool: "BOOLEAN", kindStruct: "RECORD"}
	typeAliases = map[string]typeKind{
		"INTEGER": kindInt, "FLOAT": kindFloat, "BOOLEAN": kindBool, "RECORD": kindStruct,
		"DECIMAL": kindNumeric, "BIGDECIMAL": kindBigNumeric,
	}
)

func kindNamed(name string) typeKind {
	name = strings.ToUpper(name)
	kind := cmp.Or(typeAliases[name], typeKind(name))
	if _, ok := scalarKinds[kind]; !ok && kind != kindStruct && kind != kindArray {
		panic(invalid("Unknown type %q", name))
	}
	return kind
}

// heldAsText reports whether DuckDB sees only the canonical text of this kind's values.
func (k typeKind) heldAsText() bool { return k != kindString && scalarKinds[k].duck == "VARCHAR" }

type sqlType struct {
	kind   typeKind
	elem   *sqlType // of an ARRAY or a RANGE
	fields []structField
}

type structField struct {
	name string
	typ  *sqlType
}

var (
	boolType   = &sqlType{kind: kindBool}
	intType    = &sqlType{kind: kindInt}
	stringType = &sqlType{kind: kindString}
)

func arrayOf(elem *sqlType) *sqlType { return &sqlType{kind: kindArray, elem: elem} }

// contains reports whether the type, or one inside it, is of one of the kinds.
func (t *sqlType) contains(kinds ...typeKind) bool {
	return slices.Contains(kinds, t.kind) || t.kind == kindArray && t.elem.contains(kinds...) ||
		slices.ContainsFunc(t.fields, func(f structField) bool { return f.typ.contains(kinds...) })
}

// fieldName names field i in DuckDB and in results, where no field may be anonymous or repeated.
func (t *sqlType) fieldName(i int) string {
	name := t.fields[i].name
	if name == "" || slices.ContainsFunc(t.fields[:i], func(f structField) bool { return strings.EqualFold(f.name, name) }) {
		return fmt.Sprintf("_field_%d", i+1)
	}
	return name
}

func (t *sqlType) duck() string {
	switch t.kind {
	case kindArray:
		return t.elem.duck() + "[]"
	case kindStruct:
		if len(t.fields) == 0 {
			panic(unsupported("a STRUCT with no fields"))
		}
		fields := make([]string, len(t.fields))
		for i, f := range t.fields {
			fields[i] = QuoteIdent(t.fieldName(i)) + " " + f.typ.duck()
		}
		return "STRUCT(" + commas(fields) + ")"
	}
	return scalarKinds[t.kind].duck
}

// field describes the type as the REST API does.
func (t *sqlType) field(name string) *bq.TableFieldSchema {
	if t.kind == kindArray {
		f := t.elem.field(name)
		f.Mode = "REPEATED"
		return f
	}
	f := &bq.TableFieldSchema{Name: name, Type: cmp.Or(legacyNames[t.kind], string(t.kind)), Mode: "NULLABLE"}
	if t.kind == kindRange {
		f.RangeElementType = &bq.TableFieldSchemaRangeElementType{Type: string(t.elem.kind)}
	}
	for i, sub := range t.fields {
		f.Fields = append(f.Fields, sub.typ.field(t.fieldName(i)))
	}
	return f
}

func typeOfField(f *bq.TableFieldSchema) *sqlType {
	t := &sqlType{kind: kindNamed(f.Type)}
	switch t.kind {
	case kindArray:
		panic(invalid("Field %s has the type ARRAY; give its element's type and the mode REPEATED", f.Name))
	case kindStruct:
		for _, sub := range f.Fields {
			t.fields = append(t.fields, structField{sub.Name, typeOfField(sub)})
		}
	case kindRange:
		if f.RangeElementType == nil {
			panic(invalid("Field %s is a RANGE and needs a rangeElementType", f.Name))
		}
		t.elem = &sqlType{kind: kindNamed(f.RangeElementType.Type)}
	}
	if strings.EqualFold(f.Mode, "REPEATED") {
		return arrayOf(t)
	}
	return t
}

// ColumnType is the DuckDB type that holds a field: BIGINT, DOUBLE, BOOLEAN, VARCHAR, BLOB,
// DATE, TIME, DECIMAL(38,9), a STRUCT for RECORD and a list for REPEATED. TIMESTAMP (in UTC) and
// DATETIME are both TIMESTAMP. BIGNUMERIC, GEOGRAPHY, INTERVAL, JSON and RANGE are VARCHAR,
// holding CanonicalText. A stored REPEATED field is never NULL, only empty.
func ColumnType(f *bq.TableFieldSchema) (string, error) {
	return attempt(func() string { return typeOfField(f).duck() })
}

func typeOf(t gsql.Googlesql_TypeNode) *sqlType {
	kind := get(t.Kind())
	switch kind {
	case gsql.TypeKindTypeArray:
		return arrayOf(typeOf(get(get(t.AsArray()).ElementType())))
	case gsql.TypeKindTypeRange:
		return &sqlType{kind: kindRange, elem: typeOf(get(get(t.AsRange()).ElementType()))}
	case gsql.TypeKindTypeStruct:
		out := &sqlType{kind: kindStruct}
		for _, f := range get(get(t.AsStruct()).Fields()) {
			out.fields = append(out.fields, structField{f.Name, typeOf(f.Type_)})
		}
		return out
	case gsql.TypeKindTypeEnum: // a date part or a rounding mode, passed by name
		return stringType
	}
	for name, scalar := range scalarKinds {
		if scalar.analyzer == kind {
			return &sqlType{kind: name}
		}
	}
	panic(unsupported("the type %s", typeName(t)))
}

// typeName reaches a method that every type has and the interface leaves out.
func typeName(t gsql.Googlesql_TypeNode) string {
	return get(t.(interface {
		TypeName(gsql.ProductMode) (string, error)
	}).TypeName(gsql.ProductModeProductExternal))
}

func (t *sqlType) forAnalyzer(factory *gsql.TypeFactory) gsql.Googlesql_TypeNode {
	switch t.kind {
	case kindArray:
		return get(factory.MakeArrayType2(t.elem.forAnalyzer(factory)))
	case kindRange:
		return get(factory.MakeRangeType3(t.elem.forAnalyzer(factory)))
	case kindStruct:
		return get(factory.MakeStructType2(each(t.fields, func(f structField) *gsql.StructField {
			return &gsql.StructField{Name: f.name, Type_: f.typ.forAnalyzer(factory)}
		})))
	}
	return get(factory.MakeSimpleType(scalarKinds[t.kind].analyzer))
}

func each[T, U any](items []T, f func(T) U) []U {
	var out []U
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

func commas(items []string) string { return strings.Join(items, ", ") }
