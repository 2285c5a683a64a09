// Package sourcetable keeps a source's external table in step with its files.
//
// One stray object fails every query on a `prefix/*` table, so the table lists each admitted
// folder instead. It is there for people and other tools: the lake never reads it.
package sourcetable

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Table is one source's external table.
type Table struct {
	*parts
	// state is nil unless the caller has it.
	state *ledger.State
	// writing says that a plan is to be carried out.
	writing bool
}

type parts struct {
	now       func() time.Time
	log       *slog.Logger
	source    *config.Source
	book      ledger.Book
	landing   landing.Bucket
	warehouse warehouse.Client
}

// New returns the source's table.
func New(env *cloud.Env, source *config.Source) Table {
	return Table{parts: &parts{env.Now, env.Log, source, ledger.Open(env, source.Name), landing.Open(env.Config, env.Storage), warehouse.New(env)}}
}

// Plan is what would bring the table in step.
type Plan struct {
	// Changes describes each difference. It is empty when there is nothing to write.
	Changes []string
	// Foreign says that a table of this name exists and is not Freshet's, so it is left alone.
	Foreign bool
	// Missing says that there are files to read and no table.
	Missing bool
	// None says why the source has no such table, if it cannot have one.
	None string
	// Files are those of the listings that the table leaves out, and Columns the ones that it lacks for being misread.
	Files, Columns []Omission
	// Full says that it has as many URIs as BigQuery allows, so that the oldest days are left out.
	Full bool

	stored  *bigquery.TableMetadata
	chosen  selection
	uris    patterns
	replace bool
}

// Plan compares the table with the configuration and the listings. Folders outside the listings
// are taken to be right, unless the table must be made anew.
func (t Table) Plan(ctx context.Context, listings ...landing.Listing) (Plan, error) {
	stored, err := t.warehouse.Table(ctx, t.source.SourceID)
	if err != nil {
		return Plan{}, err
	}
	return t.plan(ctx, stored, listings)
}

func isForeign(stored *bigquery.TableMetadata) bool {
	return stored != nil && (!warehouse.Managed(stored) || stored.ExternalDataConfig == nil)
}

func (t Table) plan(ctx context.Context, stored *bigquery.TableMetadata, listings []landing.Listing) (Plan, error) {
	if isForeign(stored) {
		return Plan{Foreign: true}, nil
	}
	chosen, state, err := t.selection(ctx)
	if err != nil {
		return Plan{}, err
	}
	p := Plan{None: t.unreadable(chosen), Columns: chosen.omitted, stored: stored, chosen: chosen, replace: stored == nil}
	if p.None != "" {
		if p.Columns = nil; stored != nil {
			p.Changes = []string{"remove the table, as " + p.None}
		}
		return p, nil
	}
	p.chosen.gzip = isGzip(stored)
	if p.chosen.misread, err = t.misreadings(ctx, state, listings); err != nil {
		return Plan{}, err
	}
	current := t.patternsOf(stored)
	if stored != nil {
		p.compareDefinition(t)
	} else if hasNoneToRead(p.chosen, state, listings) {
		p.None, p.Files = noneToRead, p.chosen.leftOut(listings, nil)
		return p, nil
	}
	p.uris = t.revise(current, listings, p.chosen)
	if p.replace || len(p.uris) == 0 {
		if err := p.chooseAnew(ctx, t, state); err != nil {
			return Plan{}, err
		}
	}
	p.Files, p.Full = p.chosen.leftOut(listings, p.uris), len(p.uris) == maxURIs
	switch {
	case stored == nil && len(p.uris) == 0 && len(p.Files) > 0:
		p.None = noneToRead
	case stored == nil && len(p.uris) > 0:
		p.Missing, p.Changes = true, []string{"create the table"}
	case stored != nil && len(p.uris) == 0:
		p.Changes = []string{"remove the table, as no file is left for it to read"}
	case !slices.Equal(p.uris, current):
		p.Changes = append(p.Changes, fmt.Sprintf("point it at the files now in the bucket (%d URIs)", len(p.uris)))
	}
	return p, nil
}

const noneToRead = "BigQuery's own reader can read none of its files"

