// Package plantest is a source in memory, for the tests of packages plan and mode. It answers the planner's
// questions and takes its steps. No SQL runs.
//
// A test names a file as "9/a#2": generation 2 of the object a, in the folder of 9 October. The generation
// defaults to 1, and is also the minute of the upload.
package plantest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/mode"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Columns are those of the source, unless its settings begin with others.
const Columns = "columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING}]"

var start = time.Date(2026, 10, 9, 6, 0, 0, 0, time.UTC)

// World is all that a plan can ask about.
type World struct {
	plan.Setup
	Now    time.Time
	State  ledger.State
	Paused bool
	Goal   plan.Goal
	Tables map[schema.TableID]*bigquery.TableMetadata
	// Bucket holds the live generations by name, and Markers goes by key.
	Bucket   map[string]ledger.Screened
	Markers  map[string]ledger.Marker
	Shards   ledger.Shards
	KeyIndex ledger.KeyIndex
	Orders   ledger.Retractions
	Answers  ledger.Answers
	Pages    ledger.Pages
	// Counts has what BigQuery counts of a file, if that is not all its rows, and Standing how many of a held one's rows would stand.
	Counts   map[string]ledger.Counted
	Standing int64
	// Fails says how a batch fails, or returns nil. Failing has the files that a probe finds at fault.
	Fails   func(*ledger.Batch) *plan.Evidence
	Failing []string
	// Found is what a look-up finds.
	Found schema.Region
	// Last is the last batch that was logged.
	Last *ledger.Batch

	t      *testing.T
	number int64
}

// Empty returns a source that has no table yet. The settings are YAML, as in "key: id, partition_by: day".
func Empty(t *testing.T, settings string) *World {
	t.Helper()
	w := &World{
		t: t, Now: start.Add(time.Hour), Tables: map[schema.TableID]*bigquery.TableMetadata{}, Bucket: map[string]ledger.Screened{},
		Markers: map[string]ledger.Marker{}, Shards: ledger.Shards{}, Pages: ledger.Pages{}, Counts: map[string]ledger.Counted{}, Found: schema.Nowhere(),
	}
	w.Configure(settings)
	return w
}

// Running returns a source that has its tables, and no file.
func Running(t *testing.T, settings string) *World {
	t.Helper()
	w := Empty(t, settings)
	w.Run()
	return w
}

// Configure deploys other settings.
func (w *World) Configure(settings string) {
	w.t.Helper()
	if !strings.HasPrefix(settings, "columns:") {
		settings = Columns + ", " + settings
	}
	cfg, err := config.Parse("freshet.yaml", []byte("sources: {s: {"+settings+"}}"), config.Options{Sandbox: true})
	if err != nil {
		w.t.Fatal(err)
	}
	source := cfg.Sources["s"]
	w.Setup = plan.Setup{Config: cfg, Source: source, Mode: mode.Of(source), Settings: cfg.Fingerprint(source), Fingerprint: source.Fingerprint()}
}

// Lake is the lake table, or nil.
func (w *World) Lake() *bigquery.TableMetadata { return w.Tables[w.Source.LakeID] }

// October returns a day of the month in which the files land.
func October(day int) civil.Date { return civil.Date{Year: 2026, Month: time.October, Day: day} }

// Days returns count partitions in a row, from the one with the given number.
func Days(first, count int) schema.Partitions {
	var partitions schema.Partitions
	for i := range count {
		partitions.Starts = append(partitions.Starts, civil.Date{Year: 2000, Month: time.January, Day: 1}.AddDays(first+i))
	}
	return partitions
}

// File returns the generation that a test names.
func (w *World) File(short string) landing.File {
	name, number, _ := strings.Cut(short, "#")
	generation, _ := strconv.ParseInt(cmp.Or(number, "1"), 10, 64)
	if day, rest, dated := strings.Cut(name, "/"); dated && len(day) <= 2 {
		name = fmt.Sprintf("dt=2026-10-%02s/%s", day, rest)
	}
	return w.Place(landing.Object{Name: name, Generation: generation, Size: 100, Uploaded: start.Add(time.Duration(generation) * time.Minute)})
}

// Files is File for a list that has spaces between the names.
func (w *World) Files(shorts string) (files []landing.File) {
	for short := range strings.FieldsSeq(shorts) {
		files = append(files, w.File(short))
	}
	return files
}

// Short is the name that a test has for a generation.
func Short(object landing.Object) string {
	name := strings.TrimPrefix(strings.TrimPrefix(object.Name, "dt=2026-10-"), "0")
	if object.Generation > 1 {
		return fmt.Sprint(name, "#", object.Generation)
	}
	return name
}

// Shorts lists the names of some items' generations, with spaces between them.
func Shorts[Item any](items []Item, object func(Item) landing.Object) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = Short(object(item))
	}
	return strings.Join(names, " ")
}

