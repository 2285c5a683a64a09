package scaffold

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/feeds"
	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/meaning"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file takes one table from its samples to its settings.

func (s *survey) propose(t *table) (err error) {
	t.proposal, err = guess.Propose(s.samples(t.feed), t.Table)
	return err
}

func (s *survey) askAboutValues(t *table) {
	if t.isOutdated && t.err == nil {
		t.err = s.propose(t)
	}
	t.isOutdated = false
	for _, q := range t.proposal.Questions {
		var settings []string
		for _, answer := range q.Answers {
			settings = append(settings, answer.Setting)
		}
		otherwise := "For now they stay as written; otherwise set " + strings.Join(settings, " or ")
		if len(q.Columns) > 0 {
			otherwise = fmt.Sprintf("For now %s stays STRING; set %s, and change the type", strings.Join(q.Columns, ", "), strings.Join(settings, " or "))
		}
		if i := s.ask(t, q.Text, otherwise, settings); i >= 0 {
			q.Answers[i].Apply(&t.Reading)
			t.isOutdated = true
		}
	}
}

// judge screens the samples under the proposal, which proves it, and compares their rows.
func (s *survey) judge(t *table) error {
	if t.isOutdated {
		if err := s.propose(t); err != nil {
			return err
		}
	}
	name := t.Source.Name
	t.Source, t.Notes = t.feed.layout, t.proposal.Notes
	t.Source.Name, t.Source.Reading, t.Source.Envelope = name, t.proposal.Reading, t.Envelope
	t.Source.Columns.Fields = t.proposal.Columns.Union(t.feed.layout.Columns.Fields)
	if t.Source.HasEnvelope() {
		if t.Source.Key = slices.Clone(s.Key); len(s.Key) == 0 {
			t.Source.Key = t.proposal.Key
		}
		if len(t.Source.Key) == 0 {
			return errors.New("nothing shows the key of this change feed; give it with --key")
		}
	}
	_, source, err := t.resolve()
	if err != nil {
		return err
	}
	source.MaxBadShare = new(1.0)
	return s.compare(t, source)
}

func (p *Proof) add(name string, summary report.Summary, err error) error {
	const keptReasons = 3
	if _, isRefused := errors.AsType[*report.Refusal](err); isRefused {
		p.Refusals = append(p.Refusals, fmt.Sprintf("%s: %s", path.Base(name), private.Reveal(err)))
		return nil
	}
	p.Rows, p.Rejected, p.Unknown = p.Rows+summary.Rows, p.Rejected+summary.Rejected, append(p.Unknown, summary.Unknown...)
	for _, reason := range summary.Reasons[:min(len(summary.Reasons), keptReasons-len(p.Reasons))] {
		p.Reasons = append(p.Reasons, fmt.Sprintf("%s: %s", path.Base(name), private.Reveal(reason)))
	}
	return err
}

// finish chooses the mode, and the settings that follow from it and from the names.
func (s *survey) finish(t *table) error {
	_, source, err := t.resolve()
	if err != nil {
		return err
	}
	t.Rhythm = meaning.RhythmOf(t.feed.days)
	if t.Source.HasEnvelope() {
		s.settleChangeFeed(t)
	} else if err := s.settleMode(t, source); err != nil {
		return err
	}
	if t.Source.Mode == config.Merge { // Rows of two branches can share an id.
		t.Source.Key = slices.Concat(slices.DeleteFunc(source.Template().BranchParts(), func(part string) bool { return part == "*" || slices.Contains(t.Source.Key, part) }), t.Source.Key)
	}
	t.partition(source)
	return s.place(t)
}

func (s *survey) settleChangeFeed(t *table) {
	t.Source.Mode, t.Why = config.Merge, "the files hold a database's changes"
	if t.Envelope.Table != "" { // A day on which only other tables change is no gap.
		t.Rhythm.Delivers = config.Calendar{"irregular"}
	}
	if key := strings.Join(t.Source.Key, ", "); !t.proposal.KeyIsSure && len(s.Key) == 0 {
		s.ask(t, fmt.Sprintf("the feed does not name its primary key; is it (%s)?", key), "For now it is, as that is unique in the sample; otherwise change key", []string{"yes"})
	}
}

var sparkPart = regexp.MustCompile(`(^|/)part-([mr]-)?\d{5}[^/]*$`)

