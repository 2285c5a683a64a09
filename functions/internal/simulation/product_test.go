package simulation

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
)

// product is Freshet under one configuration. Only this file calls its Go API, or knows its SQL and its stored names.
type product struct{ env *cloud.Env }

// action is something that an operator has the product do.
type action func(product, context.Context) error

const (
	ingestFunction = target.Ingest
	mergeFunction  = target.Merge
)

func (p product) handler(function string) http.HandlerFunc {
	return target.Instance{Connect: func(context.Context) (*cloud.Env, error) { return p.env, nil }, Log: p.env.Log}.Handlers()[function]
}

func (p product) merger() *merge.Merger { return merge.New(p.env, p.env.Config.Sources["s"]) }

func (p product) sync(ctx context.Context) error { return p.merger().Sync(ctx) }

func (p product) cancel(ctx context.Context) error { return p.merger().CancelRebuild(ctx) }

func (p product) adopt(ctx context.Context) error { return p.merger().Adopt(ctx, civil.Date{}) }

func (p product) accept(ctx context.Context) error { return p.merger().Accept(ctx) }

func (p product) dismiss(ctx context.Context) error { return p.merger().Dismiss(ctx) }

func rebuilding(allowLoss bool) action {
	return func(p product, ctx context.Context) error { return p.merger().Rebuild(ctx, allowLoss) }
}

func replaying(allowLoss bool) action {
	return func(p product, ctx context.Context) error { return p.merger().Replay(ctx, allowLoss) }
}

func october(day int) civil.Date { return civil.Date{Year: 2026, Month: time.October, Day: day} }

func reloading(first, last int, allowLoss bool) action {
	return func(p product, ctx context.Context) error {
		return p.merger().Reload(ctx, october(first), october(last), allowLoss)
	}
}

func retracting(u *upload, undo, allowLoss bool) action {
	request := merge.Retraction{Files: []landing.Object{{Name: u.name, Generation: u.generation}}, Undo: undo, AllowLoss: allowLoss}
	return func(p product, ctx context.Context) error { return pipelinetest.Retract(ctx, p.merger(), request) }
}

func erasing(column, value string) action {
	return func(p product, ctx context.Context) error {
		surveyed, err := p.merger().SurveyErasure(ctx, column, []string{value})
		if err != nil {
			return err
		}
		return p.merger().Erase(ctx, surveyed)
	}
}

// erasures counts the commands whose orders are stored.
func (p product) erasures(ctx context.Context) (int, error) {
	orders, err := ledger.Open(p.env, "s").Erasures(ctx)
	return len(only(orders.List, erasure.Order.NamesValues)), err
}

// verification is what `verify` found.
type verification struct {
	agrees bool
	// details are for the report of a failure.
	details string
}

// verify checks all days.
func (p product) verify(ctx context.Context) (verification, error) {
	result, err := p.merger().Verify(ctx, merge.Days{})
	details := fmt.Sprintf("%+v", result)
	for _, table := range result.Tables {
		if table.Query != "" {
			rows, err := pipelinetest.Query(ctx, p.env, table.Query)
			details += fmt.Sprintf("\n%s: %q %v", table.Table, rows, err)
		}
	}
	return verification{result.Agrees(), details}, err
}

func (p product) backups() []action {
	var actions []action
	for _, each := range p.env.Config.BackupList() {
		actions = append(actions, func(p product, ctx context.Context) error {
			_, err := backup.Run(ctx, p.env, backup.Request{Only: each, Wait: 10 * time.Second})
			return err
		})
	}
	return actions
}

func (p product) setPaused(ctx context.Context, paused bool) error {
	return ledger.UpdateControls(ctx, p.env, func(c *ledger.Controls) { c.Paused["s"] = paused })
}

func namesLossFlag(err error) bool {
	return err != nil && strings.Contains(err.Error(), "--allow-data-loss")
}

func namesRebuild(err error) bool {
	return err != nil && strings.Contains(err.Error(), "freshet rebuild")
}

// missed returns the generations that `status` reports as gone before they were read.
func (p product) missed(ctx context.Context) (map[int64]bool, error) {
	notes, err := ledger.Open(p.env, "s").Notes(ctx)
	generations := map[int64]bool{}
	for _, note := range notes {
		generations[note.Object.Generation] = true
	}
	return generations, err
}

// holds returns the kinds that `status` reports, apart from a snapshot that cannot be accepted.
func (p product) holds(ctx context.Context) ([]holdKind, error) {
	state, err := ledger.Open(p.env, "s").State(ctx)
	if err != nil {
		return nil, err
	}
	var kinds []holdKind
	for _, hold := range state.Holds.ByKind() {
		if hold.Kind != ledger.UnfitSnapshot {
			kinds = append(kinds, holdKind(hold.Kind))
		}
	}
	return kinds, nil
}

// onceHeld names the markers that are held, or on their way out of a hold.
func (p product) onceHeld(ctx context.Context) ([]string, error) {
	markers, err := ledger.Open(p.env, "s").Pending(ctx)
	markers = only(markers, func(marker ledger.Marker) bool { return marker.Stage != "" })
	return texts(markers, func(marker ledger.Marker) string { return fmt.Sprint(marker.Name, " is ", marker.Stage) }), err
}

// stagingTable names the table of the rebuild under way, if there is one.
func (p product) stagingTable(ctx context.Context) (string, error) {
	state, err := ledger.Open(p.env, "s").State(ctx)
	if err != nil || state.Rebuild == nil {
		return "", err
	}
	return state.Rebuild.Staging.Table, nil
}

// batchCounts is a line of `history`: the rows that a batch read, and what became of them.
type batchCounts struct {
	batch, read int64
	parts       map[string]int64
}

func (p product) counts(ctx context.Context) ([]batchCounts, error) {
	log := ledger.Open(p.env, "s").Log
	head, err := log.Head(ctx)
	if err != nil {
		return nil, err
	}
	outcomes, err := log.Outcomes(ctx, 1, head.Number)
	var all []batchCounts
	for _, outcome := range outcomes {
		c := outcome.Counts
		all = append(all, batchCounts{outcome.Number, c.Read, map[string]int64{
			"inserted": c.Inserted, "updated": c.Updated, "deleted": c.Deleted, "superseded": c.Superseded,
			"filtered": c.Filtered, "expired": c.Expired, "erased": c.Erased, "rejected": c.Rejected, "unsplit": c.Unsplit,
		}})
	}
	return all, err
}

// failedCheckRows counts the rows that `status` reports for failed checks.
func (p product) failedCheckRows(ctx context.Context) (int64, error) {
	status, err := mart.ReadStatus(ctx, p.env)
	var rows int64
	for _, failed := range status.FailedChecks {
		rows += failed.Rows
	}
	return rows, err
}

// What the faults and the sabotage know of the product's requests.
const (
	batchJobPrefix = "freshet_"
	taskLabel      = "freshet_task"
	swapTask       = "swap"
	logFolder      = "/s/log/"
	entrySuffix    = ".entry.json"
)

// newestWinsGuard finds the condition on an upsert's update, in a job's JSON.
var newestWinsGuard = regexp.MustCompile(`WHEN MATCHED AND CASE.*?END THEN`)
