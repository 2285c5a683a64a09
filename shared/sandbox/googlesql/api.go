// Package googlesql compiles GoogleSQL for the sandbox. Google's analyzer resolves a
// statement against a catalog, and the resolved tree is rendered as DuckDB SQL that keeps
// BigQuery's semantics. What cannot be rendered exactly is refused.
//
// The analyzer starts on first use. Every function is safe for concurrent use.
package googlesql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

// Path is a name as a statement writes it, split at every dot, quoted or not:
// {"batch"}, {"lake", "t"}, {"p", "lake", "t"}, {"region-us", "INFORMATION_SCHEMA", "TABLE_STORAGE"}.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Catalog finds the tables a statement names. It is asked only for those, and no lock of
// this package is held meanwhile, so it may call back into it.
type Catalog interface {
	// Table returns nil and no error when there is no such table.
	// An error reaches the caller of Compile unchanged.
	Table(path Path) (*Table, error)
}

// Table is a table or a view.
type Table struct {
	// ID is the caller's name for the table. Equal IDs mean the same table.
	ID string
	// Schema may use legacy or standard type names. A view needs none.
	Schema []*bq.TableFieldSchema
	// Pseudo lists the columns that SELECT * leaves out, such as _FILE_NAME.
	Pseudo []*bq.TableFieldSchema
	// Relation is what follows FROM in DuckDB: a quoted name or a parenthesised query, with a
	// column of ColumnName and ColumnType for each field of Schema and Pseudo that is read.
	// It need not exist until the statement runs. The target of DML must be a base table.
	Relation string
	// PartitionColumns holds the partitioning column, or an external table's Hive keys.
	PartitionColumns []string
	// View is a view's GoogleSQL. It is expanded in place, against the same catalog.
	View string
	// ReadOnly refuses DML, as BigQuery does for external tables.
	ReadOnly bool
}

// Source is one statement and the place where it starts in its script.
// Line and Column count from 1; zero means 1.
type Source struct {
	Text         string
	Line, Column int
	// InBlock says that it stands between BEGIN and END.
	InBlock bool

	parsed *syntax // set by Split
}

// Env is what a statement is compiled against.
type Env struct {
	Catalog Catalog
	// Parameters are all named or all positional. The wire type cannot tell a NULL STRING or BYTES
	// from an empty one, so for NULL leave ParameterValue nil, or list "Value" in its NullFields.
	Parameters []*bq.QueryParameter
	// Now is the value of CURRENT_TIMESTAMP and its relatives.
	Now time.Time
	// Variables is shared by the statements of one script. Without it DECLARE is refused.
	Variables *Variables
}

// Variables holds the variables of one script. The zero value is ready for use.
type Variables struct {
	declared []variable
}

// Kind is a statement's type, written as in a job's statistics.query.statementType.
type Kind string

// The statements that Compile accepts.
const (
	Select              Kind = "SELECT"
	Insert              Kind = "INSERT"
	Update              Kind = "UPDATE"
	Delete              Kind = "DELETE"
	Merge               Kind = "MERGE"
	Truncate            Kind = "TRUNCATE_TABLE"
	CreateTable         Kind = "CREATE_TABLE" // with columns, LIKE or COPY
	CreateTableAsSelect Kind = "CREATE_TABLE_AS_SELECT"
	CreateExternalTable Kind = "CREATE_EXTERNAL_TABLE"
	CreateView          Kind = "CREATE_VIEW"
	CreateSchema        Kind = "CREATE_SCHEMA"
	AlterTable          Kind = "ALTER_TABLE"
	AlterView           Kind = "ALTER_VIEW"
	AlterSchema         Kind = "ALTER_SCHEMA"
	DropTable           Kind = "DROP_TABLE" // also DROP EXTERNAL TABLE
	DropView            Kind = "DROP_VIEW"
	DropSchema          Kind = "DROP_SCHEMA"
	Begin               Kind = "BEGIN_TRANSACTION"
	Commit              Kind = "COMMIT_TRANSACTION"
	Rollback            Kind = "ROLLBACK_TRANSACTION"
	Assert              Kind = "ASSERT"
	Declare             Kind = "DECLARE"
	Set                 Kind = "SET"
)

// IsDML reports whether the statement changes the rows of Statement.Target.
func (k Kind) IsDML() bool {
	return k == Insert || k == Update || k == Delete || k == Merge || k == Truncate
}

// Statement is a compiled statement. The caller runs SQL for Select and CreateTableAsSelect,
// calls Exec for DML, Assert, Declare and Set, and itself carries out DDL and transactions.
type Statement struct {
	Kind Kind
	// Schema describes the result of a query, or the table or view being created, with legacy
	// type names (INTEGER, FLOAT, BOOLEAN, RECORD) and modes, as the REST API reports them.
	Schema []*bq.TableFieldSchema
	// SQL is one DuckDB SELECT with a column of ColumnName and ColumnType for each field of
	// Schema, fit to be stored. Parameters are inlined. Only Select and CreateTableAsSelect have it.
	SQL string
	// Target is the table that DML changes.
	Target *Table
	// Mutates says that DML has an UPDATE or DELETE clause.
	Mutates bool
	// DDL is set for every CREATE, ALTER and DROP.
	DDL *DDL
	// Scans has an entry for each time a table is read, views expanded and DML's target included.
	Scans []Scan

	exec func(context.Context, Conn) (*Changes, error)
}

// Scan is one read of a table.
type Scan struct {
	Table *Table
	// Columns are the top-level columns read, written as in the table's schema.
	Columns []string
	// Filter is a DuckDB predicate over the table's PartitionColumns, unqualified, that holds
	// for the rows whose partitions BigQuery would read. It is empty when nothing is pruned.
	Filter string
}

