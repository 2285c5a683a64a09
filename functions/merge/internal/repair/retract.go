package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/engine"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// Request is one to take files back.
type Request struct {
	// Files are objects of the source. One without a generation stands for its newest.
	Files []landing.Object
	// Undo loads retracted files again. AllowLoss goes ahead even if earlier versions are gone.
	Undo, AllowLoss bool
}

// Retraction is a request that has passed its checks, and has changed nothing yet.
type Retraction struct {
	repair *repair
	files  []landing.Object
	undo   bool
}

// PrepareRetraction does all that can refuse the request. The caller must close the result, even with an error.
func PrepareRetraction(ctx context.Context, e *engine.Engine, request Request) (*Retraction, error) {
	f, err := settle(ctx, e, ledger.RetractAction)
	if err != nil {
		return nil, err
	}
	t, err := newRetraction(ctx, e, f, request)
	if err != nil {
		return nil, err
	}
	if err := t.repair.look(ctx); err != nil {
		return t, err
	}
	if _, err := t.checkAhead(ctx); err != nil {
		return t, err
	}
	return t, t.repair.prepare(ctx)
}

func newRetraction(ctx context.Context, e *engine.Engine, f *plan.Facts, request Request) (*Retraction, error) {
	if len(request.Files) > plan.MaxNamedFiles {
		return nil, cloud.Permanentf("one retraction takes %d files; name fewer at a time", plan.MaxNamedFiles)
	}
	t, command := &Retraction{undo: request.Undo}, []string{"retract"}
	for _, named := range request.Files {
		object, err := resolve(ctx, e, f, named, request.Undo)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(t.files, func(o landing.Object) bool { return o.ID() == object.ID() }) {
			t.files, command = append(t.files, object), append(command, fmt.Sprintf("%s#%d", object.Name, object.Generation))
		}
	}
	t.repair = obeying(e, f, f.Pending.Orders.With(t.files, request.Undo, f.Now))
	t.repair.loss = newLossCheck(e, request.AllowLoss, "the retraction", command...)
	return t, nil
}

// obeying returns the repair that carries out those of the orders which the tables do not obey yet.
func obeying(e *engine.Engine, f *plan.Facts, orders ledger.Retractions) *repair {
	r := &repair{Engine: e, facts: f, Repair: plan.Repair{Kind: ledger.RetractBatch, Orders: orders.Since(f.State().Retractions), Revision: orders.Revision}}
	for _, order := range r.Orders {
		if version, _ := f.Version(f.Place(order.Object)); order.Undone && version.Status == ledger.Retracted {
			r.Notes = append(r.Notes, fmt.Sprintf("undo the retraction of %q", order.Object.Name))
		}
	}
	if files := r.Retracted(); len(files) == 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("retract %q", files[0].Name))
	} else if len(files) > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("retract %q and %s", files[0].Name, phrase.Counted(len(files)-1, "more file")))
	}
	return r
}

const unknownFile finding.Code = "unknown_file"

// resolve finds the generation that is meant: the newest, or the newest retracted one for an undo.
func resolve(ctx context.Context, e *engine.Engine, f *plan.Facts, named landing.Object, undo bool) (landing.Object, error) {
	record, trace := f.Shards.Record(ledger.PlaceOf(f.Place(named))), finding.NewCommand("trace", named.Name)
	var known []landing.Object
	for _, version := range record.Versions {
		known = append(known, version.Object(named.Name))
	}
	if live, exists, err := e.Landing.Stat(ctx, named.Name, named.Generation); err != nil {
		return named, err
	} else if exists {
		known = append(known, live)
	}
	known = slices.DeleteFunc(known, func(o landing.Object) bool {
		return named.Generation != 0 && o.Generation != named.Generation || undo && !f.Pending.Orders.InForce(o)
	})
	if len(known) == 0 && undo {
		return named, finding.Error{Code: unknownFile, Cause: fmt.Sprintf("%q is not retracted, so there is nothing to undo", named.Name),
			Remedy: finding.Remedy{Text: "{next} shows its state", Next: trace}}
	} else if len(known) == 0 {
		return named, finding.Error{Code: unknownFile, Cause: fmt.Sprintf("%q is neither in the bucket nor in the ledger", named.Name),
			Remedy: finding.Remedy{Text: "give an object's whole name, and any #GENERATION as {next} shows it", Next: trace}}
	}
	object := slices.MaxFunc(known, landing.Object.Compare)
	if version, _ := record.Version(object.Generation); version.Status == ledger.Adopted {
		return object, finding.Error{Code: WouldLoseRows, Cause: fmt.Sprintf("the rows of %q were adopted, and cannot be told from the others", named.Name),
			Remedy: finding.Remedy{Text: "run {other} first", Other: finding.NewCommand("rebuild", e.Source.Name)}}
	}
	stored, exists, err := e.Landing.Stat(ctx, object.Name, object.Generation)
	if exists {
		object = stored
	} else if err == nil && undo {
		err = cloud.Permanentf("the retracted generation of %q has left the bucket; upload it again", named.Name)
	}
	return object, err
}

// checkAhead is the loss check as far as it goes before the trial is paid for. It returns the files that the trial would read.
func (t *Retraction) checkAhead(ctx context.Context) ([]landing.File, error) {
	r := t.repair
	if !r.widens && r.rereading().Choice == nil {
		return r.Reread, nil
	}
	present, foreseen, err := foresee(ctx, r.facts, r.Engine, r.rereading().Rivals)
	if err != nil || !r.survey.HasRows {
		return present, err
	}
	return present, r.loss.ofRivals(ctx, r, foreseen)
}

