package watchdog

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/phrase"
)

var (
	// quotedCommand matches a command that another function's message suggests. It takes plain words
	// only, because such a message may also quote an object's name.
	quotedCommand = regexp.MustCompile("`freshet((?: [\\w-]+)+)`")
)

// command formats a command of the CLI for the pipeline that is being checked.
func (c *checker) command(args ...string) string {
	words := []string{"freshet"}
	for _, arg := range args {
		if arg != "--cloud" {
			words = append(words, phrase.ShellWord(arg))
		}
	}
	if c.ConfigPath != "" {
		words = append(words, "--config", phrase.ShellWord(c.ConfigPath))
	}
	if c.Deployed {
		words = append(words, "--cloud")
	}
	return strings.Join(words, " ")
}

// relay completes the commands in another function's message.
func (c *checker) relay(message string) string {
	return quotedCommand.ReplaceAllStringFunc(message, func(quoted string) string {
		return "`" + c.command(strings.Fields(quotedCommand.FindStringSubmatch(quoted)[1])...) + "`"
	})
}

// trace is the command that says what became of an object.
func (c *checker) trace(object string) string {
	if strings.HasPrefix(object, "-") {
		object = "gs://" + c.Config.Bucket + "/" + object
	}
	return c.command("trace", object)
}

func (c *checker) formatTime(t time.Time) string {
	return t.In(c.Config.Timezone.Location()).Format("2006-01-02 15:04 MST")
}

func (c *checker) age(t time.Time) string { return span(c.now.Sub(t)) }

// span describes a length of time in its two largest units.
func span(d time.Duration) string {
	minutes := int(max(d, 0) / time.Minute)
	switch hours := minutes / 60; {
	case hours >= 48:
		return strings.TrimSuffix(fmt.Sprintf("%dd %dh", hours/24, hours%24), " 0h")
	case hours > 0:
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", hours, minutes%60), " 0m")
	}
	return fmt.Sprintf("%dm", minutes)
}

// few lists the first items, and counts the rest.
func few(items []string) string {
	const shown = 4
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