// hasNoneToRead lets the ledger speak for the files that are not listed, which spares each sweep a listing of them all.
func hasNoneToRead(chosen selection, state ledger.State, listings landing.Listings) bool {
	counts := state.Misread
	unreadable := counts.Whole
	if chosen.source.SourceBadRecords == 0 {
		unreadable += counts.Bad
	}
	return !slices.ContainsFunc(listings.All().Files, chosen.isCandidate) &&
		(counts.Judged > 0 && unreadable == counts.Judged || counts.Judged == 0 && otherwiseCompressed(state.Arrivals.File))
}

// chooseAnew picks the URIs from the whole bucket.
func (p *Plan) chooseAnew(ctx context.Context, t Table, state ledger.State) error {
	everything, err := t.landing.List(ctx, t.source, landing.Span{}, 0)
	if err != nil {
		return err
	}
	if p.chosen.misread, err = t.misreadings(ctx, state, landing.Listings{everything}); err != nil {
		return err
	}
	// A table has one compression, so that of the newest file decides.
	for _, file := range everything.Files {
		if p.chosen.isCandidate(file) {
			p.chosen.gzip = p.chosen.gzipped(file.Name)
		}
	}
	p.uris, p.replace = t.revise(nil, []landing.Listing{everything}, p.chosen), true
	return nil
}

func (p *Plan) compareDefinition(t Table) {
	if reader(p.stored.ExternalDataConfig) != reader(t.definition(nil, p.chosen.gzip)) {
		p.Changes, p.replace = append(p.Changes, "change how its files are read"), true
	}
	have, want := schema.FromBigQuery(p.stored.Schema), t.columns(p.chosen)
	_, changes := schema.Evolve(have, want)
	for _, change := range changes {
		if change.Kind != schema.Describe {
			p.replace = true // An external table's columns cannot be altered.
		}
		switch change.Kind {
		case schema.Keep:
			p.Changes = append(p.Changes, "remove column "+change.Column)
		case schema.Incompatible:
			p.Changes = append(p.Changes, fmt.Sprintf("change %s from %s to %s", change.Column, change.From, change.To))
		default:
			p.Changes = append(p.Changes, change.String())
		}
	}
	if !p.replace && !slices.Equal(have.Names(), want.Names()) {
		p.Changes, p.replace = append(p.Changes, "reorder its columns"), true
	}
	if t.source.Description != "" && p.stored.Description != t.source.Description {
		p.Changes = append(p.Changes, "update its description")
	}
}

// Refresh brings the table in step with the listed spans, writing only if something differs.
func (t Table) Refresh(ctx context.Context, listings ...landing.Listing) error {
	plan, err := t.Plan(ctx, listings...)
	if err != nil || len(plan.Changes) == 0 {
		return err
	}
	var spans []landing.Span
	for _, listing := range listings {
		spans = append(spans, listing.Span)
	}
	return t.refresh(ctx, spans)
}

// quietTime keeps a burst of events within BigQuery's five table updates in ten seconds.
const quietTime = 10 * time.Second

// File is an object, with what the screen has found in it.
type File struct {
	landing.File
	Misread report.Misreading
}

// Notice refreshes the table for new objects, if it has to. When mergeFollows, a table that
// has just been written is left for Merge, which covers a whole batch with one update.
func (t Table) Notice(ctx context.Context, files []File, mergeFollows bool) error {
	stored, err := t.warehouse.Table(ctx, t.source.SourceID)
	if err != nil || isForeign(stored) || stored != nil && mergeFollows && t.now().Sub(stored.LastModifiedTime).Abs() < quietTime {
		return err
	}
	chosen, _, err := t.selection(ctx)
	if err != nil {
		return err
	}
	chosen.gzip, chosen.misread = isGzip(stored), map[string]report.Misreading{}
	current := t.patternsOf(stored)
	var folders []string
	for _, file := range files {
		chosen.misread[file.Name] = file.Misread
		if stored == nil && chosen.isCandidate(file.File) || current.cover(file.Name) != chosen.reads(file.File) {
			folders = append(folders, landing.Place(t.landing.Config, t.source, file.Name).Folder)
		}
	}
	switch none := t.unreadable(chosen) != ""; {
	case stored == nil && (none || len(folders) == 0):
		return nil
	case len(folders) == 0 && !none:
		p := Plan{stored: stored, chosen: chosen}
		if p.compareDefinition(t); len(p.Changes) == 0 {
			return nil
		}
	}
	var spans []landing.Span
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		spans = append(spans, landing.Under(folder))
	}
	if n := len(spans); n > 8 && !t.source.Template().Branched() { // One long listing is cheaper than many short ones.
		spans = []landing.Span{{From: spans[0].From, Before: max(spans[0].Before, spans[n-1].Before)}}
	}
	return t.refresh(ctx, spans)
}

