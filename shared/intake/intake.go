// Package intake takes one landed generation in: it screens it into the work bucket and marks it pending.
// Ingest does so for each event, and the sweep for each file that no event announced.
package intake

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"cloud.google.com/go/storage"
	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Intake serves one source.
type Intake struct {
	Env     *cloud.Env
	Source  *config.Source
	Book    ledger.Book
	Landing landing.Bucket
	// Rereads says that its files have been taken in before, as for a rebuild.
	Rereads bool
}

// New returns the source's intake, whose log entries name the source.
func New(env *cloud.Env, source *config.Source) Intake {
	return Intake{
		Env: env.With(slog.String("source", source.Name)), Source: source, Book: ledger.Open(env, source.Name),
		Landing: landing.Open(env.Config, env.Storage),
	}
}

// ErrGone says that a generation left the bucket before it could be read.
var ErrGone = errors.New("the generation is no longer in the bucket")

// ErrOversize says that a file took a function's whole time. It has been noted.
var ErrOversize = errors.New("the file is too big to screen within the function's time")

// Take screens the file and marks it pending. Replay is zero the first time.
func (in Intake) Take(ctx context.Context, file landing.File, replay int) (ledger.Screened, error) {
	started := time.Now()
	screened, err := in.Screen(ctx, file)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && time.Since(started) > in.Env.Config.Timeouts.Function.Std()/2 {
		// Another delivery would fare no better, so spend the function's last moments on saying so.
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		reason := fmt.Sprintf("at %s it cannot be screened within timeouts.function (%s)",
			humanize.IBytes(uint64(file.Size)), in.Env.Config.Timeouts.Function)
		remedy := finding.Remedy{Text: "load it with {next}, which has no deadline", Next: finding.NewCommand("sync")}
		if err := in.note(last, ledger.Note{Kind: ledger.Oversize, Object: file.Object, Reason: reason, Remedy: remedy}); err != nil {
			return screened, err
		}
		return screened, ErrOversize
	} else if err != nil {
		return screened, err
	}
	level, message := slog.LevelInfo, "file screened"
	if screened.Refusal != "" {
		level, message = slog.LevelError, "file refused"
	} else if screened.Rejected > 0 || len(screened.Unknown)+len(screened.Absent) > 0 {
		level = slog.LevelWarn
	}
	in.Env.Log.Log(ctx, level, message, "object", file.Name, "generation", file.Generation, "bytes", file.Size,
		"rows", screened.Rows, "rejected", screened.Rejected, "reasons", screened.Reasons, "unknown_fields", screened.Unknown, "absent_columns", screened.Absent)
	return screened, in.Book.Mark(ctx, ledger.Marker{Screened: screened, Replay: replay})
}

// Note logs and remembers an object that cannot be taken in.
func (in Intake) Note(ctx context.Context, kind ledger.NoteKind, object landing.Object, reason string) error {
	return in.note(ctx, ledger.Note{Kind: kind, Object: object, Reason: reason})
}

func (in Intake) note(ctx context.Context, note ledger.Note) error {
	reason := finding.Flags{Cloud: !in.Env.Sandboxed}.Advise(note.Reason, note.Remedy)
	in.Env.Log.Error("object "+string(note.Kind), "object", note.Object.Name, "generation", note.Object.Generation, "reason", reason)
	note.At = in.Env.Now()
	return in.Book.Note(ctx, note)
}

// NoteMissed remembers a generation that vanished before it was screened.
func (in Intake) NoteMissed(ctx context.Context, object landing.Object) error {
	return in.Note(ctx, ledger.Missed, object,
		"this generation was overwritten or deleted before Freshet read it; upload it again under another name if its rows matter")
}

// Screen reads the file into copies, without marking it.
func (in Intake) Screen(ctx context.Context, file landing.File) (ledger.Screened, error) {
	if in.leavesUnread(file) {
		screened := in.describe(file)
		screened.IsUnread = true
		return screened, nil
	}
	var err error
	// The checksum tells a repeat, and a listing leaves it out under a customer-managed key.
	if file.Object, err = in.Landing.WithChecksum(ctx, file.Object); err != nil {
		return ledger.Screened{}, err
	}
	return in.copyOut(ctx, file, func(job screen.Job) (report.Summary, error) { return in.read(ctx, job) })
}

// Horizon says which rows have expired by now.
func (in Intake) Horizon() config.Horizon { return in.Source.Horizon(in.Env.Now()) }

// leavesUnread reads a file of an expired day only as it arrives, to count its rows.
func (in Intake) leavesUnread(file landing.File) bool {
	const arrival = 24 * time.Hour
	return in.Source.FileHasExpired(file.Day, in.Horizon()) && (in.Rereads || in.Env.Now().Sub(file.Uploaded) > arrival)
}

