package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one fault in a configuration or mart file. Its message ends with the fix.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Key     string `json:"key"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	if p.Key == "" {
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Key, p.Message)
}

// Problems is every fault found in one pass.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Sorted returns the problems in the order of their places.
func (ps Problems) Sorted() Problems {
	return slices.SortedStableFunc(slices.Values(ps), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

// Suggest offers the known word nearest to a mistyped one, or all of them when none is near.
func Suggest(typed string, known []string) string {
	if len(known) == 0 {
		return "none is defined"
	}
	distance := func(word string) int {
		return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(word))
	}
	lengthGap := func(word string) int { return max(len(word)-len(typed), len(typed)-len(word)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Or(distance(a)-distance(b), lengthGap(a)-lengthGap(b)) })
	if distance(nearest) <= max(2, len(typed)/2) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of: " + strings.Join(known, ", ")
}
