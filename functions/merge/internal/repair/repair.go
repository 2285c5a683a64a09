// Package repair has the commands that put a source's tables right, and the one that checks them.
//
// All follow one rule. The right table is what a rebuild gives from the landed files, today's configuration and the
// stored orders. A reload, a replay and a retraction each get a part of it the same way: a trial reads the files that
// matter into scratch tables, the loss check holds those against the stored rows, and one batch takes the rows of the
// named keys from there. Until that batch is logged, nothing has changed.
package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// repair is one reload, replay or retraction.
type repair struct {
	*engine.Engine
	plan.Repair
	// facts are those that it is prepared from.
	facts *plan.Facts
	// loss is nil if any loss is allowed.
	loss *lossCheck
	// payloads has the rejected rows of each file of FromRecords, by id.
	payloads map[string][]report.Payload

	survey plan.Survey
	// stored are the origins of the retracted files' rows in the lake table, and changes those in the table of changes.
	stored, changes []statement.Origin
	// widens says that other files may hold better versions of the named keys, and are read too.
	widens bool
	trial  *engine.Trial
	result plan.Trial
}

// look works out which files the repair must read. It asks the tables only where the rows of retracted files are.
func (r *repair) look(ctx context.Context) (err error) {
	f := r.facts
	lake := f.Repaired(r.Repair, plan.Trial{})
	shards, uncovered := f.Obeyed(r.Orders)
	r.survey = plan.Survey{Setup: f.Setup, State: f.State(), Shards: shards, Before: f.Shards, Named: r.Reread}
	if retracted := r.Retracted(); len(retracted) > 0 {
		if r.stored, r.changes, err = origins(ctx, r.Engine, lake, statement.Files{Objects: retracted}, len(r.Source.Companions()) > 0); err != nil {
			return err
		}
		var days []statement.Day
		for _, origin := range slices.Concat(r.stored, r.changes) {
			days = append(days, statement.Day{Day: origin.Day})
		}
		for _, object := range retracted {
			r.survey.Retracted = append(r.survey.Retracted, f.Place(object))
		}
		r.survey.Named, r.survey.HasRows, r.widens = r.survey.Retracted, len(days) > 0, len(days) > 0 || r.isUntraced()
		if !r.isUntraced() {
			r.survey.Region = statement.RegionOf(r.Source, days...)
		}
	}
	var gone []landing.Object
	if r.Reread, gone, err = readable(ctx, r.Engine, slices.Concat(r.Reread, uncovered)); err != nil || r.Kind != ledger.ReloadBatch {
		return err
	}
	return r.checkReloadable(ctx, gone)
}

// isUntraced reports whether a retracted file's batch may have failed halfway, having deleted keys and left no trace of which.
func (r *repair) isUntraced() bool {
	state := r.facts.State()
	failedHalfway := state.Failure != nil && state.Failure.Deleted > 0 || len(state.SetAside) > 0
	return r.Source.DeleteWhen != "" && failedHalfway && slices.ContainsFunc(r.Retracted(), func(object landing.Object) bool {
		return r.facts.Pending.Has(ledger.MarkerKey(r.facts.Place(object), 0))
	})
}

// rereading leaves out the files whose rows have expired.
func (r *repair) rereading() plan.Rereading {
	all := r.Setup.Mode.Reread(r.survey)
	all.Rivals = slices.DeleteFunc(all.Rivals, func(rival plan.Done) bool { return r.facts.HasExpired(rival.File) })
	all.Forgotten = slices.DeleteFunc(all.Forgotten, func(object landing.Object) bool {
		return r.Source.FileHasExpired(r.facts.Place(object).Day, r.facts.Horizon())
	})
	return all
}

// needsTrial reports whether any row may change.
func (r *repair) needsTrial() bool {
	return r.widens || len(r.Reread)+len(r.FromRecords) > 0 || len(r.survey.Named) > 0 && r.rereading().Choice != nil
}

