package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/store"
)

// Screened is a generation that has been read and waits for a batch.
type Screened struct {
	landing.Object
	Day civil.Date `json:"day,omitzero"`
	screen.Summary
	// Refusal says why no row of the file may be loaded.
	Refusal string `json:"refusal,omitempty"`
	// Fingerprint is that of the configuration that read the file.
	Fingerprint string `json:"fingerprint"`
	// RowsCopy and RejectsCopy name its copies, where it has such rows.
	RowsCopy    string `json:"rows_copy,omitempty"`
	RejectsCopy string `json:"rejects_copy,omitempty"`
	CopyBytes   int64  `json:"copy_bytes,omitempty"`
	// Lean says that RowsCopy is a lean copy. Those of the first release are not.
	Lean bool `json:"lean,omitempty"`
	// VoidCopies is set in a batch, for a file that was refused after it was marked. They go with its marker.
	VoidCopies []string `json:"void_copies,omitempty"`
	// Replay counts the times that the generation was screened again for its rejected rows.
	Replay int `json:"replay,omitempty"`
	// Partial says that only rejected rows were screened, not the file.
	Partial bool `json:"partial,omitempty"`
	// Passed is set for a file whose rows are not to be loaded. It is what the ledger will say of it.
	Passed Status `json:"passed,omitempty"`
	// Dismissed is set in a batch, for a file whose error records someone has given up.
	Dismissed bool `json:"dismissed,omitempty"`
	// Refilled is set in a batch, for a file that is read again only for rows that a table may lack. Its problems are no news.
	Refilled bool `json:"refilled,omitempty"`
	// MarkerGeneration is set once the marker has been read.
	MarkerGeneration int64 `json:"marker_generation,omitempty"`
}

// Superseded returns the file as one that was replaced before its turn. Nothing of it is loaded or reported.
func (s Screened) Superseded() Screened {
	s.VoidCopies = slices.Concat(s.VoidCopies, s.CopyNames())
	s.Summary, s.Refusal, s.RowsCopy, s.RejectsCopy, s.CopyBytes = screen.Summary{Rows: s.Rows, Misread: s.Misread}, "", "", "", 0
	s.Passed = Superseded
	return s
}

// markerDocument repeats the object's name where a listing shows it.
type markerDocument struct{ Screened }

func (m markerDocument) Summary() string { return m.Name }

// Waiting is a marker as a listing shows it.
type Waiting struct {
	Marker, Object string
	IsReplay       bool
}

// Waiting lists all markers, newest folder first.
func (b Book) Waiting(ctx context.Context) ([]Waiting, error) {
	entries, err := b.pending.List(ctx, store.Query{})
	if err != nil {
		return nil, err
	}
	waiting := make([]Waiting, len(entries))
	err = parallel.Each(ctx, entries, func(ctx context.Context, i int, entry store.Entry) error {
		waiting[i] = Waiting{entry.Name, entry.Summary, !strings.HasSuffix(entry.Name, ".0.json")}
		if entry.Summary != "" {
			return nil
		}
		file, _, err := b.Marked(ctx, entry.Name) // The first release wrote no summary.
		waiting[i].Object = file.Name
		return err
	})
	return slices.DeleteFunc(waiting, func(w Waiting) bool { return w.Object == "" }), err
}

// Reading is the start of a fingerprint, which stands for the settings that shape a file's rows.
func Reading(fingerprint string) string { return fingerprint[:min(len(fingerprint), 8)] }

// Shard names the part of the ledger that records the file.
func (s Screened) Shard() string { return landing.Shard(s.Name, s.Day) }

// Marker is the name of the file's marker. Names count days down, so the newest folders are
// listed and merged first, and a backfill cannot starve today's files.
func (s Screened) Marker() string {
	countdown := 99999999 - (s.Day.Year*10000 + int(s.Day.Month)*100 + s.Day.Day)
	return fmt.Sprintf("%08d/%s.%d.json", countdown, s.ID(), s.Replay)
}

