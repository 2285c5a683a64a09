// Package schema describes BigQuery columns and how two sets of them differ.
package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Type is a GoogleSQL type name.
type Type string

// The column types.
const (
	String     Type = "STRING"
	Bytes      Type = "BYTES"
	Int64      Type = "INT64"
	Float64    Type = "FLOAT64"
	Numeric    Type = "NUMERIC"
	BigNumeric Type = "BIGNUMERIC"
	Bool       Type = "BOOL"
	Date       Type = "DATE"
	Time       Type = "TIME"
	DateTime   Type = "DATETIME"
	Timestamp  Type = "TIMESTAMP"
	Interval   Type = "INTERVAL"
	Geography  Type = "GEOGRAPHY"
	JSON       Type = "JSON"
	Range      Type = "RANGE"
	Record     Type = "RECORD"
)

// Types lists every column type.
var Types = []Type{
	String, Bytes, Int64, Float64, Numeric, BigNumeric, Bool, Date, Time, DateTime,
	Timestamp, Interval, Geography, JSON, Range, Record,
}

var aliases = map[Type]Type{
	"INTEGER": Int64, "INT": Int64, "BIGINT": Int64, "FLOAT": Float64, "BOOLEAN": Bool,
	"STRUCT": Record, "DECIMAL": Numeric, "BIGDECIMAL": BigNumeric,
}

// UnmarshalText accepts any letter case and BigQuery's aliases, such as INTEGER.
func (t *Type) UnmarshalText(text []byte) error {
	*t = canonical(string(text))
	return nil
}

func canonical(name string) Type {
	t := Type(strings.ToUpper(name))
	if known, ok := aliases[t]; ok {
		return known
	}
	return t
}

// Temporal reports whether a table can be partitioned by the type.
func (t Type) Temporal() bool { return t == Date || t == DateTime || t == Timestamp }

// Exact reports whether it is a type of numbers that are not rounded.
func (t Type) Exact() bool { return t == Int64 || t == Numeric || t == BigNumeric }

// Mode says whether a column is optional, mandatory or an array. The zero value is nullable.
type Mode string

// The column modes.
const (
	Nullable Mode = ""
	Required Mode = "REQUIRED"
	Repeated Mode = "REPEATED"
)

// UnmarshalText accepts any letter case.
func (m *Mode) UnmarshalText(text []byte) error {
	*m = Mode(strings.ToUpper(string(text)))
	if *m == "NULLABLE" {
		*m = Nullable
	}
	return nil
}

// Bound is a type parameter. BigQuery's schema files write it as a string or a number.
type Bound int64

// UnmarshalJSON accepts both formats.
func (b *Bound) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	*b = Bound(n)
	return err
}

// Element is the type of a RANGE's ends.
type Element struct {
	Type Type `json:"type"`
}

// Unit is what the numbers in a date or time column count.
type Unit string

// The units.
const (
	Seconds      Unit = "s"
	Milliseconds Unit = "ms"
	Microseconds Unit = "us"
	Nanoseconds  Unit = "ns"
	Days         Unit = "days"
)

// Field is one column as a BigQuery schema file writes it, followed by Freshet's own settings.
// Package config explains the `change` tag.
type Field struct {
	Name        string  `json:"name" change:"screen"`
	Type        Type    `json:"type" change:"screen,value"`
	Mode        Mode    `json:"mode,omitempty" change:"screen"`
	Description string  `json:"description,omitempty" change:"none"`
	Fields      Schema  `json:"fields,omitempty" change:"screen"`
	Element     Element `json:"rangeElementType,omitzero" change:"screen"`
	MaxLength   Bound   `json:"maxLength,omitempty" change:"screen"`
	Precision   Bound   `json:"precision,omitempty" change:"screen"`
	Scale       Bound   `json:"scale,omitempty" change:"screen"`

	Unit        Unit `json:"unit,omitempty" change:"screen,value" jsonschema:"What a number in a date or time column counts"`
	OftenAbsent bool `json:"often_absent,omitempty" change:"summary" jsonschema:"Do not report a file that lacks the column"`
	// NullMarkers come on top of the source's.
	NullMarkers []string `json:"null_markers,omitempty" change:"screen,value" jsonschema:"Texts that mean NULL in this column alone"`

	From  []string `json:"from,omitempty" change:"screen,value" jsonschema:"The header or field as written, or a nested path such as $.after.id; of several, the first that is not NULL"`
	Expr  string   `json:"expr,omitempty" change:"screen" jsonschema:"GoogleSQL that computes the column from the row's others"`
	Store *bool    `json:"store,omitempty" change:"screen" jsonschema:"false reads the column for expr and where, and keeps it nowhere"`
}

