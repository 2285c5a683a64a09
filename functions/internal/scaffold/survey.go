package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/feeds"
	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/meaning"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// This file takes a store from its objects to the drafts of its sources.

// Request is what `init` is asked for.
type Request struct {
	Store Store
	// Prefix is where the store's folder is, or will be, in the bucket. Name is for a store that holds one table.
	Prefix, Name string
	// IsLoneFile says that the store has one file from outside any layout, which is then read whole.
	IsLoneFile bool
	// Only, if it is set, names the one object whose feed is wanted.
	Only string
	// Reading, Mode and Key are settings that the user has given.
	Reading config.Reading
	Mode    config.Mode
	Key     []string
	// Existing is the configuration that the sources are added to, or nil.
	Existing *config.Config
	// Ask returns the position of the chosen answer, or -1 for none. It is nil where nobody can be asked.
	Ask func(question string, answers []string) int
}

// Others are objects that no source takes, for one reason.
type Others = feeds.Others

// Result accounts for every object of the store.
type Result struct {
	Drafts []Draft
	// Known counts the objects that each existing source takes.
	Known                  map[string]int
	PassedOver, Unreadable []Others
	// Doubts are the questions that nobody has answered.
	Doubts []Doubt
}

// Doubt is one that some sources share, with what has been chosen and how to choose otherwise.
type Doubt struct {
	Sources []string `json:"sources"`
	Text    string   `json:"text"`
}

// survey is one request under way.
type survey struct {
	Request
	Result
	// answers has those given so far, so that the tables of one producer are asked about once.
	answers map[string]int
}

// table is a source while it is drafted.
type table struct {
	Draft
	guess.Table
	feed     *feed
	proposal guess.Proposal
	// isOutdated says that settings have been added since the proposal.
	isOutdated bool
	verdict    meaning.Verdict
	// timedPath is set if a time in the names tells a day's deliveries apart.
	timedPath string
	// err is why it can have no source.
	err error
}

// Survey drafts a source for each feed that no existing source takes.
func Survey(request Request) (Result, error) {
	s := &survey{Request: request, Result: Result{Known: map[string]int{}}, answers: map[string]int{}}
	found, err := s.findFeeds()
	if err != nil {
		return s.Result, err
	}
	tables := slices.Concat(parallel.Map(runtime.GOMAXPROCS(0), found, s.tablesOf)...)
	s.name(tables)
	tables = s.withoutKnown(tables)
	each := func(work func(*table) error) {
		parallel.Map(runtime.GOMAXPROCS(0), tables, func(t *table) error {
			if t.err == nil {
				t.err = work(t)
			}
			return t.err
		})
	}
	each(s.propose)
	shareDialects(tables)
	for _, t := range tables {
		s.askAboutValues(t)
	}
	each(s.judge)
	settleAmongDumps(tables)
	for _, t := range tables {
		if t.err == nil {
			t.err = s.finish(t)
		}
	}
	return s.Result, s.collect(tables)
}

func (s *survey) findFeeds() ([]*feed, error) {
	var failures []error
	var mutex sync.Mutex
	sorting := feeds.Sort(s.Store.Objects, func(lists [][]landing.Object) []feeds.Content {
		return parallel.Map(parallel.Calls, lists, func(objects []landing.Object) feeds.Content {
			content, err := s.probe(objects)
			mutex.Lock()
			defer mutex.Unlock()
			failures = append(failures, err)
			return content
		})
	})
	if s.IsLoneFile && len(sorting.PassedOver) > 0 { // Whatever its name, it has been asked for.
		sorting = feeds.Sorting{Feeds: []feeds.Feed{{Objects: s.Store.Objects}}}
	}
	s.PassedOver, s.Unreadable = sorting.PassedOver, sorting.Unreadable
	var found []*feed
	var folders []string
	for _, own := range sorting.Feeds {
		folders = append(folders, own.Folder())
	}
	for i, name := range feeds.Names(sorting.Feeds) {
		own := sorting.Feeds[i]
		if len(sorting.Feeds) == 1 {
			name = s.Name
		}
		f := &feed{Feed: own, name: name}
		for j, other := range sorting.Feeds {
			if rival, isBelow := strings.CutPrefix(other.Objects[0].Name, folders[i]); j != i && isBelow {
				f.rivals = append(f.rivals, rival)
			}
		}
		if s.Only == "" || slices.ContainsFunc(own.Objects, func(o landing.Object) bool { return o.Name == s.Only }) {
			found = append(found, f)
		}
	}
	return found, cmp.Or(failures...)
}

// probe reads the largest of the last few objects, or failing that the next.
func (s *survey) probe(objects []landing.Object) (content feeds.Content, failure error) {
	const tries, records = 3, 200
	last := slices.Clone(objects[max(0, len(objects)-tries):])
	slices.SortStableFunc(last, func(a, b landing.Object) int { return cmp.Compare(b.Size, a.Size) })
	for _, object := range last {
		tables, err := guess.Tables(s.Store.sample(object, object.Name, records), s.Reading)
		if _, isFailure := errors.AsType[storageError](err); isFailure {
			return content, err
		} else if err == nil && len(tables) > 0 {
			return feeds.Content{Envelope: tables[0].Envelope.Kind, Fields: tables[0].Fields}, nil
		} else if err != nil && !errors.Is(err, guess.ErrNoFields) {
			content.Unreadable = cmp.Or(content.Unreadable, explain(err))
		}
	}
	return content, nil
}

