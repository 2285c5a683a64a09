package schema

import (
	"fmt"
	"slices"
	"strings"
)

// ChangeKind is one way in which a stored table differs from its declaration.
type ChangeKind string

// The kinds of change.
const (
	Add          ChangeKind = "add"
	Describe     ChangeKind = "describe"
	Relax        ChangeKind = "relax"
	Widen        ChangeKind = "widen"
	Keep         ChangeKind = "keep" // stored but not declared
	Incompatible ChangeKind = "incompatible"
)

// Change is a difference in one column.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Column string     `json:"column"`
	From   string     `json:"from,omitempty"`
	To     string     `json:"to,omitempty"`
}

func (c Change) String() string {
	switch c.Kind {
	case Add:
		return fmt.Sprintf("add column %s %s", c.Column, c.To)
	case Describe:
		return "update the description of " + c.Column
	case Relax:
		return "allow NULL in " + c.Column
	case Widen:
		return fmt.Sprintf("widen %s from %s to %s", c.Column, c.From, c.To)
	case Keep:
		return fmt.Sprintf("keep column %s, which is not declared", c.Column)
	}
	return fmt.Sprintf("column %s is %s in the table and cannot become %s", c.Column, c.From, c.To)
}

// Evolve compares a stored schema with the declared one. It returns the schema to send in a
// table update, which drops nothing and leaves types alone, because widening takes DDL.
func Evolve(stored, declared Schema) (Schema, []Change) {
	return evolve(stored, declared, "")
}

func evolve(stored, declared Schema, parent string) (Schema, []Change) {
	next := slices.Clone(stored)
	var changes []Change
	storedAt, declaredAt := stored.Positions(), declared.Positions()
	for i := range next {
		have := &next[i]
		var want Field
		position, isDeclared := declaredAt[strings.ToLower(have.Name)]
		if isDeclared {
			want = declared[position]
		}
		note := func(kind ChangeKind, from, to string) {
			changes = append(changes, Change{kind, parent + have.Name, from, to})
		}
		if have.Mode == Required && want.Mode != Required {
			have.Mode = Nullable
			note(Relax, "", "")
		}
		if !isDeclared {
			note(Keep, "", "")
			continue
		}
		if from, to := have.TypeName(), want.TypeName(); from != to {
			kind := Incompatible
			if parent == "" && widens(*have, want) {
				kind = Widen
			}
			note(kind, from, to)
			continue
		}
		if want.Description != "" && want.Description != have.Description {
			have.Description = want.Description
			note(Describe, "", "")
		}
		fields, nested := evolve(have.Fields, want.Fields, parent+have.Name+".")
		have.Fields = fields
		changes = append(changes, nested...)
	}
	for _, want := range declared.Optional() {
		if _, isStored := storedAt[strings.ToLower(want.Name)]; !isStored {
			next = append(next, want)
			changes = append(changes, Change{Kind: Add, Column: parent + want.Name, To: want.TypeName()})
		}
	}
	return next, changes
}

// Optional returns a copy in which no field is required.
func (s Schema) Optional() Schema {
	return s.Map(func(f *Field) {
		if f.Mode == Required {
			f.Mode = Nullable
		}
	})
}

// Unconstrained returns a copy for an external table, in which no field is required or has a length or precision.
// Those are rules for writing, and belong on the lake table.
func (s Schema) Unconstrained() Schema {
	return s.Optional().Map(func(f *Field) { f.MaxLength, f.Precision, f.Scale = 0, 0, 0 })
}

// widens follows the conversions that ALTER COLUMN SET DATA TYPE allows.
func widens(from, to Field) bool {
	if from.Mode == Repeated || to.Mode == Repeated {
		return false
	}
	if from.Type == to.Type && from.MaxLength > 0 {
		return to.MaxLength == 0 || to.MaxLength > from.MaxLength
	}
	ladder := []Type{Int64, Numeric, BigNumeric, Float64}
	low, high := slices.Index(ladder, from.Type), slices.Index(ladder, to.Type)
	if low < 0 || high < low || from.Type == BigNumeric && to.Type == Float64 {
		return false
	}
	if to.Type == Float64 {
		return true
	}
	whole, fraction := from.Digits()
	if from.Type == Int64 {
		whole, fraction = 19, 0
	}
	toWhole, toFraction := to.Digits()
	return toWhole >= whole && toFraction >= fraction
}

// TypedLike returns s with each field that stored also has in stored's type, and whether that changed any.
// Fields that are in except stay as they are.
func (s Schema) TypedLike(stored, except Schema) (typed Schema, changed bool) {
	typed = slices.Clone(s)
	for i, f := range typed {
		have, isStored := stored.Find(f.Name)
		excepted, isExcepted := except.Find(f.Name)
		switch {
		case !isStored:
		case !isExcepted && have.TypeName() != f.TypeName():
			typed[i], changed = Schema{have}.Optional()[0], true
		default:
			members, membersChanged := f.Fields.TypedLike(have.Fields, excepted.Fields)
			typed[i].Fields, changed = members, changed || membersChanged
		}
	}
	return typed, changed
}
