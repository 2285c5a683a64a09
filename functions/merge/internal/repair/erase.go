package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// This file makes the orders of an erasure, and says what they are about. The planner carries them out.

// Erasure is one that has been surveyed, and has changed nothing yet.
type Erasure struct {
	// Column has the declared spelling.
	Column string
	// Orders are those for the values, and for the keys and lines that have had one.
	Orders erasure.Orders
	// Tables has the lake table, any companion with rows, and the error table.
	Tables []TableRows
	// Files are the landed ones with such rows. Unsearched names those that could not be read to their end.
	Files      []FileRows
	Unsearched []string
	// Unfindable names the merged files that are gone, if only a file can show whose its stored rows are.
	Unfindable []string
	// Waiting counts the rows in the copies of pending and held files.
	Waiting int64
	Cost    plan.Estimate

	engine *engine.Engine
	facts  *plan.Facts
	found  plan.Erased
	// inputs names the copies that its queries have read.
	inputs []string
	// searched has, by id, the merged files whose keys and lines are among the orders.
	searched map[string]bool
}

// TableRows counts the erased rows of a table.
type TableRows struct {
	ID   schema.TableID `json:"-"`
	Name string         `json:"table"`
	Rows int64          `json:"rows"`
}

// FileRows counts those of a landed file.
type FileRows struct {
	Name       string `json:"name"`
	Generation int64  `json:"generation"`
	Rows       int64  `json:"rows"`
}

// BadErasure is the code of a request that names a wrong column or value.
const BadErasure finding.Code = "bad_erasure"

// SurveyErasure searches the tables and every landed file for the rows that have one of the values in a column.
func SurveyErasure(ctx context.Context, e *engine.Engine, column string, values []string) (*Erasure, error) {
	f, err := observeAll(ctx, e)
	if err != nil {
		return nil, err
	}
	x := &Erasure{engine: e, facts: f, searched: map[string]bool{}}
	err = x.read(column, values)
	if err == nil {
		err = cmp.Or(f.Life.Allows(ledger.EraseAction), f.CheckTarget())
	}
	if err != nil {
		return nil, err
	}
	listing, err := e.ListAll(ctx)
	for known := 0; err == nil && x.Orders.Revision() > known; { // A key that one of them shows may have versions in the other.
		if err = x.searchTables(ctx); err == nil {
			known = x.Orders.Revision()
			x.Files, x.Unsearched, x.Waiting = nil, landing.Names(listing.With(landing.Misplaced)), 0
			err = x.searchFiles(ctx, listing.With(landing.Admitted))
		}
	}
	x.findUnfindable(listing.With(landing.Admitted))
	err = cloud.First(err, x.price(ctx, listing), e.Book.DeleteCopies(ctx, x.inputs...))
	x.inputs = nil
	return x, err
}

// read checks the column, and makes the order for the values. No error quotes one.
func (x *Erasure) read(column string, values []string) error {
	source, added := x.engine.Source, x.facts.Pending.Added
	refuse := func(remedy, format string, args ...any) error {
		return finding.Error{Code: BadErasure, Cause: fmt.Sprintf(format, args...), Remedy: finding.Remedy{Text: remedy}}
	}
	columns := source.FileColumns(added).Without(func(f schema.Field) bool { return schema.FromEnvelope.Index(f.Name) >= 0 })
	paths := columns.Paths()
	i := slices.IndexFunc(paths, func(path string) bool { return strings.EqualFold(path, column) })
	if computed, isComputed := source.ComputedColumns().Find(column); isComputed {
		return refuse("erase by a column that it is computed from: "+strings.Join(source.Inputs([]string{computed.Name}), ", "), "%s is computed, so a row does not have it as its file is read", computed.Name)
	} else if i < 0 {
		return refuse(config.Suggest(column, paths), "its files have no such column as the one before the =")
	}
	x.Column = paths[i]
	field, _ := columns.At(strings.Split(x.Column, "."))
	if !erasure.CanFind(columns, x.Column) {
		return refuse("declare a STRING or INT64 column that takes the value with from, rebuild, and erase by that", "%s lies in an array, or is a %s, which does not name one thing", x.Column, field.Type)
	}
	var texts [][]byte
	for i, value := range values {
		text, err := screen.TextOf(source, field, value)
		if err != nil || len(erasure.Fold(text)) == 0 {
			return refuse("give one value for each --where, or for each line of the file", "value %d for %s %v", i+1, x.Column, cmp.Or(err, errors.New("is empty")))
		}
		texts = append(texts, text)
	}
	x.Orders = x.facts.Pending.Erasures.Blank().WithValues(x.Column, field.Type, texts, x.facts.Now)
	return nil
}

// maxErasedKeys bounds those of one erasure, as every call of a function reads all the orders.
const maxErasedKeys = 500_000