// Names is Shorts for objects.
func Names(objects []landing.Object) string {
	return Shorts(objects, func(object landing.Object) landing.Object { return object })
}

// Content changes what the screen finds in a file, which is otherwise 10 good rows.
type Content func(*ledger.Screened)

// Rows is a file with so many good and rejected rows.
func Rows(good, rejected int64) Content {
	return func(s *ledger.Screened) {
		if s.Rows, s.Rejected = good, rejected; rejected > 0 {
			s.Reasons, s.RejectsCopy = []private.Text{private.Plain("id: not an INT64")}, s.ID()+".rejects"
		}
	}
}

// Refused is a file that the screen refuses whole.
func Refused(s *ledger.Screened) {
	Rows(0, 1)(s)
	s.Refusal = "it is not JSON"
}

// Filled is a file that fills the columns id, day and v so often, as in "aa-".
func Filled(levels report.Fill) Content { return func(s *ledger.Screened) { s.Fill = levels } }

// Renamed is a file that has a field in place of the column v.
func Renamed(field string) Content {
	return func(s *ledger.Screened) { s.Fill, s.Absent, s.Unknown = "aa-", []string{"v"}, []string{field} }
}

// Bytes is a file with that checksum.
func Bytes(sum uint32) Content { return func(s *ledger.Screened) { s.CRC32C = sum } }

// In is a file whose rows lie in the partitions.
func In(partitions schema.Partitions) Content {
	return func(s *ledger.Screened) { s.Partitions = partitions }
}

// Screened returns what the screen makes of a file.
func (w *World) Screened(short string, contents ...Content) ledger.Screened {
	file := w.File(short)
	s := ledger.Screened{Object: file.Object, Day: file.Day, Summary: report.Summary{Rows: 10, Fill: "aaa"}, Fingerprint: w.Fingerprint}
	for _, change := range contents {
		change(&s)
	}
	if s.Rows > 0 {
		s.RowsCopy = s.ID()
	}
	return s
}

// Land puts files in the bucket, and loses their events.
func (w *World) Land(shorts string, contents ...Content) {
	for short := range strings.FieldsSeq(shorts) {
		file := w.Screened(short, contents...)
		w.Bucket[file.Name] = file
	}
}

// Upload puts files in the bucket, and marks those that the source admits as Ingest does.
func (w *World) Upload(shorts string, contents ...Content) {
	for short := range strings.FieldsSeq(shorts) {
		if w.Land(short, contents...); w.File(short).Verdict == landing.Admitted {
			w.mark(w.Bucket[w.File(short).Name], 0)
		}
	}
}

func (w *World) mark(file ledger.Screened, replay int) {
	file.Fingerprint = w.Fingerprint
	marker := ledger.Marker{Screened: file, Replay: replay}
	w.Markers[marker.Key()] = marker
}

// Merge uploads files, and runs a call.
func (w *World) Merge(shorts string, contents ...Content) {
	w.t.Helper()
	w.Upload(shorts, contents...)
	w.Run()
}

// Accept answers all that is held, and has the next call be a command's.
func (w *World) Accept() {
	for _, marker := range w.Markers {
		w.Answers.Accepted = append(w.Answers.Accepted, marker.ID())
	}
	for _, hold := range w.State.Holds.List {
		w.Answers.Accepted = append(w.Answers.Accepted, hold.Delivery)
	}
	slices.Sort(w.Answers.Accepted)
	w.Goal = plan.BacklogOnly
}

// Held describes what the state says is held, as in "shrink 9/:2".
func (w *World) Held() string {
	var all []string
	for _, hold := range w.State.Holds.List {
		all = append(all, fmt.Sprintf("%s %s:%d", hold.Kind, Short(landing.Object{Name: hold.Name}), hold.Files))
	}
	return strings.Join(all, ", ")
}

// Delete takes an object out of the bucket.
func (w *World) Delete(short string) { delete(w.Bucket, w.File(short).Name) }

// Record is what the ledger has for a file's name.
func (w *World) Record(short string) ledger.Record {
	return w.Shards.Record(ledger.PlaceOf(w.File(short)))
}

// Listing lists the bucket.
func (w *World) Listing() (listing landing.Listing) {
	for _, file := range w.Bucket {
		listing.Files = append(listing.Files, w.Place(file.Object))
	}
	slices.SortFunc(listing.Files, func(a, b landing.File) int { return strings.Compare(a.Name, b.Name) })
	return listing
}

// Versions describes the generations in some records, as in "9/a:merged 9/a#2:refused".
func Versions(records map[string]ledger.Record) string {
	var all []string
	for name, record := range records {
		for _, version := range record.Versions {
			all = append(all, Short(version.Object(name))+":"+string(version.Status))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// Tasks lists the labels of a batch's jobs.
func Tasks(batch *ledger.Batch) string {
	var tasks []string
	for _, job := range batch.Jobs {
		tasks = append(tasks, job.Task)
	}
	return strings.Join(tasks, " ")
}
