package row

import (
	"bytes"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file makes sure that each row says which key it is a version of, and how new it is.
// Without its key a row would fold into others, and without its order_by it would lose to any stored one.

// identity holds the columns of a file that identify and rank its rows.
type identity struct {
	// keyInputs and rankInputs name the columns that the key and order_by are, or are computed from.
	keyInputs, rankInputs []string
	// notNull, notPadded and emptiable are key columns. Not all of emptiable may be empty.
	notNull, notPadded, emptiable []*Column
	rank                          []*Column
	// excuse is that of a fault in any of them.
	excuse reject.Excuse
}

func identityOf(source *config.Source, root *record) identity {
	id := identity{keyInputs: source.Inputs(source.Key), rankInputs: source.Inputs(source.OrderBy)}
	if source.Where != "" {
		id.excuse = reject.IfFiltered
	}
	emptiable := source.EmptiableKey()
	for _, c := range root.columns {
		isKey := slices.Contains(source.Key, c.Name)
		if isKey && source.RejectsNullKeys() {
			id.notNull = append(id.notNull, c)
		}
		if isKey && source.RejectsPaddingIn(c.Field) {
			id.notPadded = append(id.notPadded, c)
		}
		if emptiable.Index(c.Name) >= 0 && !slices.ContainsFunc(emptiable, schema.Field.Computed) {
			id.emptiable = append(id.emptiable, c)
		}
		if slices.Contains(id.rankInputs, c.Name) && !c.OftenAbsent {
			id.rank = append(id.rank, c)
		}
	}
	return id
}

// RoleOf says why every file must have the column. It is empty for one that a file may lack.
func (r *Row) RoleOf(c *Column) string {
	switch id := &r.identity; {
	case c.OftenAbsent || len(c.path) > 1:
	case slices.Contains(id.keyInputs, c.Name):
		return "part of the key"
	case slices.Contains(id.rankInputs, c.Name):
		return "part of order_by"
	}
	return ""
}

// checkIdentity judges the row that has just been read, whose key columns have sound values or none.
func (r *Row) checkIdentity() {
	id, stamp := &r.identity, r.stamp
	if r.changes.operation != nil && r.operation() == schema.Truncate {
		return
	}
	fail := func(c *Column, message private.Text) {
		r.breakRule(reject.Fault{Location: c.Name, Message: message}, id.excuse)
	}
	if r.changes.operation != nil && r.operation() == schema.Delete {
		for _, name := range id.keyInputs {
			if c := r.column(name); c != nil && c.seen != stamp {
				fail(c, private.Plain("the delete lacks this column of the key; set key to the table's primary key or, in PostgreSQL, give the table REPLICA IDENTITY FULL"))
				return
			}
		}
	}
	for _, c := range id.notNull {
		if c.filled != stamp {
			fail(c, private.Plain(reject.NullKey))
		}
	}
	for _, c := range id.notPadded {
		if text := r.paddedText(c); text != nil {
			fail(c, private.Sprintf("%s %s", excerpt.Value(text), reject.PaddedKey))
		}
	}
	if len(id.emptiable) > 0 && !slices.ContainsFunc(id.emptiable, func(c *Column) bool { return c.filled != stamp || r.out[c.at+1] != '"' }) {
		fail(id.emptiable[0], private.Plain(reject.EmptyKey))
	}
	for _, c := range id.rank {
		// Many producers leave a NULL out, so only a field of another name in its place is a sign of a rename.
		if c.seen != stamp && r.hasUndeclared {
			fail(c, private.Plain("the record lacks this order_by field and has an undeclared one, so it would lose to any stored row; "+
				"if it was renamed, list both names in from, and if NULL is meant, mark the column often_absent: true"))
		}
	}
}

// paddedText returns the row's value in a STRING column if it has white space around it, and otherwise nil.
func (r *Row) paddedText(c *Column) []byte {
	if c.filled != r.stamp {
		return nil
	}
	inside := r.out[c.at+1:]
	if n := jsonscan.PlainLength(inside); n > 0 && inside[n] == '"' && convert.IsGraphicASCII(inside[0]) && convert.IsGraphicASCII(inside[n-1]) { // Nearly every key.
		return nil
	}
	written := jsonscan.Cursor{Data: r.out, At: c.at}
	if text := written.Text().Text; len(bytes.TrimSpace(text)) < len(text) {
		return text
	}
	return nil
}

// checkIdentityWasSeen refuses a file in which no record after the stamp has a field of the key or of order_by.
func (r *Row) checkIdentityWasSeen(after uint64) error {
	isSeen := func(c *Column) bool { return c.seen > after }
	// Records with no declared field at all are rejected one by one, for that. So are changes, of which a truncate has no key.
	if r.changes.operation != nil || !slices.ContainsFunc(r.root.columns, func(c *Column) bool { return isSeen(c) && !c.FromPath }) {
		return nil
	}
	i := slices.IndexFunc(r.root.columns, func(c *Column) bool { return !isSeen(c) && r.RoleOf(c) != "" })
	if i < 0 {
		return nil
	}
	name, clue := r.root.columns[i].Name, ""
	if len(r.undeclared.names) > 0 {
		clue = " (they have undeclared ones, such as " + excerpt.Quote([]byte(slices.Min(slices.Collect(maps.Keys(r.undeclared.names))))) + ", which from can name)"
	}
	if slices.Contains(r.identity.keyInputs, name) {
		return report.Refuse("no record has the key field %s%s, so rows that differ only in it would replace each other; "+
			"have the producer write it, take it from the name with path, or if NULL is meant, mark the column often_absent: true and set null_keys: match", name, clue)
	}
	return report.Refuse("no record has the order_by field %s%s, so its rows would lose to all stored ones; "+
		"have the producer write it, or mark the column often_absent: true if NULL is meant", name, clue)
}
