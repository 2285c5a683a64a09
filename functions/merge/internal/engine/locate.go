package engine

import (
	"context"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file finds where a batch's keys lie, and keeps the index that spares most batches the search.

func (e *Engine) lookUp(ctx context.Context, f *plan.Facts, lookUp plan.LookUp) error {
	days, err := ask[statement.Day](ctx, evaluator{e, f}, lookUp.Job)
	if f.Found = new(schema.Anywhere()); err == nil {
		*f.Found = statement.RegionOf(e.Source, days...)
	}
	return ifTransient(err)
}

func (e *Engine) measureKeys(ctx context.Context, f *plan.Facts, measure plan.MeasureKeys) error {
	days, err := ask[statement.KeysOfDay](ctx, evaluator{e, f}, measure.Job)
	if f.Found = new(schema.Anywhere()); err == nil {
		found, keys := statement.Measured(e.Source, days)
		f.Found, f.StoredKeys = &found, &keys
	}
	return ifTransient(err)
}

// ifTransient drops a permanent error, for a query that can be done without.
func ifTransient(err error) error {
	if cloud.Transient(err) {
		return err
	}
	return nil
}

// keepKeys makes the change to the index of a batch that has succeeded.
func (e *Engine) keepKeys(ctx context.Context, batch ledger.Batch, outcome ledger.Outcome) error {
	if batch.Keys == nil || outcome.State.Failure != nil {
		return nil
	}
	var tables []*bigquery.TableMetadata
	for _, id := range (statement.Lake{Source: e.Source, ID: batch.Before.Target(e.Source)}).Tables() {
		table, err := e.Warehouse.Table(ctx, id)
		if err != nil {
			return err
		}
		tables = append(tables, table)
	}
	if modified, isAlone := plan.KeptIndex(outcome, tables); isAlone {
		return e.Book.ChangeKeys(ctx, batch, modified)
	}
	return nil
}
