package googlesql

import (
	"context"
	"database/sql"
	"errors"

	bq "google.golang.org/api/bigquery/v2"
)

var errPending = errors.New("the SQL compiler is not written yet")

type variable struct{}

func split(string) ([]Source, error)                                { return nil, errPending }
func compile(Source, Env) (*Statement, error)                       { return nil, errPending }
func analyzeScript(string, Catalog) ([]*bq.TableFieldSchema, error) { return nil, errPending }
func checkCondition(string, []*bq.TableFieldSchema) error           { return errPending }
func open(string) (*sql.DB, error)                                  { return nil, errPending }
func columnType(*bq.TableFieldSchema) (string, error)               { return "", errPending }
func canonicalText(*bq.TableFieldSchema, string) (string, error)    { return "", errPending }
func runtimeError(err error) error                                  { return err }
func readRows(context.Context, Conn, string, []*bq.TableFieldSchema, TimestampFormat) ([]*bq.TableRow, error) {
	return nil, errPending
}
