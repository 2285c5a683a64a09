package parquetfile

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// maxDepth is past any schema that BigQuery or a JSON column could hold, and keeps levels within a byte.
const maxDepth = 250

// node is a field of the file's schema.
type node struct {
	name string
	// key is `"name":`.
	key      []byte
	repeated bool
	// definition counts the optional and repeated fields from the root down to this one, and repetition the repeated ones.
	definition, repetition byte
	annotation             format.LogicalTypeValue
	children               []*node
	// element is the child that stands for a list or a map, whose wrapping groups are not written.
	element *node
	// first is the first leaf at or below the node. Its levels say whether the node is null or repeats.
	first *column
	// declared is the type that the source gives a leaf, if any.
	declared schema.Type
}

// intervalType stands for INTERVAL, which has no logical type in the format.
type intervalType struct{ format.LogicalTypeValue }

// convertedTypes maps the annotations of older writers to their logical types.
var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.Map: &format.MapType{}, deprecated.List: &format.ListType{}, deprecated.Date: &format.DateType{},
	deprecated.UTF8: &format.StringType{}, deprecated.Enum: &format.EnumType{}, deprecated.Json: &format.JsonType{},
	deprecated.Bson: &format.BsonType{}, deprecated.Interval: intervalType{},
	deprecated.TimeMillis:      &format.TimeType{Unit: parquet.Millisecond.TimeUnit()},
	deprecated.TimeMicros:      &format.TimeType{Unit: parquet.Microsecond.TimeUnit()},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: parquet.Millisecond.TimeUnit()},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: parquet.Microsecond.TimeUnit()},
	deprecated.Uint8:           &format.IntType{}, deprecated.Uint16: &format.IntType{},
	deprecated.Uint32: &format.IntType{}, deprecated.Uint64: &format.IntType{},
}

func annotationOf(element format.SchemaElement) format.LogicalTypeValue {
	switch converted := element.ConvertedType; {
	case converted.Valid && converted.V == deprecated.Interval: // Its logical type is written as UNKNOWN.
		return intervalType{}
	case element.LogicalType.Value != nil:
		return element.LogicalType.Value
	case !converted.Valid:
		return nil
	case converted.V == deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V, Precision: element.Precision.V}
	default:
		return convertedTypes[converted.V]
	}
}

// treeBuilder turns the footer's flat list of schema elements into nodes.
type treeBuilder struct {
	elements []format.SchemaElement
	columns  int
}

func buildTree(elements []format.SchemaElement, declared typed.Declared) (*node, error) {
	b := treeBuilder{elements: elements}
	root, err := b.node(nil, 0)
	if err != nil {
		return nil, err
	}
	if len(root.children) == 0 {
		return nil, errors.New("its schema has no columns")
	}
	root.element = nil
	root.declare(declared)
	return root, nil
}

func (b *treeBuilder) node(parent *node, depth int) (*node, error) {
	if len(b.elements) == 0 || depth > maxDepth {
		return nil, errors.New("its schema is cut short or nested too deeply")
	}
	element := b.elements[0]
	b.elements = b.elements[1:]
	n := &node{name: element.Name, annotation: annotationOf(element)}
	n.key, _ = jsontext.AppendQuote(nil, n.name) // Bytes that are not UTF-8 become U+FFFD.
	n.key = append(n.key, ':')
	if parent != nil {
		n.definition, n.repetition = parent.definition, parent.repetition
		n.repeated = element.RepetitionType.V == format.Repeated
		if n.repeated {
			n.repetition++
		}
		if element.RepetitionType.V != format.Required {
			n.definition++
		}
	}
	if element.NumChildren.V <= 0 {
		var err error
		n.first, err = newColumn(n, element, b.columns)
		b.columns++
		return n, err
	}
	for range element.NumChildren.V {
		child, err := b.node(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	n.first = n.children[0].first
	return n, n.unwrap()
}

// unwrap finds the element of a list or a map, by the format's rules for older writers too.
func (n *node) unwrap() error {
	_, isList := n.annotation.(*format.ListType)
	_, isMap := n.annotation.(*format.MapType)
	if !isList && !isMap {
		return nil
	}
	n.element = n.children[0]
	if len(n.children) != 1 || !n.element.repeated {
		return fmt.Errorf("the list or map %s does not hold exactly one repeated field", n.name)
	}
	// A standard list wraps each element in a group of one. Older writers repeat the element itself.
	wrapper := n.element
	if isList && len(wrapper.children) == 1 && !wrapper.children[0].repeated && wrapper.name != "array" && wrapper.name != n.name+"_tuple" {
		wrapper.element = wrapper.children[0]
	}
	return nil
}

// leaves returns the columns at or below the node.
func (n *node) leaves() (columns []*column) {
	if len(n.children) == 0 {
		return []*column{n.first}
	}
	for _, child := range n.children {
		columns = append(columns, child.leaves()...)
	}
	return columns
}

// declare hands the declared types down to the leaves.
func (n *node) declare(field typed.Declared) {
	if n.repeated {
		field = field.Item()
	}
	if n.element != nil {
		n.element.declare(field)
		return
	}
	n.declared = field.Type
	for _, child := range n.children {
		child.declare(field.Member(child.name))
	}
}
