package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// ComputedColumns are those with an expr, in the order in which they are computed.
func (s *Source) ComputedColumns() schema.Schema {
	return s.asInDeleteRows().Without(func(f schema.Field) bool { return !f.Computed() })
}

// Exprs gives each computed column's SQL by its name in lower case, without its layout. It is nil for none.
func (s *Source) Exprs() map[string]string {
	var exprs map[string]string
	for _, f := range s.ComputedColumns() {
		if exprs == nil {
			exprs = map[string]string{}
		}
		exprs[strings.ToLower(f.Name)] = strings.Join(strings.Fields(f.Expr), " ")
	}
	return exprs
}

// Inputs returns the named columns, with each computed one replaced by those that its expr may read.
// It goes by the words of the SQL, so it can name a column too many.
func (s *Source) Inputs(names []string) []string {
	return s.withInputs(nil, names).Without(schema.Field.Computed).Names()
}

// identifier matches a name in GoogleSQL, with the dot before it or the parenthesis after it that shows it is no column.
var identifier = regexp.MustCompile("(\\.)?(?:`([^`]+)`|([A-Za-z_]\\w*))(\\s*\\()?")

// namesIn returns, in lower case, the words of some SQL that may be columns.
func namesIn(sql string) []string {
	var names []string
	sql = quotedOrComment.ReplaceAllStringFunc(sql, func(part string) string {
		if part[0] == '`' {
			return part
		}
		return " "
	})
	for _, parts := range identifier.FindAllStringSubmatch(sql, -1) {
		if parts[1]+parts[4] == "" {
			names = append(names, strings.ToLower(parts[2]+parts[3]))
		}
	}
	return names
}

// withInputs returns the named columns and all that their exprs may read, apart from the given columns and what only those read.
func (s *Source) withInputs(given, names []string) schema.Schema {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[strings.ToLower(name)] = true
	}
	isNeeded := func(f schema.Field) bool { return wanted[strings.ToLower(f.Name)] && !slices.Contains(given, f.Name) }
	for _, f := range slices.Backward(s.ComputedColumns()) {
		if !isNeeded(f) {
			continue
		}
		for _, name := range namesIn(f.Expr) {
			wanted[name] = true
		}
	}
	return s.AllColumns(nil).Without(func(f schema.Field) bool { return !isNeeded(f) })
}

// PartitionFollowsKey reports whether the partition column is computed from the key alone. All versions of
// a row then lie in one partition, as if the column were part of the key.
func (s *Source) PartitionFollowsKey() bool {
	by, _ := s.Columns.Fields.Find(s.PartitionBy)
	return by.Computed() && len(s.withInputs(s.Key, []string{by.Name}).Without(schema.Field.Computed)) == 0
}
