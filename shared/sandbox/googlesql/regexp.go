package googlesql

import (
	"regexp"
	"strings"
	"sync"
)

// Go's regexp has RE2's syntax, as BigQuery's does.
var regexpFunctions = map[string]goFunction{
	"regexp_contains:STRING":    func(c call) any { return compiled(c.text(1)).MatchString(c.text(0)) },
	"regexp_extract_all:STRING": func(c call) any { return extractAll(c.text(0), c.text(1)) },
	"regexp_extract:STRING": func(c call) any {
		units, position, occurrence := c.units(0), c.intOr(2, 1), c.intOr(3, 1)
		if position < 1 || occurrence < 1 {
			panic(invalid("The position and occurrence given to REGEXP_EXTRACT must be positive"))
		}
		if position > max(int64(len(units)), 1) {
			return nil
		}
		if matches := extractAll(string(units[position-1:]), c.text(1)); occurrence <= int64(len(matches)) {
			return matches[occurrence-1]
		}
		return nil
	},
	"regexp_replace:STRING": func(c call) any {
		pattern := compiled(c.text(1))
		template := replacementToken.ReplaceAllStringFunc(c.text(2), func(token string) string {
			switch {
			case token == "$":
				return "$$"
			case token == `\\`:
				return `\`
			case len(token) == 2 && token[1] >= '0' && int(token[1]-'0') <= min(pattern.NumSubexp(), 9):
				return "${" + token[1:] + "}"
			}
			panic(invalid(`Invalid REGEXP_REPLACE pattern: '\' must be followed by '\' or the number of a group`))
		})
		return pattern.ReplaceAllString(c.text(0), template)
	},
	"$like:STRING": func(c call) any {
		return compiled("(?s)^" + likeToken.ReplaceAllStringFunc(c.text(1), func(token string) string {
			switch token {
			case "%":
				return ".*"
			case "_":
				return "."
			case `\`:
				panic(invalid("LIKE pattern ends with a backslash"))
			}
			return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		}) + "$").MatchString(c.text(0))
	},
}

var (
	replacementToken = regexp.MustCompile(`(?s)\$|\\.?`)
	likeToken        = regexp.MustCompile(`(?s)\\?.`)
)

func extractAll(text, expression string) []any {
	pattern := compiled(expression)
	group := pattern.NumSubexp()
	if group > 1 {
		panic(invalid("Regular expressions passed into extraction functions must not have more than 1 capturing group"))
	}
	var found []any
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if m[2*group] < 0 {
			found = append(found, nil)
		} else {
			found = append(found, text[m[2*group]:m[2*group+1]])
		}
	}
	return found
}

const maxCachedPatterns = 256

var patterns = struct {
	sync.Mutex
	byText map[string]*regexp.Regexp
}{byText: map[string]*regexp.Regexp{}}

func compiled(expression string) *regexp.Regexp {
	patterns.Lock()
	defer patterns.Unlock()
	if pattern := patterns.byText[expression]; pattern != nil {
		return pattern
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		panic(invalid("Cannot parse regular expression: %v", err))
	}
	if len(patterns.byText) == maxCachedPatterns {
		clear(patterns.byText)
	}
	patterns.byText[expression] = pattern
	return pattern
}
