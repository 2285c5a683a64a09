package merge

import (
	"context"
	"slices"
	"sync"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/parallel"
)

// This file finds out beforehand whether merging files again would give back all their rows.

// lookUp sorts generations into those that the bucket has, with their sizes, and those that it has not.
func (p planner) lookUp(ctx context.Context, objects []landing.Object) (present, gone []landing.Object, err error) {
	objects = slices.CompactFunc(slices.SortedFunc(slices.Values(objects), landing.Object.Compare), func(a, b landing.Object) bool { return a.ID() == b.ID() })
	stored := make([]landing.Object, len(objects))
	err = parallel.Each(ctx, objects, func(ctx context.Context, i int, object landing.Object) (err error) {
		stored[i], _, err = p.bucket.Stat(ctx, object.Name, object.Generation)
		return err
	})
	for i, object := range objects {
		if stored[i].Generation == 0 {
			gone = append(gone, object)
		} else {
			present = append(present, stored[i])
		}
	}
	return present, gone, err
}

// loadFewer returns the files that the batch has marked, and of which today's settings would load fewer rows than were merged.
func (p planner) loadFewer(ctx context.Context, batch *ledger.Batch, objects []landing.Object) ([]landing.Object, error) {
	added, err := p.book.Added(ctx)
	if err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	var unfit []landing.Object
	fingerprint := p.source.Fingerprint()
	err = eachFile(objects, func(object landing.Object) error {
		file := p.screener.place(object)
		version, _ := batch.Edits[file.Shard()][file.Name].Version(file.Generation)
		if file.Verdict == landing.Admitted && (version.Fingerprint == fingerprint || version.Rows == 0) {
			return nil
		} else if file.Verdict == landing.Admitted {
			screened, err := p.screener.intake.Preview(ctx, file, added)
			if err != nil || screened.Rows-screened.Doubts >= version.Rows {
				return err
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		unfit = append(unfit, object)
		return nil
	})
	slices.SortFunc(unfit, landing.Object.Compare)
	return unfit, err
}
