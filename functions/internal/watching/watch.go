// Package watching follows the logs of sources and marts during a command, waits for the
// functions, and sums up what they did.
package watching

import (
	"context"
	"slices"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
)

// Watch follows a source's log from the start of a command.
type Watch struct {
	Source *config.Source
	// Err is why the source is not merging, if that is known.
	Err error
	// MartStep is where the marts' log stood at the start.
	MartStep int64
	Scope    Scope

	env   *cloud.Env
	book  ledger.Book
	first int64
	notes []ledger.Note
	// held is what the source held at the start.
	held ledger.Holds
	// misplaced holds objects of this command that the source must refuse.
	misplaced []ledger.Problem
	// uploaded holds the objects of this command that the source takes.
	uploaded []landing.Object
	// awaited names the objects that files of this command wait for.
	awaited []string
}

// Start begins to watch the sources.
func Start(ctx context.Context, env *cloud.Env, sources []*config.Source) ([]*Watch, error) {
	martStep, err := mart.Position(ctx, env)
	if err != nil {
		return nil, err
	}
	var watches []*Watch
	for _, source := range sources {
		w := &Watch{Source: source, MartStep: martStep, env: env, book: ledger.Open(env, source.Name)}
		head, err := w.book.Log.Head(ctx)
		if err != nil {
			return nil, err
		}
		w.first, w.held = head.Number+1, ledger.StateOf(head).Holds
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

// Merged is what the batches of one command did for one source.
type Merged struct {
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
	Problems []ledger.Problem `json:"problems,omitempty"`
	// Held describes the deliveries that are held.
	Held          []Held   `json:"held,omitempty"`
	UnknownFields []string `json:"unknown_fields,omitempty"`
	// UnknownIn says where those are, for advice on how to load them.
	UnknownIn     ledger.UnknownIn `json:"-"`
	AbsentColumns []string         `json:"absent_columns,omitempty"`
	Paused        bool             `json:"paused,omitempty"`
	// WaitingFor names the objects that would complete the folders of files which were not merged.
	WaitingFor []string `json:"waiting_for,omitempty"`
	// Rebuilding says that rows went to the table of a rebuild under way.
	Rebuilding bool `json:"rebuilding,omitempty"`
	// Error says why the source is not merging.
	Error string `json:"error,omitempty"`
}

// Result sums up the batches since the start. The commands that it suggests get the flags.
func (w *Watch) Result(ctx context.Context, controls ledger.Controls, flags finding.Flags) (Merged, error) {
	m := Merged{Source: w.Source.Name, Table: w.Source.LakeID.String(), Paused: controls.IsPaused(w.Source.Name), Problems: w.misplaced, WaitingFor: w.awaited}
	if w.Err != nil {
		m.Error = flags.Explain(w.Err)
	}
	head, err := w.book.Log.Head(ctx)
	if err != nil {
		return m, err
	}
	m.Rebuilding, m.UnknownIn = ledger.StateOf(head).Rebuild != nil, ledger.StateOf(head).UnknownIn
	outcomes, err := w.book.Log.Outcomes(ctx, w.first, head.Number)
	if err != nil {
		return m, err
	}
	for _, outcome := range outcomes {
		totals := outcome.Totals()
		m.Jobs += len(outcome.Jobs)
		m.BytesProcessed += totals.BytesProcessed
		if outcome.State.Rebuild != nil && ledger.StateOf(head).GaveUp(outcome.State.Epoch) {
			continue
		}
		m.Counts = m.Plus(outcome.Counts)
		m.Deleted += totals.Deleted
		if totals.Error == nil {
			m.Files, m.Rows = m.Files+outcome.Files, m.Rows+outcome.Rows
			m.Changes, m.Problems = append(m.Changes, outcome.Notes...), append(m.Problems, outcome.Problems...)
			m.UnknownFields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.UnknownFields, outcome.Unknown))))
			m.AbsentColumns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.AbsentColumns, outcome.Absent))))
		}
	}
	if failure := ledger.StateOf(head).Failure; failure != nil && len(outcomes) > 0 { // A batch that failed after its MERGE has put rows in the lake.
		m.Counts = m.Plus(ledger.Counts{Read: failure.Inserted + failure.Updated, Inserted: failure.Inserted, Updated: failure.Updated})
	}
	for _, hold := range w.holdsToReport(ledger.StateOf(head).Holds, outcomes) {
		m.Held = append(m.Held, Describe(hold, flags))
	}
	notes, err := w.book.Notes(ctx)
	for _, note := range notes {
		known := slices.ContainsFunc(w.notes, func(n ledger.Note) bool { return n.Kind == note.Kind && n.Object.ID() == note.Object.ID() })
		if !known && !slices.ContainsFunc(w.misplaced, func(t ledger.Problem) bool { return t.File == note.Object.Name }) {
			m.Problems = append(m.Problems, ledger.Problem{File: note.Object.Name, Reason: string(note.Kind) + ": " + flags.Advise(note.Reason, note.Remedy), At: note.At})
		}
	}
	return m, err
}
