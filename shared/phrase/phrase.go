// Package phrase spells counts and shell words the same way in the CLI and in alerts.
package phrase

import (
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// Counted is a count with its noun, such as "1 file" or "2 files".
func Counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "ch") {
		noun += "e"
	}
	return humanize.Comma(int64(n)) + " " + noun + "s"
}

var plainWord = regexp.MustCompile(`^[\w./=:@+-]+$`)

// ShellWord quotes text for a POSIX shell, if it needs it.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
