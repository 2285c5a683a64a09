// Package pathtemplate maps an object's name, below a source's prefix, to its day, its values and its folder.
package pathtemplate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// The placeholders that give a file's day. Any other fills the column of its name.
const (
	date  = schema.DayColumn
	year  = "yyyy"
	month = "mm"
	day   = "dd"
)

// clock orders the deliveries of one day.
const clock = "time"

// The two layouts.
var (
	Hive = mustParse("dt={dt}/*", true)
	Flat = mustParse("**", false)
)

// Template is a parsed path such as region={region}/dt={dt}/*.
type Template struct {
	text   string
	tokens []token
	// firstDay is the index of the first token that gives part of the day, or -1. The tokens before stemEnd give all of it.
	firstDay, stemEnd int
	// whole matches a name that fits, and stem the start of any name in a day's folder.
	whole, stem *regexp.Regexp
	// folders match one level each.
	folders []*regexp.Regexp
	// padded is set for the hive layout, which takes only months and days of two digits.
	padded bool
	// timeAt is the index of {time}, or 0 if there is none or a column has that name. Timed matches a name up to the text after it.
	timeAt int
	timed  *regexp.Regexp
	types  map[string]schema.Type
}

// token is a piece of literal text, a slash, a {placeholder} or a wildcard.
type token struct {
	text, name string
	pattern    string
}

func (t token) isLiteral() bool { return t.name == "" && t.text[0] != '*' }

func (t token) givesDay() bool { return slices.Contains([]string{date, year, month, day}, t.name) }

// varies reports whether it can differ between the names of one day.
func (t token) varies() bool { return !t.isLiteral() && !t.givesDay() }

var (
	tokenText = regexp.MustCompile(`\{[^{}/]+\}|\*+|/|[^{}*/]+|[{}]`)
	// folderAlone matches a last level that can only have been meant as a folder.
	folderAlone = regexp.MustCompile(`(^|/)(\w+=\{[^{}/]+\}|\{(dt|dd|hour)\})$`)
)

func mustParse(text string, padded bool) *Template {
	t, err := parse(text, nil, padded)
	if err != nil {
		panic(err)
	}
	return t
}

// Parse reads a template. Its placeholders' values are checked against the columns of their names.
func Parse(text string, columns schema.Schema) (*Template, error) { return parse(text, columns, false) }

func parse(text string, columns schema.Schema, padded bool) (*Template, error) {
	if strings.HasSuffix(text, "/") || folderAlone.MatchString(text) {
		text = strings.TrimSuffix(text, "/") + "/*"
	}
	if strings.HasPrefix(text, "/") || strings.Contains(text, "//") {
		return nil, errors.New("it lies below the prefix and has no empty level; remove the extra slash")
	}
	t := &Template{text: text, firstDay: -1, padded: padded, types: map[string]schema.Type{}}
	for _, piece := range tokenText.FindAllString(text, -1) {
		if piece == "{" || piece == "}" {
			return nil, errors.New("a brace has no partner; write placeholders like {region}")
		}
		next := token{text: piece}
		if piece[0] == '{' {
			next.name = piece[1 : len(piece)-1]
		}
		if column, declared := columns.Find(next.name); declared && !next.givesDay() {
			next.name, t.types[column.Name] = column.Name, column.Type
		}
		t.tokens = append(t.tokens, next)
	}
	if err := t.findDay(); err != nil {
		return nil, err
	}
	if next := slices.IndexFunc(t.tokens[t.stemEnd:], token.varies); t.Dated() && next >= 0 && t.tokens[t.stemEnd+next].name == clock && columns.Index(clock) < 0 {
		t.timeAt = t.stemEnd + next
	}
	for i := range t.tokens {
		var err error
		t.tokens[i].pattern, err = t.patternAt(i)
		if err != nil {
			return nil, err
		}
	}
	t.whole, t.stem = compile(t.tokens, "$"), compile(t.tokens[:t.stemEnd], "")
	if t.timed = t.whole; t.timeAt > 0 && t.timeAt+1 < len(t.tokens) {
		t.timed = compile(t.tokens[:t.timeAt+2], "")
	}
	levels := t.levels()
	for _, level := range levels[:len(levels)-1] {
		t.folders = append(t.folders, compile(level, "$"))
	}
	return t, nil
}

