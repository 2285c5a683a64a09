package landing

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/parallel"
)

// Completers names the objects of which one must exist before the file is merged, nearest first: that
// in its own folder, and those above it up to its day's. For a snapshot only the day's counts.
// The RootMarker may stand in for them.
func Completers(source *config.Source, name string) []string {
	if source.CompleteWhen == "" {
		return nil
	}
	template, match := source.Template(), source.ReadName(name)
	folder, _ := path.Split(name)
	names := []string{folder + match.Fill(source.CompleteWhen)}
	for template.DayHasFolder() && !match.Day.IsZero() {
		folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		if len(folder) < len(source.Prefix+match.Stem) || !strings.Contains(folder, match.Time) {
			break
		}
		names = append(names, folder+match.Fill(source.CompleteWhen))
	}
	if source.Mode.Promise().Replaces == config.ByDay {
		return names[len(names)-1:]
	}
	return names
}

// Completion knows which of some files are in a complete folder.
type Completion struct {
	source *config.Source
	found  map[string]Object
	root   root
}

// Completion looks up the objects that the named files wait for. Without complete_when it makes no request.
func (b Bucket) Completion(ctx context.Context, source *config.Source, names ...string) (Completion, error) {
	c := Completion{source: source, found: map[string]Object{}}
	for _, name := range names {
		for _, completer := range Completers(source, name) {
			c.found[completer] = Object{}
		}
	}
	wanted := slices.Collect(maps.Keys(c.found))
	objects := make([]Object, len(wanted))
	err := parallel.Each(ctx, wanted, func(ctx context.Context, i int, name string) (err error) {
		objects[i], _, err = b.Stat(ctx, name, 0)
		return err
	})
	for i, name := range wanted {
		c.found[name] = objects[i]
	}
	if err == nil && RootMarker(source) != "" && slices.ContainsFunc(names, func(name string) bool { return c.Awaited(name) != "" }) {
		c.root, err = b.root(ctx, source)
	}
	return c, err
}

// Completion answers from the listing. Except for a snapshot, which no root marker completes, that must be of the whole prefix.
func (l Listing) Completion(source *config.Source) Completion {
	c := Completion{source: source, found: map[string]Object{}}
	for _, file := range l.Files {
		if file.Completes {
			c.found[file.Name] = file.Object
		}
	}
	if marker, stands := c.found[RootMarker(source)]; stands {
		c.root = root{source: source, marker: marker}
		for _, file := range l.Files {
			c.root.see(file)
		}
	}
	return c
}

// Of returns the object that completes the file's folder, which is zero if there is none.
func (c Completion) Of(name string) Object { return cmp.Or(c.Own(name), c.Root()) }

// Root returns the root marker if it completes the folders, and otherwise zero.
func (c Completion) Root() Object { return c.root.completer() }

// Own is like Of, but does not let the root marker stand in.
func (c Completion) Own(name string) Object {
	for _, completer := range slices.Backward(Completers(c.source, name)) {
		if object := c.found[completer]; object.Generation != 0 {
			return object
		}
	}
	return Object{}
}

// Awaited names the object that the file waits for, or is empty.
func (c Completion) Awaited(name string) string {
	if completers := Completers(c.source, name); len(completers) > 0 && c.Of(name).Generation == 0 {
		return completers[0]
	}
	return ""
}

// Obstacle says why the root marker does not end a wait, with the way out. It is empty if there is no such marker.
func (c Completion) Obstacle() string {
	if c.root.marker.Generation == 0 {
		return ""
	}
	return c.root.obstacle()
}

// Names lists the files' names.
func Names(files []File) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return names
}

// Objects lists the files without their placements.
func Objects(files []File) []Object {
	objects := make([]Object, len(files))
	for i, file := range files {
		objects[i] = file.Object
	}
	return objects
}
