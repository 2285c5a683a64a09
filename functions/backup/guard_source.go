package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Merge counts the lake table just before each batch. For this long, that count will do while the batch runs.
const countHolds = 5 * time.Minute

// checkSource holds some of a source's tables, of which the lake table is one, against its log.
func (g *guard) checkSource(ctx context.Context, source *config.Source, roles map[schema.TableID]role) error {
	book := g.book(source.Name)
	head, err := book.Log.Head(ctx)
	if err != nil {
		return err
	}
	tables, err := g.readEach(ctx, slices.Collect(maps.Keys(roles)))
	if err != nil {
		return err
	}
	again, err := book.Log.Head(ctx)
	if err != nil {
		return err
	}
	for id, r := range roles {
		if g.accounts[id.Table], err = g.openAccount(ctx, book, head, id, r, tables[id]); err != nil {
			return err
		}
	}
	if err := g.enterBatches(ctx, source, roles, ended(head)); err != nil {
		return err
	}

	moved := again.Number != head.Number || ended(again) != ended(head)
	foreign, isForeign := errors.AsType[finding.Error](ledger.StateOf(head).CheckOwnership(source, tables[source.LakeID]))
	// A swap replaces the tables a moment before the log says so.
	swapping := ledger.LifecycleOf(source, head, tables[source.LakeID], false).Phase == ledger.Swapping
	if swapping || isForeign && moved {
		g.unsettled = postponed{cause: fmt.Sprintf("%s is being replaced; the next call looks again", source.LakeID)}
		return nil
	}
	repair := finding.Remedy{
		Text: "reload the days that lack rows, load all again with {next}, or restore the table and adopt it", Next: finding.NewCommand("rebuild", source.Name),
	}
	for id, r := range roles {
		table, writing := tables[id], writes(head.Open, r)
		if r == lakeRole && isForeign {
			if _, hasCopy := g.copies[id.Table]; hasCopy {
				g.doubts = append(g.doubts, doubt{Error: foreign, table: id, tableMissing: table == nil})
			}
			continue
		}
		if writing && g.now().Sub(head.Open.Time) > countHolds {
			g.unsettle(id)
		}
		g.count(id, table, moved || writing)
		if r == lakeRole || g.checkOldRows(id, table) {
			g.judge(id, table, repair)
		}
	}
	return nil
}

func rolesOf(source *config.Source) map[schema.TableID]role {
	roles := map[schema.TableID]role{source.LakeID: lakeRole, source.ErrorsID(): errorsRole}
	for _, companion := range source.Companions() {
		roles[companion.Of(source.LakeID)] = map[config.Companion]role{config.ChangesTable: changesRole, config.HistoryTable: historyRole}[companion]
	}
	return roles
}

// ended is the number of the last batch that has an outcome.
func ended(head ledger.Head) int64 {
	if head.Open != nil {
		return head.Number - 1
	}
	return head.Number
}

// writes reports whether an open batch, which may be nil, has a job for a table.
func writes(open *ledger.Batch, r role) bool {
	if open == nil || open.Before.Rebuild != nil && r != errorsRole {
		return false
	}
	return slices.ContainsFunc(open.Jobs, func(job warehouse.Job) bool { return roleOf(job.Task) == r })
}

// openAccount returns a table's stored account. Without one, it starts from the table's copy, at the batch before that was made.
func (g *guard) openAccount(ctx context.Context, book ledger.Book, head ledger.Head, id schema.TableID, r role, table *bigquery.TableMetadata) (*account, error) {
	if stored, found := g.stored[id.Table]; found && stored.Through <= ended(head) {
		return new(account(stored)), nil
	}
	kept := g.copyOf(id)
	a, state := &account{Through: ended(head), Rows: kept.rows}, ledger.StateOf(head)
	if kept.rows > 0 {
		// A run leaves the copy of an unchanged table alone, so the copy may be current as of a later time.
		then, err := lastBefore(ctx, book, ended(head), slices.MaxFunc([]time.Time{kept.made, g.record.CopiedAt}, time.Time.Compare))
		if err != nil {
			return nil, err
		}
		a.Through, state = then.Number, then.State
	}
	if lake := state.Lake(); r == lakeRole {
		a.Created = lake.Created
		if lake.Rows != nil {
			a.Logged = *lake.Rows
		}
		a.Rows = cmp.Or(a.Rows, a.Logged)
	} else if table != nil {
		a.Created = table.CreationTime.UTC()
	}
	return a, nil
}

// lastBefore bisects the log for the last outcome up to a time. It is zero if there is none.
func lastBefore(ctx context.Context, book ledger.Book, last int64, at time.Time) (found ledger.Outcome, err error) {
	for found.Number < last {
		middle := (found.Number + last + 1) / 2
		read, err := book.Log.Outcomes(ctx, middle, middle)
		if err != nil {
			return found, err
		}
		if len(read) == 0 || read[0].Time.After(at) {
			last = middle - 1
		} else {
			found = read[0]
		}
	}
	return found, nil
}

// enterBatches brings the accounts of a source's tables up to a batch.
func (g *guard) enterBatches(ctx context.Context, source *config.Source, roles map[schema.TableID]role, last int64) error {
	book, through := g.book(source.Name), last
	for id := range roles {
		through = min(through, g.accounts[id.Table].Through)
	}
	for ; through < last; through += logPage {
		outcomes, err := book.Log.Outcomes(ctx, through+1, min(through+logPage, last))
		if err != nil {
			return err
		}
		for _, outcome := range outcomes {
			b, err := readBatch(ctx, book, outcome, g.accounts[source.LakeID.Table])
			if err != nil {
				return err
			}
			for id, r := range roles {
				if a := g.accounts[id.Table]; a.Through < b.Number {
					b.enter(a, r, g.copyOf(id))
				}
			}
		}
	}
	return nil
}

// readBatch reads what an outcome leaves out, for the few batches where that matters.
func readBatch(ctx context.Context, book ledger.Book, outcome ledger.Outcome, lake *account) (b batch, err error) {
	b.Outcome = outcome
	if b.needsEntry(lake) {
		b.entry, err = book.Log.Entry(ctx, b.Number)
	}
	if err == nil && (b.appliedSnapshot() || b.swapped() && !b.State.Snapshots.Of("").Day.IsZero()) {
		var answers ledger.Answers
		answers, err = book.Answers(ctx)
		b.accepted = answers.Has(b.State.Snapshots.Of("").ID())
	}
	if err != nil || !b.swapped() {
		return b, err
	}
	old, err := book.Ledger(b.entry.Before.Lake().Epoch).ReadAll(ctx)
	if err != nil {
		return b, err
	}
	rebuilt, err := book.Ledger(b.State.Epoch).ReadAll(ctx)
	b.files = compareLedgers(b, old, rebuilt)
	return b, err
}
