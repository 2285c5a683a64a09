package scaffold

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/feeds"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file works out the template of a feed's names.

// tree is the objects of a feed, by their names below its folder.
type tree struct {
	// names are all as deep, and the last is the sample.
	names  []string
	sample string
	// rivals has a name of each other feed under the folder that the template does not yet leave out.
	rivals []string
	// namesFile says that the file's own name is wanted in the template, also without rivals.
	namesFile bool
	// wantsTime asks for {time} where an hour's folder or the file's name has one.
	wantsTime bool
}

func (f *feed) names() []string {
	folder, names := f.Folder(), make([]string, len(f.Objects))
	for i, object := range f.Objects {
		names[i] = strings.TrimPrefix(object.Name, folder)
	}
	return names
}

func newTree(f *feed) tree {
	names := f.names()
	return tree{names: names, sample: names[len(names)-1], rivals: slices.Clone(f.rivals)}
}

// at returns what the names have at one level.
func (t tree) at(level int) []string {
	texts := map[string]bool{}
	for _, name := range t.names {
		texts[strings.Split(name, "/")[level]] = true
	}
	return slices.Sorted(maps.Keys(texts))
}

var (
	twoDigits  = regexp.MustCompile(`^\d\d$`)
	wholeValue = regexp.MustCompile(`^(-?[1-9]\d{0,14}|\d\d?|__HIVE_DEFAULT_PARTITION__)$`)
)

// pathDraft is a template as it is worked out, level by level.
type pathDraft struct {
	tree
	levels  []string
	columns schema.Schema
	dated   bool
}

// apply gives the source the path that fits the names, and the columns that it fills.
func (t tree) apply(source *config.Source) {
	d := pathDraft{tree: t}
	sample := strings.Split(t.sample, "/")
	for len(d.levels) < len(sample)-1 {
		d.addFolders(sample)
	}
	file, files := "*", t.at(len(sample)-1)
	if !d.dated {
		file = cmp.Or(d.withDate(files), file)
	}
	if file == "*" && d.dated && d.wantsTime {
		file = cmp.Or(withTime(files), file)
	}
	if file == "*" && (t.namesFile || len(d.rivals) > 0) && (d.dated || len(d.columns) > 0) {
		file = globOfAll(files)
	}
	template := strings.Join(append(d.levels, file), "/")
	switch source.Layout, source.Path = "", ""; {
	case template == "dt={dt}/*" && !slices.ContainsFunc(t.at(0), func(folder string) bool { return len(folder) != len("dt=2006-01-02") }):
		source.Layout = config.Hive
	case !d.dated && len(d.columns) == 0:
		source.Layout = config.Flat
	case file == "*" && len(t.names) > 1 && len(files) == 1 && tableName.MatchString(files[0]): // Another table may come to lie beside it.
		source.Path = strings.TrimSuffix(template, "*") + tableName.FindString(files[0]) + "*"
	default:
		source.Path = template
	}
	source.Columns.Fields = source.Columns.Fields.Union(d.columns)
}

var (
	varyingStart = regexp.MustCompile(`\d{4,}|[0-9a-f]{8}-`)
	tableName    = regexp.MustCompile(`^[\pL_]{5,}`)
)

// globOfAll is the start and the extension that some names share. A long number ends the start, as the next file's will differ.
func globOfAll(names []string) string {
	first, start := names[0], names[0]
	for _, name := range names {
		for !strings.HasPrefix(name, start) {
			start = start[:len(start)-1]
		}
	}
	if at := varyingStart.FindStringIndex(first); at != nil && at[0] < len(start) {
		start = start[:at[0]]
	} else if len(slices.Compact(slices.Clone(names))) == 1 {
		return literal(first)
	}
	end := path.Ext(first)
	if slices.ContainsFunc(names, func(name string) bool { return !strings.HasSuffix(name[len(start):], end) }) {
		end = ""
	}
	if start = strings.ToValidUTF8(strings.TrimRight(start, "0123456789"), ""); start == "part-" || strings.ContainsAny(start, "{}*") {
		return "*"
	}
	return start + "*" + end
}

// addFolders adds the next level, or the next three if they are a year, a month and a day.
func (d *pathDraft) addFolders(sample []string) {
	level := len(d.levels)
	texts, rest := d.at(level), strings.Join(sample[level:], "/")
	if parts := feeds.SplitDate.FindStringSubmatch(rest); parts != nil && strings.HasPrefix(rest, parts[0]) && !d.dated {
		d.levels, d.dated = append(d.levels, parts[1]+"{yyyy}", parts[2]+"{mm}", parts[3]+"{dd}"), true
		return
	}
	key, _, hasKey := strings.Cut(sample[level], "=")
	differs := func(rival string) bool {
		levels := strings.Split(rival, "/")
		return len(levels) <= level+1 || levels[level] != sample[level]
	}
	var folder string
	isPeriod := len(feeds.DateInName.FindAllString(sample[level], 2)) == 2 // Such as the month that a billing export is about.
	if !d.dated && !isPeriod {
		folder = d.withDate(texts)
	}
	switch {
	case folder != "":
	case hasKey && len(texts) == 1 && slices.ContainsFunc(d.rivals, differs):
		folder = literal(sample[level])
	case isPeriod:
		folder = d.placeholder("period", []string{""}, "")
	case hasKey:
		folder = key + "=" + d.placeholder(key, texts, key+"=")
	case level > 0 && strings.HasSuffix(d.levels[level-1], "{dd}") && twoDigits.MatchString(sample[level]):
		folder = d.placeholder("hour", texts, "")
	case len(texts) > 1 || varyingStart.MatchString(sample[level]):
		folder = d.placeholder("folder_"+strconv.Itoa(level+1), texts, "")
	default:
		folder = literal(sample[level])
	}
	if d.levels = append(d.levels, folder); folder == sample[level] {
		d.rivals = slices.DeleteFunc(d.rivals, differs)
	}
}

func (d *pathDraft) placeholder(key string, texts []string, before string) string {
	if d.wantsTime && d.dated && hourName.MatchString(key) {
		d.wantsTime = false
		return "{time}"
	}
	column := schema.Field{Name: schema.NameFor(key), Type: schema.Int64}
	if slices.Contains([]string{schema.DayColumn, "yyyy", "mm", "dd"}, strings.ToLower(column.Name)) {
		column.Name = "path_" + column.Name
	}
	if slices.ContainsFunc(texts, func(text string) bool { return !wholeValue.MatchString(strings.TrimPrefix(text, before)) }) {
		column.Type = schema.String
	}
	d.columns = append(d.columns, column)
	return "{" + column.Name + "}"
}

// common is the text that all are, or else a wildcard. So is one with a long number, which the next file's will not share.
func common(texts []string) string {
	if len(slices.Compact(slices.Sorted(slices.Values(texts)))) > 1 || varyingStart.MatchString(texts[0]) {
		return "*"
	}
	return literal(texts[0])
}

// literal returns a wildcard for a text that a template cannot hold.
func literal(text string) string {
	if strings.ContainsAny(text, "{}*") {
		return "*"
	}
	return text
}

// SplitPrefix cuts an object's name before the first level that looks like part of a layout.
func SplitPrefix(name string) (prefix, rest string) { return feeds.SplitPrefix(name) }
