package merge

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// troubledFile is a generation with unresolved error records.
type troubledFile struct {
	File       string
	Generation int64
	Uploaded   time.Time
	// Refused says that the records do not hold the file's rows.
	Refused bool
}

// replayScope is what a replay reads again.
type replayScope int

const (
	rejectedRows replayScope = iota
	wholeFiles
	nothing
)

// Replay screens rejected rows and refused files again, under the configuration as it is
// now, and merges them. Rows keep their file's rank, so they win or lose as if they had loaded at first.
// With dismiss, the records are marked resolved and nothing is loaded.
func (m *Merger) Replay(ctx context.Context, dismiss bool) error {
	m.thorough = true
	if err := m.requireRunning(ctx); err != nil {
		return m.record(ctx, err, nil)
	}
	scope := rejectedRows
	if dismiss {
		scope = nothing
	}
	return m.record(ctx, m.replay(ctx, scope), nil)
}

func (m *Merger) replay(ctx context.Context, scope replayScope) error {
	if err := m.drain(ctx); err != nil {
		return err
	}
	if err := m.ensureErrorTable(ctx); err != nil {
		return err
	}
	state, err := m.Book.State(ctx)
	if err != nil {
		return err
	}
	files, err := m.troubledFiles(ctx, state)
	if err != nil {
		return err
	}
	err = inParallel(ctx, files, func(ctx context.Context, troubled troubledFile) error {
		return m.replayFile(ctx, state, troubled, scope)
	})
	if err != nil {
		return err
	}
	return m.drain(ctx)
}

// troubledFiles asks both the error table and the ledger. They differ after a cancelled rebuild,
// or when someone has changed the table.
func (m *Merger) troubledFiles(ctx context.Context, state ledger.State) ([]troubledFile, error) {
	sql := render("open_errors.sql", errorsStatement{Table: m.Source.ErrorsID().SQL()})
	files, err := warehouse.Rows[troubledFile](ctx, m.warehouse, m.query("replay", sql))
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, file := range files {
		listed[landing.Object{Name: file.File, Generation: file.Generation}.ID()] = true
	}
	shards, err := m.Book.Ledger(state.Epoch).ReadAll(ctx)
	for _, shard := range shards {
		for name, record := range shard.Records {
			for _, v := range record.Versions {
				if v.OpenErrors > 0 && !listed[v.Object(name).ID()] {
					files = append(files, troubledFile{name, v.Generation, v.Uploaded, true})
				}
			}
		}
	}
	return files, err
}

func (m *Merger) replayFile(ctx context.Context, state ledger.State, troubled troubledFile, scope replayScope) error {
	file := landing.File{
		Object:    landing.Object{Name: troubled.File, Generation: troubled.Generation, Uploaded: troubled.Uploaded.UTC()},
		Placement: landing.Place(m.Env.Config, m.Source, troubled.File),
	}
	record, err := m.Book.Ledger(state.Epoch).Record(ctx, file.Name, file.Day)
	if err != nil {
		return err
	}
	version, _ := record.Version(file.Generation)

	var payloads []screen.Payload
	if scope != nothing {
		if file.Verdict != landing.Admitted {
			return nil
		}
		object, exists, err := m.Landing.Stat(ctx, file.Name, file.Generation)
		if err != nil {
			return err
		} else if exists && (scope == wholeFiles || troubled.Refused || version.Rows == 0) {
			// Rows that did load are otherwise left alone: new settings might read their keys differently.
			file.Object = object
			return m.take(ctx, file, version.Replay+1)
		} else if troubled.Refused {
			return nil // Its rows went with it.
		}
		job := m.query("replay", render("payloads.sql", errorsStatement{Table: m.Source.ErrorsID().SQL(), Uploads: uploadFilter([]time.Time{file.Uploaded})}))
		job.Lists = []warehouse.List{{Name: "files", Values: []string{file.ID()}}}
		payloads, err = warehouse.Rows[screen.Payload](ctx, m.warehouse, job)
		if err != nil {
			return err
		}
	}
	screened, err := m.ScreenPayloads(ctx, file, payloads)
	if err != nil || screened.Refusal != "" { // A header that no longer fits leaves the records as they are.
		return err
	}
	if version.Rows == 0 && slices.ContainsFunc(screened.Absent, func(name string) bool { return slices.Contains(m.Source.Key, name) }) {
		// These rows are the whole file, which the screen would refuse for lacking a key column.
		return m.Book.DeleteCopies(ctx, screened)
	}
	screened.Replay, screened.Absent = version.Replay+1, nil
	return m.Book.Mark(ctx, screened)
}
