package mart

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Columns names the columns that a check other than a query looks at.
func (c Check) Columns() []string {
	if c.AcceptedValues != nil {
		return []string{c.AcceptedValues.Column}
	}
	return slices.Concat(c.NotNull, c.Unique)
}

// SQL is the query that returns the node's rows that fail the check.
func (c Check) SQL(node *Node) string {
	if c.Template != nil {
		return c.Template.SQL()
	}
	data := checkStatement{Table: node.Table.SQL(), Columns: named(nil, c.Columns()...)}
	if node.Source != nil {
		// A lake table is large and billed by column, so a sample shows only what leads back to its row.
		data.Shown = named(nil, slices.Concat(node.Source.Key, c.Columns(), []string{schema.FileColumn, schema.LineColumn})...)
	}
	switch {
	case len(c.NotNull) > 0:
		return render("not_null.sql", data)
	case len(c.Unique) > 0:
		return render("unique.sql", data)
	}
	data.Values = c.AcceptedValues.Values
	return render("accepted_values.sql", data)
}

func planChecks(node *Node) []plannedCheck {
	var planned []plannedCheck
	for _, check := range node.Checks {
		one := plannedCheck{Verdict: FailedCheck{Of: node.Name, Check: check.Title, OnFailure: check.OnFailure}}
		if t := check.Template; t != nil && len(t.Problems) > 0 {
			one.Verdict.Error = t.Problems[0].Message
		} else {
			one.Job.SQL = render("verdict.sql", check.SQL(node))
		}
		planned = append(planned, one)
	}
	return planned
}

// inspect runs a step's checks side by side, and returns their jobs and the verdicts of those that fail.
func (b *Builder) inspect(ctx context.Context, checks []plannedCheck) ([]warehouse.Result, []FailedCheck, error) {
	results, verdicts := make([]warehouse.Result, len(checks)), make([]FailedCheck, len(checks))
	err := parallel.Each(ctx, checks, func(ctx context.Context, i int, check plannedCheck) (err error) {
		verdicts[i] = check.Verdict
		if check.Verdict.Error != "" {
			return nil
		}
		results[i], err = b.warehouse.Run(ctx, check.Job)
		if err != nil {
			return err
		}
		if fault := results[i].Error; fault != nil {
			verdicts[i].Error, verdicts[i].Passing = fault.Message, fault.Transient()
			return nil
		}
		return b.readVerdict(ctx, check.Job, &verdicts[i])
	})
	return slices.DeleteFunc(results, func(r warehouse.Result) bool { return r.JobID == "" }),
		slices.DeleteFunc(verdicts, func(v FailedCheck) bool { return v.Rows == 0 && v.Error == "" }), err
}

func (b *Builder) readVerdict(ctx context.Context, job warehouse.Job, verdict *FailedCheck) error {
	type row struct {
		Found   int64
		Samples []string
	}
	rows, err := warehouse.RowsOf[row](ctx, b.warehouse, job)
	// A result lasts a day, and only whoever ran the job may read it. The check is then run again.
	if code := cloud.StatusCode(err); code == http.StatusNotFound || code == http.StatusForbidden {
		verdict.Error, verdict.Passing = fmt.Sprintf("the result of job %s cannot be read: %v", job.ID, err), true
		return nil
	} else if err != nil {
		return fmt.Errorf("read the result of job %s: %w", job.ID, err)
	}
	verdict.Rows, verdict.Samples = rows[0].Found, rows[0].Samples
	return nil
}
