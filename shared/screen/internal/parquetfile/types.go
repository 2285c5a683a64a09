package parquetfile

import (
	"cmp"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

func (r *reader) Columns() schema.Schema { return r.root.field().Fields }

func (r *reader) Kinds() (kinds []typed.Kind) {
	for _, f := range r.fields {
		kinds = append(kinds, f.kind())
	}
	return kinds
}

func (n *node) kind() typed.Kind {
	if n.repeated || len(n.children) > 0 {
		return typed.Nested
	}
	physical := n.first.physical.Kind()
	isInteger := physical == parquet.Int32 || physical == parquet.Int64
	switch t := n.annotation.(type) {
	case nil:
		return cmp.Or(plainKinds[physical], typed.Opaque)
	case *format.StringType:
		if physical == parquet.ByteArray {
			return typed.Text
		}
	case *format.IntType:
		if isInteger && t.IsSigned {
			return typed.Integer
		}
	case *format.DateType:
		if isInteger {
			return typed.Days
		}
	case *format.TimestampType:
		if isInteger {
			return timestampKind(t)
		}
	}
	return typed.Opaque
}

var plainKinds = map[parquet.Kind]typed.Kind{
	parquet.Boolean: typed.Bool, parquet.Int32: typed.Integer, parquet.Int64: typed.Integer, parquet.Double: typed.Double, parquet.ByteArray: typed.Text,
}

func timestampKind(t *format.TimestampType) typed.Kind {
	instant, local := typed.Nanos, typed.LocalNanos
	switch t.Unit.Value.(type) {
	case *format.MilliSeconds:
		instant, local = typed.Millis, typed.LocalMillis
	case *format.MicroSeconds:
		instant, local = typed.Micros, typed.LocalMicros
	}
	if t.IsAdjustedToUTC {
		return instant
	}
	return local
}

func (n *node) field() schema.Field {
	f := schema.Field{Type: schema.Record}
	switch {
	case n.element != nil:
		f = n.element.field()
	case len(n.children) == 0:
		f.Type = cmp.Or(n.logicalType(), physicalColumnTypes[n.first.physical.Kind()])
	default:
		for _, child := range n.children {
			f.Fields = append(f.Fields, child.field())
		}
	}
	if n.repeated {
		f = typed.ArrayOf(f)
	}
	f.Name = n.name
	return f
}

var physicalColumnTypes = map[parquet.Kind]schema.Type{
	parquet.Boolean: schema.Bool, parquet.Int32: schema.Int64, parquet.Int64: schema.Int64, parquet.Int96: schema.Timestamp,
	parquet.Float: schema.Float64, parquet.Double: schema.Float64, parquet.ByteArray: schema.Bytes, parquet.FixedLenByteArray: schema.Bytes,
}

// logicalType is empty for a leaf whose physical type decides.
func (n *node) logicalType() schema.Type {
	switch t := n.annotation.(type) {
	case *format.StringType, *format.EnumType, *format.UUIDType, *format.NullType:
		return schema.String
	case *format.JsonType:
		return schema.JSON
	case *format.DecimalType:
		return typed.DecimalType(int(t.Precision), int(t.Scale))
	case *format.Float16Type:
		return schema.Float64
	case *format.DateType:
		return schema.Date
	case *format.TimeType:
		return schema.Time
	case *format.TimestampType:
		if t.IsAdjustedToUTC {
			return schema.Timestamp
		}
		return schema.DateTime
	case intervalType:
		return schema.Interval
	case *format.IntType:
		if !t.IsSigned && n.first.physical.Kind() == parquet.Int64 {
			return schema.Numeric
		}
	}
	return ""
}
