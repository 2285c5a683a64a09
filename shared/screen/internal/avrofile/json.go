package avrofile

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// write appends a value that the library decoded by the node. Its Go type is only known at run time.
func (r *reader) write(n *avro.SchemaNode, decoded any, declared typed.Declared) error {
	if err := typed.CheckRowSize(len(r.row)); err != nil {
		return err
	}
	n = r.resolve(n)
	switch v := decoded.(type) {
	case []any:
		return r.writeList('[', ']', len(v), func(i int) error { return r.write(n.Items, v[i], declared.Item()) })
	case map[string]any:
		switch n.Type {
		case "union":
			return r.writeBranch(n, v, declared)
		case "map":
			return r.writeMap(n, v, declared)
		}
		return r.writeList('{', '}', len(n.Fields), func(i int) error {
			name := n.Fields[i].Name
			return r.writeMember(name, &n.Fields[i].Type, v[name], declared.Member(name))
		})
	}
	return r.writeScalar(n, decoded, declared.Type)
}

func (r *reader) writeList(opener, closer byte, length int, item func(i int) error) error {
	r.row = append(r.row, opener)
	for i := range length {
		if i > 0 {
			r.row = append(r.row, ',')
		}
		if err := item(i); err != nil {
			return err
		}
	}
	r.row = append(r.row, closer)
	return nil
}

func (r *reader) writeMember(name string, n *avro.SchemaNode, decoded any, declared typed.Declared) error {
	r.row = append(typed.AppendBytes(r.row, []byte(name), schema.String), ':')
	return r.write(n, decoded, declared)
}

// writeBranch writes a union's value bare, so that the declared type decides what to make of it.
func (r *reader) writeBranch(union *avro.SchemaNode, tagged map[string]any, declared typed.Declared) error {
	for i := range union.Branches {
		branch := r.resolve(&union.Branches[i])
		if decoded, taken := tagged[fullName(branch)]; taken {
			if declared.Type == schema.JSON && branch.Type == "string" && r.withoutNull(union) == union {
				declared.Type = schema.String // Beside other types, a text is not itself a document: "1" is not 1.
			}
			return r.write(branch, decoded, declared)
		}
	}
	return fmt.Errorf("a union has none of its %d types", len(union.Branches))
}

// writeMap writes an array of keys and values, as BigQuery loads a map. A JSON column gets an object,
// and so does a record, whose fields are then the keys that it takes.
func (r *reader) writeMap(n *avro.SchemaNode, entries map[string]any, declared typed.Declared) error {
	keys := slices.Sorted(maps.Keys(entries))
	if declared.Type != "" && declared.Mode != schema.Repeated {
		return r.writeList('{', '}', len(keys), func(i int) error {
			return r.writeMember(keys[i], n.Values, entries[keys[i]], declared.Member(keys[i]))
		})
	}
	return r.writeList('[', ']', len(keys), func(i int) error {
		r.row = append(typed.AppendBytes(append(r.row, `{"key":`...), []byte(keys[i]), schema.String), ',')
		err := r.writeMember("value", n.Values, entries[keys[i]], declared.Member("value"))
		r.row = append(r.row, '}')
		return err
	})
}

func (r *reader) writeScalar(n *avro.SchemaNode, decoded any, declared schema.Type) error {
	switch v := decoded.(type) {
	case nil:
		r.row = append(r.row, "null"...)
	case bool:
		r.row = strconv.AppendBool(r.row, v)
	case int32:
		r.row = strconv.AppendInt(r.row, int64(v), 10)
	case int64:
		r.row = strconv.AppendInt(r.row, v, 10)
	case float32:
		r.row = typed.AppendFloat32(r.row, v, declared)
	case float64:
		r.row = typed.AppendFloat64(r.row, v)
	case string:
		r.row = typed.AppendBytes(r.row, []byte(v), declared)
	case []byte:
		if declared == "" {
			declared = schema.Bytes
		}
		r.row = typed.AppendBytes(r.row, v, declared)
	case [16]byte:
		r.row = typed.AppendUUID(r.row, v[:], declared)
	case *big.Rat:
		decimals, _ := v.FloatPrec() // It is a decimal, so they are finite.
		r.row = typed.AppendDecimal(r.row, v.FloatString(max(decimals, n.Scale)), declared)
	case time.Duration:
		r.row = typed.AppendClock(r.row, time.Unix(0, 0).Add(v))
	case avro.Duration:
		r.row = typed.AppendInterval(r.row, v.Months, v.Days, v.Milliseconds)
	case time.Time:
		switch {
		case n.LogicalType == "date":
			r.row = r.options.AppendDate(r.row, v, declared)
		case strings.HasPrefix(n.LogicalType, "local-"):
			r.row = r.options.AppendDateTime(r.row, v, declared)
		default:
			r.row = r.options.AppendTimestamp(r.row, v, r.options.Calendars.Timestamps, declared)
		}
	default:
		return fmt.Errorf("it has values of the unknown type %s", n.Type)
	}
	return nil
}
