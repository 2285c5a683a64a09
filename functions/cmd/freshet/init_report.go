package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/phrase"
)

// initReport is the result of `init`. Source is the first of those that it has written.
type initReport struct {
	Config  string          `json:"config"`
	Source  string          `json:"source"`
	Sources []writtenSource `json:"sources,omitempty"`
	// Known counts the objects of each source that was there.
	Known      map[string]int    `json:"known,omitempty"`
	Undecided  []scaffold.Doubt  `json:"undecided,omitempty"`
	PassedOver []scaffold.Others `json:"passed_over,omitempty"`
	Unreadable []scaffold.Others `json:"unreadable,omitempty"`
}

type writtenSource struct {
	Name  string      `json:"name"`
	Mode  config.Mode `json:"mode"`
	Key   []string    `json:"key,omitempty"`
	Why   string      `json:"why"`
	Files int         `json:"files"`
}

// reportInit says first what is undecided. It fails if a sampled row would not load, or an object cannot be read.
func (a *app) reportInit(cfg *config.Config, from origin, result scaffold.Result) (err error) {
	report := initReport{Config: a.configPath, Known: result.Known, Undecided: result.Doubts, PassedOver: result.PassedOver, Unreadable: result.Unreadable}
	for _, doubt := range result.Doubts {
		a.notef("undecided: %s: %s", phrase.Few(doubt.Sources), doubt.Text)
	}
	var proof scaffold.Proof
	for _, d := range result.Drafts {
		a.explainDraft(d, len(result.Drafts) > 1)
		report.Source, report.Sources = cmp.Or(report.Source, d.Source.Name), append(report.Sources, writtenSource{d.Source.Name, d.Source.Mode, d.Source.Key, d.Why, len(d.Objects)})
		proof.Rows, proof.Rejected, proof.Refusals = proof.Rows+d.Proof.Rows, proof.Rejected+d.Proof.Rejected, append(proof.Refusals, d.Proof.Refusals...)
	}
	a.explainOthers("passed over", result.PassedOver)
	a.explainOthers("error: cannot read", result.Unreadable)
	switch {
	case len(result.Drafts)+len(result.Known) == 0:
		return usagef("nothing there gives a source, so %s was left as it is", a.configPath)
	case len(proof.Refusals) > 0:
		err = fmt.Errorf("the source as written refuses %s of the sample", phrase.Counted(len(proof.Refusals), "file"))
	case proof.Rejected > 0:
		err = fmt.Errorf("the source as written does not load %s of the sample's %s", count(proof.Rejected), phrase.Counted(proof.Rows+proof.Rejected, "row"))
	case len(result.Drafts) > 0:
		a.notef("screened the sample: %s, and none is rejected", phrase.Counted(proof.Rows, "row"))
		err = a.writeFirstCase(cfg, cfg.Sources[report.Source])
	}
	if len(result.Unreadable) > 0 {
		err = cmp.Or(err, errReported)
	}
	switch {
	case a.json:
		return cmp.Or(printJSON(a, report), err)
	case len(result.Known) > 0:
		a.printf("%s has sources for %s already: %s.", a.configPath, phrase.Counted(len(result.Known), "feed"), phrase.Few(slices.Sorted(maps.Keys(result.Known))))
	}
	if len(result.Drafts) == 1 && from.next == finding.NewCommand("sync") {
		from.next = finding.NewCommand("sync", report.Source)
	}
	a.printWritten(from.next, result.Drafts...)
	return err
}

func (a *app) explainDraft(d scaffold.Draft, isOneOfSeveral bool) {
	source, notes, start := &d.Source, d.Notes, ""
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(source.Records != "", "the records were found at %s; remove records if the file is one record", source.Records)
	add(!source.HasHeader(), "the first line holds data, so the columns go by position; rename them as you like")
	add(source.SkipLines > 0, "the sample starts with a title of %s, so a file without one is refused; remove skip_lines if files differ in that", phrase.Counted(source.SkipLines, "line"))
	add(source.SkipLastLines > 0, "the sample ends in a footer of %s, which skip_last_lines passes over, so a file without one is refused as cut off", phrase.Counted(source.SkipLastLines, "line"))
	add(len(d.Proof.Unknown) > 0, "warning: fields past BigQuery's limit on columns were left out: %s", phrase.Few(d.Proof.Unknown))
	if isOneOfSeveral {
		start = source.Name + ": "
	}
	for _, note := range notes {
		a.notef("%s%s", start, note)
	}
	for _, reason := range slices.Concat(d.Proof.Refusals[:min(len(d.Proof.Refusals), shownProblems)], d.Proof.Reasons) {
		a.notef("error: %s%s", start, reason)
	}
}

func (a *app) explainOthers(fate string, all []scaffold.Others) {
	for _, others := range all {
		a.notef("%s %s (%s): %s", fate, phrase.Counted(len(others.Objects), "object"), phrase.Few(others.Objects), others.Reason)
	}
}

func (a *app) printWritten(next finding.Command, drafts ...scaffold.Draft) {
	switch len(drafts) {
	case 0:
		a.printf("No feed is new, so it was left as it is.")
		return
	case 1:
		d := drafts[0]
		if len(d.Objects) > 1 {
			a.printf("%s is %s for its %s: %s.", d.Source.Name, d.Source.Mode, phrase.Counted(len(d.Objects), "file"), d.Why)
		}
		a.printf("Wrote source %s, with %s, to %s. Check its key and types, then run:", d.Source.Name, phrase.Counted(len(d.Source.Columns.Fields), "column"), a.configPath)
	default:
		var rows [][]string
		for _, d := range drafts {
			rows = append(rows, []string{d.Source.Name, count(len(d.Objects)), count(len(d.Source.Columns.Fields)), string(d.Source.Mode), strings.Join(d.Source.Key, ", "), d.Why})
		}
		a.printTable(headings("SOURCE", "#FILES", "#COLUMNS", "MODE", "KEY", "WHY"), rows)
		a.printf("\nWrote %s to %s. Check their modes, then run:", phrase.Counted(len(drafts), "source"), a.configPath)
	}
	a.printf("\n  %s\n  %s", a.flags().Complete("validate"), a.flags().Complete(next))
}
