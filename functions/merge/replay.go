package merge

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// rejectedFile is a generation with unresolved error records.
type rejectedFile struct {
	File       string
	Generation int64
	Uploaded   time.Time
	// Refused says that the records do not hold the file's rows.
	Refused bool
	Count   int64
}

// replayScope is what a replay reads again.
type replayScope int

const (
	rejectedRows replayScope = iota
	wholeFiles
	nothing
)

// replayer loads rejected rows and refused files again, or gives them up.
type replayer struct{ planner }

func (r replayer) replay(ctx context.Context, scope replayScope) error {
	if _, _, err := r.writer.prepare(ctx, ledger.ReplayAction); err != nil {
		return err
	}
	if err := r.drain(ctx, backlogOnly); err != nil {
		return err
	}
	if err := r.tables.ensureErrorTable(ctx); err != nil {
		return err
	}
	state, err := r.book.State(ctx)
	if err != nil {
		return err
	}
	files, err := r.rejectedFiles(ctx, state)
	if err != nil {
		return err
	}
	err = eachFile(files, func(rejected rejectedFile) error {
		return r.replayFile(ctx, state, rejected, scope)
	})
	if cloud.Transient(err) {
		return err
	}
	return cmp.Or(r.drain(ctx, backlogOnly), err) // A file that cannot be replayed holds up no other.
}

// rejectedFiles asks both the error table and the ledger. They differ after a cancelled rebuild,
// or when someone has changed the table.
func (r replayer) rejectedFiles(ctx context.Context, state ledger.State) ([]rejectedFile, error) {
	sql := render("open_errors.sql", errorsStatement{Table: r.source.ErrorsID().SQL()})
	files, err := query[rejectedFile](ctx, r.tables, "replay", sql)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, file := range files {
		listed[landing.Object{Name: file.File, Generation: file.Generation}.ID()] = true
	}
	shards, err := r.book.Ledger(state.Epoch).ReadAll(ctx)
	for _, shard := range shards {
		for name, record := range shard.Records {
			for _, v := range record.Versions {
				if v.OpenErrors > 0 && !listed[v.Object(name).ID()] {
					files = append(files, rejectedFile{name, v.Generation, v.Uploaded, true, v.OpenErrors})
				}
			}
		}
	}
	return files, err
}

func (r replayer) replayFile(ctx context.Context, state ledger.State, rejected rejectedFile, scope replayScope) error {
	file := r.screener.place(landing.Object{Name: rejected.File, Generation: rejected.Generation, Uploaded: rejected.Uploaded.UTC()})
	record, err := r.book.Ledger(state.Epoch).Record(ctx, file.Name, file.Day)
	if err != nil {
		return err
	}
	version, known := record.Version(file.Generation)
	if scope == nothing {
		if err := r.book.Dismiss(ctx, file.Object, ledger.Dismissal{Records: rejected.Count, Lines: version.RejectedLines}); err != nil {
			return err
		}
	}
	// An adoption can forget a generation, so that overwriting it does not resolve its records.
	if scope == nothing || isCorrected(record, file.Object) {
		return r.resolve(ctx, file, version)
	}
	if file.Verdict != landing.Admitted {
		return nil
	}
	object, exists, err := r.bucket.Stat(ctx, file.Name, file.Generation)
	rules := r.source.Mode.Rules()
	switch {
	case err != nil:
		return err
	case !exists && !known && (rules.FollowsDeletions || rules.Snapshots):
		return r.resolve(ctx, file, version) // It went before a rebuild or an adoption, so no batch will notice that.
	case exists && (scope == wholeFiles || rejected.Refused || version.Rows == 0 || rules.Snapshots):
		// Rows that did load are otherwise left alone: new settings might read their keys differently.
		file.Object = object
		return r.screener.take(ctx, file, version.Replay+1)
	case rejected.Refused, rules.Snapshots:
		return nil // Its rows went with it.
	}
	sql := render("payloads.sql", errorsStatement{Table: r.source.ErrorsID().SQL(), Uploads: uploadFilter([]time.Time{file.Uploaded})})
	payloads, err := query[screen.Payload](ctx, r.tables, "replay", sql, warehouse.List{Name: "files", Values: []string{file.ID()}})
	if err != nil {
		return err
	}
	var screened ledger.Screened
	switch {
	case exists: // The file also has what a payload lacks, such as the lines around it.
		file.Object = object
		rows := screen.Rejected{Loaded: version.Rows}
		for _, payload := range payloads {
			rows.Lines = append(rows.Lines, payload.Line)
		}
		screened, err = r.screener.intake.ScreenRejected(ctx, file, rows)
	case slices.ContainsFunc(payloads, func(p screen.Payload) bool { return len(p.Bytes) == 0 }):
		return cloud.Permanentf("%q has left the bucket, and its error records do not hold its rows; upload it again, or give them up with --dismiss", file.Name)
	default:
		screened, err = r.screener.intake.ScreenPayloads(ctx, file, payloads)
	}
	if err != nil {
		return err
	}
	return r.markRows(ctx, version, screened)
}

// resolve has the next batch resolve all of a file's error records, and load nothing.
func (r replayer) resolve(ctx context.Context, file landing.File, version ledger.Version) error {
	screened, err := r.screener.intake.ScreenPayloads(ctx, file, nil)
	if err != nil {
		return err
	}
	return r.markRows(ctx, version, screened)
}

// markRows marks some rows of a file pending. Its error records that are not among the new rejects are then resolved.
func (r replayer) markRows(ctx context.Context, version ledger.Version, screened ledger.Screened) error {
	if screened.Refusal != "" {
		return cmp.Or(r.book.DeleteCopies(ctx, screened), cloud.Permanentf("the error records of %q stay open: %s", screened.Name, screened.Refusal))
	}
	if version.Rows == 0 && slices.ContainsFunc(screened.Absent, func(name string) bool { return slices.Contains(r.source.Key, name) }) {
		// These rows are the whole file, which the screen would refuse for lacking a key column.
		return r.book.DeleteCopies(ctx, screened)
	}
	screened.Replay, screened.Absent = version.Replay+1, nil
	return r.book.Mark(ctx, screened)
}
