package tracing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

// Entry is what one source has made of an object in the bucket.
type Entry struct {
	Object     string    `json:"object"`
	Generation int64     `json:"generation"`
	Size       int64     `json:"size"`
	Uploaded   time.Time `json:"uploaded"`
	// Source is empty for an object that all sources ignore.
	Source string `json:"source,omitempty"`
	// State is that of the generation's Step.
	State      string `json:"state"`
	OpenErrors int64  `json:"open_errors"`
	// DeliveryHeld says that it is merged, but its day's snapshot is now held for something else.
	DeliveryHeld bool `json:"delivery_held,omitempty"`
}

func newEntry(o landing.Object, source, state string) Entry {
	return Entry{Object: o.Name, Generation: o.Generation, Size: o.Size, Uploaded: o.Uploaded, Source: source, State: state}
}

// List returns the entries of the objects whose names start with the prefix, in order of name and source.
// It works from listings, and reads only those shards of the ledger where some file is not simply merged.
func List(ctx context.Context, env *cloud.Env, prefix string) ([]Entry, error) {
	objects, err := landing.Open(env.Config, env.Storage).All(ctx, prefix)
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, source := range env.Config.SourceList() {
		var admitted []landing.File
		for _, object := range objects {
			switch placement := landing.Place(env.Config, source, object.Name); placement.Verdict {
			case landing.Admitted:
				admitted = append(admitted, landing.File{Object: object, Placement: placement})
			case landing.Misplaced:
				entries = append(entries, newEntry(object, source.Name, string(ledger.Misplaced)))
			}
		}
		more, err := listAdmitted(ctx, ledger.Open(env, source.Name), source, admitted)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	isTaken := map[string]bool{}
	for _, entry := range entries {
		isTaken[entry.Object] = true
	}
	for _, object := range objects {
		if !isTaken[object.Name] {
			entries = append(entries, newEntry(object, "", "ignored"))
		}
	}
	slices.SortStableFunc(entries, func(x, y Entry) int { return cmp.Compare(x.Object, y.Object) })
	return entries, nil
}

func listAdmitted(ctx context.Context, book ledger.Book, source *config.Source, files []landing.File) ([]Entry, error) {
	if len(files) == 0 {
		return nil, nil
	}
	state, err := book.State(ctx)
	if err != nil {
		return nil, err
	}
	done, err := book.Ledger(state.Epoch).Statuses(ctx, files)
	if err != nil {
		return nil, err
	}
	noted, err := notedStates(ctx, book)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(files))
	for i, file := range files {
		version := done[file.Name]
		entry := newEntry(file.Object, source.Name, cmp.Or(string(version.Status), noted[file.ID()], "pending"))
		entry.OpenErrors = version.OpenErrors
		entry.DeliveryHeld = source.Mode == config.Latest && version.Status == ledger.Merged && len(holdsOf(source, file, version, state, nil)) > 0
		entries[i] = entry
	}
	return entries, nil
}

// notedStates gives, by id, the generations that were not taken in and have not been screened since.
func notedStates(ctx context.Context, book ledger.Book) (map[string]string, error) {
	notes, err := book.Notes(ctx)
	if err != nil || len(notes) == 0 {
		return nil, err
	}
	isMarked, err := book.MarkedIDs(ctx)
	states := map[string]string{}
	for _, note := range notes {
		if id := note.Object.ID(); note.Kind != ledger.Misplaced && !isMarked[id] {
			states[id] = cmp.Or(states[id], string(note.Kind))
		}
	}
	return states, err
}
