package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/feeds"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file makes a source take its own objects, once they are complete, and no others.

func (s *survey) place(t *table) error {
	if s.IsLoneFile {
		t.Objects = t.feed.Objects
	} else {
		if t.Source.Mode == config.Latest {
			t.placeSnapshots()
		}
		if t.feed.isShared() {
			t.Source.Match = matchOf(t.Source.Path, t.feed)
		}
		t.Source.CompleteWhen = s.markerOf(t)
	}
	if t.Source.Mode == config.Latest && t.Source.CompleteWhen == "" && !t.namesOneFile() {
		t.Source.Allow = []config.Safeguard{config.NoMarker}
	}
	cfg, source, err := t.resolve()
	if err != nil || s.IsLoneFile {
		return err
	}
	if t.Source.Exclude = s.fence(t, cfg, source); t.Source.Exclude != "" {
		if cfg, source, err = t.resolve(); err != nil {
			return err
		}
	}
	for _, object := range t.feed.Objects {
		if placed := landing.Place(cfg, source, s.Prefix+object.Name); placed.Verdict == landing.Admitted {
			t.Objects = append(t.Objects, object)
		} else {
			s.Unreadable = feeds.Add(s.Unreadable, fmt.Sprintf("%s: its name is unlike the others of its feed, so %s does not take it", t.Source.Name, cmp.Or(source.Path, "the layout")), object)
		}
	}
	return nil
}

// placeSnapshots names the file in the path, so that no other can join a snapshot, and the time if there is one.
func (t *table) placeSnapshots() {
	if t.timedPath != "" {
		t.Source.Layout, t.Source.Path = "", t.timedPath
		t.Source.Columns.Fields = t.Source.Columns.Fields.Without(func(f schema.Field) bool { return f.Name == t.feed.hourColumn() })
		return
	}
	tree := newTree(t.feed)
	tree.namesFile = true
	tree.apply(&t.Source)
}

func (t *table) namesOneFile() bool {
	trial := t.Draft
	trial.Source.Mode = config.Append
	_, source, err := trial.resolve()
	return err == nil && source.Template().OneFileADelivery()
}

var (
	dayPlaceholders = regexp.MustCompile(`\{(dt|yyyy)\}([-_.]?\{(mm|dd)\})*`)
	wildParts       = regexp.MustCompile(`(\{[^{}]*\}|\*)+`)
)

// matchOf makes a glob of a template, so that the files of other feeds, also of later ones, are none of this source's business.
func matchOf(template string, f *feed) string {
	if template == "" {
		template = globOfAll(f.names())
	}
	pieces := dayPlaceholders.Split(template, -1)
	for i, piece := range pieces {
		literals := wildParts.Split(piece, -1)
		for j := range literals {
			literals[j] = feeds.EscapeGlob(literals[j])
		}
		pieces[i] = strings.Join(literals, "*")
	}
	glob := strings.ReplaceAll(strings.Join(pieces, "[0-9]*"), "**", "*")
	if folders, file := path.Split(glob); file != "*" && onlyVarying.MatchString(folders) {
		return file
	}
	return glob
}

var onlyVarying = regexp.MustCompile(`^((\w+=)?(\[0-9\])?\*/)*$`)

var markerName = regexp.MustCompile(`(?i)^(_?(SUCCESS|DONE)|\.done|([\w-]*[-_.])?manifest(\.json)?)$`)

// markerOf returns the name of the object that has completed each sampled delivery. The newest may still wait for it.
func (s *survey) markerOf(t *table) string {
	sampled, tried := t.feed.sampled, map[string]bool{}
	for _, object := range s.under(t.feed.Folder()) {
		trial := t.Draft
		if trial.Source.CompleteWhen = path.Base(object.Name); tried[trial.Source.CompleteWhen] || !markerName.MatchString(trial.Source.CompleteWhen) {
			continue
		}
		tried[trial.Source.CompleteWhen] = true
		_, source, err := trial.resolve()
		lacksIt := func(d delivery) bool {
			completers := landing.Completers(source, s.Prefix+d.files[0].Name)
			if source.Mode == config.Mirror {
				completers = append(completers, landing.RootMarker(source))
			}
			return !slices.ContainsFunc(completers, func(name string) bool { return s.has(strings.TrimPrefix(name, s.Prefix)) })
		}
		if err == nil && !slices.ContainsFunc(sampled[:max(1, len(sampled)-1)], lacksIt) {
			return source.CompleteWhen
		}
	}
	return ""
}

func (s *survey) under(folder string) []landing.Object {
	first, _ := feeds.Find(s.Store.Objects, folder)
	end, _ := feeds.Find(s.Store.Objects, folder+string(utf8.MaxRune))
	return s.Store.Objects[first:end]
}

// maxExcluded bounds the patterns in exclude.
const maxExcluded = 20

// fence returns the exclude that passes over the other objects which the source would take, or report as misplaced.
func (s *survey) fence(t *table, cfg *config.Config, source *config.Source) string {
	var globs []string
	own := t.feed.Objects
	for _, object := range s.under(t.feed.Folder()) {
		if len(own) > 0 && own[0].Name == object.Name {
			own = own[1:]
			continue
		}
		relative := strings.TrimPrefix(object.Name, t.feed.Folder())
		isMatched := func(glob string) bool { return landing.Matches(glob, relative) }
		if len(globs) == maxExcluded || source.Match != "" && !isMatched(source.Match) || slices.ContainsFunc(globs, isMatched) ||
			landing.Place(cfg, source, s.Prefix+object.Name).Verdict < landing.Misplaced {
			continue
		}
		for _, glob := range []string{feeds.GlobOf(relative), feeds.EscapeGlob(relative)} {
			if isMatched(glob) && !slices.ContainsFunc(t.feed.names(), func(name string) bool { return landing.Matches(glob, name) }) {
				globs = append(globs, glob)
				break
			}
		}
	}
	if len(globs) <= 1 {
		return strings.Join(globs, "")
	}
	if slices.ContainsFunc(globs, func(glob string) bool { return strings.Contains(glob, "/") }) { // One slash has the whole pattern go by the whole name.
		for i, glob := range globs {
			if !strings.Contains(glob, "/") {
				globs[i] = "**/" + glob
			}
		}
	}
	return "{" + strings.Join(globs, ",") + "}"
}
