package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/store"
)

// This file finds what the orders to erase are about, and takes it out of the work bucket.

// seek reports whether it has found new keys, whose other versions take another search.
func (e *Engine) seek(ctx context.Context, f *plan.Facts, seek plan.Seek) (outdated bool, err error) {
	found, err := e.Seek(ctx, f, seek)
	if f.Erased = &found; err != nil || len(found.Keys) == 0 {
		return false, err
	}
	orders, err := e.Book.Erase(ctx, erasure.Orders{Secret: seek.Orders.Secret, List: found.Keys})
	return orders.Revision() > f.Pending.Erasures.Revision(), err
}

// eraseKeys orders the keys erased whose rows the screen has kept out of a batch. The next batch takes their other versions.
func (e *Engine) eraseKeys(ctx context.Context, batch ledger.Batch) error {
	keys := batch.ErasedKeys(e.Source)
	if len(keys) == 0 {
		return nil
	}
	orders, err := e.Book.Erasures(ctx)
	if err == nil {
		_, err = e.Book.Erase(ctx, erasure.Orders{Secret: orders.Secret, List: keys})
	}
	return err
}

// Seek searches the tables, and changes none. The call's Queries get its cost.
func (e *Engine) Seek(ctx context.Context, f *plan.Facts, seek plan.Seek) (found plan.Erased, err error) {
	if len(seek.Tables) > 0 {
		found.Input, err = e.Book.WriteInput(ctx, seek.Orders)
	}
	for i := 0; i < len(seek.Tables) && err == nil; i++ {
		search := seek.Tables[i]
		search.URI = e.Book.Copies.URI(found.Input)
		err = e.seekIn(ctx, f, search, seek.Keys, &found)
	}
	if err == nil && seek.Errors != nil && seek.Errors.NumRows > 0 {
		found.Records, err = e.erasedRecords(ctx, f, seek)
	}
	return found, err
}

func (e *Engine) seekIn(ctx context.Context, f *plan.Facts, search erasure.Search, keys [][]string, found *plan.Erased) error {
	keys = slices.DeleteFunc(slices.Clone(keys), func(columns []string) bool {
		return !erasure.CanFind(schema.FromBigQuery(search.Table.Schema), columns...)
	})
	matches, err := ask[erasure.Match](ctx, evaluator{e, f}, search.Find(keys))
	table, orders := plan.ErasedRows{Search: search}, make([]erasure.Order, len(keys))
	for _, match := range matches {
		table.Days, table.Rows = append(table.Days, statement.Day{Day: match.Day}), table.Rows+match.Count
		for i, hash := range match.Keys {
			orders[i] = erasure.Order{At: f.Now, Columns: keys[i], Hashes: append(orders[i].Hashes, erasure.Hash(hash))}
		}
	}
	found.Tables, found.Keys = append(found.Tables, table), append(found.Keys, orders...)
	return err
}

// maxErrorBytesInTime is how much of the error table a function reads, because that work cannot be handed over to the next call.
const maxErrorBytesInTime = 256 << 20

// storedRecord is a row of that table.
type storedRecord struct {
	Timestamp                                     bigquery.NullTimestamp
	ResolvedAt                                    bigquery.NullTimestamp `bigquery:"resolved_at"`
	ID, File, Header, PayloadString, ErrorMessage bigquery.NullString
	PayloadBytes                                  []byte
	Generation, Line                              bigquery.NullInt64
}

