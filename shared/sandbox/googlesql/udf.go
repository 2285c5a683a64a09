package googlesql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"maps"
	"math/big"
	"strings"
	"sync"
	"time"

	"github.com/duckdb/duckdb-go/v2"
)

// goFunction computes in Go what DuckDB has no exact match for. It returns a value as
// value.val holds them, or a *big.Rat for NUMERIC and BIGNUMERIC, and fails by panicking with an abort.
type goFunction func(call) any

// goFunctions is keyed by GoogleSQL name, or by name:KIND where the first argument's type matters.
var goFunctions = sync.OnceValue(func() map[string]goFunction {
	all := map[string]goFunction{}
	for _, group := range []map[string]goFunction{conversionFunctions, mathFunctions, stringFunctions, regexpFunctions, timeFunctions, jsonFunctions} {
		maps.Copy(all, group)
	}
	return all
})

// call is one evaluation of a goFunction.
type call struct {
	args []any
	// kind is the type of the first argument, and result that of the result or its elements.
	kind, result typeKind
}

func (c call) int(i int) int64      { return c.args[i].(int64) }
func (c call) float(i int) float64  { return c.args[i].(float64) }
func (c call) time(i int) time.Time { return c.args[i].(time.Time) }
func (c call) exact(i int) *big.Rat { return exact(c.args[i]) }

// text reads a STRING or BYTES.
func (c call) text(i int) string {
	if data, ok := c.args[i].([]byte); ok {
		return string(data)
	}
	return c.args[i].(string)
}

func (c call) intOr(i int, fallback int64) int64 {
	if i < len(c.args) {
		return c.int(i)
	}
	return fallback
}

func (c call) textOr(i int, fallback string) string {
	if i < len(c.args) {
		return c.text(i)
	}
	return fallback
}

func safePrefix(safe bool) string {
	if safe {
		return "safe."
	}
	return ""
}

func findGoFunction(name string, kind typeKind) goFunction {
	if f := goFunctions()[name+":"+string(kind)]; f != nil {
		return f
	}
	return goFunctions()[name]
}

// evaluate runs the function that id names, as [safe.]name:KIND.
func evaluate(id string, result typeKind, args []any) (any, error) {
	id, safe := strings.CutPrefix(id, "safe.")
	name, kind, _ := strings.Cut(id, ":")
	for i, arg := range args {
		if arg == nil && (name != "format" || i < 2) {
			return nil, nil
		}
	}
	val, err := attempt(func() any {
		return checked(findGoFunction(name, typeKind(kind))(call{args, typeKind(kind), result}), result)
	})
	if safe && hasReason(err, Invalid) {
		return nil, nil
	}
	return val, err
}

// checked brings a result into its type, and fails if it is out of the type's range.
func checked(val any, kind typeKind) any {
	switch v := val.(type) {
	case *big.Rat:
		return fromExact(v, kind)
	case time.Time:
		return civil(v, kind)
	case string:
		if kind == kindBytes {
			return append([]byte{}, v...)
		}
	case int:
		return int64(v)
	case []string:
		return checked(each(v, func(s string) any { return s }), kind)
	case []any:
		elements := make([]any, len(v))
		for i, e := range v {
			elements[i] = checked(e, kind)
		}
		return elements
	}
	return val
}

// dispatcher is the DuckDB function through which Go functions of one result type are called.
type dispatcher struct {
	kind  typeKind
	array bool
}

func dispatcherFor(t *sqlType) dispatcher {
	if t.kind == kindArray {
		return dispatcher{t.elem.kind, true}
	}
	return dispatcher{kind: t.kind}
}

func (d dispatcher) name() string {
	if d.array {
		return "googlesql_array_" + strings.ToLower(string(d.kind))
	}
	return "googlesql_" + strings.ToLower(string(d.kind))
}

var driverTypes = map[string]duckdb.Type{
	"BIGINT": duckdb.TYPE_BIGINT, "DOUBLE": duckdb.TYPE_DOUBLE, "BOOLEAN": duckdb.TYPE_BOOLEAN, "VARCHAR": duckdb.TYPE_VARCHAR,
	"BLOB": duckdb.TYPE_BLOB, "DATE": duckdb.TYPE_DATE, "TIME": duckdb.TYPE_TIME, "TIMESTAMP": duckdb.TYPE_TIMESTAMP,
}

func (d *dispatcher) Config() duckdb.ScalarFuncConfig {
	result := get(duckdb.NewDecimalInfo(numericPrecision, numericScale))
	if d.kind != kindNumeric {
		result = get(duckdb.NewTypeInfo(driverTypes[scalarKinds[d.kind].duck]))
	}
	if d.array {
		result = get(duckdb.NewListInfo(result))
	}
	// Volatile stops DuckDB from running a function that may fail on rows that a filter has dropped.
	return duckdb.ScalarFuncConfig{
		VariadicTypeInfo: get(duckdb.NewTypeInfo(duckdb.TYPE_ANY)), ResultTypeInfo: result, Volatile: true, SpecialNullHandling: true,
	}
}

func (d *dispatcher) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		args := make([]any, len(values)-1)
		for i := range args {
			args[i] = values[i+1]
		}
		id, _ := values[0].(string)
		return evaluate(id, d.kind, args)
	}}
}

func registerGoFunctions(db *sql.DB) (err error) {
	defer catch(&err)
	conn := get(db.Conn(context.Background()))
	defer conn.Close()
	for kind := range scalarKinds {
		for _, d := range []dispatcher{{kind, false}, {kind, true}} {
			check(duckdb.RegisterScalarUDF(conn, d.name(), &d))
		}
	}
	return nil
}

// callGo renders a call of a goFunction, and evaluates it now if its arguments are constant.
// A call that fails is left for DuckDB, since it may sit in a branch that is never taken.
func (r *renderer) callGo(name string, result *sqlType, args ...value) value {
	id, d := name+":", dispatcherFor(result)
	if len(args) > 0 {
		id += string(args[0].typ.kind)
	}
	if allKnown(args) {
		val, err := evaluate(id, d.kind, each(args, func(v value) any { return v.val }))
		if list, _ := val.([]any); err == nil && len(list) <= maxFoldedElements {
			return result.constant(val)
		}
	}
	return result.of("%s(%s)", d.name(), commas(append([]string{QuoteString(id)}, sqlOf(args)...)))
}

// maxFoldedElements keeps a long generated array out of the SQL text.
const maxFoldedElements = 1000
