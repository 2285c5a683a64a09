package merge

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/merge/internal/repair"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// Retraction is a request to take files back, and RetractionPreview what it would do.
type (
	Retraction        = repair.Request
	RetractionPreview = repair.RetractionPreview
)

// Ordered holds retractions whose orders are stored, by the name of their source. Any call of Merge would finish them.
type Ordered map[string]*repair.Retraction

// OrderRetractions checks the request of each source, and stores the orders only if none is refused.
func OrderRetractions(ctx context.Context, mergers []*Merger, request func(*Merger) Retraction) (ordered Ordered, err error) {
	prepared := Ordered{}
	defer func() {
		for _, retraction := range prepared {
			if err != nil {
				retraction.Close(ctx)
			}
		}
	}()
	for _, m := range mergers {
		if prepared[m.Source.Name], err = repair.PrepareRetraction(ctx, m.engine(), request(m)); err != nil {
			return nil, m.named(err)
		}
	}
	for _, m := range mergers {
		if err := prepared[m.Source.Name].Order(ctx); err != nil {
			return nil, m.named(err)
		}
	}
	return prepared, nil
}

// Finish carries out the order of one source.
func (o Ordered) Finish(ctx context.Context, m *Merger) error {
	defer o[m.Source.Name].Close(ctx)
	return m.repaired(ctx, o[m.Source.Name].Finish(ctx))
}

// PreviewRetraction says what a retraction would do, and changes no table.
func (m *Merger) PreviewRetraction(ctx context.Context, request Retraction) (RetractionPreview, error) {
	preview, err := repair.PreviewRetraction(ctx, m.engine(), request)
	return preview, m.named(err)
}

// Meant returns the source's files that a name stands for: the object, if the source takes it or has merged it under
// other settings, or the held files in a folder.
func (m *Merger) Meant(ctx context.Context, named landing.Object) (files []landing.Object, err error) {
	if strings.HasSuffix(named.Name, "/") {
		held, err := m.heldFiles(ctx)
		for _, marker := range held {
			if strings.HasPrefix(marker.Name, named.Name) && marker.Replay == 0 {
				files = append(files, marker.Object)
			}
		}
		if len(files) == 0 && err == nil {
			files, err = m.completersOfHeld(ctx, named.Name)
		}
		return files, m.named(err)
	}
	placement := landing.Place(m.Env.Config, m.Source, named.Name)
	if placement.Verdict == landing.Admitted {
		return []landing.Object{named}, nil
	} else if folder, _ := path.Split(named.Name); placement.Completes {
		if files, err = m.completersOfHeld(ctx, folder); len(files) > 0 || err != nil {
			return files, m.named(err)
		}
	}
	state, err := m.Book.State(ctx)
	if err != nil {
		return nil, m.named(err)
	}
	record, err := m.Book.Ledger(state.Epoch).Record(ctx, named.Name, placement.Day)
	if len(record.Versions) > 0 {
		files = append(files, named)
	}
	return files, m.named(err)
}

// completersOfHeld returns the object that completes a folder, if that is held as a snapshot without files.
func (m *Merger) completersOfHeld(ctx context.Context, folder string) ([]landing.Object, error) {
	state, err := m.Book.State(ctx)
	if err != nil || !slices.ContainsFunc(state.Holds.List, func(hold ledger.Hold) bool { return hold.Name == folder && hold.Files == 0 }) {
		return nil, err
	}
	listing, err := m.Landing.List(ctx, m.Source, landing.Under(folder), 0)
	return landing.Objects(slices.DeleteFunc(listing.Files, func(file landing.File) bool { return !file.Completes })), err
}