// levels cuts the tokens at the slashes. The last level is the file's own name.
func (t *Template) levels() [][]token {
	levels := [][]token{nil}
	for _, each := range t.tokens {
		if last := len(levels) - 1; each.text == "/" {
			levels = append(levels, nil)
		} else {
			levels[last] = append(levels[last], each)
		}
	}
	return levels
}

// findDay finds the tokens that give the day. The stem takes in the literal text after them, up to the folder's end.
func (t *Template) findDay() error {
	seen := map[string]bool{}
	for i, each := range t.tokens {
		if each.givesDay() && t.firstDay < 0 {
			t.firstDay = i
		}
		seen[each.name] = true
		if seen[date] || seen[year] && seen[month] && seen[day] {
			t.stemEnd = i + 1
			for t.stemEnd < len(t.tokens) && t.tokens[t.stemEnd].isLiteral() && t.tokens[t.stemEnd-1].text != "/" {
				t.stemEnd++
			}
			return nil
		}
	}
	if t.Dated() {
		return errors.New("a day takes {dt}, or all of {yyyy}, {mm} and {dd}; for a month, declare columns and write {year} and {month}")
	}
	return nil
}

func (t *Template) patternAt(i int) (string, error) {
	each, last := t.tokens[i], i == len(t.tokens)-1
	isOpen := func(i int) bool { return i >= 0 && i < len(t.tokens) && !t.tokens[i].isLiteral() }
	twoDigits := `\d\d?`
	if t.padded || isOpen(i-1) || isOpen(i+1) { // Only a fixed width tells it from its neighbour.
		twoDigits = `\d\d`
	}
	switch {
	case each.isLiteral():
		return regexp.QuoteMeta(each.text), nil
	case each.name == date:
		return `\d{4}-` + twoDigits + "-" + twoDigits, nil
	case each.name == year:
		return `\d{4}`, nil
	case each.givesDay():
		return twoDigits, nil
	case isOpen(i+1) && !t.tokens[i+1].givesDay():
		return "", fmt.Errorf("nothing shows where %s ends and %s begins; put the text between them", each.text, t.tokens[i+1].text)
	case each.name != "":
		return `[^/]+?`, nil
	case each.text != "*" && !last:
		return "", errors.New("** can only end a path; write * for each folder")
	case each.text != "*":
		return `.*`, nil
	case last && (i == 0 || t.tokens[i-1].text == "/"):
		// A key=value folder holds a value, which must not be lost without a word.
		return `(?:[^/=]*/)*[^/]*`, nil
	}
	return `[^/]*?`, nil
}

// compile gives each token a group of its own.
func compile(tokens []token, end string) *regexp.Regexp {
	pattern := "(?s)^"
	for _, each := range tokens {
		pattern += "(" + each.pattern + ")"
	}
	return regexp.MustCompile(pattern + end)
}

func (t *Template) String() string { return t.text }

// Dated reports whether names have a day.
func (t *Template) Dated() bool { return t.firstDay >= 0 }

// Branched reports whether something that varies comes before the day, so that a day's files lie in several places.
func (t *Template) Branched() bool {
	return slices.ContainsFunc(t.tokens[:max(0, t.firstDay)], func(each token) bool { return !each.isLiteral() })
}

// DayHasFolder reports whether the folders give the day, and not the file's own name.
func (t *Template) DayHasFolder() bool {
	return t.Dated() && slices.ContainsFunc(t.tokens[t.stemEnd-1:], func(each token) bool { return each.text == "/" })
}

// OneFileADelivery reports whether nothing but the day and the time varies within a branch.
func (t *Template) OneFileADelivery() bool {
	after := max(0, t.firstDay)
	if t.timeAt > 0 {
		after = t.timeAt + 1
	}
	return !slices.ContainsFunc(t.tokens[after:], token.varies)
}

// BranchParts returns what varies before the day: the name of each placeholder, or * for a wildcard.
func (t *Template) BranchParts() (parts []string) {
	for _, each := range t.tokens[:max(0, t.firstDay)] {
		if !each.isLiteral() {
			parts = append(parts, cmp.Or(each.name, "*"))
		}
	}
	return parts
}

// Columns names the columns that placeholders fill.
func (t *Template) Columns() []string {
	var names []string
	for _, each := range t.tokens {
		if each.name != "" && !each.givesDay() && (each.name != clock || t.timeAt == 0) && !slices.Contains(names, each.name) {
			names = append(names, each.name)
		}
	}
	return names
}
