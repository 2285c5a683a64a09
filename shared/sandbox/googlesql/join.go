package googlesql

import (
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

func joined(left relation, keyword string, right relation, on string) string {
	return fmt.Sprintf("SELECT * FROM (%s) %s JOIN (%s) ON %s", left.sql, keyword, right.sql, on)
}

// sides tells a join's columns apart by serial: the left's follow start, and the right's middle.
type sides struct{ start, middle, end int }

// joinCondition holds conjuncts by the sides they read. A constant counts as left.
type joinCondition struct{ left, right, both []string }

func (s sides) sort(conjuncts []conjunct) joinCondition {
	var on joinCondition
	for _, c := range conjuncts {
		reads := func(after, last int) bool {
			return slices.ContainsFunc(c.columns, func(c *column) bool { return c.serial > after && c.serial <= last })
		}
		switch {
		case !reads(s.middle, s.end):
			on.left = append(on.left, c.sql)
		case !reads(s.start, s.middle):
			on.right = append(on.right, c.sql)
		default:
			on.both = append(on.both, c.sql)
		}
	}
	return on
}

// hashJoined keeps an outer join from comparing every pair of rows. DuckDB joins by hash only
// on comparisons, so what concerns one side alone is computed on that side, as a flag.
func (r *renderer) hashJoined(left relation, keyword string, right relation, on joinCondition) string {
	if on.left != nil || on.right != nil || on.both == nil {
		flag := func(conditions []string, name string) string {
			return "CASE WHEN " + strings.Join(append(conditions, "true"), " AND ") + " THEN true END AS " + name
		}
		leftFlag, rightFlag := r.newName(), r.newName()
		left, right = left.adding(flag(on.left, leftFlag)), right.adding(flag(on.right, rightFlag))
		on.both = append(on.both, leftFlag+" = "+rightFlag)
	}
	return joined(left, keyword, right, allOf(on.both...))
}

func (r *renderer) join(n *gsql.ResolvedJoinScan) relation {
	spans := sides{start: r.names}
	left := r.scan(get(n.LeftScan()))
	spans.middle = r.names
	right := r.scan(get(n.RightScan()))
	spans.end = r.names
	// WHERE prunes the sides whose rows all survive, and ON the sides whose rows may be dropped.
	var keyword string
	var byWhere, byOn []*tableScan
	switch get(n.JoinType()) {
	case gsql.ResolvedJoinScanEnums_JoinTypeLeft:
		keyword, byWhere, byOn = "LEFT", left.prunable, right.prunable
	case gsql.ResolvedJoinScanEnums_JoinTypeRight:
		keyword, byWhere, byOn = "RIGHT", right.prunable, left.prunable
	case gsql.ResolvedJoinScanEnums_JoinTypeFull:
		keyword = "FULL"
	default:
		byWhere = slices.Concat(left.prunable, right.prunable)
		keyword, byOn = "INNER", byWhere
	}
	rel := relation{prunable: byWhere}
	switch condition := get(n.JoinExpr()); {
	case condition == nil:
		rel.sql = joined(left, keyword, right, "true")
	case keyword == "INNER":
		rel.sql = joined(left, keyword, right, r.condition(condition))
	default:
		rel.sql = r.hashJoined(left, keyword, right, spans.sort(r.conjuncts(condition)))
	}
	r.prune(byOn, get(n.JoinExpr()))
	return rel
}

// mergeJoin pairs the rows of a MERGE, whose target is the left side. bySource holds
// the conditions of its WHEN NOT MATCHED BY SOURCE clauses.
func (r *renderer) mergeJoin(t *target, source relation, on joinCondition, bySource []string, inserts bool) relation {
	rows := t.rows
	if wanted := anyOf(append(bySource, allOf(on.left...))...); wanted != "" {
		rows = rows.where(wanted)
	}
	if slices.Contains(on.left, "false") {
		if !inserts {
			source = source.where("false")
		}
		return relation{sql: "(" + rows.sql + ") UNION ALL BY NAME (" + source.sql + ")"}
	}
	if bySource == nil {
		on.left = nil // the filter has applied it
	}
	keyword := "INNER"
	switch {
	case inserts && bySource != nil:
		keyword = "FULL"
	case inserts:
		keyword = "RIGHT"
	case bySource != nil:
		keyword = "LEFT"
	}
	return relation{sql: r.hashJoined(rows, keyword, source, on)}
}
