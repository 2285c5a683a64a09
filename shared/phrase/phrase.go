// Package phrase formats counts and shell words the same way in the CLI and in alerts.
package phrase

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize/english"
)

// Counted is a count with its noun, such as "1 file" or "2,000 files".
func Counted[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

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
