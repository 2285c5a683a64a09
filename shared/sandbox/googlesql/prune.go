package googlesql

import (
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"
)

// prune records, for each scan, the part of a condition that lets BigQuery skip its partitions.
func (r *renderer) prune(scans []*tableScan, condition gsql.ResolvedExprNode) {
	for _, scan := range scans {
		scan.addFilter(r.partitionFilter(scan, condition))
	}
}

func (scan *tableScan) addFilter(filter string) {
	if filter != "" {
		scan.filters = append(scan.filters, filter)
	}
}

// partitionFilter weakens a condition until only constants and partition columns are left.
// The empty filter admits everything.
func (r *renderer) partitionFilter(scan *tableScan, condition gsql.ResolvedExprNode) string {
	if condition == nil || len(scan.table.PartitionColumns) == 0 {
		return ""
	}
	name, args := callOf(condition)
	part := func(arg gsql.ResolvedExprNode) string { return r.partitionFilter(scan, arg) }
	switch name {
	case "$and":
		return allOf(each(args, part)...)
	case "$or":
		return anyOf(each(args, part)...)
	}
	if !r.isolates(scan, condition) {
		return ""
	}
	r.unqualified = true
	defer func() { r.unqualified = false }()
	v := r.expr(condition)
	if v.val == true {
		return ""
	}
	return v.sql
}

// pruningFunctions may enclose a partition column in a filter that still prunes.
var pruningFunctions = strings.Fields(`$equal $not_equal $less $less_or_equal $greater $greater_or_equal $between $in $in_array
	$is_null $not $and $or $is_distinct_from $is_not_distinct_from $extract_date date date_trunc datetime_trunc timestamp_trunc
	date_add date_sub timestamp_add timestamp_sub date_diff timestamp_diff datetime_diff`)

// isolates reports whether an expression is constant but for the scan's partition columns, in forms that prune.
func (r *renderer) isolates(scan *tableScan, node gsql.ResolvedExprNode) bool {
	switch n := node.(type) {
	case *gsql.ResolvedColumnRef:
		c := r.columnOf(get(n.Column()))
		return c.scan == scan && slices.ContainsFunc(scan.table.PartitionColumns, func(name string) bool { return strings.EqualFold(name, c.field) })
	case *gsql.ResolvedCast:
		return r.isolates(scan, get(n.Expr()))
	}
	name, args := callOf(node)
	if name == "$extract" && len(args) == 2 && r.isolates(scan, args[0]) {
		return r.expr(args[1]).val == "YEAR"
	}
	if slices.Contains(pruningFunctions, name) {
		return !slices.ContainsFunc(args, func(arg gsql.ResolvedExprNode) bool { return !r.isolates(scan, arg) })
	}
	scans := r.scans
	_, used := r.track(func() value { return r.expr(node) })
	r.scans = scans // a subquery's are already recorded
	return used.columns == nil && !used.opaque
}

// allOf and anyOf combine filters, of which the empty one is TRUE.
func allOf(filters ...string) string {
	filters = slices.DeleteFunc(slices.Clone(filters), func(f string) bool { return f == "" })
	if len(filters) == 0 {
		return ""
	}
	return "(" + strings.Join(filters, " AND ") + ")"
}

func anyOf(filters ...string) string {
	if len(filters) == 0 {
		return "false"
	}
	if slices.Contains(filters, "") {
		return ""
	}
	return "(" + strings.Join(filters, " OR ") + ")"
}