// prepare fills a trial, and passes the loss check. It changes nothing that anyone reads.
func (r *repair) prepare(ctx context.Context) (err error) {
	if !r.needsTrial() {
		return nil
	}
	orders := r.facts.Pending.Orders
	if r.Revision > orders.Revision { // The command has not stored its order yet.
		orders = orders.With(r.Retracted(), false, r.Now())
	}
	if !r.Setup.Mode.SkipsOlder() { // A trial that reads a whole folder must pass over its held files. A snapshot is held as a whole.
		orders = orders.With(r.facts.HeldFiles(), false, r.Now())
	}
	r.result.Choice, r.result.Erasures = r.rereading().Choice, r.facts.Pending.Erasures.Revision()
	if r.trial, err = r.NewTrial(ctx, r.facts, orders, *cmp.Or(r.result.Choice, new(plan.Choice))); err != nil {
		return err
	}
	if err := r.readNamed(ctx); err != nil {
		return err
	}
	if err := r.nameKeys(ctx); err != nil {
		return err
	}
	rejectsStored, err := r.loss.ofRepair(ctx, r)
	if err != nil {
		return err
	}
	unsettled := statement.UnsettledKeys{}
	if !r.widens {
		if unsettled, err = r.findUnsettled(ctx, rejectsStored); err != nil {
			return err
		}
	}
	if err := r.readRivals(ctx); err != nil || !r.survey.HasRows && unsettled.Weakened == 0 {
		return err
	}
	return r.loss.ofRivals(ctx, r, r.result.Rebuilt)
}

func (r *repair) readNamed(ctx context.Context) error {
	for _, file := range r.FromRecords {
		screened, err := r.trial.ScreenPayloads(ctx, file, r.payloads[file.ID()])
		if err == nil {
			err = r.trial.Book.Mark(ctx, ledger.Marker{Screened: screened})
		}
		if err != nil {
			return err
		}
	}
	if err := r.trial.Load(ctx, r.Reread); err != nil {
		return err
	}
	if r.isUntraced() {
		return r.readRivals(ctx)
	}
	return r.collect(ctx)
}

// collect reads what the trial has come to.
func (r *repair) collect(ctx context.Context) error {
	rebuilt, err := r.trial.Rebuilt(ctx)
	r.result.Rebuilt, r.result.Files = rebuilt, r.trial.Files
	// The rejected rows of a file that is gone may not pass for a file, as when they all lack the key. Their records stay open.
	r.FromRecords = slices.DeleteFunc(r.FromRecords, func(file landing.File) bool { return r.trial.Files[file.ID()].Fate == ledger.Refused })
	return err
}

// nameKeys lists the keys that the repair is about, before any other file's keys are in the trial.
func (r *repair) nameKeys(ctx context.Context) (err error) {
	s := r.statement(r.trial.Source)
	if _, err = r.trial.CreateBeside(ctx, keysSuffix, s.Lake.NamedColumns()); err != nil {
		return err
	}
	r.result.Statement = s
	_, err = engine.Ask[struct{}](ctx, r.trial, statement.NameKeys(*s))
	return err
}

const keysSuffix = "_keys"

// statement takes the source as the trial has it.
func (r *repair) statement(trial *config.Source) *statement.Repair {
	s := &statement.Repair{Lake: r.facts.Repaired(r.Repair, r.result), Task: string(r.Kind), Named: trial.LakeID.WithSuffix(keysSuffix)}
	s.Trial = statement.Lake{Source: trial, ID: trial.LakeID, Columns: s.Lake.Columns}
	if r.facts.Name(r.Repair, r.result, s); r.isUntraced() {
		s.Read.All = true
	}
	return s
}

// findUnsettled decides whether a reload or a replay must read other files too: because a stored row gives way to a worse
// one or to none, or because a key is missing that someone may have deleted in a later version.
func (r *repair) findUnsettled(ctx context.Context, rejectsStored bool) (unsettled statement.UnsettledKeys, err error) {
	others := r.rereading()
	if len(others.Forgotten) == 0 && !slices.ContainsFunc(others.Rivals, func(rival plan.Done) bool { return r.trial.Files[rival.ID()].Fate == "" }) {
		return unsettled, nil
	}
	found, err := engine.Ask[statement.UnsettledKeys](ctx, r.trial, statement.Unsettled(*r.result.Statement))
	if err != nil {
		return unsettled, err
	}
	if r.widens = rejectsStored || found[0].Weakened > 0 || found[0].Missing > 0 && r.Kind == ledger.ReloadBatch; r.widens {
		r.survey.Region, err = r.findRegion(ctx)
	}
	return found[0], err
}