// erasedRecords has the screen judge each record. SQL could not read a payload, and a query's results would hold its values for a day.
func (e *Engine) erasedRecords(ctx context.Context, f *plan.Facts, seek plan.Seek) (erased []plan.ErasedRecord, err error) {
	if _, limited := ctx.Deadline(); limited && seek.Errors.NumBytes > maxErrorBytesInTime {
		if !seek.Orders.NameValues() {
			return nil, nil // These records lack the values, and the next erasure takes them.
		}
		return nil, finding.Error{Code: plan.OversizeFile, Cause: "an erasure is under way that must read more error records than a function can, and merging waits for it",
			Remedy: finding.Remedy{Text: "if its command has ended, finish it with {next}", Next: finding.NewCommand("sync", e.Source.Name)}}
	}
	job := screen.Job{Source: e.Source, Added: f.Pending.Added, Erasures: seek.Orders.Set()}
	var erases func(reject.Record) bool
	open := map[string]int64{}
	for rows := e.Warehouse.Browse(ctx, e.Source.ErrorsID()); ; {
		var r storedRecord
		if err := rows.Next(&r); errors.Is(err, iterator.Done) {
			for i, record := range erased {
				erased[i].OthersOpen = open[record.File.ID()]
			}
			return erased, nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", e.Source.ErrorsID(), err)
		}
		file := landing.Object{Name: r.File.StringVal, Generation: r.Generation.Int64, Uploaded: r.Timestamp.Timestamp}
		if erases == nil || file.Name != job.Object.Name {
			job.Object, job.Day = file, f.Place(file).Day
			erases = job.ErasesRecord()
		}
		record := reject.Record{Line: r.Line.Int64, Header: r.Header.StringVal, PayloadString: r.PayloadString.StringVal, PayloadBytes: r.PayloadBytes, ErrorMessage: r.ErrorMessage.StringVal}
		if job.Erasures.Has(job.Erasures.LineHash(file.Name, file.Generation, record.Line)) || erases(record) {
			erased = append(erased, plan.ErasedRecord{ID: r.ID.StringVal, File: file, IsOpen: !r.ResolvedAt.Valid, IsRefusal: !r.Line.Valid})
		} else if !r.ResolvedAt.Valid {
			open[file.ID()]++
		}
	}
}

// sift gives markers copies that obey the orders.
func (e *Engine) sift(ctx context.Context, call *plan.Call, markers []ledger.Marker) error {
	orders, err := e.Book.Erasures(ctx)
	if err != nil {
		return err
	}
	isUnreadable := func(marker ledger.Marker) bool { return marker.WideCopy || !e.Source.ReadsLike(marker.Fingerprint) }
	unreadable := slices.DeleteFunc(slices.Clone(markers), func(marker ledger.Marker) bool { return !isUnreadable(marker) })
	markers = slices.DeleteFunc(slices.Clone(markers), isUnreadable)
	err = EachFile(markers, func(marker ledger.Marker) error {
		sifted, err := e.Sift(ctx, marker.Screened)
		mayHide := func(order erasure.Order) bool { return order.NamesValues() && marker.MayHaveRenamed(order.Columns[0]) }
		if err == nil && (sifted.Erased > 0 || slices.ContainsFunc(orders.List, mayHide)) {
			err = e.Book.DeleteCopies(ctx, ledger.KeptFile(marker.Object))
		}
		if err != nil {
			return err
		}
		return e.replaceCopies(ctx, marker, sifted)
	})
	if errors.Is(err, storage.ErrObjectNotExist) {
		_, err = e.renewLost(ctx, call, markers)
	}
	if err != nil || len(unreadable) == 0 {
		return err
	}
	return e.renew(ctx, call, unreadable)
}

// scrub sifts every file that waits or is held. It removes the copies and tables that nothing owns, which may have erased rows too.
func (e *Engine) scrub(ctx context.Context, f *plan.Facts) error {
	markers, err := e.Book.Pending(ctx)
	if err == nil {
		err = e.sift(ctx, f.Call, slices.DeleteFunc(markers, func(marker ledger.Marker) bool { return marker.Erasures >= f.Pending.Erasures.Revision() }))
	}
	if _, isLive := e.world.(live); err != nil || !isLive {
		return err
	}
	for _, discarded := range f.State().Discarded {
		if err := e.Drop(ctx, WithCompanions(discarded.Table)...); err != nil {
			return err
		}
	}
	if err := e.removeOrphans(ctx, func(c store.Entry) bool { return ledger.HoldsRows(c.Name) }, 0); err != nil {
		return err
	}
	return e.dropScratch(ctx, f)
}

// dropScratch drops the tables that `verify` has left to be looked at, and those of repairs that were cut short.
func (e *Engine) dropScratch(ctx context.Context, f *plan.Facts) error {
	ids, err := e.Warehouse.Tables(ctx, f.Scratch.Project, f.Scratch.Dataset)
	return cloud.First(err, EachFile(ids, func(id schema.TableID) error {
		if !strings.HasPrefix(id.Table, e.Source.Name+"_") {
			return nil
		}
		table, err := e.Warehouse.Table(ctx, id)
		if table == nil || !f.IsScratch(table) {
			return err
		}
		return e.Warehouse.Drop(ctx, id)
	}))
}
