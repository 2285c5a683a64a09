package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

// merged is what the batches of one command did for one source.
type merged struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	Jobs   int    `json:"jobs"`
	Files  int    `json:"files"`
	// Rows counts the rows that passed the screen.
	Rows int64 `json:"rows"`
	ledger.Counts
	Deleted        int64 `json:"deleted"`
	BytesProcessed int64 `json:"bytes_processed"`
	// Changes describes what was done to the table itself.
	Changes []string `json:"changes,omitempty"`
	// Problems describes the first rejected rows, refused files and misplaced objects.
	Problems      []ledger.Problem `json:"problems,omitempty"`
	UnknownFields []string         `json:"unknown_fields,omitempty"`
	AbsentColumns []string         `json:"absent_columns,omitempty"`
	Paused        bool             `json:"paused,omitempty"`
	// Rebuilding says that rows went to the table of a rebuild under way.
	Rebuilding bool `json:"rebuilding,omitempty"`
	// Error says why the source is not merging.
	Error string `json:"error,omitempty"`
}

// watch follows a source's log from the moment a command starts.
type watch struct {
	source *config.Source
	book   ledger.Book
	first  int64
	notes  []ledger.Note
	// misplaced holds objects of this command that the source must refuse.
	misplaced []ledger.Problem
	fault     error
	// lastStep is where the marts' log stood.
	lastStep int64
}

func (s *session) watch(ctx context.Context, sources []*config.Source) ([]*watch, error) {
	lastStep, err := mart.Position(ctx, s.Env)
	if err != nil {
		return nil, err
	}
	var watches []*watch
	for _, source := range sources {
		w := &watch{source: source, book: ledger.Open(s.Env, source.Name), lastStep: lastStep}
		head, err := w.book.Log.Head(ctx)
		if err != nil {
			return nil, err
		}
		w.first = head.Number + 1
		if head.Open != nil {
			w.first--
		}
		w.notes, err = w.book.Notes(ctx)
		if err != nil {
			return nil, err
		}
		watches = append(watches, w)
	}
	return watches, nil
}

// shownProblems is how many reasons are printed for a source.
const shownProblems = 5

func (w *watch) result(ctx context.Context, controls ledger.Controls) (merged, error) {
	m := merged{Source: w.source.Name, Table: w.source.LakeID.String(), Paused: controls.IsPaused(w.source.Name), Problems: w.misplaced}
	if w.fault != nil {
		m.Error = w.fault.Error()
	}
	head, err := w.book.Log.Head(ctx)
	if err != nil {
		return m, err
	}
	m.Rebuilding = ledger.StateOf(head).Rebuild != nil
	outcomes, err := w.book.Log.Outcomes(ctx, w.first, head.Number)
	if err != nil {
		return m, err
	}
	for _, outcome := range outcomes {
		totals := outcome.Totals()
		m.Jobs += len(outcome.Jobs)
		m.Counts = m.Plus(outcome.RowCounts())
		m.Deleted += totals.Deleted
		m.BytesProcessed += totals.BytesProcessed
		if totals.Error == nil {
			m.Files, m.Rows = m.Files+outcome.Files, m.Rows+outcome.Rows
			m.Changes, m.Problems = append(m.Changes, outcome.Notes...), append(m.Problems, outcome.Troubles...)
			m.UnknownFields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.UnknownFields, outcome.Unknown))))
			m.AbsentColumns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.AbsentColumns, outcome.Absent))))
		}
	}
	if failure := ledger.StateOf(head).Failure; failure != nil && len(outcomes) > 0 { // Its rows are in the lake, though their batch is not done.
		m.Counts = m.Plus(ledger.Counts{Read: failure.Inserted + failure.Updated, Inserted: failure.Inserted, Updated: failure.Updated})
	}
	notes, err := w.book.Notes(ctx)
	for _, note := range notes {
		known := slices.ContainsFunc(w.notes, func(n ledger.Note) bool { return n.Kind == note.Kind && n.Object.ID() == note.Object.ID() })
		if !known && !slices.ContainsFunc(w.misplaced, func(t ledger.Problem) bool { return t.File == note.Object.Name }) {
			m.Problems = append(m.Problems, ledger.Problem{File: note.Object.Name, Reason: string(note.Kind) + ": " + note.Reason, At: note.At})
		}
	}
	return m, err
}

