package watchdog

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
)

// The bounds that keep a run cheap during a backfill.
const (
	// readMarkers is how many pending markers are read, newest folder first.
	readMarkers = 200
	// olderObjects is how far the listing goes beyond the recent folders.
	olderObjects = 1000
	// checksumLookups is how many unread files are looked up, newest first, where the listing has no checksums.
	checksumLookups = 20
)

// evidence is what one source's layers are judged by. Each part has its own error.
type evidence struct {
	Source  *config.Source
	Book    ledger.Book
	Landing landing.Bucket

	head ledger.Head
	// state describes the lake table, even while a rebuild fills another.
	state    ledger.State
	recent   landing.Listings
	notes    []ledger.Note
	filesErr error
	// marked and unread are the files that have landed and are not in the lake: screened, and not.
	marked, unread []ledger.Delivery
	// incomplete are those that wait for their folder, and completion knows for which object.
	incomplete []ledger.Delivery
	completion landing.Completion
	// moreWaiting says that a bound cut those lists short.
	moreWaiting bool
	// lacking has the ledger's records of the files that have lacked columns.
	lacking ledger.Shards
	held    held
	// unresolved has the newest files with open error records.
	unresolved []ledger.Unresolved

	health ledger.Health
	table  *bigquery.TableMetadata
	// companions has nil for one that does not exist.
	companions map[config.Companion]*bigquery.TableMetadata
	// earlierHead and earlier are from before the table was read.
	earlierHead ledger.Head
	earlier     ledger.State
	lakeErr     error
}

func (c *checker) gather(ctx context.Context, source *config.Source) *evidence {
	e := &evidence{Source: source, Book: c.book(source.Name), Landing: c.bucket, completion: landing.Listing{}.Completion(source)}
	head, err := within(ctx, e.Book.Log.Head)
	if err != nil {
		e.filesErr, e.lakeErr = err, err
		return e
	}
	e.setHead(head)
	e.earlierHead, e.earlier = head, e.state
	var healthErr, tableErr error
	e.health, healthErr = within(ctx, e.Book.Health)
	e.table, tableErr = c.readTable(ctx, source.LakeID)
	e.companions = map[config.Companion]*bigquery.TableMetadata{}
	for _, companion := range source.Companions() {
		if tableErr == nil {
			e.companions[companion], tableErr = c.readTable(ctx, companion.Of(source.LakeID))
		}
	}
	e.lakeErr = cmp.Or(tableErr, healthErr, c.controlsErr)

	ctx, cancel := context.WithTimeout(ctx, 3*callTime) // A flat source is listed whole.
	defer cancel()
	e.filesErr = c.gatherFiles(ctx, e)
	return e
}

func (c *checker) readTable(ctx context.Context, id schema.TableID) (*bigquery.TableMetadata, error) {
	return within(ctx, func(ctx context.Context) (*bigquery.TableMetadata, error) { return c.tables.Table(ctx, id) })
}

func (e *evidence) setHead(head ledger.Head) { e.head, e.state = head, ledger.StateOf(head).Lake() }

// atRest reports whether no batch was open while the table was read.
func (e *evidence) atRest() bool {
	return e.earlierHead.Open == nil && e.earlierHead.Number == e.head.Number
}

// mayHaveSwapped reports whether a rebuild may have been replacing the tables while they were read.
func (e *evidence) mayHaveSwapped() bool {
	return e.earlier.Epoch != e.state.Epoch || e.head.Open != nil && e.head.Open.Kind == ledger.SwapBatch
}

// gatherFiles reads in the order in which a file moves (bucket, marker, ledger, log), so that one
// which Merge takes meanwhile is still seen somewhere.
func (c *checker) gatherFiles(ctx context.Context, e *evidence) error {
	landed, err := c.listLanded(ctx, e)
	if err != nil {
		return err
	}
	markers, err := e.Book.MarkerKeys(ctx, readMarkers+1)
	if err != nil {
		return err
	}
	e.moreWaiting = e.moreWaiting || len(markers) > readMarkers
	e.marked, err = e.readMarked(ctx, markers[:min(len(markers), readMarkers)])
	if err != nil {
		return err
	}
	marked := map[string]bool{}
	for _, file := range e.marked {
		marked[file.ID()] = true
	}
	difference, err := e.Book.Ledger(e.state.Epoch).Compare(ctx, landed, false)
	if err != nil {
		return err
	}
	for _, file := range difference.New {
		if !marked[file.ID()] {
			e.unread = append(e.unread, ledger.Unread(file))
		}
	}
	if err := e.setIncompleteApart(ctx); err != nil {
		return err
	}
	if err := e.lookUpChecksums(ctx); err != nil {
		return err
	}
	e.notes, err = e.Book.Notes(ctx)
	if err != nil {
		return err
	}
	head, err := e.Book.Log.Head(ctx)
	if err != nil {
		return err
	}
	e.setHead(head)
	if err := c.readHeld(ctx, e); err != nil {
		return err
	}
	if e.unresolved, err = e.Book.Unresolved(ctx, e.state); err != nil {
		return err
	}
	return c.readLacking(ctx, e)
}

