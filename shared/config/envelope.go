package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// This file holds what follows from envelope and partial_updates.

// Envelope is how a database's changes are wrapped.
type Envelope struct {
	Kind  EnvelopeKind `json:"kind"`
	Table string       `json:"table,omitempty" jsonschema:"The one table to take from a shared feed, such as public.customers"`
}

// EnvelopeKind names the producer.
type EnvelopeKind string

// The producers. Each is read by a package of its own, in the screen's package envelope.
const (
	Canal      EnvelopeKind = "canal"
	Datastream EnvelopeKind = "datastream"
	Debezium   EnvelopeKind = "debezium"
	DMS        EnvelopeKind = "dms"
	Wal2JSON   EnvelopeKind = "wal2json"
)

// producer is what the settings must know of one.
type producer struct {
	// formats are those that it writes, the usual one first.
	formats []Format
	// inParts says that a version may depend on others: an update may leave columns out, or a truncate may remove it.
	inParts bool
	// namesTables says that each record says which table it is of.
	namesTables bool
}

var producers = map[EnvelopeKind]producer{
	Canal:      {formats: []Format{NDJSON, JSON}, inParts: true, namesTables: true},
	Datastream: {formats: []Format{NDJSON, JSON, Avro}, namesTables: true},
	Debezium:   {formats: []Format{NDJSON, JSON, Avro, Parquet}, inParts: true, namesTables: true},
	DMS:        {formats: []Format{CSV, TSV, Parquet}},
	Wal2JSON:   {formats: []Format{NDJSON, JSON}, inParts: true, namesTables: true},
}

func (EnvelopeKind) choices() (names []string) {
	for kind := range producers {
		names = append(names, string(kind))
	}
	slices.Sort(names)
	return names
}

func (e Envelope) String() string {
	if e.Table == "" {
		return string(e.Kind)
	}
	return string(e.Kind) + " of " + e.Table
}

// Picks reports whether the changes of a table are wanted, given its dotted name. Either name may leave out the first parts.
func (e Envelope) Picks(name string) bool {
	wanted, name := "."+strings.ToLower(e.Table), "."+strings.ToLower(name)
	return e.Table == "" || strings.HasSuffix(name, wanted) || strings.HasSuffix(wanted, name)
}

// AdviseOne ends a message about the changes of several tables.
func (e Envelope) AdviseOne(table string) string {
	return fmt.Sprintf("whose rows would be mixed; name the right one, as in envelope: {kind: %s, table: %q}", e.Kind, table)
}

// HasEnvelope reports whether the files hold a database's changes.
func (s Shape) HasEnvelope() bool { return s.Envelope.Kind != "" }

// InParts reports whether a key's row is worked out from several of its versions.
func (s Shape) InParts() bool { return s.PartialUpdates || producers[s.Envelope.Kind].inParts }

// OwnColumns are the columns that are read from the files' records, and that the user has declared or that were added.
func (s *Source) OwnColumns(added schema.Schema) schema.Schema {
	return s.FileColumns(added).Without(func(f schema.Field) bool { return s.FromPath(f) || schema.FromEnvelope.Index(f.Name) >= 0 })
}

// Inheritable returns those of the columns that a version may leave as they were: all that depend on more than its key and rank.
func (s *Source) Inheritable(columns schema.Schema) schema.Schema {
	if !s.InParts() {
		return nil
	}
	always := slices.Concat(s.Inputs(slices.Concat(s.Key, s.OrderBy)), s.Template().Columns(), schema.Provenance.Names(), schema.FromEnvelope.Names(), []string{schema.UnstatedColumn})
	if s.Dated() {
		always = append(always, schema.DayColumn)
	}
	computed := s.ComputedColumns()
	return columns.Without(func(f schema.Field) bool {
		inputs := []string{f.Name}
		if computed.Index(f.Name) >= 0 {
			inputs = s.Inputs(inputs)
		}
		return !slices.ContainsFunc(inputs, func(name string) bool { return !slices.Contains(always, name) })
	})
}

// WhereInputs names the columns that `where` reads, directly or through exprs.
func (s *Source) WhereInputs() []string { return s.Inputs(namesIn(s.Where)) }

// envelopeDefaults must come before the format is read.
func (l *loader) envelopeDefaults(at string, s *Source) {
	from, known := producers[s.Envelope.Kind]
	if !known {
		if s.Envelope.Table != "" {
			l.fail(at+".envelope", "nothing says who wrote the feed; add kind, with one of %s", strings.Join(s.Envelope.Kind.choices(), ", "))
		}
		return
	}
	s.Trim = cmp.Or(s.Trim, new(false)) // A database has no stray spaces.
	switch {
	case s.Format == "" && from.formats[0] != NDJSON:
		s.Format = from.formats[0]
	case s.Format != "" && !slices.Contains(from.formats, s.Format):
		l.fail(at+".format", "%s writes no %s; write format: %s", s.Envelope.Kind, s.Format, from.formats[0])
	}
	if s.Envelope.Table != "" && !from.namesTables {
		l.fail(at+".envelope", "%s writes each table to a folder of its own, and its rows name none; remove table, and put that folder in prefix", s.Envelope.Kind)
	}
}

// envelope checks the other settings against it, and then adds those that it stands for.
func (l *loader) envelope(at string, s *Source) {
	if s.PartialUpdates && s.Mode.Promise().Replaces != ByKey {
		l.fail(at+".partial_updates", "it works on the versions of a key, and mode %s has none; set a key and mode: merge", s.Mode)
	}
	if !s.HasEnvelope() {
		return
	}
	if s.Mode.Promise().Replaces != ByKey {
		l.fail(at+".envelope", "changes are applied to the rows of a key; set key to the table's primary key, with mode: merge")
	}
	for key, isSet := range map[string]bool{"order_by": len(s.OrderBy) > 0, "delete_when": s.DeleteWhen != "", "partial_updates": s.PartialUpdates} {
		if isSet {
			l.fail(at+"."+key, "the envelope says that already; remove %s", key)
		}
	}
	if s.Dated() && slices.Contains(s.Key, schema.DayColumn) {
		l.fail(at+".key", "a row's changes lie in the files of several days, so with dt a change would miss its row; remove dt from key")
	}
	fixed := slices.Concat(s.Inputs(s.Key), s.Template().Columns())
	if changing := slices.DeleteFunc(s.WhereInputs(), func(name string) bool { return slices.Contains(fixed, name) }); len(changing) > 0 {
		l.fail(at+".where", "it reads %s, which is not in the key, so a row that stops meeting it would stay as it last did; filter in a mart, which may be a view", changing[0])
	}
	s.Columns.Fields = slices.Concat(s.Columns.Fields, schema.FromEnvelope)
	s.OrderBy, s.DeleteWhen = []string{schema.PositionColumn}, schema.OperationColumn+" IN ('delete', 'truncate')"
}
