package merge

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// Retraction is a request to take files back.
type Retraction struct {
	// Files are objects of the source. One without a generation stands for its newest.
	Files []landing.Object
	// Undo loads retracted files again. AllowLoss goes ahead even if earlier versions are gone.
	Undo, AllowLoss bool
}

// RetractionPreview is what a retraction would do.
type RetractionPreview struct {
	Source string           `json:"source"`
	Table  string           `json:"table"`
	Files  []landing.Object `json:"files"`
	// Rows counts theirs in the lake table, and Changes their deletes and versions beside it.
	Rows         int64 `json:"rows"`
	Changes      int64 `json:"changes"`
	ErrorRecords int64 `json:"error_records"`
	// RowsSQL is a query that shows those rows.
	RowsSQL string `json:"rows_sql"`
	// Reread estimates merging again the files that may hold earlier versions.
	Reread Estimate `json:"reread"`
	// Refusal says why it takes AllowLoss.
	Refusal string `json:"refusal,omitempty"`
}

// retractor checks a retraction and orders it. The planner carries it out.
type retractor struct{ planner }

func (r retractor) retract(ctx context.Context, request Retraction) error {
	if _, _, err := r.writer.prepare(ctx, ledger.RetractAction); err != nil {
		return err
	}
	// A file that makes every batch fail is a reason to retract it, so only a transient error ends this.
	if err := r.drain(ctx, backlogOnly); cloud.Transient(err) {
		return err
	}
	preview, refusal, err := r.check(ctx, request)
	if err != nil {
		return err
	} else if refusal != nil && !request.AllowLoss {
		return refusal
	}
	if err := r.book.Order(ctx, preview.Files, request.Undo, r.writer.now()); err != nil {
		return err
	}
	if err := r.drain(ctx, backlogOnly); err != nil || !request.Undo {
		return err
	}
	state, err := r.book.State(ctx)
	if err != nil {
		return err
	}
	var files []landing.File // Those that were retracted before their merge are new now.
	for _, object := range preview.Files {
		files = append(files, r.screener.place(object))
	}
	if _, err := r.screener.takeAll(ctx, state.Epoch, files); err != nil {
		return err
	}
	return r.drain(ctx, backlogOnly)
}

// check plans the retraction without logging it. The refusal is one that AllowLoss overrides.
func (r retractor) check(ctx context.Context, request Retraction) (preview RetractionPreview, refusal, err error) {
	head, life, err := r.writer.lifecycle(ctx)
	if err == nil {
		err = life.Allows(ledger.RetractAction)
	}
	if err != nil {
		return preview, nil, err
	}
	preview = RetractionPreview{Source: r.source.Name, Table: r.source.LakeID.String()}
	var orders []ledger.Retraction
	for _, object := range request.Files {
		object, err := r.resolve(ctx, life.State, object, request.Undo)
		if err != nil {
			return preview, nil, err
		}
		if !slices.ContainsFunc(preview.Files, func(o landing.Object) bool { return o.ID() == object.ID() }) {
			preview.Files, orders = append(preview.Files, object), append(orders, ledger.Retraction{Object: object, Undone: request.Undo})
		}
	}
	if life.Phase == ledger.New || lacksCompanions(r.source, life.State) {
		return preview, nil, nil // There are no tables to ask yet.
	}
	batch := newBatch(head, ledger.RetractBatch, r.writer.now())
	plan, err := r.planRetractions(ctx, batch, orders)
	if err == nil && batch.After.Snapshot.Withdrawn {
		plan.reread, err = r.previousSnapshot(ctx, batch)
	}
	if err != nil {
		return preview, nil, err
	}
	preview.Rows, preview.Changes, preview.ErrorRecords = plan.rows, plan.changes, plan.errorRecords
	preview.RowsSQL = render("rows_of_files.sql", filesStatement{r.source.LakeID.SQL(), preview.Files})
	present, gone, err := r.lookUp(ctx, plan.reread)
	if err != nil {
		return preview, nil, err
	}
	unfit, err := r.loadFewer(ctx, batch, present)
	if err != nil {
		return preview, nil, err
	}
	preview.Reread = priceOf(r.bucket.Config, r.source, present, life.Table, usualGrowth)
	if refusal = r.refuseLoss(life.State, plan, gone, unfit); refusal != nil {
		preview.Refusal = refusal.Error()
	}
	return preview, refusal, nil
}

