package watchdog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// judgeLanding asks whether the producer is alive, whatever has become of its files.
func (c *checker) judgeLanding(ctx context.Context, e *evidence) Row {
	row := Row{ID: ID{Landing, e.Source.Name}}
	if e.filesErr != nil {
		c.unknown(&row, e.filesErr)
		return row
	}
	arrivals := e.arrivals(e.unread)
	days, err := within(ctx, func(ctx context.Context) ([]Day, error) { return c.calendar(ctx, e, arrivals) })
	row.Days = days
	c.noteDays(&row, e)
	c.noteStrays(&row, e)
	c.noteIncomplete(&row, e)

	switch fault, stale := c.feedFault(e, arrivals); {
	case stale:
		row.setFault(fault)
	case err != nil:
		c.unknown(&row, err)
	default:
		_, row.provisional = c.feedFault(e, e.arrivals(nil))
		row.setFresh("new data "+c.age(arrivals.At)+" ago"+newestDay(arrivals), arrivals.At)
	}
	return row
}

func newestDay(arrivals ledger.Arrivals) string {
	if arrivals.Day.IsZero() {
		return ""
	}
	return ", newest dt=" + arrivals.Day.String()
}

func (c *checker) feedFault(e *evidence, arrivals ledger.Arrivals) (finding.Finding, bool) {
	var fault finding.Finding
	switch source := e.Source; {
	case arrivals.At.IsZero():
		fault = finding.Finding{Code: NoData, Message: fmt.Sprintf("no data has ever landed under gs://%s/%s", c.Config.Bucket, source.Prefix)}
		fault.Next = c.command("sync", source.Name)
	case source.FreshWithin == 0:
		return fault, false
	default:
		due := deadline(c.Config, source, arrivals.At)
		if !c.now.After(due) {
			return fault, false
		}
		fault = finding.Finding{Code: FeedQuiet, Since: due, Next: c.trace(arrivals.File)}
		fault.Message = fmt.Sprintf("no new data for %s (fresh_within %s%s)", c.age(arrivals.At), source.FreshWithin, newestDay(arrivals))
	}
	if latest := e.latestUncounted(arrivals); latest.File != "" {
		fault.Message += fmt.Sprintf("; %q does not count, as %s", latest.File, latest.Reason)
		fault.Next = c.trace(latest.File)
	}
	return fault, true
}

// deliveryTime is how long after a file another in its folder may still be part of the same delivery.
const deliveryTime = 10 * time.Minute

// latestUncounted finds the newest upload since the last delivery, and why it left the feed stale.
// A marker is named only if no file came with it, since it never counts.
func (e *evidence) latestUncounted(arrivals ledger.Arrivals) (latest ledger.Problem) {
	listing, lastFolder := e.recent.All(), landing.Place(e.Landing.Config, e.Source, arrivals.File).Folder
	admitted := listing.With(landing.Admitted)
	isLater := func(name string, uploaded time.Time) bool {
		cameWithIt := uploaded.Sub(arrivals.At) < deliveryTime && landing.Place(e.Landing.Config, e.Source, name).Folder == lastFolder
		return uploaded.After(arrivals.At) && uploaded.After(latest.At) && !cameWithIt
	}
	if isLater(arrivals.Discounted.File, arrivals.Discounted.At) {
		latest = arrivals.Discounted
	}
	for _, file := range listing.Files {
		isBeside := func(other landing.File) bool { return strings.HasPrefix(other.Name, file.Folder) }
		if file.Verdict == landing.Foreign || !isLater(file.Name, file.Uploaded) || file.Verdict == landing.SystemFile && slices.ContainsFunc(admitted, isBeside) {
			continue
		}
		latest = ledger.Problem{File: file.Name, At: file.Uploaded, Reason: e.whyUncounted(file)}
	}
	return latest
}

