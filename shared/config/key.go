package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// NullKeys is what becomes of a row that has a NULL in its key, or whose whole key is empty.
type NullKeys string

// The policies for such rows. The default rejects them, because different rows would fold into one.
const (
	RejectNullKeys NullKeys = "reject"
	MatchNullKeys  NullKeys = "match"
)

func (NullKeys) choices() []string { return []string{string(RejectNullKeys), string(MatchNullKeys)} }

// RejectsNullKeys reports whether each row must have a value in every column of its key.
func (s *Source) RejectsNullKeys() bool { return s.NullKeys != MatchNullKeys }

// KeyColumns are the declared columns of the key.
func (s *Source) KeyColumns() schema.Schema {
	return s.Columns.Fields.Without(func(f schema.Field) bool { return !slices.Contains(s.Key, f.Name) })
}

// RangedKey names the column of the key whose least and greatest values the screen notes, so that a batch can read less of the table.
// It is empty unless rows are merged by a key that cannot be NULL, and files have an INT64 of that key.
func (s *Source) RangedKey() string {
	if s.Mode.Promise().Replaces != ByKey || !s.RejectsNullKeys() {
		return ""
	}
	var names []string
	for _, name := range slices.Backward(s.Key) { // A key such as (tenant_id, id) goes from coarse to fine.
		if f, _ := s.Columns.Fields.Find(name); f.Type == schema.Int64 && !f.Computed() && !s.FromPath(f) {
			names = append(names, f.Name)
		}
	}
	// One such as (order_id, line) ends in a number that does not grow.
	ids := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasSuffix(strings.ToLower(name), "id") })
	clustered := slices.DeleteFunc(slices.Clone(s.ClusterBy), func(name string) bool { return !slices.Contains(names, name) })
	return cmp.Or(slices.Concat(clustered, ids, names)...)
}

// IndexesKeys reports whether the screen can tell the range of that column in each partition.
func (s *Source) IndexesKeys() bool {
	partitionBy, _ := s.Columns.Fields.Find(s.PartitionBy)
	return s.RangedKey() != "" && !partitionBy.Computed()
}

// EmptiableKey returns the columns that leave a row without identity if all are empty: those of the
// key that the file's name does not fill. It is nil if one of them has a type with no empty value, or if a database has taken them for a key.
func (s *Source) EmptiableKey() schema.Schema {
	own := s.KeyColumns().Without(s.FromPath)
	if !s.RejectsNullKeys() || s.HasEnvelope() || slices.ContainsFunc(own, func(f schema.Field) bool { return f.Type != schema.String && f.Type != schema.Bytes }) {
		return nil
	}
	return own
}

// RejectsPaddingIn reports whether a key column must have no white space around its values, which would make a second key.
func (s *Source) RejectsPaddingIn(f schema.Field) bool {
	return s.Trim == nil && f.Type == schema.String && !s.FromPath(f)
}