// MarkerOf is the name that a listed file's first marker has.
func MarkerOf(file landing.File) string { return Screened{Object: file.Object, Day: file.Day}.Marker() }

// Marked returns the marker of a file, and false when it has none.
func (b Book) Marked(ctx context.Context, marker string) (Screened, bool, error) {
	file, generation, err := store.Read[Screened](ctx, b.pending, marker)
	file.MarkerGeneration = generation
	return file, generation != 0, err
}

// Mark records that the file waits. If another instance marked it first, this one's copies are removed.
func (b Book) Mark(ctx context.Context, file Screened) error {
	if first, err := store.Write(ctx, b.pending, file.Marker(), markerDocument{file}, 0); first || err != nil {
		return err
	}
	stored, found, err := b.Marked(ctx, file.Marker())
	if err != nil || found && stored.RowsCopy == file.RowsCopy && stored.RejectsCopy == file.RejectsCopy {
		return err // The marker is this call's own, written by an attempt whose reply was lost.
	}
	return b.DeleteCopies(ctx, file)
}

// Remark rewrites a marker that was read, unless another instance has since changed or removed it.
func (b Book) Remark(ctx context.Context, file Screened) error {
	generation := file.MarkerGeneration
	file.MarkerGeneration = 0
	_, err := store.Write(ctx, b.pending, file.Marker(), markerDocument{file}, generation)
	return err
}

// Markers lists the names of up to limit markers, or of all if that is zero.
func (b Book) Markers(ctx context.Context, limit int) ([]string, error) {
	entries, err := b.pending.List(ctx, store.Query{Limit: limit})
	return names(entries), err
}

// Pending reads up to limit markers, newest folder first, or all if that is zero.
func (b Book) Pending(ctx context.Context, limit int) ([]Screened, error) {
	markers, err := b.Markers(ctx, limit)
	if err != nil {
		return nil, err
	}
	return b.ReadMarkers(ctx, markers)
}

// PendingOf reads the markers of all generations of one object.
func (b Book) PendingOf(ctx context.Context, file landing.File) ([]Screened, error) {
	marker := MarkerOf(file)
	stem := marker[:strings.LastIndexByte(marker, '-')+1] // The generation follows.
	entries, err := b.pending.List(ctx, store.Query{From: stem, Before: stem + "~"})
	if err != nil {
		return nil, err
	}
	return b.ReadMarkers(ctx, names(entries))
}

func names(entries []store.Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// ReadMarkers reads those of the named markers that still exist.
func (b Book) ReadMarkers(ctx context.Context, markers []string) ([]Screened, error) {
	files := make([]Screened, len(markers))
	err := parallel.Each(ctx, markers, func(ctx context.Context, i int, marker string) (err error) {
		files[i], _, err = b.Marked(ctx, marker)
		return err
	})
	return slices.DeleteFunc(files, func(file Screened) bool { return file.MarkerGeneration == 0 }), err
}

// Unmark removes the files' markers, then their copies. A marker that was written anew is left.
func (b Book) Unmark(ctx context.Context, files []Screened) error {
	return parallel.Each(ctx, files, func(ctx context.Context, _ int, file Screened) error {
		if file.MarkerGeneration != 0 {
			if err := b.pending.Delete(ctx, file.Marker(), file.MarkerGeneration); err != nil {
				return err
			}
		}
		return b.DeleteCopies(ctx, file)
	})
}

// CopyNames lists the copies that the file has.
func (s Screened) CopyNames() []string {
	return slices.DeleteFunc([]string{s.RowsCopy, s.RejectsCopy}, func(name string) bool { return name == "" })
}

// DeleteCopies removes a file's copies.
func (b Book) DeleteCopies(ctx context.Context, file Screened) error {
	for _, name := range slices.Concat(file.CopyNames(), file.VoidCopies) {
		if err := b.Copies.Delete(ctx, name, 0); err != nil {
			return err
		}
	}
	return nil
}
