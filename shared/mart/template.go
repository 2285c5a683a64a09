package mart

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// Template is a user's GoogleSQL, with ${ref("name")}, ${self()} and ${changed("column")} still in it.
type Template struct {
	// Problems are the faults that keep it from being run.
	Problems config.Problems

	text string
	// tokens are nested.
	tokens  sqltext.Tokens
	holes   []hole
	filters []filter
	locate  func(line int, message string) config.Problem
	// zones are those at whose midnight the result may change, though no input that Freshet can see has.
	zones []*time.Location
}

// hole is a ${ref()} or, without a name, a ${self()}. A table that is named directly has one too.
type hole struct {
	from, to int
	name     string
	table    string
	// direct says that the text has the table's own name here.
	direct bool
}

var placeholder = regexp.MustCompile(`^\$\{\s*(?:(ref|changed)\s*\(\s*(?:"([^"\n]+)"|'([^'\n]+)')\s*\)|self\s*\(\s*\))\s*\}`)

var (
	jinja    = regexp.MustCompile(`^\{(%|\{-?\s*\w+\s*[(|.}-])`)
	jinjaTag = regexp.MustCompile(`(?s)^..(.*?[%}]\})?`)
	jinjaRef = regexp.MustCompile(`^\{\{-?\s*(?:ref\s*\(|source\s*\([^,)]*,)\s*['"](\w+)['"]`)
)

func jinjaAdvice(text string) string {
	if parts := jinjaRef.FindStringSubmatch(text); parts != nil {
		return `this is dbt's Jinja, which Freshet does not read; write ${ref("` + parts[1] + `")}`
	}
	return `this is dbt's Jinja, which Freshet does not read; write plain GoogleSQL, with ${ref("name")} for a table and ${self()} for {{ this }}, and put settings in the configuration`
}

func parse(text string, locate func(line int, message string) config.Problem) *Template {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	t := &Template{text: text, locate: locate}
	var tokens sqltext.Tokens
	tagEnd := 0
	for _, token := range sqltext.Tokenize(text) {
		switch rest := text[token.From:]; {
		case token.From < tagEnd:
			continue
		case token.Is("{") && jinja.MatchString(rest):
			t.fail(token.From, jinjaAdvice(rest))
			tagEnd = token.From + len(jinjaTag.FindString(rest))
			continue
		case strings.HasPrefix(rest, "${"):
			t.addPlaceholder(token)
		}
		tokens = append(tokens, token)
	}
	// Closing semicolons and comments go, so that the text can stand inside a statement.
	for tokens.Last().Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	t.text, t.tokens = text[:tokens.Last().To], tokens.Nest()
	if t.text == "" {
		t.fail(0, "there is no SQL here; write a query")
	}
	return t
}

func (t *Template) addPlaceholder(token sqltext.Token) {
	switch parts := placeholder.FindStringSubmatch(token.Text); {
	case parts == nil:
		t.fail(token.From, `this placeholder is unknown; write ${ref("name")}, ${self()} or ${changed("column")}`)
	case parts[1] == "changed":
		t.filters = append(t.filters, newFilter(token.From, token.To, parts[2]+parts[3]))
	default:
		t.holes = append(t.holes, hole{from: token.From, to: token.To, name: parts[2] + parts[3]})
	}
}

// At places a message at a line of the SQL, counted from 1.
func (t *Template) At(line int, message string) config.Problem { return t.locate(line, message) }

func (t *Template) problemAt(offset int, message string) config.Problem {
	return t.At(1+strings.Count(t.text[:offset], "\n"), message)
}

func (t *Template) fail(offset int, message string) {
	t.Problems = append(t.Problems, t.problemAt(offset, message))
}

// mustBeQuery refuses any other statement, and a second one, which would run outside the one that Freshet wraps.
func (t *Template) mustBeQuery(advice string) {
	if first := t.tokens.At(0); len(t.tokens) > 0 && !first.Is("(", "SELECT", "WITH", "FROM") {
		t.fail(first.From, "this does not start with SELECT or WITH; "+advice)
		return
	}
	for rest := range t.tokens.All() {
		if rest[0].Is(";") {
			t.fail(rest[0].From, "a second statement follows this semicolon; "+advice)
			return
		}
	}
}

func (t *Template) mustNotFilter(advice string) {
	for _, f := range t.filters {
		t.fail(f.from, "${changed()} has a meaning only in the query of a partitioned mart; "+advice)
	}
}

func (t *Template) isRecursive() bool { return t.tokens.StartsWith("WITH", "RECURSIVE") }

// SQL is the text with its tables filled in. Every line keeps its number.
func (t *Template) SQL() string { return t.For(nil) }

// For is SQL in which each ${changed()} selects the given days, or all rows if that is nil.
func (t *Template) For(days *schema.Partitions) string { return t.fill(t.holes, days) }

// withSelf is SQL in which other rows stand in for the owner's table.
func (t *Template) withSelf(rows string) string {
	holes := slices.Clone(t.holes)
	for i := range holes {
		if holes[i].name == "" {
			holes[i].table = rows
		}
	}
	return t.fill(holes, nil)
}

func (t *Template) fill(holes []hole, days *schema.Partitions) string {
	holes = slices.Clone(holes)
	for _, f := range t.filters {
		holes = append(holes, hole{from: f.from, to: f.to, table: f.condition(days)})
	}
	slices.SortStableFunc(holes, func(a, b hole) int { return cmp.Or(a.from-b.from, a.to-b.to) })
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
func (t *Template) ReadsSelf() bool { return t.readsSelf(0, len(t.text)) }

func (t *Template) readsSelf(from, to int) bool {
	return slices.ContainsFunc(t.holes, func(h hole) bool { return h.name == "" && from <= h.from && h.to <= to })
}

// Outline is SQL without the conditions that read ${self()}. Conditions have no bearing on a query's
// columns, so it tells those of a table that has to exist before its own query can run.
func (t *Template) Outline() string {
	holes := slices.Clone(t.holes)
	for _, condition := range t.conditionsOnSelf() {
		holes = append(holes, hole{from: condition[0].From, to: condition.Last().To, table: " "})
	}
	return t.fill(holes, nil)
}

// conditionsOnSelf returns the WHERE, HAVING and QUALIFY clauses that read ${self()}, each with its keyword.
func (t *Template) conditionsOnSelf() []sqltext.Tokens {
	var conditions []sqltext.Tokens
	for rest := range t.tokens.All() {
		if rest[0].Is("WHERE", "HAVING", "QUALIFY") {
			if condition := rest[:1+clauseLength(rest[1:])]; t.readsSelf(condition[0].From, condition.Last().To) {
				conditions = append(conditions, condition)
			}
		}
	}
	return conditions
}
