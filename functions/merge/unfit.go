package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file rejects the rows that the screen cannot judge, because that takes `where`, delete_when or an expr.

// computedKey is the data of key_fault.sql: the screen's rules for a key, on the columns that it does not see.
type computedKey struct{ NotNull, NotPadded, Emptiable []sqltext.Column }

func computedKeyOf(source *config.Source) computedKey {
	var key computedKey
	for _, f := range source.KeyColumns() {
		if f.Computed() && source.RejectsNullKeys() {
			key.NotNull = append(key.NotNull, sqltext.Column(f))
		}
		if f.Computed() && source.RejectsPaddingIn(f) {
			key.NotPadded = append(key.NotPadded, sqltext.Column(f))
		}
	}
	if emptiable := source.EmptiableKey(); slices.ContainsFunc(emptiable, schema.Field.Computed) {
		key.Emptiable = sqltext.Columns(emptiable)
	}
	return key
}

func (k computedKey) IsZero() bool { return len(k.NotNull)+len(k.NotPadded)+len(k.Emptiable) == 0 }

// unfitStatement is the data of unfit.sql.
type unfitStatement struct {
	Rows              batchRows
	Where, DeleteWhen string
	Required          []sqltext.Column
	ComputedKey       computedKey
	Limit             int
}

// Changes is empty, since the statement reads no companion.
func (unfitStatement) Changes() string { return "" }

type unfitRow struct {
	File             string
	Generation, Line int64
	// Fault is a key of unfitReasons and a column's name, or "doubt" for a row that has its own reason.
	Fault string
}

var unfitReasons = map[string]string{
	"required": "the field is REQUIRED and has no value, in a row that does not meet delete_when; supply one, or make it NULLABLE",
	"null":     screen.NullKeyMessage,
	"empty":    screen.EmptyKeyMessage,
	"padded":   "its expr gives white space around the value, which would make it another key; use TRIM in the expr, or set trim: false if it belongs",
}

func (r unfitRow) reason() private.Text {
	kind, column, _ := strings.Cut(r.Fault, " ")
	return private.Sprintf("%s: %s", column, unfitReasons[kind])
}

// rejectUnfit also settles the files' doubts. It returns errReplan if it changed any file.
// Keyless says that some computed key is known to be at fault.
func (e evaluator) rejectUnfit(ctx context.Context, files []ledger.Screened, keyless bool) error {
	statement := unfitStatement{
		Rows: e.rows, Where: e.source.Where, DeleteWhen: e.source.DeleteWhen, Limit: maxFailingRows,
		Required: pick(e.source.Columns.Fields, e.source.RequiredUnlessDeleted()), ComputedKey: computedKeyOf(e.source),
	}
	asked := slices.DeleteFunc(slices.Clone(files), func(file ledger.Screened) bool {
		return file.RowsCopy == "" || file.Doubts == 0 && len(statement.Required) == 0 && !keyless
	})
	if len(asked) == 0 {
		return nil
	}
	rows, err := ask[unfitRow](ctx, e, e.job(render("unfit.sql", statement), asked...))
	if fault, failed := errors.AsType[*warehouse.JobError](err); failed && !cloud.Transient(err) {
		if lost := e.screener.replaceLostCopies(ctx, asked); lost != nil || blamesRows(fault) {
			return lost // The MERGE fails on the same row, and finds the file that is to blame.
		}
	}
	if err != nil {
		return err
	}
	reasons := map[string]map[int64]private.Text{}
	for _, row := range rows {
		id := landing.Object{Name: row.File, Generation: row.Generation}.ID()
		if reasons[id] == nil {
			reasons[id] = map[int64]private.Text{}
		}
		reasons[id][row.Line] = row.reason()
	}
	amended := slices.DeleteFunc(asked, func(file ledger.Screened) bool { return file.Doubts == 0 && len(reasons[file.ID()]) == 0 })
	if len(amended) == 0 {
		return nil
	}
	return cmp.Or(eachFile(amended, func(file ledger.Screened) error {
		_, err := e.amend(ctx, file, screen.Verdict{Reasons: reasons[file.ID()], Settles: len(rows) < statement.Limit}, nil)
		return err
	}), errReplan)
}