// learn adds orders for keys or lines.
func (x *Erasure) learn(orders ...erasure.Order) error {
	if x.Orders = x.Orders.With(orders...); len(x.Orders.Input().Hashes) > maxErasedKeys {
		return cloud.Permanentf("the rows with those values have more than %d keys, which is all that one erasure takes; "+
			"give fewer values, or keep the rows out with `where` and rebuild the source", maxErasedKeys)
	}
	return nil
}

func (x *Erasure) searchTables(ctx context.Context) (err error) {
	for known := 0; err == nil && x.Orders.Revision() > known; {
		seek, question := x.facts.Seek(x.Orders)
		if question != nil {
			err = x.engine.Answer(ctx, x.facts, question)
			continue
		}
		if x.found, err = x.engine.Seek(ctx, x.facts, seek); x.found.Input != "" {
			x.inputs = append(x.inputs, x.found.Input)
		}
		if err == nil {
			known = x.Orders.Revision()
			err = x.learn(x.found.Keys...)
		}
	}
	source := x.engine.Source
	x.Tables = []TableRows{{ID: source.LakeID}}
	for _, table := range x.found.Tables {
		x.Tables = append(slices.DeleteFunc(x.Tables, func(t TableRows) bool { return t.ID == table.ID }), TableRows{ID: table.ID, Rows: table.Rows})
	}
	deleted := slices.DeleteFunc(slices.Clone(x.found.Records), func(record plan.ErasedRecord) bool { return record.IsRefusal })
	x.Tables = append(x.Tables, TableRows{ID: source.ErrorsID(), Rows: int64(len(deleted))})
	for i, table := range x.Tables {
		x.Tables[i].Name = table.ID.String()
	}
	return err
}

// price adds to what the survey has billed one more search, and the statements that delete.
func (x *Erasure) price(ctx context.Context, listing landing.Listing) error {
	f := x.facts
	for _, file := range listing.With(landing.Admitted) {
		x.Cost.Files, x.Cost.Bytes = x.Cost.Files+1, x.Cost.Bytes+file.Size
	}
	queries := f.Call.Queries
	for _, query := range slices.Concat(queries, queries[max(0, len(queries)-len(x.found.Tables)):]) {
		x.Cost = f.Plus(x.Cost, query.BytesBilled)
	}
	if len(x.found.Records) > 0 {
		x.Cost = f.Plus(x.Cost, max(f.Tables[f.Source.ErrorsID()].NumBytes, warehouse.MinimumBilled))
	}
	for _, job := range x.found.Deletions(f.Source, f.State()) {
		bytes, err := x.engine.Warehouse.Estimate(ctx, job)
		if err != nil {
			return err
		}
		x.Cost = f.Plus(x.Cost, max(bytes, 2*warehouse.MinimumBilled))
	}
	return nil
}

// Order stores the orders and carries them out. Once they are stored, any call of Merge would do that, before it merges anything else.
// Tables then has the rows that were deleted.
func (x *Erasure) Order(ctx context.Context) error {
	e, surveyed, known := x.engine, x.facts.Head.Number, x.Orders.Revision()
	last, err := x.carryOut(ctx, x.Orders)
	if err == nil {
		err = x.searchNewFiles(ctx)
	}
	if err == nil && x.Orders.Revision() > known {
		last, err = x.carryOut(ctx, erasure.Orders{Secret: x.Orders.Secret, List: x.Orders.List[known:]})
	}
	if err = cloud.First(err, e.Book.DeleteCopies(ctx, x.inputs...)); err != nil {
		return err
	}
	outcomes, err := e.Book.Log.Outcomes(ctx, surveyed+1, last)
	for i, table := range x.Tables {
		x.Tables[i].Rows = 0
		for _, outcome := range outcomes {
			for _, job := range outcome.Jobs {
				if outcome.Kind == ledger.EraseBatch && job.Task == plan.TaskOn(table.ID, e.Source, outcome.State) {
					x.Tables[i].Rows += job.Deleted
				}
			}
		}
	}
	return err
}

// carryOut stores some orders, and returns the last batch once the tables obey them.
func (x *Erasure) carryOut(ctx context.Context, more erasure.Orders) (int64, error) {
	orders, err := x.engine.Book.Erase(ctx, more)
	if err != nil {
		return 0, err
	}
	stuck := x.engine.Drain(ctx, plan.BacklogOnly)
	last, err := x.engine.Book.Log.LastOutcome(ctx)
	if err != nil || last.State.Lake().Erasures < orders.Revision() {
		return 0, fmt.Errorf("the order is stored, and the next sweep or sync carries it out, but it is not carried out yet: %w",
			cmp.Or(stuck, err, errors.New("the source was paused, or a rebuild begun, meanwhile")))
	}
	return last.Number, nil
}
