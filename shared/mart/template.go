package mart

import (
	"regexp"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
)

// Template is a user's GoogleSQL, with ${ref("name")} and ${self()} still in it.
type Template struct {
	// Problems are the faults that keep it from being run.
	Problems config.Problems

	text string
	// code is text with its comments blanked and its quoted parts masked, byte for byte.
	code   string
	holes  []hole
	locate func(line int, message string) config.Problem
}

// hole is one ${...}. The name is empty for self().
type hole struct {
	from, to int
	name     string
	table    string
}

var (
	// opaque matches what a placeholder means nothing in: comments, strings and quoted names.
	// A backslash keeps a quote from closing even a raw string.
	opaque = regexp.MustCompile(`(?s)^(?:(--[^\n]*|#[^\n]*|/\*.*?\*/)|` +
		`'''(?:\\.|[^\\])*?'''|"""(?:\\.|[^\\])*?"""|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"|` + "`(?:\\\\.|[^\\\\`\\n])*`)")
	placeholder = regexp.MustCompile(`^\$\{\s*(?:ref\s*\(\s*(?:"([^"\n]+)"|'([^'\n]+)')\s*\)|self\s*\(\s*\))\s*\}`)
)

func parse(text string, locate func(line int, message string) config.Problem) *Template {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	t := &Template{text: text, locate: locate}
	code := []byte(text)
	mask := func(from, length int, with string) int {
		copy(code[from:], strings.Repeat(with, length))
		return length
	}
	for at := 0; at < len(text); {
		rest, length := text[at:], 1
		if strings.HasPrefix(rest, "${") {
			if parts := placeholder.FindStringSubmatch(rest); parts != nil {
				length = mask(at, len(parts[0]), "_")
				t.holes = append(t.holes, hole{from: at, to: at + length, name: parts[1] + parts[2]})
			} else {
				t.fail(at, `this placeholder is unknown; write ${ref("name")} or ${self()}`)
			}
		} else if strings.IndexByte("-#/'\"`", rest[0]) >= 0 {
			if parts := opaque.FindStringSubmatch(rest); parts != nil && parts[1] != "" {
				length = mask(at, len(parts[0]), " ")
			} else if parts != nil {
				length = mask(at, len(parts[0]), "_")
			}
		}
		at += length
	}
	// Closing semicolons and comments go, so that the text can stand inside a statement.
	t.code = strings.TrimRight(string(code), "; \t\n")
	if t.text = text[:len(t.code)]; t.text == "" {
		t.fail(0, "there is no SQL here; write a query")
	}
	return t
}

// At places a message at a line of the SQL, counted from 1.
func (t *Template) At(line int, message string) config.Problem { return t.locate(line, message) }

func (t *Template) fail(offset int, message string) {
	t.Problems = append(t.Problems, t.At(1+strings.Count(t.text[:offset], "\n"), message))
}

// mustBeOneStatement refuses a second statement, which would run outside the one that Freshet wraps.
func (t *Template) mustBeOneStatement(advice string) {
	if at := strings.IndexByte(t.code, ';'); at >= 0 {
		t.fail(at, "a second statement follows this semicolon; "+advice)
	}
}

// SQL is the text with its tables filled in. Every line keeps its number.
func (t *Template) SQL() string { return t.fill(t.holes) }

func (t *Template) fill(holes []hole) string {
	var sql strings.Builder
	at := 0
	for _, h := range holes {
		if h.from >= at {
			sql.WriteString(t.text[at:h.from] + h.table + strings.Repeat("\n", strings.Count(t.text[h.from:h.to], "\n")))
			at = h.to
		}
	}
	return sql.String() + t.text[at:]
}

// ReadsSelf reports whether the text holds ${self()}.
func (t *Template) ReadsSelf() bool {
	for _, h := range t.holes {
		if h.name == "" {
			return true
		}
	}
	return false
}

var endsInExists = regexp.MustCompile(`(?i)\bEXISTS\s*$`)

// Outline is SQL with NULL in place of each subquery that reads ${self()}. It tells the columns of
// a table that has to exist before its own query can run.
func (t *Template) Outline() string {
	var holes []hole
	for _, h := range t.holes {
		if from, to := t.parenthesesAround(h); h.name == "" && from >= 0 {
			for len(holes) > 0 && holes[len(holes)-1].from >= from {
				holes = holes[:len(holes)-1]
			}
			if h = (hole{from: from, to: to, table: "(NULL)"}); endsInExists.MatchString(t.code[:from]) {
				h.table = "(SELECT NULL)"
			}
		}
		holes = append(holes, h)
	}
	return t.fill(holes)
}

// parenthesesAround finds the innermost pair that encloses the hole. It starts at -1 if there is none.
func (t *Template) parenthesesAround(h hole) (from, to int) {
	var open []int
	for at := range len(t.code) {
		switch last := len(open) - 1; {
		case t.code[at] == '(':
			open = append(open, at)
		case t.code[at] != ')' || last < 0:
		case open[last] < h.from && at >= h.to:
			return open[last], at + 1
		default:
			open = open[:last]
		}
	}
	return -1, -1
}
