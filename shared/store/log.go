package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/parallel"
)

// Log makes one writer out of many, without a lease that a stalled holder could outlive.
//
// Entry n says exactly what is to be done, and can only be created, never changed. Anyone may carry
// it out and record its outcome, and entry n+1 may be appended only after that. Whoever appends an
// entry therefore knows that nothing has happened since the outcome they read. Nothing is ever
// deleted, or a stalled writer could create an old entry again.
type Log[Entry, Outcome any] struct{ Folder Folder }

// Head is the end of a log.
type Head[Entry, Outcome any] struct {
	// Number is that of the last entry, or zero in an empty log.
	Number int64
	// Open is the last entry while it has no outcome.
	Open *Entry
	// Last is the last entry's outcome once it has one.
	Last Outcome
}

// Names count down, so that a listing starts with the newest; an outcome sorts before its entry.
const (
	lastNumber    = 999_999_999_999
	outcomeSuffix = ".done.json"
	entrySuffix   = ".entry.json"
)

func logName(number int64, suffix string) string {
	return fmt.Sprintf("%012d%s", lastNumber-number, suffix)
}

// Head finds the end of the log in two calls.
func (l Log[Entry, Outcome]) Head(ctx context.Context) (Head[Entry, Outcome], error) {
	var head Head[Entry, Outcome]
	newest, err := l.Folder.List(ctx, Query{Limit: 1})
	if err != nil || len(newest) == 0 {
		return head, err
	}
	name := newest[0].Name
	countdown, _, _ := strings.Cut(name, ".")
	remaining, err := strconv.ParseInt(countdown, 10, 64)
	if err != nil {
		return head, cloud.Permanentf("%s is not part of Freshet's log; remove it", l.Folder.URI(name))
	}
	head.Number = lastNumber - remaining
	if strings.HasSuffix(name, outcomeSuffix) {
		head.Last, _, err = Read[Outcome](ctx, l.Folder, name)
	} else {
		head.Open, _, err = Read[*Entry](ctx, l.Folder, name)
	}
	return head, err
}

// LastOutcome returns the newest outcome, which is zero if there is none.
func (l Log[Entry, Outcome]) LastOutcome(ctx context.Context) (outcome Outcome, err error) {
	newest, err := l.Folder.List(ctx, Query{Limit: 2})
	for _, object := range newest {
		if strings.HasSuffix(object.Name, outcomeSuffix) {
			outcome, _, err = Read[Outcome](ctx, l.Folder, object.Name)
			break
		}
	}
	return outcome, err
}

// Append records the entry unless its number is taken. Either way, read the head again.
func (l Log[Entry, Outcome]) Append(ctx context.Context, number int64, entry Entry) error {
	_, err := Write(ctx, l.Folder, logName(number, entrySuffix), entry, 0)
	return err
}

// Entry reads an entry, which is zero if there is none.
func (l Log[Entry, Outcome]) Entry(ctx context.Context, number int64) (Entry, error) {
	entry, _, err := Read[Entry](ctx, l.Folder, logName(number, entrySuffix))
	return entry, err
}

// Outcome reads that of an entry, which is zero if there is none.
func (l Log[Entry, Outcome]) Outcome(ctx context.Context, number int64) (Outcome, error) {
	outcome, _, err := Read[Outcome](ctx, l.Folder, logName(number, outcomeSuffix))
	return outcome, err
}

// Commit records an entry's outcome. It returns the one that stands, and whether that is this one.
func (l Log[Entry, Outcome]) Commit(ctx context.Context, number int64, outcome Outcome) (Outcome, bool, error) {
	name := logName(number, outcomeSuffix)
	first, err := Write(ctx, l.Folder, name, outcome, 0)
	if err == nil && !first {
		outcome, _, err = Read[Outcome](ctx, l.Folder, name)
	}
	return outcome, first, err
}

// Outcomes returns those of the entries from first to last, oldest first.
func (l Log[Entry, Outcome]) Outcomes(ctx context.Context, first, last int64) ([]Outcome, error) {
	first = max(first, 1)
	found := make([]*Outcome, max(0, last-first+1))
	err := parallel.Each(ctx, found, func(ctx context.Context, i int, _ *Outcome) (err error) {
		found[i], _, err = Read[*Outcome](ctx, l.Folder, logName(first+int64(i), outcomeSuffix))
		return err
	})
	var outcomes []Outcome
	for _, outcome := range found {
		if outcome != nil {
			outcomes = append(outcomes, *outcome)
		}
	}
	return outcomes, err
}

// Since hands over the outcomes that have ended since a time, newest first, for as long as take returns true.
func (l Log[Entry, Outcome]) Since(ctx context.Context, since time.Time, ended func(Outcome) time.Time, take func(Outcome) bool) error {
	const page = 100
	head, err := l.Head(ctx)
	for last := head.Number; last > 0 && err == nil; last -= page {
		var outcomes []Outcome
		outcomes, err = l.Outcomes(ctx, last-page+1, last)
		for _, outcome := range slices.Backward(outcomes) {
			if err != nil || ended(outcome).Before(since) || !take(outcome) {
				return err
			}
		}
	}
	return err
}
