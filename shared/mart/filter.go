package mart

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// filter is one ${changed("alias.column")}. The alias may be left out.
type filter struct {
	from, to      int
	alias, column string
}

func newFilter(from, to int, argument string) filter {
	argument = strings.ReplaceAll(argument, "`", "")
	if alias, column, qualified := strings.Cut(argument, "."); qualified {
		return filter{from, to, alias, column}
	}
	return filter{from: from, to: to, column: argument}
}

// condition selects every row if days is nil. It names the column even so, to have its name and type checked.
func (f filter) condition(days *schema.Partitions) string {
	prefix := ""
	if f.alias != "" {
		prefix = schema.Quote(f.alias) + "."
	}
	if days == nil {
		return "(TRUE OR " + prefix + schema.Quote(f.column) + " < '1970-01-01')"
	}
	return onDays(sqltext.Column{Name: f.column}, days).Inline(prefix)
}

// onDays returns nil if days is.
func onDays(column sqltext.Column, days *schema.Partitions) *sqltext.PartitionFilter {
	if days == nil {
		return nil
	}
	return &sqltext.PartitionFilter{Column: column, Grain: config.Daily, Partitions: *days}
}

// unfiltered names the inputs whose every change has the mart built whole.
func (n *Node) unfiltered() []string {
	return slices.DeleteFunc(slices.Clone(n.Inputs), func(name string) bool { return slices.Contains(n.Filtered, name) })
}