// refresh reads the table before the bucket, so that its ETag keeps a stale listing from being
// written. It starts over when another instance wrote first.
func (t Table) refresh(ctx context.Context, spans []landing.Span) error {
	t.state, t.writing = nil, true
	for attempt := 1; ; attempt++ {
		stored, err := t.warehouse.Table(ctx, t.source.SourceID)
		listings := make([]landing.Listing, len(spans))
		for i := 0; i < len(spans) && err == nil; i++ {
			listings[i], err = t.landing.List(ctx, t.source, spans[i], 0)
		}
		var plan Plan
		if err == nil {
			plan, err = t.plan(ctx, stored, listings)
		}
		if err == nil {
			err = t.apply(ctx, plan)
		}
		if code := cloud.StatusCode(err); attempt == 5 || code != http.StatusPreconditionFailed && code != http.StatusNotFound {
			return err
		}
	}
}

func (t Table) apply(ctx context.Context, p Plan) error {
	if len(p.Changes) == 0 {
		return nil
	}
	id, stored := t.source.SourceID, p.stored
	t.log.Info("updating the Source table", "table", id.String(), "changes", p.Changes)
	if len(p.uris) == 0 {
		return t.warehouse.Drop(ctx, id)
	}
	if p.replace {
		var err error
		stored, err = t.replace(ctx, p)
		if err != nil {
			return err
		}
		// Another instance may have created it first, from a listing of its own.
		p.replace = slices.Equal(p.uris, t.patternsOf(stored))
		p.uris = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.uris, t.patternsOf(stored)))))
	}

	described, changes := schema.Evolve(schema.FromBigQuery(stored.Schema), t.columns(p.chosen))
	if i := slices.IndexFunc(changes, func(c schema.Change) bool { return c.Kind == schema.Add }); i >= 0 {
		return fmt.Errorf("table %s was created without its column %s; the next sweep will make it again", id, changes[i].Column)
	}
	if p.replace && len(changes) == 0 {
		return nil
	}
	update := bigquery.TableMetadataToUpdate{Schema: described.Over(stored.Schema), ExternalDataConfig: t.definition(p.uris, isGzip(stored))}
	if t.source.Description != "" {
		update.Description = t.source.Description
	}
	_, err := t.warehouse.Update(ctx, id, update, stored.ETag)
	return err
}

// replace drops the old table only once BigQuery has accepted the new definition under another name.
func (t Table) replace(ctx context.Context, p Plan) (*bigquery.TableMetadata, error) {
	// The schema goes inside the definition: at the table's level, the Hive key can be lost.
	table := bigquery.TableMetadata{Description: t.source.Description, ExternalDataConfig: t.definition(p.uris, p.chosen.gzip)}
	table.ExternalDataConfig.Schema = t.fileColumns(p.chosen).BigQuery()
	id := t.source.SourceID
	if p.stored == nil {
		return t.warehouse.Create(ctx, id, table)
	}
	trial := id.WithSuffix("_freshet_trial")
	if _, err := t.warehouse.Create(ctx, trial, table); err != nil {
		return nil, err
	}
	// A caller that runs out of time must not leave the name empty.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := errors.Join(t.warehouse.Drop(ctx, trial), t.warehouse.Drop(ctx, id)); err != nil {
		return nil, err
	}
	return t.warehouse.Create(ctx, id, table)
}

// Adopt makes an existing external table Freshet's, so that refreshes reach it.
func (t Table) Adopt(ctx context.Context) error {
	stored, err := t.warehouse.Table(ctx, t.source.SourceID)
	if err != nil || stored == nil || warehouse.Managed(stored) {
		return err
	}
	if stored.ExternalDataConfig == nil {
		return cloud.Permanentf("%s is not an external table, so Freshet will not replace it; set source_table to another name", t.source.SourceID)
	}
	var update bigquery.TableMetadataToUpdate
	warehouse.Claim(&update)
	_, err = t.warehouse.Update(ctx, t.source.SourceID, update, "") // Adding a label conflicts with nothing.
	return err
}
