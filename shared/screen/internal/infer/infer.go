// Package infer works out the types of undeclared fields from their values.
package infer

import (
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// maxInferred bounds the memory that records with ever new keys can take.
const maxInferred = 10_000

// maxInferredRecords stays within BigQuery's 15 levels whether or not the innermost field counts as one.
// Anything deeper becomes JSON.
const maxInferredRecords = schema.MaxDepth - 1

// Type gathers the type of a field from its values. Every method does nothing on nil.
type Type struct {
	// kind is empty until a value is seen.
	kind    schema.Type
	items   *Type
	names   []string
	members map[string]*Type
	// count is that of all the types in the row.
	count *int
}

// NewRow returns the type of a whole row.
func NewRow() *Type { return &Type{count: new(int)} }

func (g *Type) child() *Type {
	if *g.count++; *g.count > maxInferred {
		return nil
	}
	return &Type{count: g.count}
}

// Member returns the type of a field inside this one.
func (g *Type) Member(name string) *Type {
	if g == nil || g.kind == schema.JSON {
		return nil
	}
	key := strings.ToLower(name)
	if known := g.members[key]; known != nil || schema.CheckName(name) != nil {
		return known
	}
	child := g.child()
	if child == nil {
		return nil
	}
	if g.members == nil {
		g.members = map[string]*Type{}
	}
	g.members[key], g.names = child, append(g.names, name)
	return child
}

// SeeRecord notes that the field has held an object.
func (g *Type) SeeRecord() *Type {
	g.widen(schema.Record)
	return g
}

func (g *Type) seeArray() *Type {
	if g == nil {
		return nil
	}
	if g.items == nil {
		g.items = g.child()
	}
	return g.items
}

// See notes a value.
func (g *Type) See(v jsonscan.Scalar) {
	if g != nil && g.kind != schema.String {
		g.widen(kindOf(v))
	}
}

// Read passes over a JSON value, and sees all that is in it.
func (g *Type) Read(c *jsonscan.Cursor) {
	switch first := c.Peek(); {
	case g == nil:
		c.Skip()
	case first == '{':
		g.SeeRecord()
		for more := c.Enter('}'); more; more = c.More('}') {
			g.Member(string(c.Key())).Read(c)
		}
	case first == '[':
		items := g.seeArray()
		for more := c.Enter(']'); more; more = c.More(']') {
			items.Read(c)
		}
	case !c.Null():
		g.See(c.Scalar())
	}
}

// kindOf types a scalar by JSON's own rules.
func kindOf(v jsonscan.Scalar) schema.Type {
	if !v.Literal {
		return schema.String
	}
	text := string(v.Text)
	switch _, notInt64 := strconv.ParseInt(text, 10, 64); {
	case text == "true" || text == "false":
		return schema.Bool
	case notInt64 == nil:
		return schema.Int64
	case jsonscan.NumberLength(v.Text) == len(text) && !strings.ContainsAny(text, ".eE"):
		return schema.String // Every digit of a long id is kept.
	}
	return schema.Float64
}

func (g *Type) widen(kind schema.Type) {
	if g == nil {
		return
	}
	either := func(t schema.Type) bool { return g.kind == t || kind == t }
	switch {
	case g.kind == "" || g.kind == kind:
		g.kind = kind
	case either(schema.Record) || either(schema.JSON):
		g.kind = schema.JSON
	case either(schema.Int64) && either(schema.Float64):
		g.kind = schema.Float64
	default:
		g.kind = schema.String
	}
}

// Fields types the members of a row. One that has shown no value is left for a later file.
func (g *Type) Fields() schema.Schema {
	if g == nil {
		return nil
	}
	return g.fields(0)
}

func (g *Type) fields(depth int) schema.Schema {
	var fields schema.Schema
	for _, name := range g.names {
		if f := g.members[strings.ToLower(name)].field(name, depth); f.Type != "" {
			fields = append(fields, f)
		}
	}
	return fields
}

func (g *Type) field(name string, depth int) schema.Field {
	switch {
	case g.items != nil && (g.kind != "" || g.items.items != nil), g.kind == schema.Record && depth >= maxInferredRecords:
		return schema.Field{Name: name, Type: schema.JSON}
	case g.items != nil:
		f := g.items.field(name, depth)
		f.Mode = schema.Repeated
		return f
	case g.kind != schema.Record:
		return schema.Field{Name: name, Type: g.kind}
	}
	if members := g.fields(depth + 1); len(members) > 0 {
		return schema.Field{Name: name, Type: schema.Record, Fields: members}
	}
	return schema.Field{Name: name}
}
