package screen

import (
	"bytes"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file makes sure that each row says which key it is a version of, and how new it is.
// Without its key a row would fold into others, and without its order_by it would lose to any stored one.

// The messages about a key that is no use. Merge gives the same for a computed one.
const (
	NullKeyMessage   = "the key has no value here, so such rows would replace each other; supply one, or set null_keys: match if NULL is a key like any other"
	EmptyKeyMessage  = "the key is empty, so such rows would replace each other; supply one, or set null_keys: match if it is a key like any other"
	PaddedKeyMessage = "has white space around it, which would make it another key; set trim: true if that is padding, or trim: false if it belongs"
)

// identity holds the columns of a file that identify and rank its rows.
type identity struct {
	// keyInputs and rankInputs name the columns that the key and order_by are, or are computed from.
	keyInputs, rankInputs []string
	// notNull, notPadded and emptiable are key columns. Not all of emptiable may be empty.
	notNull, notPadded, emptiable []*column
	rank                          []*column
}

func identityOf(source *config.Source, root *record) identity {
	id := identity{keyInputs: source.Inputs(source.Key), rankInputs: source.Inputs(source.OrderBy)}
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

// roleOf says why every file must have the column. It is empty for one that a file may lack.
func (id identity) roleOf(c *column) string {
	switch {
	case c.OftenAbsent || len(c.path) > 1:
	case slices.Contains(id.keyInputs, c.Name):
		return "part of the key"
	case slices.Contains(id.rankInputs, c.Name):
		return "part of order_by"
	}
	return ""
}

// checkIdentity judges the row that has just been read, whose key columns have sound values or none.
func (p *pass) checkIdentity() {
	id, stamp := &p.identity, p.row.stamp
	fail := func(c *column, message private.Text) {
		p.addFault(fault{Location: c.Name, Message: message, excuse: p.excuseIfFiltered(), readable: true})
	}
	for _, c := range id.notNull {
		if c.filled != stamp {
			fail(c, private.Plain(NullKeyMessage))
		}
	}
	for _, c := range id.notPadded {
		if text := p.paddedText(c); text != nil {
			fail(c, private.Sprintf("%s %s", show(text), PaddedKeyMessage))
		}
	}
	if len(id.emptiable) > 0 && !slices.ContainsFunc(id.emptiable, func(c *column) bool { return c.filled != stamp || p.row.out[c.at+1] != '"' }) {
		fail(id.emptiable[0], private.Plain(EmptyKeyMessage))
	}
	for _, c := range id.rank {
		// Many producers leave a NULL out, so only a field of another name in its place is a sign of a rename.
		if c.seen != stamp && p.row.undeclared {
			fail(c, private.Plain("the record lacks this order_by field and has an undeclared one, so it would lose to any stored row; "+
				"if it was renamed, list both names in from, and if NULL is meant, mark the column often_absent: true"))
		}
	}
}

// paddedText returns the row's value in a STRING column if it has white space around it, and otherwise nil.
func (p *pass) paddedText(c *column) []byte {
	if c.filled != p.row.stamp {
		return nil
	}
	inside := p.row.out[c.at+1:]
	if n := plainLength(inside); n > 0 && inside[n] == '"' && isGraphicASCII(inside[0]) && isGraphicASCII(inside[n-1]) { // Nearly every key.
		return nil
	}
	written := cursor{data: p.row.out, at: c.at}
	if text := written.text().text; len(bytes.TrimSpace(text)) < len(text) {
		return text
	}
	return nil
}

// checkIdentityWasSeen refuses a file in which no record after the stamp has a field of the key or of order_by.
func (p *pass) checkIdentityWasSeen(after uint64) error {
	isSeen := func(c *column) bool { return c.seen > after }
	// Records with no declared field at all are rejected one by one, for that.
	if !slices.ContainsFunc(p.root.columns, func(c *column) bool { return isSeen(c) && !c.fromPath }) {
		return nil
	}
	i := slices.IndexFunc(p.root.columns, func(c *column) bool { return !isSeen(c) && p.identity.roleOf(c) != "" })
	if i < 0 {
		return nil
	}
	name, clue := p.root.columns[i].Name, ""
	if len(p.unknown) > 0 {
		clue = " (they have undeclared ones, such as " + excerpt([]byte(slices.Min(slices.Collect(maps.Keys(p.unknown))))) + ", which from can name)"
	}
	if slices.Contains(p.identity.keyInputs, name) {
		return refuse("no record has the key field %s%s, so rows that differ only in it would replace each other; "+
			"have the producer write it, take it from the name with path, or if NULL is meant, mark the column often_absent: true and set null_keys: match", name, clue)
	}
	return refuse("no record has the order_by field %s%s, so its rows would lose to all stored ones; "+
		"have the producer write it, or mark the column often_absent: true if NULL is meant", name, clue)
}
