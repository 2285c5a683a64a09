package googlesql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	bq "google.golang.org/api/bigquery/v2"
)

// blockSize is a sixteenth of DuckDB's default. Each column of each table in a statement takes at
// least one block, so wide tables would otherwise need hundreds of megabytes for a single row.
const blockSize = "&default_block_size=16384"

// Without snapshotAtBegin, a transaction sees what others commit up to its first read.
const snapshotAtBegin = "&immediate_transaction_mode=true"

// Open opens the DuckDB database at path ("" for one in memory), set up for the SQL that
// this package renders: UTC, no extension downloads, and the functions that SQL calls.
func Open(path string) (*sql.DB, error) {
	if strings.Contains(path, "?") {
		return nil, fmt.Errorf("open %s: DuckDB cannot open a path with a question mark; move the folder", path)
	}
	settings := "?autoinstall_known_extensions=false&autoload_known_extensions=false" + blockSize + snapshotAtBegin
	if path == "" { // One in memory has few rows, on which more threads cost more than they save.
		settings += "&threads=1"
	}
	connector, err := duckdb.NewConnector(path+settings, func(conn driver.ExecerContext) error {
		_, err := conn.ExecContext(context.Background(), "SET TimeZone = 'UTC'", nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open DuckDB database %q: %w", path, err)
	}
	db := sql.OpenDB(connector)
	if err := registerGoFunctions(db); err != nil {
		db.Close()
		return nil, fmt.Errorf("prepare DuckDB database %q: %w", path, err)
	}
	return db, nil
}

func eachRow(ctx context.Context, conn Conn, query string, visit func(row []any)) {
	rows := get(conn.QueryContext(ctx, query))
	defer rows.Close()
	row := make([]any, len(get(rows.Columns())))
	pointers := make([]any, len(row))
	for i := range row {
		pointers[i] = &row[i]
	}
	for rows.Next() {
		check(rows.Scan(pointers...))
		visit(row)
	}
	check(rows.Err())
}

func visitRows(ctx context.Context, conn Conn, query string, schema []*bq.TableFieldSchema, visit func(*bq.TableRow) error) (err error) {
	defer catch(&err)
	types := each(schema, typeOfField)
	eachRow(ctx, conn, query, func(row []any) {
		cells := make([]*bq.TableCell, len(types))
		for i, t := range types {
			cells[i] = wireCell(row[i], t)
		}
		check(visit(&bq.TableRow{F: cells}))
	})
	return nil
}

func wireCell(val any, t *sqlType) *bq.TableCell {
	switch {
	case t.kind == kindArray:
		elements, _ := val.([]any)
		cells := make([]*bq.TableCell, len(elements))
		for i, e := range elements {
			cells[i] = wireCell(e, t.elem)
		}
		return &bq.TableCell{V: cells}
	case val == nil:
		return &bq.TableCell{NullFields: []string{"V"}}
	case t.kind == kindStruct:
		row := &bq.TableRow{}
		for i, f := range t.fields {
			row.F = append(row.F, wireCell(recordField(val.(map[string]any), t.fieldName(i)), f.typ))
		}
		return &bq.TableCell{V: row}
	}
	return &bq.TableCell{V: wireText(val, t)}
}

func wireText(val any, t *sqlType) string {
	switch t.kind {
	case kindFloat:
		return wireFloat(val.(float64))
	case kindBytes:
		return base64.StdEncoding.EncodeToString(val.([]byte))
	case kindTimestamp:
		return strconv.FormatInt(val.(time.Time).UnixMicro(), 10)
	case kindDatetime, kindTime:
		moment := val.(time.Time)
		layout := strings.NewReplacer(" ", "T", ".999999", "").Replace(civilLayouts[t.kind])
		if moment.Nanosecond() != 0 {
			layout += ".000000"
		}
		return moment.Format(layout)
	case kindRange:
		start, end := parseRange(val.(string), t.elem.kind)
		bounds := each([]any{start, end}, func(bound any) string {
			if bound == nil {
				return unbounded
			}
			return wireText(bound, t.elem)
		})
		return "[" + commas(bounds) + ")"
	}
	return toText(val, t.kind)
}

// wireFloat formats a number as the REST API does: 1.0, 1.0E21, Infinity.
func wireFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	return withPoint(digits) + "E" + strconv.Itoa(get(strconv.Atoi(exponent)))
}

func withPoint(number string) string {
	if strings.ContainsAny(number, ".en") { // a fraction, an exponent, inf or nan
		return number
	}
	return number + ".0"
}
