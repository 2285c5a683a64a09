package googlesql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

type catalog map[string]*googlesql.Table

func (c catalog) Table(path googlesql.Path) (*googlesql.Table, error) { return c[path.String()], nil }

// warehouse is the least a caller must do to run compiled statements on DuckDB.
type warehouse struct {
	testing.TB
	db         *sql.DB
	tables     catalog
	parameters []*bq.QueryParameter
}

// outcome is what the last statement of a script gave.
type outcome struct {
	*googlesql.Statement
	*googlesql.Changes
	// rows has " | " between rows and a space between cells.
	rows string
}

var now = time.Date(2026, 10, 11, 20, 30, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newWarehouse(t testing.TB) *warehouse {
	db := must(googlesql.Open(""))
	t.Cleanup(func() { db.Close() })
	return &warehouse{TB: t, db: db, tables: catalog{}}
}

func (w *warehouse) run(script string) outcome {
	w.Helper()
	out, err := w.try(script)
	if err != nil {
		w.Fatalf("%s\n%v", script, err)
	}
	return out
}

func (w *warehouse) try(script string) (out outcome, err error) {
	sources, err := googlesql.Split(script)
	if err != nil {
		return out, err
	}
	env := googlesql.Env{Catalog: w.tables, Parameters: w.parameters, Now: now, Variables: &googlesql.Variables{}}
	for _, src := range sources {
		statement, err := googlesql.Compile(src, env)
		if err != nil {
			return out, err
		}
		out, err = w.execute(statement)
		if err != nil {
			return out, err
		}
	}
	return out, nil
}

func (w *warehouse) execute(s *googlesql.Statement) (outcome, error) {
	tx := must(w.db.BeginTx(w.Context(), nil))
	out := outcome{Statement: s}
	var err error
	switch s.Kind {
	case googlesql.Select:
		var rows []*bq.TableRow
		rows, err = readRows(w.Context(), tx, s.SQL, s.Schema)
		var lines []string
		for _, row := range rows {
			lines = append(lines, showCells(row.F))
		}
		out.rows = strings.Join(lines, " | ")
	case googlesql.CreateView:
		w.tables[s.DDL.Path.String()] = &googlesql.Table{ID: s.DDL.Path.String(), View: s.DDL.View}
	case googlesql.CreateTable, googlesql.CreateTableAsSelect:
		err = w.create(tx, s)
	default:
		out.Changes, err = s.Exec(w.Context(), tx)
	}
	if err != nil {
		return out, errors.Join(err, tx.Rollback())
	}
	return out, tx.Commit()
}

func (w *warehouse) create(tx *sql.Tx, s *googlesql.Statement) error {
	name := s.DDL.Path.String()
	table := &googlesql.Table{ID: name, Schema: s.Schema, Relation: googlesql.QuoteIdent(name)}
	if p := s.DDL.TimePartitioning; p != nil {
		table.PartitionColumns = []string{p.Field}
	}
	w.tables[name] = table
	body := " AS " + s.SQL
	if s.SQL == "" {
		var columns []string
		for _, f := range s.Schema {
			columns = append(columns, googlesql.QuoteIdent(googlesql.ColumnName(f.Name))+" "+must(googlesql.ColumnType(f)))
		}
		body = "(" + strings.Join(columns, ", ") + ")"
	}
	_, err := tx.Exec("CREATE OR REPLACE TABLE " + table.Relation + body)
	return googlesql.RuntimeError(err)
}

func showCells(cells []*bq.TableCell) string {
	var texts []string
	for _, cell := range cells {
		switch v := cell.V.(type) {
		case nil:
			texts = append(texts, "NULL")
		case []*bq.TableCell:
			texts = append(texts, "["+showCells(v)+"]")
		case *bq.TableRow:
			texts = append(texts, "{"+showCells(v.F)+"}")
		default:
			texts = append(texts, fmt.Sprint(v))
		}
	}
	return strings.Join(texts, " ")
}

// expect checks a script's rows or, if want starts with "error: ", part of its *Error.
func (w *warehouse) expect(script, want string) {
	w.Helper()
	out, err := w.try(script)
	var typed *googlesql.Error
	if part, ok := strings.CutPrefix(want, "error: "); ok {
		if !errors.As(err, &typed) || !strings.Contains(typed.Error(), part) {
			w.Errorf("%s\n got %q, error %v\nwant %s", script, out.rows, err, want)
		}
	} else if err != nil || out.rows != want {
		w.Errorf("%s\n got %q, error %v\nwant %q", script, out.rows, err, want)
	}
}

func readRows(ctx context.Context, conn googlesql.Conn, query string, schema []*bq.TableFieldSchema) ([]*bq.TableRow, error) {
	var rows []*bq.TableRow
	err := googlesql.VisitRows(ctx, conn, query, schema, func(row *bq.TableRow) error {
		rows = append(rows, row)
		return nil
	})
	return rows, err
}
