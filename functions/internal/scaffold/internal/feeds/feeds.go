// Package feeds sorts the objects of a bucket into feeds, by their names and by the columns of a few of them.
package feeds

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
)

// Content is what a file holds, as far as that tells feeds apart.
type Content struct {
	// Envelope is set for a change feed, and Fields for any other file that has some.
	Envelope config.EnvelopeKind
	Fields   []string
	// Unreadable says why it has neither, unless it is just empty.
	Unreadable string
}

func (c Content) isKnown() bool { return c.Envelope != "" || len(c.Fields) > 0 }

// isLike allows for the columns that a feed gains or loses over time.
func (c Content) isLike(other Content) bool {
	if !c.isKnown() || !other.isKnown() {
		return true
	}
	shared, fewest, most := c.shares(other), min(len(c.Fields), len(other.Fields)), max(len(c.Fields), len(other.Fields))
	return c.Envelope == other.Envelope && (10*shared >= 7*most || shared == fewest && 2*shared >= most)
}

func (c Content) equals(other Content) bool {
	return c.isKnown() && c.Envelope == other.Envelope && len(c.Fields) == len(other.Fields) && c.shares(other) == len(c.Fields)
}

func (c Content) shares(other Content) (count int) {
	names := map[string]bool{}
	for _, name := range other.Fields {
		names[strings.ToLower(name)] = true
	}
	for _, name := range c.Fields {
		if names[strings.ToLower(name)] {
			count++
		}
	}
	return count
}

// Feed is the objects of one table, or of one shared change feed, in order of name.
type Feed struct {
	Objects []landing.Object
	Content
	// patterns are the exact ones of its names.
	patterns []string
}

// Others are objects that are in no feed, for one reason.
type Others struct {
	Reason  string   `json:"reason"`
	Objects []string `json:"objects"`
}

// Sorting accounts for every object.
type Sorting struct {
	Feeds                  []Feed
	PassedOver, Unreadable []Others
}

// Add puts objects under their reason.
func Add(all []Others, reason string, objects ...landing.Object) []Others {
	i := slices.IndexFunc(all, func(o Others) bool { return o.Reason == reason })
	if i < 0 {
		all, i = append(all, Others{Reason: reason}), len(all)
	}
	for _, object := range objects {
		all[i].Objects = append(all[i].Objects, object.Name)
	}
	return all
}

// Find takes objects in order of name. It returns where the name is, or would be.
func Find(objects []landing.Object, name string) (position int, exists bool) {
	return slices.BinarySearchFunc(objects, name, func(o landing.Object, name string) int { return strings.Compare(o.Name, name) })
}

// Probe reads one of each list of objects, which are named alike.
type Probe func(lists [][]landing.Object) []Content

// maxProbes bounds the files that are read to tell feeds apart.
const maxProbes = 2000

var notData = regexp.MustCompile(`(?i)^(readme|licen[cs]e|done|success)(\.txt)?$|^(thumbs\.db$|desktop\.ini$|~\$)|(^|[-_.])manifest(\.json|\.txt)?$|` +
	`\.(md|crc|done|ok|md5|sha\d+|sql|ya?ml|html?|pdf|png|jpe?g|docx?|py|sh|tmp|inprogress)$`)

