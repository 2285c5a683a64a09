// Package page draws the Watchdog's view as one self-contained HTML page, without scripts.
package page

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
)

//go:embed page.html page.css
var files embed.FS

// Page is what is shown.
type Page struct {
	// Refresh, if set, has the browser load the page again at that interval.
	Refresh time.Duration

	Config    *config.Config
	Report    watchdog.Report
	Sandboxed bool
	// Wide and Narrow are the same graph, laid out for a desk and for a phone.
	Wide, Narrow drawing
	Calendars    []calendar
	Activity     activity
	Storage      storage
}

// Gather adds recent merges and the last storage audit to a report. A part that cannot be read says so.
func Gather(ctx context.Context, env *cloud.Env, report watchdog.Report) Page {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	nodes := graphOf(env.Config, report)
	p := Page{
		Config: env.Config, Report: report, Sandboxed: env.Sandboxed, Wide: drawWide(nodes), Narrow: drawNarrow(nodes),
		Activity: readActivity(ctx, env), Storage: readStorage(ctx, env),
	}
	for _, row := range report.Layers {
		if len(row.Days) > 0 {
			p.Calendars = append(p.Calendars, drawCalendar(row))
		}
	}
	return p
}

// Render writes the page.
func (p Page) Render(w io.Writer) error {
	formatTime := func(t time.Time) string { return t.In(p.Config.Timezone.Location()).Format("2006-01-02 15:04") }
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"formatTime": formatTime, "count": humanize.Comma, "glyph": glyph, "anchor": anchor,
		"size":  func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
		"words": func(state watchdog.State) string { return strings.ReplaceAll(string(state), "_", " ") },
	}).ParseFS(files, "page.html", "page.css")
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}

// Causes are the layers that need a person.
func (p Page) Causes() []watchdog.Row {
	return slices.Concat(p.Report.In(watchdog.Stale), p.Report.In(watchdog.Unknown))
}

// State is the worst of the layers'.
func (p Page) State() watchdog.State {
	if causes := p.Causes(); len(causes) > 0 {
		return causes[0].State
	}
	return watchdog.Fresh
}

// Headline is the verdict in a few words.
func (p Page) Headline() string {
	stale, unknown := p.Report.In(watchdog.Stale), p.Report.In(watchdog.Unknown)
	switch {
	case len(stale) == 1:
		return stale[0].String() + " is stale"
	case len(stale) > 1:
		return fmt.Sprintf("%d layers are stale", len(stale))
	case len(unknown) == 1:
		return unknown[0].String() + " could not be checked"
	case len(unknown) > 1:
		return fmt.Sprintf("%d layers could not be checked", len(unknown))
	}
	return "Every layer is fresh"
}

// glyph gives each state a shape, so that none rests on colour.
func glyph(state watchdog.State) string {
	return map[watchdog.State]string{watchdog.Fresh: "✓", watchdog.Stale: "✕", watchdog.StaleUpstream: "↳", watchdog.Unknown: "?"}[state]
}

func anchor(id watchdog.ID) string { return string(id.Layer) + "-" + id.Name }
