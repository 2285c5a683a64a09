package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/intake"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// This file reads merged files again, only to learn what is usual. No row depends on that, so a file that cannot be read is passed over.

// readFunc screens a file, into copies or not.
type readFunc func(context.Context, landing.File) (ledger.Screened, error)

// study has BigQuery count the live rows of a source that has others too. That takes copies.
func (e evaluator) study(ctx context.Context, files []landing.File) error {
	if !hold.CountsOtherRows(e.Source) {
		return e.previewAll(ctx, files)
	}
	err := e.readAll(ctx, files, e.Screen)
	markers := slices.DeleteFunc(slices.Collect(maps.Values(e.facts.Studied)), func(marker ledger.Marker) bool { return marker.Rows == 0 })
	var counts []statement.CountedFile
	if err == nil && len(markers) > 0 {
		counts, err = ask[statement.CountedFile](ctx, e, statement.CountRows(e.batch(markers...)))
	}
	for _, count := range counts {
		marker := e.facts.Studied[count.ID()]
		marker.Counted = new(count.Counted(e.Source, marker.Fill))
		e.facts.Studied[count.ID()] = marker
	}
	err = ifTransient(err)
	for _, marker := range e.facts.Studied {
		err = cloud.First(err, e.Book.DeleteCopies(ctx, marker.CopyNames()...))
	}
	return err
}

func (e evaluator) previewAll(ctx context.Context, files []landing.File) error {
	return e.readAll(ctx, files, func(ctx context.Context, file landing.File) (ledger.Screened, error) {
		return e.Preview(ctx, file, e.facts.Pending.Added)
	})
}

func (e evaluator) readAll(ctx context.Context, files []landing.File, read readFunc) error {
	e.facts.Studied = map[string]ledger.Marker{}
	for _, file := range files {
		object, exists, err := e.Landing.Stat(ctx, file.Name, file.Generation)
		if exists && object.Size <= plan.MaxStudiedBytes {
			var screened ledger.Screened
			if screened, err = read(ctx, e.Setup.Place(object)); err == nil {
				e.facts.Studied[file.ID()] = ledger.Marker{Screened: screened}
			}
		}
		if !errors.Is(err, intake.ErrGone) && cloud.Transient(err) {
			return err
		}
	}
	return nil
}
