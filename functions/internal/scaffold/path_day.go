package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/feeds"
	"github.com/freshet-data/freshet/shared/config"
)

// This file finds the day, the time and the branch within one level of a feed's names.

var (
	yearLast  = regexp.MustCompile(`([0-3]\d)([-_.])([0-3]\d)[-_.](?:19|20)\d\d`)
	clockText = regexp.MustCompile(`^[-_ ]([01]\d|2[0-3])([-.]?[0-5]\d){1,2}Z?$`)
	timeText  = regexp.MustCompile(`\d\d(?:[-_T:. ]?\d\d+)*Z?`)
	// dateAndClock leaves out what starts with 00, as the first numbers of parts do, unless a T comes before it.
	dateAndClock = regexp.MustCompile(feeds.DateInName.String() + `(T[0-2]\d|[-_ ]?(0[1-9]|1\d|2[0-3])[-_:.]?[0-5]\d)`)
	wordStarts   = regexp.MustCompile(`[\pL\pN]*$`)
	wordEnds     = regexp.MustCompile(`^[\pL\pN]*`)
)

// namesClocks reports whether its names have a time of day that can be nothing else.
func (f *feed) namesClocks() bool {
	return f.hourColumn() != "" || dateAndClock.MatchString(f.Objects[len(f.Objects)-1].Name)
}

// timedPath has {time} in it. It is empty if the names have no place for one.
func (f *feed) timedPath() string {
	tree, layout := newTree(f), config.Source{}
	tree.namesFile, tree.wantsTime = true, true
	tree.apply(&layout)
	layout.Prefix, layout.Columns.Fields = f.layout.Prefix, layout.Columns.Fields.Union(anyColumn)
	_, _, err := Draft{Source: layout}.resolve()
	return when(err == nil && strings.Contains(layout.Path, "{time}"), layout.Path)
}

// withDate returns the template of a level that has a date in most of its texts, or else "".
func (d *pathDraft) withDate(texts []string) string {
	date, pattern := dateOf(texts)
	var befores, afters []string
	for _, text := range texts {
		if at := pattern.FindStringIndex(text); at != nil {
			befores, afters = append(befores, text[:at[0]]), append(afters, text[at[1]:])
		}
	}
	if date == "" || 2*len(befores) <= len(texts) {
		return ""
	}
	d.dated = true
	after := common(afters)
	switch isFolder := len(d.levels) < strings.Count(d.sample, "/"); {
	case isFolder && !slices.ContainsFunc(afters, func(text string) bool { return !clockText.MatchString(text) }):
		after, d.wantsTime = afters[0][:1]+"{time}", false
	case !isFolder && d.wantsTime:
		after = cmp.Or(withTime(afters), after)
	}
	return d.withBranch(befores) + date + after
}

// dateOf returns the placeholders of the texts' dates, and what finds them. Where the year is last, the day is what passes 12.
func dateOf(texts []string) (string, *regexp.Regexp) {
	var firsts, seconds []string
	separator := ""
	for _, text := range texts {
		if parts := feeds.DateInName.FindStringSubmatch(text); parts != nil {
			return strings.Replace(fmt.Sprintf("{yyyy}%[1]s{mm}%[1]s{dd}", parts[1]), "{yyyy}-{mm}-{dd}", "{dt}", 1), feeds.DateInName
		} else if parts := yearLast.FindStringSubmatch(text); parts != nil {
			firsts, separator, seconds = append(firsts, parts[1]), parts[2], append(seconds, parts[3])
		}
	}
	isDay := func(numbers []string) bool { return len(numbers) > 0 && slices.Max(numbers) > "12" }
	switch {
	case isDay(firsts) && !isDay(seconds):
		return strings.Join([]string{"{dd}", "{mm}", "{yyyy}"}, separator), yearLast
	case isDay(seconds) && !isDay(firsts):
		return strings.Join([]string{"{mm}", "{dd}", "{yyyy}"}, separator), yearLast
	}
	return "", yearLast
}

// withBranch takes what comes before the day. A word there that varies, and comes again each day, gets a column.
func (d *pathDraft) withBranch(befores []string) string {
	distinct := slices.Compact(slices.Sorted(slices.Values(befores)))
	start, end := distinct[0], distinct[0]
	for _, text := range distinct {
		for !strings.HasPrefix(text, start) {
			start = start[:len(start)-1]
		}
		for !strings.HasSuffix(text, end) {
			end = end[1:]
		}
	}
	start, end = wordStarts.ReplaceAllString(strings.ToValidUTF8(start, ""), ""), wordEnds.ReplaceAllString(strings.ToValidUTF8(end, ""), "")
	switch isShort := func(text string) bool { return len(text) <= len(start+end) }; {
	case len(distinct) > 1 && 2*len(distinct) <= len(befores) && end != "" && literal(start+end) != "*" && !slices.ContainsFunc(distinct, isShort):
		return start + d.placeholder("branch", []string{""}, "") + end
	case common(befores) == "*" && len(d.rivals) > 0:
		return globOfAll(distinct)
	}
	return common(befores)
}

// withTime returns the template of texts that differ first in digits of the same length, or else "".
func withTime(texts []string) string {
	var befores, afters []string
	length := 0
	for _, text := range texts {
		at := timeText.FindStringIndex(text)
		if at == nil || at[1] == len(text) || length > 0 && at[1]-at[0] != length {
			return ""
		}
		befores, afters, length = append(befores, text[:at[0]]), append(afters, text[at[1]:]), at[1]-at[0]
	}
	after := common(afters)
	if after == "*" {
		after = globOfAll(afters)
	}
	if common(befores) == "*" || strings.HasPrefix(after, "*") {
		return ""
	}
	return befores[0] + "{time}" + after
}
