// Package phrase formats counts and shell words the same way in the CLI and in alerts.
package phrase

import (
	"fmt"
	"math"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Counted is a count with its noun, such as "1 file" or "2,000 files".
func Counted[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

// Dollars formats a sum to the cent, and does not pass off a small one as nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "<$0.01"
	}
	cents := math.Round(usd * 100)
	return fmt.Sprintf("$%s.%02.0f", humanize.Commaf(math.Floor(cents/100)), math.Mod(cents, 100))
}

// ShellWord quotes text for a POSIX shell, if it needs it.
func ShellWord(text string) string { return shellescape.Quote(text) }

// Few lists the first items, and counts the rest.
func Few(items []string) string {
	const shown = 4
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