// listLanded lists the recent folders, and the older ones from the newest that was merged, so that
// a lost event does not drop out of sight after a week.
func (c *checker) listLanded(ctx context.Context, e *evidence) (landed []landing.File, err error) {
	first := landing.FirstRecentDay(c.Config, c.now)
	e.recent, _, err = e.Landing.Since(ctx, e.Source, first, c.Config.Today(c.now).AddDays(1), 0)
	landed = e.recent.All().With(landing.Admitted)
	if merged := e.state.Arrivals.Day; err != nil || !e.Source.Dated() || !merged.Before(first) {
		return landed, err
	}
	older, cutShort, err := e.Landing.Since(ctx, e.Source, e.state.Arrivals.Day, first, olderObjects)
	e.moreWaiting = cutShort
	return append(landed, slices.DeleteFunc(older.All().With(landing.Admitted), func(file landing.File) bool { return e.recent.Has(file.Name) })...), err
}

// setIncompleteApart takes out the files that wait for their producer, and not for Merge.
func (e *evidence) setIncompleteApart(ctx context.Context) (err error) {
	var names []string
	for _, file := range e.waiting() {
		names = append(names, file.Name)
	}
	e.completion, err = e.Landing.Completion(ctx, e.Source, names...)
	isIncomplete := func(file ledger.Delivery) bool {
		waits := e.completion.Awaited(file.Name) != ""
		if waits {
			e.incomplete = append(e.incomplete, file)
		}
		return waits
	}
	e.marked, e.unread = slices.DeleteFunc(e.marked, isIncomplete), slices.DeleteFunc(e.unread, isIncomplete)
	return err
}

// lookUpChecksums lets a repeat be known before Merge has read it.
func (e *evidence) lookUpChecksums(ctx context.Context) (err error) {
	slices.SortFunc(e.unread, func(a, b ledger.Delivery) int { return b.Compare(a.Object) })
	for i := 0; i < min(len(e.unread), checksumLookups) && err == nil; i++ {
		e.unread[i].Object, err = e.Landing.WithChecksum(ctx, e.unread[i].Object)
	}
	return err
}

// due is when a file could first have been merged.
func (e *evidence) due(file ledger.Delivery) time.Time {
	return slices.MaxFunc([]time.Time{file.Uploaded, e.completion.Of(file.Name).Uploaded}, time.Time.Compare)
}

// readMarked leaves out the markers of files that the lake has: replays, rebuilds and leftovers.
func (e *evidence) readMarked(ctx context.Context, markers []string) ([]ledger.Delivery, error) {
	files, err := e.Book.ReadMarkers(ctx, markers)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		names = append(names, file.Shard())
	}
	shards, err := e.Book.Ledger(e.state.Epoch).Read(ctx, names...)
	var deliveries []ledger.Delivery
	for _, file := range files {
		if _, done := shards.Record(file.Place()).Version(file.Generation); !done {
			deliveries = append(deliveries, file.Delivery())
		}
	}
	return deliveries, err
}

// waiting returns the files that have landed and are not in the lake, oldest first.
func (e *evidence) waiting() []ledger.Delivery {
	files := slices.Concat(e.marked, e.unread)
	slices.SortFunc(files, func(a, b ledger.Delivery) int { return cmp.Or(e.due(a).Compare(e.due(b)), a.Compare(b.Object)) })
	return files
}

// describeWait says what some files of incomplete folders wait for.
func (e *evidence) describeWait(files []ledger.Delivery) string {
	var awaited []string
	for _, file := range files {
		awaited = append(awaited, strconv.Quote(e.completion.Awaited(file.Name)))
	}
	return phrase.Counted(len(files), "file") + " waiting for " + phrase.Few(slices.Compact(slices.Sorted(slices.Values(awaited))))
}

// arrivals adds the screened files and any others to what the committed batches have established.
func (e *evidence) arrivals(others []ledger.Delivery) ledger.Arrivals {
	files := slices.Concat(e.marked, others)
	if e.head.Open != nil {
		for _, file := range e.head.Open.Files {
			if !slices.ContainsFunc(files, func(f ledger.Delivery) bool { return f.Name == file.Name && f.Generation == file.Generation }) {
				files = append(files, file.Delivery())
			}
		}
	}
	return ledger.StateOf(e.head).Arrivals.With(e.Landing.Config, e.Source, files)
}

func (e *evidence) notesOf(kind ledger.NoteKind) []ledger.Note {
	notes := slices.DeleteFunc(slices.Clone(e.notes), func(note ledger.Note) bool { return note.Kind != kind })
	slices.SortFunc(notes, func(a, b ledger.Note) int { return a.At.Compare(b.At) })
	return notes
}
