package ledger

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file has the forms that a generation takes on its way: screened, marked as pending, and taken into a batch.

// Screened is what the screen made of a generation.
type Screened struct {
	landing.Object
	Day civil.Date `json:"day,omitzero"`
	report.Summary
	// Refusal says why no row of the file may be loaded.
	Refusal string `json:"refusal,omitempty"`
	// Fingerprint is that of the configuration that read the file.
	Fingerprint string `json:"fingerprint"`
	// Erasures is the revision of the orders to erase that its copies obey.
	Erasures int `json:"erasures,omitempty"`
	// RowsCopy and RejectsCopy name its copies, where it has such rows.
	RowsCopy    string `json:"rows_copy,omitempty"`
	RejectsCopy string `json:"rejects_copy,omitempty"`
	CopyBytes   int64  `json:"copy_bytes,omitempty"`
	// WideCopy says that RowsCopy must be made lean before a statement can read it. Only upgrade.go sets it.
	WideCopy bool `json:"wide_copy,omitempty"`
}

// Shard names the part of the ledger that records the file.
func (s Screened) Shard() string { return landing.Shard(s.Name, s.Day) }

// Place is where the ledger records the file.
func (s Screened) Place() Place { return Place{s.Shard(), s.Name} }

// CopyNames lists the copies that the file has.
func (s Screened) CopyNames() []string {
	return slices.DeleteFunc([]string{s.RowsCopy, s.RejectsCopy}, func(name string) bool { return name == "" })
}

// Marker is a screened generation that waits for a batch.
type Marker struct {
	Screened
	// Replay counts the times that the generation had been screened and done before.
	Replay int `json:"replay,omitempty"`
	// Stage and Holds are set once it has been held.
	Stage Stage  `json:"stage,omitempty"`
	Holds []Hold `json:"holds,omitempty"`
	// Counted is set if BigQuery had to count its rows for a hold, so that no review asks again.
	Counted *Counted `json:"counted,omitempty"`
	// Outlives is the newer generation of its name that has been found to leave some of its rows standing.
	Outlives int64 `json:"outlives,omitempty"`
	// Revision is the generation of the marker's own object, once that has been read.
	Revision int64 `json:"marker_generation,omitempty"`
}

// Key is the name of the marker's object.
func (m Marker) Key() string {
	switch key := markerKey(m.Object, m.Day, m.Replay); m.Stage {
	case "":
		return key
	case OnHold:
		return heldPrefix + key
	default:
		return strings.TrimSuffix(key, "json") + "again.json"
	}
}

// heldPrefix sorts after the key of every pending marker.
const heldPrefix = "held/"

// At returns the marker at another stage.
func (m Marker) At(stage Stage) Marker {
	m.Stage = stage
	return m
}

// Counted is how many of a file's good rows pass `where`, and how many of those are no deletes.
type Counted struct {
	Passing int64 `json:"passing"`
	Live    int64 `json:"live"`
	// Fill is that of the live rows.
	Fill report.Fill `json:"fill,omitempty"`
}

// KeptFile names the copy of a held file as it landed.
func KeptFile(object landing.Object) string { return object.ID() + ".file" }

// MarkerKey is the name that a marker of the file has.
func MarkerKey(file landing.File, replay int) string { return markerKey(file.Object, file.Day, replay) }

// markerKey counts days down, so that the newest folders are listed and merged first, and a backfill cannot starve today's files.
func markerKey(object landing.Object, day civil.Date, replay int) string {
	countdown := 99999999 - (day.Year*10000 + int(day.Month)*100 + day.Day)
	return fmt.Sprintf("%08d/%s.%d.json", countdown, object.ID(), replay)
}

// BatchFile is a generation that a batch accounts for.
type BatchFile struct {
	Marker
	// Fate is what becomes of it. Only the rows of a Merged file are loaded.
	Fate Status `json:"fate"`
	// Dismissed says that someone has given up its error records.
	Dismissed bool `json:"dismissed,omitempty"`
	// Unused names copies that the batch does not read. They are deleted with the marker.
	Unused []string `json:"void_copies,omitempty"`
}

// InBatch returns the file with the fate that the screen has given it.
func (m Marker) InBatch() BatchFile {
	if m.Refusal != "" {
		return BatchFile{Marker: m, Fate: Refused}
	} else if m.Stage == Dropped {
		return BatchFile{Marker: m}.Superseded()
	}
	return BatchFile{Marker: m, Fate: Merged}
}

// Superseded returns the file as one that was replaced before its turn. Nothing of it is loaded or reported.
func (f BatchFile) Superseded() BatchFile {
	f = f.WithoutProblems()
	f.Fate, f.Unused, f.RowsCopy = Superseded, slices.Concat(f.Unused, f.CopyNames()), ""
	return f
}

// WithoutProblems returns the file with only its good rows, for a batch that reports nothing else of it.
func (f BatchFile) WithoutProblems() BatchFile {
	if f.RejectsCopy != "" {
		f.Unused = append(slices.Clip(f.Unused), f.RejectsCopy)
	}
	f.Summary, f.Refusal, f.RejectsCopy = report.Summary{Rows: f.Rows, Expired: f.Expired, Erased: f.Erased, Partitions: f.Partitions, KeyFilled: f.KeyFilled, Keys: f.Keys, Feed: f.Feed, Misread: f.Misread}, "", ""
	return f
}

// Loads reports whether the batch writes rows of the file.
func (f BatchFile) Loads() bool { return f.Fate == Merged && f.Rows > 0 }