// Sort takes the objects in order of name.
func Sort(objects []landing.Object, probe Probe) (s Sorting) {
	var all []Feed
	for _, object := range objects {
		switch {
		case !landing.HoldsData(new(config.Source), strings.ReplaceAll(object.Name, "__HIVE", "HIVE")): // Hive's folder for NULL holds data, despite its underscores.
			s.PassedOver = Add(s.PassedOver, "a marker or a temporary file", object)
		case notData.MatchString(path.Base(object.Name)):
			s.PassedOver = Add(s.PassedOver, "not data, by its name", object)
		case isSecondCopy(object.Name, objects):
			s.PassedOver = Add(s.PassedOver, "a second copy of a file", object)
		default:
			all = append(all, Feed{Objects: []landing.Object{object}, patterns: []string{exactPattern(object.Name)}})
		}
	}
	units := split(mergeBy(all, Feed.pattern), maxProbes, depthPattern, folderPattern, loosePattern, withoutNumbers, func(exact string) string { return exact })
	lists := make([][]landing.Object, len(units))
	for i, unit := range units {
		lists[i] = unit.Objects
	}
	for i, content := range probe(lists) {
		units[i].Content = content
	}
	var found []Feed
	for _, alike := range groupBy(units, func(f Feed) string { return loosePattern(f.pattern()) }) {
		found = append(found, divide(alike)...)
	}
	for _, feed := range found {
		switch {
		case !feed.isKnown():
			s.Unreadable = Add(s.Unreadable, cmp.Or(feed.Unreadable, "it is empty, so nothing shows its columns"), feed.Objects...)
		case slices.ContainsFunc(found, feed.isCopyOf):
			s.PassedOver = Add(s.PassedOver, "a copy beside the files of its feed", feed.Objects...)
		default:
			s.Feeds = append(s.Feeds, feed)
		}
	}
	s.Feeds = joinNeighbours(s.Feeds)
	slices.SortFunc(s.Feeds, func(a, b Feed) int { return strings.Compare(a.Objects[0].Name, b.Objects[0].Name) })
	return s
}

func (f Feed) pattern() string { return f.patterns[0] }

func groupBy(all []Feed, key func(Feed) string) [][]Feed {
	groups := map[string][]Feed{}
	for _, feed := range all {
		of := key(feed)
		groups[of] = append(groups[of], feed)
	}
	var sorted [][]Feed
	for _, of := range slices.Sorted(maps.Keys(groups)) {
		sorted = append(sorted, groups[of])
	}
	return sorted
}

func mergeBy(all []Feed, key func(Feed) string) (merged []Feed) {
	for _, group := range groupBy(all, key) {
		merged = append(merged, join(group))
	}
	return merged
}

func join(parts []Feed) (whole Feed) {
	for _, part := range parts {
		whole.Objects, whole.patterns = append(whole.Objects, part.Objects...), append(whole.patterns, part.patterns...)
		if !whole.isKnown() && (part.isKnown() || part.Unreadable != "") {
			whole.Content = part.Content
		}
	}
	slices.SortFunc(whole.Objects, func(a, b landing.Object) int { return strings.Compare(a.Name, b.Name) })
	whole.patterns = slices.Compact(slices.Sorted(slices.Values(whole.patterns)))
	return whole
}

// split goes from coarse patterns to exact ones, as far as the budget of probes reaches.
func split(all []Feed, budget int, patterns ...func(string) string) (units []Feed) {
	if len(patterns) == 0 || len(all) <= budget {
		return all
	}
	groups := groupBy(all, func(f Feed) string { return patterns[0](f.pattern()) })
	if len(groups) > budget {
		return []Feed{join(all)}
	}
	slices.SortStableFunc(groups, func(a, b []Feed) int { return len(a) - len(b) })
	for i, group := range groups { // What a small group does not need is left to the larger ones.
		units = append(units, split(group, (budget-len(units))/(len(groups)-i), patterns[1:]...)...)
	}
	return units
}

func areAlike(units []Feed) bool {
	var first Content
	if i := slices.IndexFunc(units, Feed.isKnown); i >= 0 {
		first = units[i].Content
	}
	return !slices.ContainsFunc(units, func(f Feed) bool { return !f.isLike(first) })
}

// divide takes units whose names differ only in numbers, codes and the values of keys. They are one feed if their
// columns are alike. Otherwise one level of their names may name the table, as table=orders/ does.
func divide(units []Feed) (feeds []Feed) {
	if areAlike(units) {
		return []Feed{join(units)}
	}
	for level := range strings.Count(units[0].pattern(), "/") + 1 {
		key := func(f Feed) string { return strings.Split(f.pattern(), "/")[level] }
		if !slices.ContainsFunc(groupBy(units, key), func(group []Feed) bool { return !areAlike(group) }) {
			return mergeBy(units, key)
		}
	}
	return units
}