// loadReport is the result of a command that merges.
type loadReport struct {
	OK      bool     `json:"ok"`
	Sources []merged `json:"sources"`
	martReport
}

// report prints what the functions have done since the watches began, once they are through with the marts.
func (a *app) report(ctx context.Context, s *session, watches []*watch) error {
	marts := noMarts()
	if len(watches) > 0 {
		status, err := s.awaitMarts(ctx)
		if err != nil {
			return err
		}
		marts = newMartReport(status, watches[0].lastStep, downstream(status.Graph, watches))
	}
	return a.reportWith(ctx, s, watches, marts)
}

// reportWith fails if anything was refused, failed or stopped.
func (a *app) reportWith(ctx context.Context, s *session, watches []*watch, marts martReport) error {
	controls, err := ledger.ReadControls(ctx, s.Env)
	if err != nil {
		return err
	}
	result := loadReport{OK: true, Sources: []merged{}, martReport: marts}
	var rows [][]string
	for _, w := range watches {
		m, err := w.result(ctx, controls)
		if err != nil {
			return errors.Join(w.fault, err)
		}
		result.Sources = append(result.Sources, m)
		result.OK = result.OK && m.Error == "" && len(m.Problems) == 0
		if m.Files+m.Jobs > 0 {
			rows = append(rows, slices.Concat([]string{m.Table, count(m.Files)}, countCells(m.Counts), []string{count(m.Deleted), count(m.Jobs)}))
		}
	}
	uneventful := result.OK
	result.OK = result.OK && marts.ok()
	switch {
	case a.json:
		err = printJSON(a, result)
	case len(rows) > 0:
		a.printTable(slices.Concat(headings("TABLE", "#FILES"), countHeadings, headings("#DELETED", "#JOBS")), rows)
	case uneventful && marts.ranSteps:
		a.printf("Nothing was merged.")
	case uneventful:
		a.printf("Nothing was merged, and no job ran.")
	}
	if !a.json {
		a.printBuilt(marts)
	}
	for i, m := range result.Sources {
		a.explain(watches[i].source, m)
	}
	a.explainMarts(marts)
	if err == nil && !result.OK {
		err = errReported
	}
	return err
}

func (a *app) explain(source *config.Source, m merged) {
	for _, change := range slices.Compact(m.Changes) {
		a.notef("%s: %s", m.Table, change)
	}
	if m.Rebuilding {
		a.notef("%s: a rebuild is under way, and new rows show only once `freshet rebuild %s` has finished it", m.Table, m.Source)
	}
	if len(m.UnknownFields) > 0 {
		a.notef("warning: %s ignored fields that are not declared: %s; to load them, declare them and run `freshet rebuild %[1]s`",
			m.Source, strings.Join(m.UnknownFields, ", "))
	}
	if len(m.AbsentColumns) > 0 {
		a.notef("warning: %s loaded NULL for declared columns that a file lacks: %s; if they were renamed, declare the new names, and if that is usual, mark them often_absent: true",
			m.Source, strings.Join(m.AbsentColumns, ", "))
	}
	for _, problem := range m.Problems[:min(len(m.Problems), shownProblems)] {
		a.notef("error: %s: %s", problem.File, problem.Reason)
	}
	if m.Rejected > 0 && len(m.Problems) > 0 { // Dismissed records are no problem.
		a.notef("%s in %s; upload a fixed file, or fix the configuration and run `freshet replay %s`",
			phrase.Counted(m.Rejected, "error record"), source.ErrorsID(), m.Source)
	} else if more := len(m.Problems) - shownProblems; more > 0 {
		a.notef("and %s more; `freshet plan` lists them", count(more))
	}
	if m.Paused {
		a.notef("%s is paused: its files wait until `freshet resume`", m.Source)
	}
	if m.Error != "" {
		a.notef("error: %s", m.Error)
	}
}
