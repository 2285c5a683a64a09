package watchdog

import (
	"fmt"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/finding"
)

// command formats a command of the CLI for the pipeline that is being checked.
func (c *checker) command(args ...string) string { return c.complete(finding.NewCommand(args...)) }

// flags point a command at that pipeline.
func (c *checker) flags() finding.Flags {
	return finding.Flags{ConfigPath: c.ConfigPath, Cloud: c.Deployed}
}

func (c *checker) complete(command finding.Command) string { return c.flags().Complete(command) }

// describe writes another function's error: from its parts if it has them, and else as its text.
func (c *checker) describe(text string, detail finding.Error) string {
	if detail.Cause == "" {
		return text
	}
	return detail.Describe(c.complete)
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
