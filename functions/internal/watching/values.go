package watching

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

//go:embed sql
var sqlFiles embed.FS

var templates = sqltext.Parse(sqlFiles)

type reasonsStatement struct {
	Table   string
	Since   time.Time
	PerFile int
}

// WithValues returns the problems with the values that they are about, for the files that this command uploaded.
// Only the error table has those, so someone who may not read it gets the problems as they are.
func (w *Watch) WithValues(ctx context.Context, problems []ledger.Problem) []ledger.Problem {
	files := warehouse.List{Name: "files"}
	statement := reasonsStatement{Table: w.Source.ErrorsID().SQL(), PerFile: len(problems)}
	for _, object := range w.uploaded {
		if slices.ContainsFunc(problems, func(p ledger.Problem) bool { return p.File == object.Name }) {
			files.Values = append(files.Values, object.ID())
			statement.Since = cmp.Or(statement.Since, object.Uploaded) // They were uploaded in order.
		}
	}
	if len(files.Values) == 0 {
		return problems
	}
	type errorRecord struct {
		File, Message string
		Line          int64
	}
	job := warehouse.Job{Task: "reasons", Subject: w.Source.Name, SQL: sqltext.Render(templates, "reasons.sql", statement), Lists: []warehouse.List{files}}
	records, _ := warehouse.Rows[errorRecord](ctx, warehouse.New(w.env), job)
	problems = slices.Clone(problems)
	for _, record := range records {
		reason := reject.ReasonIn(record.Line, record.Message)
		place, _, _ := strings.Cut(reason, ": ")
		if i := slices.IndexFunc(problems, func(p ledger.Problem) bool { return p.File == record.File && strings.HasPrefix(p.Reason, place+": ") }); i >= 0 {
			problems[i].Reason = reason
		}
	}
	return problems
}
