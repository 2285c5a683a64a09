package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/screen/report"

	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

// shownProblems is how many reasons are printed for a source.
const shownProblems = 5

// loadReport is the result of a command that merges.
type loadReport struct {
	OK      bool              `json:"ok"`
	Sources []watching.Merged `json:"sources"`
	watching.MartReport
}

// report prints what the functions have done since the watches began, once they are through with the marts.
func (a *app) report(ctx context.Context, s *session, watches []*watching.Watch) error {
	marts := watching.NoMarts()
	if len(watches) > 0 {
		read := watching.AwaitMarts
		if s.sandbox != nil { // It is idle by now.
			read = mart.ReadStatus
		}
		status, err := read(ctx, s.Env)
		if err != nil {
			return err
		}
		marts = watching.NewMartReport(status, watches[0].MartStep, watching.Downstream(status.Graph, watches), a.flags())
	}
	return a.reportWith(ctx, s, watches, marts)
}

// reportWith fails if anything was refused, failed or stopped.
func (a *app) reportWith(ctx context.Context, s *session, watches []*watching.Watch, marts watching.MartReport) error {
	controls, err := ledger.ReadControls(ctx, s.Env)
	if err != nil {
		return err
	}
	result := loadReport{OK: true, Sources: []watching.Merged{}, MartReport: marts}
	var columns countColumns
	for _, w := range watches {
		m, err := w.Result(ctx, controls, a.flags())
		if err != nil {
			return errors.Join(w.Err, err)
		}
		result.Sources, columns.all = append(result.Sources, m), columns.all.Plus(m.Counts)
		result.OK = result.OK && m.Error == "" && len(m.Problems)+len(m.Held) == 0
	}
	var rows [][]string
	for _, m := range result.Sources {
		if m.Files+m.Jobs > 0 {
			rows = append(rows, slices.Concat([]string{m.Table, count(m.Files)}, columns.cells(m.Counts), []string{count(m.Deleted), count(m.Jobs)}))
		}
	}
	uneventful := result.OK
	result.OK = result.OK && marts.OK()
	switch {
	case a.json:
		err = printJSON(a, result)
	case len(rows) > 0:
		a.printTable(slices.Concat(headings("TABLE", "#FILES"), columns.headings(), headings("#DELETED", "#JOBS")), rows)
	case uneventful && marts.RanSteps:
		a.printf("Nothing was merged.")
	case uneventful:
		a.printf("Nothing was merged, and no job ran.")
	}
	if !a.json {
		a.printBuilt(marts)
	}
	for i, m := range result.Sources {
		copy(m.Problems, watches[i].WithValues(ctx, m.Problems[:min(len(m.Problems), shownProblems)]))
		if i > 0 && m.Error == result.Sources[i-1].Error { // A retraction that one source refuses fails for all.
			m.Error = ""
		}
		a.explain(ctx, s, watches[i].Source, m)
	}
	a.explainMarts(marts)
	if err == nil && !result.OK {
		err = errReported
	}
	return err
}

func (a *app) explain(ctx context.Context, s *session, source *config.Source, m watching.Merged) {
	for _, change := range slices.Compact(m.Changes) {
		a.notef("%s: %s", m.Table, change)
	}
	if m.Expired > 0 {
		a.notef("%s: %s came already older than keep (%s)", m.Table, phrase.Counted(m.Expired, "row"), source.Keep)
	}
	if m.Rebuilding {
		a.notef("%s: a rebuild is under way, and new rows show only once %s has finished it", m.Table, a.suggest("rebuild", m.Source))
	}
	if len(m.UnknownFields) > 0 {
		a.notef("warning: %s ignored fields that are not declared: %s; to load them, %s, and run `%s`, or else list them in ignore_fields",
			m.Source, strings.Join(m.UnknownFields, ", "), s.howToDeclare(ctx, source, m), a.flags().Complete(m.UnknownIn.Reload(m.Source)))
	}
	if len(m.AbsentColumns) > 0 {
		a.notef("warning: %s loaded NULL for declared columns that a file lacks: %s; if they were renamed, give the new names in from, and if that is usual, mark them often_absent: true",
			m.Source, strings.Join(m.AbsentColumns, ", "))
	}
	for _, problem := range m.Problems[:min(len(m.Problems), shownProblems)] {
		a.notef("error: %s: %s", problem.File, problem.Reason)
	}
	if m.Rejected > 0 && len(m.Problems) > 0 { // Dismissed records are no problem.
		a.notef("%s in %s; upload a fixed file, or fix the configuration and run %s",
			phrase.Counted(m.Rejected, "error record"), source.ErrorsID(), a.suggest("replay", m.Source))
	} else if more := len(m.Problems) - shownProblems; more > 0 {
		a.notef("and %s more; %s lists them", count(more), a.suggest("plan"))
	}
	for _, held := range m.Held {
		a.notef("error: %s", describeHeld(held))
	}
	for _, awaited := range m.WaitingFor[:min(len(m.WaitingFor), shownProblems)] {
		a.notef("%s: files wait for %s", m.Source, awaited)
	}
	if m.Paused {
		a.notef("%s is paused: its files wait until %s", m.Source, a.suggest("resume"))
	}
	if m.Error != "" {
		a.notef("error: %s", m.Error)
	}
}

// howToDeclare takes the first ignored field's type from a file that has it.
func (s *session) howToDeclare(ctx context.Context, source *config.Source, m watching.Merged) string {
	field := m.UnknownFields[0]
	if array, isArray := strings.CutSuffix(field, report.OtherItems); isArray {
		return "set records to the array " + array + ", or declare it JSON"
	}
	column := source.ColumnFor(field)
	if found, err := scaffold.FindField(ctx, landing.Open(s.Config, s.Storage), source, m.UnknownIn.File, field); err == nil {
		column.Type, column.Mode = found.Type, found.Mode
	}
	return "declare them, as in " + scaffold.Declaration(column)
}

func describeHeld(held watching.Held) string {
	others := ""
	if held.Files > 1 {
		others = fmt.Sprintf(", %s in all", phrase.Counted(held.Files, "file"))
	}
	return fmt.Sprintf("%s is held (%s%s), because %s", held.File, held.Kind, others, held.Reason)
}
