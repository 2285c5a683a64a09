// Package loads keeps the table freshet_loads, which has a row for each generation of each file. It is derived from the
// sources' logs, and has a log of its own, so that any number of sweeps write it as one.
//
//	loads/log/                the writes and their outcomes
//	loads/rows/NUMBER-NONCE   the rows of a write, until it has ended
package loads

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

//go:embed sql
var sqlFiles embed.FS

var templates = sqltext.Parse(sqlFiles)

// progress is what the table has.
type progress struct {
	// Created tells the table from an earlier one of its name.
	Created time.Time         `json:"created"`
	Sources map[string]cursor `json:"sources"`
}

// write is one entry of the log.
type write struct {
	// Job is nil if the sources' batches have changed no row.
	Job    *warehouse.Job `json:"job,omitempty"`
	Before progress       `json:"before"`
	After  progress       `json:"after"`
}

type outcome struct {
	Time     time.Time        `json:"time"`
	Job      warehouse.Result `json:"job,omitzero"`
	Progress progress         `json:"progress"`
}

type head = store.Head[write, outcome]

type writer struct {
	env    *cloud.Env
	client warehouse.Client
	log    store.Log[write, outcome]
	rows   store.Folder
	// hasOffered keeps a call to one job of its own.
	hasOffered bool
	ranJob     bool
	// fault is that of a source which could not be followed, or of the job.
	fault error
}

func newWriter(env *cloud.Env) *writer {
	folder := store.Root(env).In("loads")
	return &writer{env: env, client: warehouse.New(env), log: store.Log[write, outcome]{Folder: folder.In("log")}, rows: folder.In("rows")}
}

// Update brings the table up to date in one job for all sources, or in none if nothing has changed.
func Update(ctx context.Context, env *cloud.Env) (ranJob bool, err error) {
	if len(env.Config.Sources) == 0 {
		return false, nil
	}
	w := newWriter(env)
	if err := w.log.Drive(ctx, w); err != nil || w.fault != nil {
		return w.ranJob, fmt.Errorf("table %s: %w", env.Config.LoadsID(), cloud.First(err, w.fault))
	}
	return w.ranJob, nil
}

// BytesBilled is what the jobs that have written the table since a time were billed for.
func BytesBilled(ctx context.Context, env *cloud.Env, since time.Time) (billed int64, err error) {
	err = newWriter(env).log.Since(ctx, since, func(o outcome) time.Time { return o.Time }, func(o outcome) bool {
		billed += o.Job.BytesBilled
		return true
	})
	return billed, err
}

func (w *writer) Plan(ctx context.Context, h head) (none store.Move[write], err error) {
	if w.hasOffered {
		return none, nil
	}
	id, before := w.env.Config.LoadsID(), h.Last.Progress
	table, err := w.client.Table(ctx, id)
	if err != nil {
		return none, err
	} else if table == nil || !table.CreationTime.Equal(before.Created) {
		before = progress{}
	}
	rows, cursors := w.changes(ctx, before.Sources)
	next := write{Before: before, After: progress{before.Created, cursors}}
	if len(rows) == 0 && (before.Created.IsZero() || maps.Equal(cursors, before.Sources)) {
		return none, nil
	} else if len(rows) > 0 {
		if next.After.Created, err = w.prepare(ctx, id, table); err != nil {
			return none, err
		} else if next.Job, err = w.jobFor(ctx, id, h.Number+1, rows); err != nil {
			return none, err
		}
	}
	w.hasOffered = true
	return store.Offer(next), nil
}

// changes goes on without a source whose records cannot be read.
func (w *writer) changes(ctx context.Context, before map[string]cursor) (rows []row, after map[string]cursor) {
	type found struct {
		rows []row
		at   cursor
		err  error
	}
	sources, after := w.env.Config.SourceList(), map[string]cursor{}
	for i, each := range parallel.Map(parallel.Files, sources, func(source *config.Source) (f found) {
		f.rows, f.at, f.err = follower{source, ledger.Open(w.env, source.Name)}.changes(ctx, before[source.Name])
		return f
	}) {
		name := sources[i].Name
		if after[name] = before[name]; each.err == nil {
			rows, after[name] = append(rows, each.rows...), each.at
		}
		w.fault = cloud.First(w.fault, each.err)
	}
	return rows, after
}

// prepare creates the table if it is nil, and returns its creation time.
func (w *writer) prepare(ctx context.Context, id schema.TableID, table *bigquery.TableMetadata) (created time.Time, err error) {
	if table == nil {
		table, err = w.client.Create(ctx, id, bigquery.TableMetadata{
			Description: "What became of each generation of each landed file, kept by Freshet", Schema: columns.BigQuery(),
			TimePartitioning: warehouse.Partitioning(landedColumn, config.Monthly), Clustering: warehouse.Clustering([]string{"source"}),
			Labels: map[string]string{warehouse.StartedLabel: warehouse.StartedAt(w.env.Now())},
		})
		if err != nil {
			return created, err
		}
	}
	if has := schema.FromBigQuery(table.Schema); slices.ContainsFunc(columns, func(f schema.Field) bool { return has.Index(f.Name) < 0 }) {
		return created, cloud.Permanentf("it lacks some of Freshet's columns; rename or drop it, and the next sweep fills a new one")
	}
	return table.CreationTime, nil
}

func rowsName(number int64) string { return fmt.Sprintf("%012d", number) }

// jobFor stores the rows, and returns the job that merges them.
func (w *writer) jobFor(ctx context.Context, id schema.TableID, number int64, rows []row) (*warehouse.Job, error) {
	nonce := rand.Text()
	name := rowsName(number) + "-" + nonce
	data := struct {
		Table, Rows string
		Columns     []string
		First, Last time.Time
	}{id.SQL(), warehouse.InputTable, columns.Names(), rows[0].LandedAt, rows[0].LandedAt}
	for _, r := range rows {
		data.First, data.Last = slices.MinFunc([]time.Time{data.First, r.LandedAt}, time.Time.Compare), slices.MaxFunc([]time.Time{data.Last, r.LandedAt}, time.Time.Compare)
	}
	return &warehouse.Job{
		ID: "freshet_loads_" + nonce, Task: "loads", SQL: sqltext.Render(templates, "loads.sql", data),
		Input: &warehouse.Input{URIs: []string{w.rows.URI(name)}, Columns: columns},
	}, store.WriteRows(ctx, w.rows, name, rows...)
}

func (w *writer) Finish(ctx context.Context, h head) (_ bool, err error) {
	ended := outcome{Progress: h.Open.After}
	if h.Open.Job != nil {
		w.ranJob = true
		if ended.Job, err = w.client.Run(ctx, *h.Open.Job); err != nil {
			return false, err
		}
	}
	if ended.Time, w.fault = w.env.Now(), cloud.First(w.fault, failureOf(ended.Job)); ended.Job.Error != nil {
		ended.Progress = h.Open.Before
	}
	if _, _, err := w.log.Commit(ctx, h.Number, ended); err != nil {
		return false, err
	}
	used, err := w.rows.List(ctx, store.Query{Before: rowsName(h.Number + 1)})
	for _, object := range used {
		err = errors.Join(err, w.rows.Delete(ctx, object.Name, 0))
	}
	return true, err
}

// failureOf asks for no retry of the call, as the next sweep tries again.
func failureOf(job warehouse.Result) error {
	if job.Error == nil {
		return nil
	}
	return cloud.Permanentf("job %s failed: %s; the next sweep tries again", job.JobID, job.Error.Message)
}