// Order stores the order. From then on any call of Merge carries it out, before it merges anything else.
func (t *Retraction) Order(ctx context.Context) error {
	return t.repair.Book.Order(ctx, t.files, t.undo, t.repair.Now())
}

// Finish carries the order out, with what has been prepared.
func (t *Retraction) Finish(ctx context.Context) error {
	e := t.repair.Engine
	if err := t.repair.finish(ctx, ledger.RetractAction); err != nil && !errors.Is(err, errStale) {
		return err
	}
	if err := e.Drain(ctx, plan.BacklogOnly); err != nil || !t.undo {
		return err
	}
	state, err := e.Book.State(ctx)
	if err != nil {
		return err
	}
	var files []landing.File // The ledger has forgotten them, so they are new.
	for _, object := range t.files {
		files = append(files, e.Setup.Place(object))
	}
	if files, err = e.Unscreened(ctx, state.Epoch, files); err == nil {
		err = e.CatchUp(ctx, files)
	}
	return cloud.First(err, e.Drain(ctx, plan.BacklogOnly))
}

// Close drops the scratch tables, unless the batch that reads them is logged. The retraction may be nil.
func (t *Retraction) Close(ctx context.Context) {
	if t != nil {
		t.repair.close(ctx)
	}
}

// A function reads at most this much for a retraction, because a trial cannot be handed over to the next call.
const (
	maxFilesInTime = 1000
	maxBytesInTime = 1 << 30
)

// Obey carries out stored orders that no command is known to be finishing. They have passed the loss check.
func Obey(ctx context.Context, e *engine.Engine) error {
	f, err := observeAll(ctx, e)
	if err != nil || f.Head.Open != nil || f.Pending.Orders.Revision == f.State().Retractions || f.CheckReady() != nil {
		return err // The planner looks again.
	}
	r := obeying(e, f, f.Pending.Orders)
	defer r.close(ctx)
	if err := r.look(ctx); err != nil {
		return err
	}
	if err := r.checkFitsInTime(ctx); err != nil {
		return err
	}
	if err = r.prepare(ctx); err == nil {
		err = r.finish(ctx, ledger.MergeAction)
	}
	if errors.Is(err, errStale) {
		return nil
	}
	return err
}

func (r *repair) checkFitsInTime(ctx context.Context) error {
	if _, limited := ctx.Deadline(); !limited || !r.widens {
		return nil
	}
	var rivals []landing.File
	for _, rival := range r.rereading().Rivals {
		rivals = append(rivals, rival.File)
	}
	present, _, err := readable(ctx, r.Engine, rivals[:min(len(rivals), maxFilesInTime)])
	if err != nil || len(rivals) <= maxFilesInTime && r.Setup.Price(landing.Objects(present), nil, 1).Bytes <= maxBytesInTime {
		return err
	}
	return finding.Error{Code: plan.OversizeFile, Cause: "a retraction is under way that must read more files than a function can, and merging waits for it",
		Remedy: finding.Remedy{Text: "if its command has ended, finish it with {next}", Next: finding.NewCommand("sync", r.Source.Name)}}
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
	Reread plan.Estimate `json:"reread"`
	// Steps describes what would be done, and SQL has the statements of its batch, without their filters on partitions.
	Steps []string `json:"steps"`
	SQL   []string `json:"sql,omitempty"`
	// Refusal says why it takes AllowLoss.
	Refusal string `json:"refusal,omitempty"`
	// Refused is that as an error.
	Refused error `json:"-"`
}

// PreviewRetraction takes a retraction's steps up to its trial, and composes its batch. It changes nothing.
func PreviewRetraction(ctx context.Context, e *engine.Engine, request Request) (RetractionPreview, error) {
	p := RetractionPreview{Source: e.Source.Name, Table: e.Source.LakeID.String()}
	f, err := e.Observe(ctx)
	if err == nil {
		err = cmp.Or(f.Life.Allows(ledger.RetractAction), study(ctx, e, f))
	}
	if err != nil {
		return p, err
	}
	request.AllowLoss = false
	t, err := newRetraction(ctx, e, f, request)
	if err != nil {
		return p, err
	}
	r := t.repair
	p.Files, p.RowsSQL, p.Steps = t.files, statement.RowsOfFiles(e.Source.LakeID, t.files), r.Notes
	if f.CheckReady() != nil { // There are no tables to ask yet.
		return p, f.CheckTarget()
	} else if err := r.look(ctx); err != nil {
		return p, err
	}
	p.Rows, p.Changes = total(r.stored), total(r.changes)
	for _, file := range r.survey.Retracted {
		version, _ := f.Version(file)
		p.ErrorRecords += version.OpenErrors
	}
	read, err := t.checkAhead(ctx)
	if refusal, refused := errors.AsType[finding.Error](err); refused && refusal.Code == WouldLoseRows {
		p.Refusal, p.Refused, err = refusal.Error(), refusal, nil
	}
	files := landing.Objects(read)
	if t.undo {
		files = t.files
	}
	if p.Reread = f.Price(files, nil, plan.UsualGrowth); r.needsTrial() {
		r.result.Choice = r.rereading().Choice
		for _, file := range read {
			r.result.Snapshots = r.result.Snapshots.WithNewer(ledger.SnapshotOf(file.Placement))
		}
		r.result.Statement = r.statement(f.TrialSource())
	}
	if len(read) > 0 {
		p.Steps = append([]string{"read " + phrase.Counted(len(read), "file") + " into scratch tables, and check that no other row would be lost"}, p.Steps...)
	}
	for _, job := range f.Patch(r.Repair, r.result).Jobs {
		p.SQL = append(p.SQL, job.SQL)
	}
	return p, err
}

func total(origins []statement.Origin) (rows int64) {
	for _, origin := range origins {
		rows += origin.Count
	}
	return rows
}
