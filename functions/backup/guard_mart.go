package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/schema"
)

// checkMarts holds the marts' tables against the sizes that their builds have left.
func (g *guard) checkMarts(ctx context.Context) error {
	marts := map[schema.TableID]*config.Mart{}
	for _, m := range g.config.MartList() {
		if g.covers(m.ID) && m.Kind != config.ViewMart {
			marts[m.ID] = m
		}
	}
	if len(marts) == 0 {
		return nil
	}
	end, err := g.builds.End(ctx)
	if err != nil {
		return err
	}
	tables, err := g.readEach(ctx, slices.Collect(maps.Keys(marts)))
	if err != nil {
		return err
	}
	again, err := g.builds.End(ctx)
	if err != nil {
		return err
	}
	known := knownBuilds{}
	for name, build := range end.Built {
		known[buildID{name, build.Step}] = build
	}
	for id, m := range marts {
		g.accounts[id.Table] = g.openMartAccount(m, end, known, tables[id])
	}
	if err := g.enterBuilds(ctx, marts, known, end.Step); err != nil {
		return err
	}

	for id, m := range marts {
		table, repair := tables[id], restoreIt
		building := end.Busy == m.Name || again.Busy == m.Name || again.Built[m.Name].Step != end.Built[m.Name].Step ||
			again.Built[m.Name].Purge.Step != end.Built[m.Name].Purge.Step
		if recomputes(m.Kind) {
			repair = buildAgain(m)
		}
		g.count(id, table, building)
		if !m.Kind.Accumulates() || g.checkOldRows(id, table) {
			g.judge(id, table, repair)
		}
	}
	return g.checkUpstream(ctx, marts)
}

func buildAgain(m *config.Mart) finding.Remedy {
	return finding.Remedy{Text: "build it again with {next}", Next: finding.NewCommand("build", m.Name)}
}

type buildID struct {
	mart string
	step int64
}

type knownBuilds map[buildID]mart.Build

// origin is a digest of what a build was made from. It looks through the marts that the build read,
// since building those again from the same rows changes nothing.
func (k knownBuilds) origin(build mart.Build) string {
	digest := sha256.New()
	fmt.Fprintln(digest, build.Recipe, build.Day, build.Expires.Unix())
	for _, name := range slices.Sorted(maps.Keys(build.Inputs)) {
		version := build.Inputs[name]
		if input, found := k[buildID{name, version.Number}]; found && input.Step < build.Step {
			fmt.Fprintln(digest, name, k.origin(input))
		} else {
			fmt.Fprintln(digest, name, version.Number, version.Mark)
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

// openMartAccount returns a mart's stored account. Without one, it starts from the last build,
// which must have left a mart that keeps its rows no smaller than its copy.
func (g *guard) openMartAccount(m *config.Mart, end mart.LogEnd, known knownBuilds, table *bigquery.TableMetadata) *account {
	if stored, found := g.stored[m.ID.Table]; found && stored.Through <= end.Step {
		return new(account(stored))
	}
	a := &account{Through: end.Step, Rows: g.copyOf(m.ID).rows}
	if table != nil {
		a.Created = table.CreationTime.UTC()
	}
	last := end.Built[m.Name]
	last.RowsBefore = nil // The copy may be newer than that count.
	a.built(m.Kind, last, known.origin(last), a.Rows)
	a.Earlier = 0 // One build does not show how many of a snapshot's rows are of its last day.
	a.OneDay = a.OneDay && g.config.Today(a.Created) == last.Day
	return a
}

// enterBuilds brings the marts' accounts up to a step.
func (g *guard) enterBuilds(ctx context.Context, marts map[schema.TableID]*config.Mart, known knownBuilds, last int64) error {
	through := last
	for id := range marts {
		through = min(through, g.accounts[id.Table].Through)
	}
	for ; through < last; through += logPage {
		builds, err := g.builds.Between(ctx, through+1, min(through+logPage, last))
		if err != nil {
			return err
		}
		for _, build := range builds {
			known[buildID{build.Mart, build.Step}] = build.Build
			switch m := g.config.Marts[build.Mart]; {
			case m == nil || marts[m.ID] == nil || g.accounts[m.ID.Table].Through >= max(build.Step, build.Purge.Step):
			case build.IsPurged():
				g.accounts[m.ID.Table].erased(build.Purge.Rows)
			default:
				g.accounts[m.ID.Table].built(m.Kind, build.Build, known.origin(build.Build), g.copyOf(m.ID).rows)
			}
		}
	}
	for id := range marts {
		g.accounts[id.Table].Through = last
	}
	return nil
}