// filesStatement is the data of rows_of_files.sql.
type filesStatement struct {
	Table string
	Files []landing.Object
}

// resolve finds the generation that is meant: the newest, or the newest retracted one for an undo.
func (r retractor) resolve(ctx context.Context, state ledger.State, named landing.Object, undo bool) (landing.Object, error) {
	retractions, err := r.book.Retractions(ctx)
	if err != nil {
		return named, err
	}
	record, err := r.book.Ledger(state.Epoch).Record(ctx, named.Name, r.screener.place(named).Day)
	if err != nil {
		return named, err
	}
	var known []landing.Object
	for _, version := range record.Versions {
		known = append(known, version.Object(named.Name))
	}
	if live, exists, err := r.bucket.Stat(ctx, named.Name, named.Generation); err != nil {
		return named, err
	} else if exists {
		known = append(known, live)
	}
	known = slices.DeleteFunc(known, func(o landing.Object) bool {
		return named.Generation != 0 && o.Generation != named.Generation || undo && !retractions.InForce(o)
	})
	if len(known) == 0 && undo {
		return named, cloud.Permanentf("%q is not retracted, so there is nothing to undo; `freshet trace` shows its state", named.Name)
	} else if len(known) == 0 {
		return named, cloud.Permanentf("%q is neither in the bucket nor in the ledger; give an object's whole name, and any #GENERATION as `freshet trace` shows it", named.Name)
	}
	object := slices.MaxFunc(known, landing.Object.Compare)
	if version, _ := record.Version(object.Generation); version.Status == ledger.Adopted {
		return object, cloud.Permanentf("the rows of %q were adopted, and cannot be told from the others; run `freshet rebuild %s` first", named.Name, r.source.Name)
	}
	stored, exists, err := r.bucket.Stat(ctx, object.Name, object.Generation)
	if exists {
		object = stored
	} else if err == nil && undo {
		err = cloud.Permanentf("the retracted generation of %q has left the bucket; upload it again", named.Name)
	}
	return object, err
}

// previousSnapshot returns the files of the newest day that has any once the batch has retracted some.
func (r retractor) previousSnapshot(ctx context.Context, batch *ledger.Batch) ([]landing.Object, error) {
	shards, err := r.shardsOfDays(ctx, batch.Before.Epoch, civil.Date{}, batch.Before.Snapshot.Day)
	for _, shard := range slices.Backward(slices.Sorted(maps.Keys(shards))) {
		var files []landing.Object
		for name := range shards[shard].Records {
			if current, _ := recordOf(batch, shards, recordKey{shard, name}).Current(); current.Status == ledger.Merged || current.Status == ledger.Superseded && current.Rows == 0 {
				files = append(files, current.Object(name))
			}
		}
		if len(files) > 0 {
			return files, nil
		}
	}
	return nil, err
}

func (r retractor) refuseLoss(state ledger.State, plan retractionPlan, gone, unfit []landing.Object) error {
	var cause string
	switch {
	case plan.rows+plan.changes == 0:
		return nil
	case len(gone) > 0:
		cause = fmt.Sprintf("earlier versions of its rows may be in files that are gone from the bucket or overwritten (%s)", nameFiles(gone))
	case len(unfit) > 0:
		cause = fmt.Sprintf("earlier versions of its rows may be in files that today's settings leave out or reject rows of (%s)", nameFiles(unfit))
	case state.AdoptedRows && r.source.Mode.Rules().Keyed:
		cause = "it may have replaced adopted rows, which no landed file holds"
	default:
		return nil
	}
	return finding.Error{Code: wouldLoseRows, Cause: "the retraction could lose rows, because " + cause,
		Remedy: finding.Remedy{Text: "upload a corrected file instead, or add --allow-data-loss to go ahead without them"}}
}
