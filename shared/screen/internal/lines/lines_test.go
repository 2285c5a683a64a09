package lines

import (
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// TestLinesEndAlikeHoweverTheyArrive holds the reader against a regular expression.
func TestLinesEndAlikeHoweverTheyArrive(t *testing.T) {
	random := rand.New(rand.NewPCG(26, 0))
	for range 3000 {
		var content string
		for range random.IntN(12) {
			content += []string{"a", "é", "\r", "\n", "\r\n"}[random.IntN(5)]
		}
		for keepsCR, line := range map[bool]*regexp.Regexp{false: anyEnding, true: endingInLF} {
			var want []string
			for _, match := range line.FindAllStringSubmatch(content, -1) {
				if match[0] != "" {
					want = append(want, match[1], match[2])
				}
			}
			for _, input := range []io.Reader{strings.NewReader(content), iotest.OneByteReader(strings.NewReader(content))} {
				var got []string
				in := NewReader(input, "")
				in.KeepsCR = keepsCR
				for l, ok := in.Next(); ok; l, ok = in.Next() {
					got = append(got, string(l.Text), l.Ending)
				}
				if !slices.Equal(got, want) {
					t.Fatalf("%q, keeping CR %t: got %q, want %q", content, keepsCR, got, want)
				}
			}
		}
	}
}

var anyEnding, endingInLF = regexp.MustCompile(`([^\r\n]*)(\r\n|\r|\n|$)`), regexp.MustCompile(`([^\n]*?)(\r\n|\n|\r$|$)`)