func (r *repair) readRivals(ctx context.Context) error {
	if !r.widens {
		return nil
	}
	var unread []landing.File
	for _, rival := range r.rereading().Rivals {
		if r.trial.Files[rival.ID()].Fate == "" {
			unread = append(unread, rival.File)
		}
	}
	present, _, err := readable(ctx, r.Engine, unread)
	if err == nil && len(present) > 0 {
		err = r.trial.Load(ctx, present)
	}
	return cloud.First(err, r.collect(ctx))
}

// findRegion returns the partitions in which any table has a row of the named keys.
func (r *repair) findRegion(ctx context.Context) (schema.Region, error) {
	if r.Source.PartitionBy == "" {
		return schema.Anywhere(), nil
	}
	s := r.result.Statement
	days, err := engine.Ask[statement.Day](ctx, r.trial, statement.Partitions(s.Lake, slices.Concat(s.Lake.Tables(), s.Trial.Tables()), s.Keys()))
	return statement.RegionOf(r.Source, days...), err
}

// errStale says that the source has changed in a way that voids what a repair has prepared.
var errStale = errors.New("other batches keep changing the files that it is about; try again")

// finish logs the repair's batch and carries it out.
func (r *repair) finish(ctx context.Context, action ledger.Action) error {
	if err := r.adoptAdded(ctx); err != nil {
		return err
	}
	var offered bool
	outcome, err := r.Submit(ctx, action, func(f *plan.Facts) (batch *ledger.Batch, err error) {
		batch, err = r.compose(ctx, f)
		offered = batch != nil
		return batch, err
	})
	failure, begun := outcome.State.Failure, outcome.State.Unfinished != nil
	if offered && (failure == nil || begun) && r.trial != nil {
		r.trial.Tables = nil // The log may have the batch, and whoever finishes that drops them.
	}
	if err != nil || failure == nil || begun {
		return err
	}
	if len(r.Orders) == 0 { // Nothing has changed, and nobody will try again, so the source is not failing.
		_, err = r.Submit(ctx, action, func(f *plan.Facts) (*ledger.Batch, error) { return f.NewBatch(r.Kind), nil })
	}
	return cloud.First(err, cloud.Permanentf("the %s changed nothing, because %s", r.Kind, cmp.Or(failure.Detail.Cause, failure.Message)))
}

// compose first brings the trial up to date with the files that were merged meanwhile.
func (r *repair) compose(ctx context.Context, f *plan.Facts) (batch *ledger.Batch, err error) {
	if err := study(ctx, r.Engine, f); err != nil {
		return nil, err
	} else if f.Outdates(r.facts, r.Repair) {
		return nil, errStale
	}
	if r.trial != nil {
		r.survey.Shards, _ = f.Obeyed(r.Orders)
		if err := r.readRivals(ctx); err != nil {
			return nil, err
		}
		if r.result.Region, err = r.findRegion(ctx); err != nil {
			return nil, err
		}
		r.result.Scratch, r.result.Cost = r.trial.Tables, r.trial.Cost
	}
	return f.Patch(r.Repair, r.result), nil
}

// adoptAdded hands the fields that `unknown_fields: add` has found in the trial to the source. The lake table
// must get their columns first, so the repair then starts over.
func (r *repair) adoptAdded(ctx context.Context) error {
	if r.trial == nil {
		return nil
	}
	found, err := r.trial.Book.Added(ctx)
	if err != nil || len(found.Paths()) == len(r.facts.Pending.Added.Paths()) {
		return err
	}
	_, err = r.Book.UpdateAdded(ctx, func(added *schema.Schema) bool { return intake.Grow(r.Source, added, found) })
	return cmp.Or(err, errStale)
}

// markHeld screens the files that were refused before, and that the trial has held.
func (r *repair) markHeld(ctx context.Context) error {
	held := slices.DeleteFunc(slices.Clone(r.Reread), func(file landing.File) bool { return r.result.Files[file.ID()].Fate != ledger.Held })
	return r.CatchUp(ctx, held)
}

// close drops what is left of the trial, even if the command was interrupted.
func (r *repair) close(ctx context.Context) {
	if r.trial != nil {
		closeTrial(ctx, r.Engine, r.trial)
	}
}