func explain(err error) string {
	text := private.Reveal(err)
	if strings.Contains(text, "encoding") {
		text += " (see --encoding)"
	}
	return text
}

// name gives each table one that no other source has.
func (s *survey) name(tables []*table) {
	count := map[string]int{}
	for _, t := range tables {
		t.Source.Name = cmp.Or(SourceName(t.Table.Name[strings.LastIndexByte(t.Envelope.Table, '.')+1:]), SourceName(t.feed.name), SourceName(s.Name), "events")
		count[t.Source.Name]++
	}
	for _, t := range tables {
		if count[t.Source.Name] > 1 {
			t.Source.Name = cmp.Or(SourceName(strings.Join([]string{t.feed.Folder(), t.Table.Name}, "_")), t.Source.Name)
		}
	}
}

// withoutKnown leaves out the tables of which an existing source takes most files, and numbers the names that are in use.
func (s *survey) withoutKnown(all []*table) (added []*table) {
	inUse := map[string]bool{}
	var existing []*config.Source
	if s.Existing != nil && !s.IsLoneFile {
		existing = s.Existing.SourceList()
	}
	for _, source := range existing {
		inUse[strings.ToLower(source.Name)] = true
	}
	for _, t := range all {
		if source, count := s.takerOf(t, existing); source != nil && isTakenByMistake(t, source) {
			s.Unreadable = feeds.Add(s.Unreadable, fmt.Sprintf("source %s takes them too, though they are another feed; set its exclude to %q, and run init again",
				source.Name, path.Base(feeds.GlobOf(t.feed.Objects[0].Name))), t.feed.Objects...)
			continue
		} else if source != nil {
			s.Known[source.Name] += count
			continue
		}
		for stem, n := t.Source.Name, 2; inUse[strings.ToLower(t.Source.Name)]; n++ {
			t.Source.Name = fmt.Sprintf("%s_%d", stem, n)
		}
		inUse[strings.ToLower(t.Source.Name)], added = true, append(added, t)
	}
	return added
}

// isTakenByMistake reports whether it shares its folder with another feed, and has a field that the source does not know.
func isTakenByMistake(t *table, source *config.Source) bool {
	isKnown := func(field string) bool {
		return source.UnknownFields == config.Add || source.Ignores(field) || slices.ContainsFunc(source.Columns.Fields, func(f schema.Field) bool {
			return guess.Words(f.Name) == guess.Words(schema.NameFor(field)) || slices.ContainsFunc(f.From, func(from string) bool { return strings.Contains(from, field) })
		})
	}
	takesAll := source.Match == "" && source.Exclude == "" && strings.HasSuffix(source.Template().String(), "/*")
	return t.feed.isShared() && takesAll && source.HasHeader() && slices.ContainsFunc(t.feed.Fields, func(field string) bool { return !isKnown(field) })
}

func (s *survey) takerOf(t *table, sources []*config.Source) (*config.Source, int) {
	objects := t.feed.Objects
	for _, source := range sources {
		takes := func(o landing.Object) bool {
			return landing.Place(s.Existing, source, s.Prefix+o.Name).Verdict == landing.Admitted
		}
		isOfTable := source.Envelope.Picks(t.Envelope.Table) || t.Envelope.Table == ""
		if isOfTable && (source.Sheet == "" || strings.EqualFold(source.Sheet, t.Reading.Sheet)) && (takes(objects[len(objects)-1]) || takes(objects[len(objects)/2])) {
			return source, len(objects) - len(slices.DeleteFunc(slices.Clone(objects), takes))
		}
	}
	return nil, 0
}

// collect fails only if the store could not be read.
func (s *survey) collect(tables []*table) error {
	for _, t := range tables {
		if _, isFailure := errors.AsType[storageError](t.err); isFailure {
			return t.err
		} else if t.err != nil {
			s.Unreadable = feeds.Add(s.Unreadable, t.Source.Name+": "+explain(t.err), t.feed.Objects...)
		} else {
			s.Drafts = append(s.Drafts, t.Draft)
		}
	}
	return nil
}

// ask returns the position of the answer, or else notes the doubt and returns -1.
func (s *survey) ask(t *table, question, otherwise string, answers []string) int {
	key := t.family() + question
	for _, answer := range answers { // A position means nothing among other answers. What is in brackets is the table's own.
		choice, _, _ := strings.Cut(answer, " (")
		key += "\n" + choice
	}
	answer, isKnown := s.answers[key]
	if !isKnown {
		if answer = -1; s.Ask != nil {
			answer = s.Ask(t.Source.Name+": "+question, answers)
		}
		s.answers[key] = answer
	}
	if answer >= 0 && answer < len(answers) {
		return answer
	}
	text := question + " " + otherwise
	i := slices.IndexFunc(s.Doubts, func(d Doubt) bool { return d.Text == text })
	if i < 0 {
		s.Doubts, i = append(s.Doubts, Doubt{Text: text}), len(s.Doubts)
	}
	s.Doubts[i].Sources = append(s.Doubts[i].Sources, t.Source.Name)
	return -1
}