func (s *survey) settleMode(t *table, source *config.Source) error {
	v := t.verdict
	isSparks := sparkPart.MatchString(t.feed.Objects[0].Name) && s.has(t.feed.Folder()+"_SUCCESS")
	switch {
	case isSparks, sparkPart.MatchString(t.feed.Objects[0].Name) && v.Mode == config.Append && s.has(path.Join(path.Dir(t.feed.Objects[0].Name), "_SUCCESS")):
		v.Mode, v.Why, v.InDoubt = config.Mirror, "a job such as Spark writes these files, and replaces them when it runs again", false
	case !source.Dated() && len(t.feed.Objects) == 1:
		v.Mode, v.Why, v.InDoubt = config.Append, "it is one file, whose rows an overwrite replaces", false
	case !source.Dated() && v.Mode == config.Latest:
		v = v.Unordered("each file is a whole dump, but the names have no day that says which is the newest")
	}
	hasKey := len(s.Key) > 0 && !slices.ContainsFunc(s.Key, func(name string) bool { return source.AllColumns(nil).Index(name) < 0 })
	if hasKey {
		v.Keys = [][]string{s.Key}
	}
	switch {
	case s.Mode != "":
		v.Mode, v.Why, v.InDoubt = s.Mode, "as --mode says", false
	case hasKey && (v.Mode != config.Latest || v.InDoubt):
		v.Mode, v.Why, v.InDoubt = config.Merge, "as --key says", false
	case v.InDoubt:
		v = s.askAboutMode(t, v, source.Dated())
	}
	t.Source.Mode, t.Why, t.InDoubt, t.Keys = v.Mode, v.Why, v.InDoubt, v.Keys
	switch {
	case v.Mode == config.Merge && len(v.Keys) == 0:
		return errors.New("no columns are unique within each delivery, and mode merge needs a key; give one with --key")
	case v.Mode == config.Merge:
		t.Source.Key, t.Source.OrderBy = v.Keys[0], slices.DeleteFunc(v.OrderBy, func(name string) bool { return slices.Contains(v.Keys[0], name) })
	case v.Mode == config.Latest && hasKey:
		t.Source.Key = s.Key
	}
	t.Source.AllowIdentical = v.Mode == config.Latest && v.Repeats
	return nil
}

func (s *survey) askAboutMode(t *table, v meaning.Verdict, isDated bool) meaning.Verdict {
	modes := []config.Mode{config.Append}
	if len(v.Keys) > 0 {
		modes = append(modes, config.Merge)
	}
	if isDated {
		modes = append(modes, config.Latest)
	}
	var answers []string
	for _, mode := range modes {
		answer := fmt.Sprintf("%s keeps %s", mode, mode.Promise().Keeps)
		if mode == config.Merge {
			answer += " (" + strings.Join(v.Keys[0], ", ") + ")"
		}
		answers = append(answers, answer)
	}
	otherwise := fmt.Sprintf("For now it is %s, which drops no %s; to settle it, set the source's mode and key", v.Mode, map[config.Mode]string{config.Append: "row", config.Merge: "key"}[v.Mode])
	if i := s.ask(t, v.Why+"; what is the mode?", otherwise, answers); i >= 0 {
		v.Mode, v.Why, v.InDoubt = modes[i], "as answered", false
	}
	return v
}

func (s *survey) has(name string) bool {
	_, found := feeds.Find(s.Store.Objects, name)
	return found
}

// partition goes by the day where a table grows with each. A key's rows must stay in one partition, so there it takes a time of the key.
func (t *table) partition(source *config.Source) {
	const smallDay, manyDays = 1 << 20, 365
	if len(t.feed.days) < 2 || t.Source.Mode == config.Latest {
		return
	} else if t.Source.Mode != config.Merge && source.Dated() {
		t.Source.PartitionBy = schema.DayColumn
	}
	for _, name := range slices.Backward(t.Source.Key) {
		if f, _ := t.Source.Columns.Fields.Find(name); f.Type.Temporal() {
			t.Source.PartitionBy = name
		}
	}
	var size int64
	for _, object := range t.feed.Objects {
		size += object.Size
	}
	if days := len(t.feed.days); t.Source.PartitionBy != "" && (days > manyDays && size/int64(days) < smallDay || days > 10*manyDays) {
		t.Source.PartitionGrain = config.Monthly
	}
}