// Stored reports whether the lake table has the column.
func (f Field) Stored() bool { return f.Store == nil || *f.Store }

// Computed reports whether the column comes from an expression, and not from the file.
func (f Field) Computed() bool { return f.Expr != "" }

// TypeName formats the field's type as DDL does, leaving out a record's members.
func (f Field) TypeName() string {
	name := string(f.Type)
	switch {
	case f.Type == Range:
		name = fmt.Sprintf("RANGE<%s>", f.Element.Type)
	case f.MaxLength > 0:
		name = fmt.Sprintf("%s(%d)", name, f.MaxLength)
	case f.Precision > 0:
		name = fmt.Sprintf("%s(%d, %d)", name, f.Precision, f.Scale)
	}
	if f.Mode == Repeated {
		return "ARRAY<" + name + ">"
	}
	return name
}

// Digits returns how many digits a decimal field holds before and after the point.
func (f Field) Digits() (whole, fraction int) {
	switch {
	case f.Precision > 0:
		return int(f.Precision - f.Scale), int(f.Scale)
	case f.Type == BigNumeric:
		return 39, 38
	}
	return 29, 9
}

// Schema is a list of columns.
type Schema []Field

// Index finds a column ignoring case, as BigQuery does. It returns -1 for none.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Positions maps each name, in lower case, to its index. It spares a loop over a wide table a search per column.
func (s Schema) Positions() map[string]int {
	positions := make(map[string]int, len(s))
	for i, f := range slices.Backward(s) {
		positions[strings.ToLower(f.Name)] = i
	}
	return positions
}

// Find returns the named column.
func (s Schema) Find(name string) (Field, bool) {
	if i := s.Index(name); i >= 0 {
		return s[i], true
	}
	return Field{}, false
}

// At returns the field that a chain of names leads to.
func (s Schema) At(path []string) (field Field, found bool) {
	for _, name := range path {
		field, found = s.Find(name)
		s = field.Fields
	}
	return field, found
}

// Names lists the top-level column names.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

// Paths lists every field by its dotted path, parents first.
func (s Schema) Paths() []string {
	var paths []string
	for _, f := range s {
		paths = append(paths, f.Name)
		for _, child := range f.Fields.Paths() {
			paths = append(paths, f.Name+"."+child)
		}
	}
	return paths
}

// Map returns a copy with change applied to every field, nested ones included.
func (s Schema) Map(change func(*Field)) Schema {
	out := slices.Clone(s)
	for i := range out {
		out[i].Fields = out[i].Fields.Map(change)
		change(&out[i])
	}
	return out
}

// Without returns the top-level columns that do not meet the condition.
func (s Schema) Without(drop func(Field) bool) Schema {
	return slices.DeleteFunc(slices.Clone(s), drop)
}

// Union returns s followed by the fields, nested ones included, that only other has.
func (s Schema) Union(other Schema) Schema {
	out := slices.Clone(s)
	if len(other) == 0 {
		return out
	}
	positions := s.Positions()
	for _, f := range other {
		name := strings.ToLower(f.Name)
		switch i, exists := positions[name]; {
		case !exists:
			positions[name] = len(out)
			out = append(out, f)
		case out[i].Type == Record:
			out[i].Fields = out[i].Fields.Union(f.Fields)
		}
	}
	return out
}

// Parse reads a BigQuery schema file: an array of fields, or an object with "fields".
func Parse(data []byte) (Schema, error) {
	var table struct {
		Fields Schema `json:"fields"`
	}
	if strings.HasPrefix(strings.TrimSpace(string(data)), "{") {
		err := json.Unmarshal(data, &table)
		return table.Fields, err
	}
	err := json.Unmarshal(data, &table.Fields)
	return table.Fields, err
}