// ScreenPayloads screens a file's rejected rows into copies, without marking it.
func (in Intake) ScreenPayloads(ctx context.Context, file landing.File, payloads []report.Payload) (ledger.Screened, error) {
	return in.copyOut(ctx, file, func(job screen.Job) (report.Summary, error) { return job.Rerun(payloads) })
}

// Amend returns a screened file with new copies, as the verdict on its rows demands.
func (in Intake) Amend(ctx context.Context, file ledger.Screened, verdict screen.Verdict) (ledger.Screened, error) {
	return in.rewrite(ctx, file, func(job screen.Job, rows io.Reader) (report.Summary, error) {
		return job.Amend(screen.Amendment{Summary: file.Summary, Rows: rows, Verdict: verdict})
	})
}

// Sift returns a screened file with new copies, which obey all orders to erase.
func (in Intake) Sift(ctx context.Context, file ledger.Screened) (ledger.Screened, error) {
	landed := landing.File{Object: file.Object, Placement: landing.Placement{Day: file.Day}}
	sifted, err := in.copyOut(ctx, landed, func(job screen.Job) (report.Summary, error) {
		if file.Refusal != "" {
			return file.Summary, &report.Refusal{Reason: private.Plain(file.Refusal)}
		}
		rows, rejects := in.openCopy(ctx, file.RowsCopy), in.openCopy(ctx, file.RejectsCopy)
		defer rows.close()
		defer rejects.close()
		return job.Sift(file.Summary, rows, rejects)
	})
	sifted.Fingerprint = file.Fingerprint
	return sifted, err
}

// CopyRows returns the file with a copy of just these rows, without marking it.
func (in Intake) CopyRows(ctx context.Context, file landing.File, rows []byte) (ledger.Screened, error) {
	return in.copyOut(ctx, file, func(job screen.Job) (report.Summary, error) {
		_, err := job.Rows.Write(rows)
		return report.Summary{}, err
	})
}

// MakeLean returns a file that has a WideCopy, with new copies in today's form.
func (in Intake) MakeLean(ctx context.Context, file ledger.Screened) (ledger.Screened, error) {
	return in.rewrite(ctx, file, func(job screen.Job, rows io.Reader) (report.Summary, error) { return file.Summary, job.MakeLean(rows) })
}

// rewrite makes new copies from a file's own. Its error records carry over.
func (in Intake) rewrite(ctx context.Context, file ledger.Screened, pass func(screen.Job, io.Reader) (report.Summary, error)) (ledger.Screened, error) {
	landed := landing.File{Object: file.Object, Placement: landing.Placement{Day: file.Day}}
	rewritten, err := in.copyOut(ctx, landed, func(job screen.Job) (report.Summary, error) {
		rows, rejects := in.openCopy(ctx, file.RowsCopy), in.openCopy(ctx, file.RejectsCopy)
		defer rows.close()
		defer rejects.close()
		if _, err := io.Copy(job.Rejects, rejects); err != nil {
			return report.Summary{}, err
		}
		return pass(job, rows)
	})
	rewritten.Erasures = file.Erasures
	return rewritten, err
}

// job returns that of a file, without its writers.
func (in Intake) job(ctx context.Context, file landing.File, added schema.Schema) (screen.Job, error) {
	orders, err := in.Book.Erasures(ctx)
	job := screen.Job{Source: in.Source, Added: added, Object: file.Object, Day: file.Day, Horizon: in.Horizon(), Erasures: orders.Set()}
	return job, cmp.Or(err, orders.Check(in.Source.FileColumns(added)))
}

// Search reads a file only for its erased rows, however old they are. The job needs no more than its orders and the added fields.
func (in Intake) Search(ctx context.Context, file landing.File, job screen.Job) (report.Summary, error) {
	job.Source, job.Object, job.Day, job.Rows, job.Rejects = in.Source, file.Object, file.Day, io.Discard, io.Discard
	return in.read(ctx, job)
}

// Preview screens the file and writes nothing. Its copies have stand-in names.
func (in Intake) Preview(ctx context.Context, file landing.File, added schema.Schema) (ledger.Screened, error) {
	screened := in.describe(file)
	job, err := in.job(ctx, file, added)
	if err != nil {
		return screened, err
	}
	var size byteCount
	job.Rows, job.Rejects = &size, &size
	summary, err := in.read(ctx, job)
	screened.Summary, screened.CopyBytes, screened.Erasures = summary, int64(size), job.Erasures.Revision()
	if refusal, ok := errors.AsType[*report.Refusal](err); ok {
		screened = PreviewRefusal(screened, refusal.Reason)
		screened.Discovered = summary.Discovered
		return screened, nil
	}
	if screened.Rows > 0 {
		screened.RowsCopy = file.ID() + rowsSuffix
	}
	if screened.Rejected > 0 {
		screened.RejectsCopy = file.ID() + rejectsSuffix
	}
	return screened, err
}

