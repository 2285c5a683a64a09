// Package page draws the Watchdog's view as one self-contained HTML page.
package page

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/phrase"
)

//go:embed page.html page.css
var files embed.FS

//go:embed page.js
var script string

// Page is what is shown.
type Page struct {
	// Refresh, if set, has the page fetch itself again at that interval.
	Refresh time.Duration
	// BackupCosts are each backup's monthly costs, by name.
	BackupCosts map[string]*BackupCost
	// Flags complete the commands that the page suggests.
	Flags finding.Flags

	Config    *config.Config
	Report    watchdog.Report
	Sandboxed bool
	// Wide and Narrow are the same graph, laid out for a desk and for a phone.
	Wide, Narrow drawing
	Activity     activity
	Storage      storage
}

// BackupCost is what a backup is forecast to cost in a month, once its copies have filled the time-travel window.
type BackupCost struct{ TotalUSD, LiveUSD, RetainedUSD, TransferUSD float64 }

// Gather adds the recent batches and the last storage audit to a report. A part that cannot be read says so.
func Gather(ctx context.Context, env *cloud.Env, report watchdog.Report) Page {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	nodes := graphOf(env.Config, report)
	return Page{
		Config: env.Config, Report: report, Sandboxed: env.Sandboxed, Wide: drawWide(nodes), Narrow: drawNarrow(nodes),
		Activity: readActivity(ctx, env), Storage: readStorage(ctx, env),
	}
}

// Render writes the page.
func (p Page) Render(w io.Writer) error {
	formatTime := func(t time.Time) string { return t.In(p.Config.Timezone.Location()).Format("2006-01-02 15:04") }
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"formatTime": formatTime, "count": humanize.Comma, "glyph": glyph, "anchor": anchor, "prose": prose, "concerns": concerns, "state": stateOf,
		"size":    func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
		"words":   inWords,
		"counted": phrase.Counted[int64], "countedInt": phrase.Counted[int], "dollars": phrase.Dollars,
		"statementIn": statementIn, "withoutStatement": withoutStatement,
		"command": func(words ...string) string { return p.Flags.Complete(finding.NewCommand(words...)) },
		// The page's age goes by the real clock, whatever the sandbox's says.
		"madeAt":     func() int64 { return time.Now().UnixMilli() },
		"script":     func() template.JS { return template.JS(script) }, //nolint:gosec // It is the page's own.
		"scriptHash": func() string { sum := sha256.Sum256([]byte(script)); return base64.StdEncoding.EncodeToString(sum[:]) },
	}).ParseFS(files, "page.html", "page.css")
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// inBackticks also matches a quoted name, whose backticks are its own.
var inBackticks = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + "`([^`]+)`")

// prose escapes a message, and sets what it has in backticks as code.
func prose(message string) template.HTML {
	var html strings.Builder
	done := 0
	for _, at := range inBackticks.FindAllStringSubmatchIndex(message, -1) {
		if at[2] >= 0 {
			html.WriteString(template.HTMLEscapeString(message[done:at[0]]) + "<code>" + template.HTMLEscapeString(message[at[2]:at[3]]) + "</code>")
			done = at[1]
		}
	}
	return template.HTML(html.String() + template.HTMLEscapeString(message[done:])) //nolint:gosec // It has just been escaped.
}

// statementIn returns the SQL with which a finding's message ends, if any. It is set apart, so that it can be copied whole.
func statementIn(found finding.Finding) string {
	if strings.HasSuffix(found.Message, " ("+found.Statement+")") {
		return found.Statement
	}
	return ""
}

func withoutStatement(found finding.Finding) string {
	return strings.TrimSuffix(found.Message, " ("+found.Statement+")")
}

// glyph gives each state a shape, so that none rests on colour.
func glyph(state watchdog.State) string {
	return map[watchdog.State]string{watchdog.Fresh: "✓", watchdog.Stale: "✕", watchdog.StaleUpstream: "↳", watchdog.Unknown: "?", attention: "!"}[state]
}

func anchor(id watchdog.ID) string { return string(id.Layer) + "-" + id.Name }