// DDL describes a CREATE, ALTER or DROP. Whether Path exists is for the caller to check.
type DDL struct {
	// Path names the table, view or dataset.
	Path                                   Path
	OrReplace, IfNotExists, IfExists, Temp bool
	// Cascade is set by DROP SCHEMA ... CASCADE.
	Cascade bool
	// Like and Copy are the source of CREATE TABLE ... LIKE and COPY; Statement.Schema is its schema.
	Like, Copy        *Table
	TimePartitioning  *bq.TimePartitioning
	RangePartitioning *bq.RangePartitioning
	Clustering        *bq.Clustering
	// Options come from OPTIONS (...) in a CREATE.
	Options Options
	// View is the GoogleSQL after AS in CREATE VIEW.
	View string
	// HivePartitioned is set by WITH PARTITION COLUMNS, and HiveColumns is its list, if any.
	// Statement.Schema does not include them.
	HivePartitioned bool
	HiveColumns     []*bq.TableFieldSchema
	// Actions are the steps of an ALTER, in order.
	Actions []Action
}

// Options are the entries of an OPTIONS list, by lower-case name.
type Options map[string]Option

// Option is the value of one option.
type Option struct {
	Null bool
	// Text is a scalar: a string, a number, true or false, or a timestamp in RFC 3339.
	Text string
	// List is an array of scalars, such as uris.
	List []string
	// Pairs is an array of (key, value) structs, such as labels.
	Pairs map[string]string
}

// ActionKind names a step of an ALTER.
type ActionKind string

// The steps of an ALTER, with the fields of Action that each sets.
const (
	AddColumn        ActionKind = "ADD COLUMN"                 // Column, Field, IfNotExists
	DropColumn       ActionKind = "DROP COLUMN"                // Column, IfExists
	RenameColumn     ActionKind = "RENAME COLUMN"              // Column, NewName, IfExists
	SetColumnType    ActionKind = "ALTER COLUMN SET DATA TYPE" // Column, Field, IfExists
	SetColumnOptions ActionKind = "ALTER COLUMN SET OPTIONS"   // Column, Options, IfExists
	DropNotNull      ActionKind = "ALTER COLUMN DROP NOT NULL" // Column, IfExists
	RenameTo         ActionKind = "RENAME TO"                  // NewName
	SetOptions       ActionKind = "SET OPTIONS"                // Options
)

// Action is one step of an ALTER.
type Action struct {
	Kind                  ActionKind
	Column, NewName       string
	Field                 *bq.TableFieldSchema
	Options               Options
	IfExists, IfNotExists bool
}

// Conn is one DuckDB connection: a *sql.Conn or a *sql.Tx.
type Conn interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Changes is what a DML statement did.
type Changes struct {
	Inserted, Updated, Deleted int64
	// Partitions holds the distinct values of the target's partition column in the rows
	// changed, before and after the change: time.Time (cut to the hour), or nil for NULL.
	Partitions []any
}

// Exec runs DML, ASSERT, DECLARE or SET. DML takes several DuckDB statements, so conn must be
// in a transaction, which the caller rolls back on an error. A query's own faults are an *Error.
func (s *Statement) Exec(ctx context.Context, conn Conn) (*Changes, error) {
	if s.exec == nil {
		return nil, fmt.Errorf("a %s statement is run by its caller, not by Exec", s.Kind)
	}
	changes, err := s.exec(ctx, conn)
	return changes, RuntimeError(err)
}

// Reason classifies an Error.
type Reason int

// The reasons for which a statement fails.
const (
	// Invalid is a statement that BigQuery refuses too, when compiled or when run.
	Invalid Reason = iota
	// NotFound is a table that the catalog lacks; Error.Table names it.
	NotFound
	// Unsupported is valid GoogleSQL that the sandbox cannot run exactly.
	Unsupported
)

// Error is a fault in a statement.
type Error struct {
	Reason Reason
	// Message has no position. For Unsupported it starts "not supported in the sandbox: ".
	Message string
	// Line and Column count from 1 in the whole script, and are 0 when unknown.
	Line, Column int
	Table        Path
}

// Error appends the position as BigQuery does: "Unrecognized name: x at [1:8]".
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("%s at [%d:%d]", e.Message, e.Line, e.Column)
}

// CheckCondition checks that text is exactly one BOOL expression over the columns,
// with no aggregate or window function.
func CheckCondition(text string, columns []*bq.TableFieldSchema) error {
	return checkExpression(text, columns, true)
}

// CheckExpression is CheckCondition for an expression of any type.
func CheckExpression(text string, columns []*bq.TableFieldSchema) error {
	return checkExpression(text, columns, false)
}

// ColumnName is the DuckDB name, unquoted, of a top-level column. It is the column's own
// name, except that "rowid" gains a suffix so as not to hide DuckDB's row identifier.
func ColumnName(name string) string {
	if strings.EqualFold(name, "rowid") {
		return name + "$"
	}
	return name
}

// QuoteIdent quotes one DuckDB identifier.
func QuoteIdent(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteString renders any text as a DuckDB VARCHAR expression.
func QuoteString(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, "\x00") {
		return "(" + strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '") + ")"
	}
	return quoted
}

// VisitRows runs a DuckDB query whose columns match schema, by position, and hands over each row in the REST API's form,
// with timestamps in microseconds.
func VisitRows(ctx context.Context, conn Conn, query string, schema []*bq.TableFieldSchema, visit func(*bq.TableRow) error) error {
	return RuntimeError(visitRows(ctx, conn, query, schema, visit))
}
