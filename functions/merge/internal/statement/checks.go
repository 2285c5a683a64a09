package statement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file has the checks that reject. They are one more computed column, so a row on which one throws is found as for an expr.

const checkColumn = "_source_check"

// withChecks adds checkColumn, as failed_check.sql computes it.
func (r rows) withChecks(checks []config.Check) rows {
	type numbered struct {
		config.Check
		Number int
		Read   columns
		// Needs is set if a partial update may leave those out, and then is not checked.
		Needs string
	}
	type failedCheck struct {
		Source *config.Source
		Checks []numbered
	}
	data := failedCheck{Source: r.Source}
	for i, check := range checks {
		each := numbered{Check: check, Number: i + 1, Needs: states(r.Source, check.Columns()...)}
		for _, name := range check.Columns() {
			each.Read = append(each.Read, named(name))
		}
		data.Checks = append(data.Checks, each)
	}
	added := sqltext.Column{Name: checkColumn, Type: schema.Int64, Expr: render("failed_check.sql", data)}
	r.Computed = append(slices.Clip(r.Computed), computedColumn{Column: added})
	return r
}

// checked adds checkColumn for all of the source's checks that reject, if it has any.
func (r rows) checked() rows {
	if checks := r.Source.RejectingChecks(); len(checks) > 0 {
		return r.withChecks(checks)
	}
	return r
}

// checkFaults has a fault for each check that rejects.
func checkFaults(source *config.Source) (faults []fault) {
	for i, check := range source.RejectingChecks() {
		faults = append(faults, fault{
			Condition: fmt.Sprintf("%s = %d", checkColumn, i+1),
			reason:    private.Sprintf("check %s: %s; upload a fixed file, or change the check and replay", check.Title, breachOf(check)),
		})
	}
	return faults
}

func breachOf(check config.Check) string {
	switch {
	case check.Condition != "":
		return "the row does not meet " + sqltext.OneLine(check.Condition)
	case check.AcceptedValues != nil:
		return check.AcceptedValues.Column + " is none of the accepted values"
	}
	return strings.Join(check.NotNull, " or ") + " is NULL"
}