func (e *evidence) whyUncounted(file landing.File) string {
	switch refusal := e.state.LastRefusal; {
	case file.Verdict == landing.SystemFile:
		return "it is a marker, and its folder has no file"
	case file.Verdict == landing.Misplaced:
		return "it is misplaced"
	case slices.ContainsFunc(e.incomplete, func(f ledger.Delivery) bool { return f.Name == file.Name }):
		return fmt.Sprintf("its folder is not complete without %q", e.completion.Awaited(file.Name))
	case file.Name == refusal.File && !refusal.At.Before(file.Uploaded):
		return "it was refused"
	}
	return "it has no new rows"
}

// deadline is the arrival plus fresh_within. When that falls in the run of days without a delivery
// that follows the arrival, it moves back by the length of the run: from Saturday to Monday, say.
func deadline(cfg *config.Config, source *config.Source, arrival time.Time) time.Time {
	day, idle := cfg.Today(arrival), 0
	for idle < 366 && !source.Delivers.Has(day.AddDays(idle+1)) {
		idle++
	}
	inRun := func(t time.Time) bool {
		return !source.Delivers.Has(cfg.Today(t)) && !cfg.Today(t).After(day.AddDays(idle))
	}
	due := arrival.Add(source.FreshWithin.Std()).In(cfg.Timezone.Location())
	if inRun(due) {
		due = due.AddDate(0, 0, idle)
	}
	if inRun(due) { // The arrival itself was on a day without a delivery.
		due = due.AddDate(0, 0, 1)
	}
	return due
}

// noteStrays reports the objects that were meant for the source and never taken in.
func (c *checker) noteStrays(row *Row, e *evidence) {
	// Within the listed folders the bucket is the truth: it lacks what has been removed, and has what raised no event.
	misplaced := slices.DeleteFunc(e.notesOf(ledger.Misplaced), func(note ledger.Note) bool { return e.recent.Has(note.Object.Name) })
	for _, file := range e.recent.All().With(landing.Misplaced) {
		misplaced = append(misplaced, ledger.Note{Object: file.Object, Reason: file.Reason, At: file.Uploaded})
	}
	report := func(code finding.Code, what string, notes []ledger.Note) {
		if len(notes) == 0 {
			return
		}
		byTime := func(a, b ledger.Note) int { return a.At.Compare(b.At) }
		last := slices.MaxFunc(notes, byTime)
		count := phrase.Counted(len(notes), what)
		if len(notes) == ledger.MaxNotes {
			count = "at least " + count
		}
		row.note(finding.Finding{
			Code: code, Since: slices.MinFunc(notes, byTime).At, Next: c.trace(last.Object.Name),
			Message: fmt.Sprintf("%s, last %q: %s", count, last.Object.Name, last.Reason),
		})
	}
	report(MisplacedObjects, "misplaced object", misplaced)
	report(MissedFiles, "missed file", e.notesOf(ledger.Missed))
}

// noteIncomplete reports the folders whose last file came longer ago than complete_within.
func (c *checker) noteIncomplete(row *Row, e *evidence) {
	newest := map[string]ledger.Delivery{}
	for _, file := range e.incomplete {
		if awaited := e.completion.Awaited(file.Name); file.Uploaded.After(newest[awaited].Uploaded) {
			newest[awaited] = file
		}
	}
	within := e.Source.CompleteWithin.Std()
	maps.DeleteFunc(newest, func(_ string, file ledger.Delivery) bool { return c.now.Sub(file.Uploaded) <= within })
	if len(newest) == 0 {
		return
	}
	oldest := slices.MinFunc(slices.Collect(maps.Values(newest)), func(a, b ledger.Delivery) int { return a.Compare(b.Object) })
	message := fmt.Sprintf("%s not complete; %q has not come, %s after the last file",
		phrase.Counted(len(newest), "folder"), e.completion.Awaited(oldest.Name), c.age(oldest.Uploaded))
	if obstacle := e.completion.Obstacle(); obstacle != "" {
		message += "; " + obstacle
	}
	row.raise(finding.Finding{Code: FolderIncomplete, Since: oldest.Uploaded.Add(within), Next: c.trace(oldest.Name), Message: message}, "has an incomplete folder")
}