// PreviewRefusal is Refuse, and writes nothing.
func PreviewRefusal(file ledger.Screened, reason private.Text) ledger.Screened {
	file = refused(file, reason)
	file.RejectsCopy = file.ID() + rejectsSuffix
	return file
}

func (in Intake) describe(file landing.File) ledger.Screened {
	return ledger.Screened{Object: file.Object, Day: file.Day, Fingerprint: in.Source.Fingerprint()}
}

// read takes a file that has left the bucket from the copy that Keep has made, if there is one.
func (in Intake) read(ctx context.Context, job screen.Job) (summary report.Summary, err error) {
	for _, object := range []*storage.ObjectHandle{in.landed(job.Object), in.Book.Copies.Object(ledger.KeptFile(job.Object))} {
		stored := &pinned{ctx: ctx, object: object}
		summary, err = job.Run(stored)
		if stored.close(); !errors.Is(err, storage.ErrObjectNotExist) {
			return summary, err
		} else if stored.begun { // Rows have been written, so the pass cannot start over.
			break
		}
	}
	return summary, ErrGone
}

func (in Intake) landed(file landing.Object) *storage.ObjectHandle {
	return in.Landing.Handle.Object(file.Name).Generation(file.Generation).ReadCompressed(true)
}

// Keep copies a held file as it landed, so that it can be read under other settings after it has been overwritten.
func (in Intake) Keep(ctx context.Context, file landing.Object) error {
	if !in.Source.KeepsHeldFiles() {
		return nil
	}
	stored, kept := &pinned{ctx: ctx, object: in.landed(file)}, newCopy(ctx, in.Book, ledger.KeptFile(file))
	defer stored.close()
	defer kept.abandon()
	_, err := io.Copy(kept, stored)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return nil
	} else if err == nil {
		_, err = kept.commit()
	}
	return err
}

const (
	rowsSuffix    = ".rows.ndjson"
	rejectsSuffix = ".errors.ndjson"
)

// copyOut runs a pass into new copies. If the pass finds fields to add, it runs once more with them.
func (in Intake) copyOut(ctx context.Context, file landing.File, pass func(screen.Job) (report.Summary, error)) (ledger.Screened, error) {
	added, err := in.Book.Added(ctx)
	if err != nil {
		return ledger.Screened{}, err
	}
	job, err := in.job(ctx, file, added)
	if err != nil {
		return ledger.Screened{}, err
	}
	for {
		screened := in.describe(file)
		name := file.ID() + "-" + rand.Text()[:10]
		rows, rejects := newCopy(ctx, in.Book, name+rowsSuffix), newCopy(ctx, in.Book, name+rejectsSuffix)
		job.Added, job.Rows, job.Rejects, screened.Erasures = added, rows, rejects, job.Erasures.Revision()
		screened.Summary, err = pass(job)
		refusal, isRefused := errors.AsType[*report.Refusal](err)

		known := len(added.Paths())
		if (err == nil || isRefused) && len(screened.Discovered) > 0 {
			added, err = in.Book.UpdateAdded(ctx, func(stored *schema.Schema) bool { return Grow(in.Source, stored, screened.Discovered) })
		}
		grew := err == nil && len(added.Paths()) > known
		if err == nil && !grew && !isRefused {
			screened.CopyBytes = rows.size + rejects.size
			screened.RowsCopy, err = rows.commit()
			if err == nil {
				screened.RejectsCopy, err = rejects.commit()
			}
		}
		rows.abandon()
		rejects.abandon()
		switch {
		case grew:
		case isRefused && (err == nil || errors.Is(err, refusal)):
			return in.Refuse(ctx, screened, refusal.Reason)
		case err != nil:
			return screened, fmt.Errorf("screen %q: %w", file.Name, err)
		default:
			return screened, nil
		}
	}
}

// refusedLines stands for the rejected lines of a file that is refused whole.
const refusedLines = 1

func refused(file ledger.Screened, reason private.Text) ledger.Screened {
	file.Summary = report.Summary{Rejected: 1, RejectedLines: refusedLines, Reasons: []private.Text{private.Sprintf("refused: %s", reason)}}
	file.Misread.File = report.IsRefused
	file.Refusal, file.RowsCopy, file.RejectsCopy, file.CopyBytes = reason.String(), "", "", 0
	return file
}

// Refuse returns the file as refused whole, with its one error record as its only copy.
func (in Intake) Refuse(ctx context.Context, file ledger.Screened, reason private.Text) (ledger.Screened, error) {
	if file = refused(file, reason); file.Erasures > 0 { // The value that it quotes may be an erased one.
		reason = private.Plain(reason.String())
	}
	record := newCopy(ctx, in.Book, file.ID()+"-"+rand.Text()[:10]+rejectsSuffix)
	defer record.abandon()
	err := reject.WriteRefusal(record, in.Source, file.Object, reason)
	if err == nil {
		file.RejectsCopy, err = record.commit()
	}
	return file, err
}
