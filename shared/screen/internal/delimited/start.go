package delimited

import (
	"bytes"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/screen/internal/lines"
)

// This file looks at the first lines of a file, before its delimiter and its header are known.

// HeaderSearch is how many lines may be a title above the header.
const HeaderSearch = 30

// UsualDelimiters are tried where the source states none.
var UsualDelimiters = []string{",", ";", "\t", "||", "|"}

// FirstLines reads the lines that may be the header, from the first that is not empty.
func FirstLines(input *lines.Reader, delimiter string) []lines.Line {
	var found []lines.Line
	for size := 0; len(found) < HeaderSearch && size < 1<<20; {
		next, ok := input.Next()
		if !ok {
			break
		}
		if len(found) > 0 || len(bytes.Trim(next.Text, " \t\""+delimiter)) > 0 {
			found, size = append(found, next.Clone()), size+len(next.Raw)
		}
	}
	return found
}

// SplitAt cuts the record that starts on one of those lines. It reports false if its quoting is broken.
func SplitAt(reading config.Reading, candidates []lines.Line, index int, delimiter string) ([]Cell, bool) {
	trial := newSplitter(inputOf(candidates[index+1:]...), reading, delimiter)
	_, err := trial.split(candidates[index])
	return trial.cells, err == nil
}

// inputOf returns a reader that has only these lines.
func inputOf(only ...lines.Line) *lines.Reader {
	input := lines.NewReader(strings.NewReader(""), "")
	input.HandBack(only...)
	return input
}

// ExcelSeparator reads a first line such as sep=;.
func ExcelSeparator(first lines.Line) (string, bool) {
	declared, found := strings.CutPrefix(strings.Trim(string(first.Text), `"`), "sep=")
	return declared, found && len(declared) == 1
}
