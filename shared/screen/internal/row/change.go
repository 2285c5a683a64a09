package row

import (
	"bytes"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/sentinel"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file works out what a row of a change feed does, and which columns it states.

// changeColumns are those that bear on that.
type changeColumns struct {
	// operation and position are nil without an envelope.
	operation, position *Column
	// large are those that can hold a placeholder, at any depth.
	large []*Column
	// inheritable are those that a row may leave out, and filtering those of them that `where` reads.
	inheritable, filtering []*Column
	derived                []derivedColumn
}

// derivedColumn is computed from columns that a row may leave out. It keeps its value only if all that it reads does.
type derivedColumn struct {
	name        string
	inheritable []*Column
	// readsKey and readsVersion say that it also reads the key, or something that each version has anew.
	readsKey, readsVersion bool
}

func (r *Row) findChangeColumns() (found changeColumns) {
	source := r.Source
	found.operation, found.position = r.column(schema.OperationColumn), r.column(schema.PositionColumn)
	r.root.walk(func(_ *record, c *Column) bool {
		if c.Type == schema.String || c.Type == schema.Bytes || c.Type == schema.JSON || c.Mode == schema.Repeated {
			found.large = append(found.large, c)
		}
		return true
	})
	if !source.InParts() {
		return found
	}
	inheritable := map[string]*Column{}
	for _, f := range source.Inheritable(r.Fields()) {
		inheritable[f.Name] = r.column(f.Name)
		found.inheritable = append(found.inheritable, inheritable[f.Name])
	}
	for _, name := range source.WhereInputs() {
		if c := inheritable[name]; c != nil {
			found.filtering = append(found.filtering, c)
		}
	}
	for _, f := range source.Inheritable(source.ComputedColumns()) {
		derived := derivedColumn{name: f.Name}
		for _, name := range source.Inputs([]string{f.Name}) {
			switch {
			case inheritable[name] != nil:
				derived.inheritable = append(derived.inheritable, inheritable[name])
			case slices.Contains(r.identity.keyInputs, name):
				derived.readsKey = true
			default:
				derived.readsVersion = true
			}
		}
		found.derived = append(found.derived, derived)
	}
	return found
}

// textOf returns the row's value in a column that an envelope fills. The column may be nil.
func (r *Row) textOf(c *Column) string {
	text, _, _ := bytes.Cut(bytes.TrimPrefix(r.valueOf(c), []byte{'"'}), []byte{'"'})
	return string(text)
}

// operation is empty without an envelope.
func (r *Row) operation() schema.Operation { return schema.Operation(r.textOf(r.changes.operation)) }

// mayLack reports whether the record can do without a top-level column that it has no field for.
func (r *Row) mayLack(c *Column) bool {
	switch operation := r.operation(); operation {
	case schema.Delete:
		return !slices.Contains(r.identity.keyInputs, c.Name)
	case schema.Truncate:
		return true
	default:
		return operation != schema.Insert && slices.Contains(r.changes.inheritable, c)
	}
}

// checkPlaceholders takes one for a field that was left out, if the source knows such updates. Otherwise the row is rejected.
func (r *Row) checkPlaceholders() {
	var found []*Column
	for _, c := range r.changes.large {
		if c.countedIn == r.stamp && sentinel.StartsWithPlaceholder(r.out[c.at:]) {
			found = append(found, c)
		}
	}
	for _, c := range found {
		if slices.Contains(r.changes.inheritable, c) {
			c.seen, c.filled = r.stamp-1, 0
			continue
		}
		r.breakRule(reject.Fault{Location: c.dotted(), Message: private.Plain("the value is Debezium's placeholder for one that has not changed; " +
			"set envelope: debezium, or partial_updates: true if the events are unwrapped, so that the earlier value is kept")}, r.excuseAt(c.path[0]))
	}
	if len(found) > 0 && !r.IsFaulty() {
		r.keepSoundColumns()
	}
}

// checkTruncate rejects such an event in a source that would take it for a row.
func (r *Row) checkTruncate(record []byte) {
	isKey := func(c *Column) bool {
		return c.filled == r.stamp && !c.FromPath && slices.Contains(r.identity.keyInputs, c.Name)
	}
	if len(r.identity.keyInputs) == 0 || r.changes.operation != nil || slices.ContainsFunc(r.root.columns, isKey) {
		return
	}
	if envelope := sentinel.TruncateOf(record); envelope != "" {
		r.faults = r.faults[:0]
		r.Fail(private.Sprintf("the record says that the table was truncated, which only an envelope applies; set envelope: %s and declare the table's own columns", envelope))
	}
}

// listStated adds the list to a row that leaves columns out. A value that is left out counts as filled, as it keeps what it was.
func (r *Row) listStated() {
	if operation := r.operation(); operation == schema.Insert || operation.Removes() {
		return
	}
	stated, leftOut := r.statedOthers, 0
	for _, c := range r.changes.inheritable {
		if c.seen == r.stamp {
			stated = append(stated, c.Name)
			continue
		}
		leftOut++
		(&record{columns: []*Column{c}}).walk(func(_ *record, each *Column) bool {
			r.count(each)
			return true
		})
	}
	// Under `unknown_fields: add`, it may have left out a column that is yet to be added.
	if r.isPartial = leftOut > 0 || r.undeclared.types != nil; !r.isPartial {
		return
	}
	for _, c := range r.changes.filtering {
		if c.seen != r.stamp {
			r.lacks(c.Name, "the record lacks this field, so `where` cannot tell whether to take it; write it in every record, or filter in a mart")
		}
	}
	for _, derived := range r.changes.derived {
		if r.statesInputsOf(derived) {
			stated = append(stated, derived.name)
		}
	}
	for i, name := range stated {
		stated[i] = strings.ToLower(name)
	}
	slices.Sort(stated)
	r.putStated(jsonscan.AppendString(nil, []byte(strings.Join(stated, ","))))
}

func (r *Row) putStated(list []byte) {
	r.out = append(append(append(r.out, copyKey(r.LeanName(schema.Stated))...), list...), ',')
}

// statesInputsOf notes a fault if the row changes some inputs of the column and leaves others out.
func (r *Row) statesInputsOf(derived derivedColumn) bool {
	isSeen := func(c *Column) bool { return c.seen == r.stamp }
	i := slices.IndexFunc(derived.inheritable, func(c *Column) bool { return !isSeen(c) })
	if i >= 0 && (slices.ContainsFunc(derived.inheritable, isSeen) || derived.readsVersion || derived.readsKey && r.operation() == schema.Move) {
		r.lacks(derived.inheritable[i].Name, "the record lacks this field and changes another that the expr of "+derived.name+" reads; compute that column in a mart, or have the producer write both")
	}
	return i < 0
}

func (r *Row) lacks(column, message string) {
	var excuse reject.Excuse
	if r.Source.DeleteWhen != "" && r.changes.operation == nil {
		excuse = reject.IfDeleted
	}
	r.breakRule(reject.Fault{Location: column, Message: private.Plain(message)}, excuse)
}

// feedOf returns what Merge must know of a row that is being written.
func (r *Row) feedOf() report.Feed {
	feed := report.Feed{First: r.textOf(r.changes.position), Partial: r.isPartial}
	switch operation := r.operation(); {
	case operation == schema.Truncate:
		feed.LastTruncate = feed.First
	case operation == schema.Move && r.isPartial:
		feed.LastMove = feed.First
	}
	return feed
}
