package backup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file tells a mart that shrank with a damaged source from one whose query gives fewer rows.

// feeder is a source's table that the backup does not copy, but that its marts are made from.
type feeder struct {
	account *account
	// sound says that it was counted, and lacks nothing.
	sound bool
}

// feederKey names a feeder's account. No table's own name has a dot.
func feederKey(id schema.TableID) string { return id.Project + "." + id.Dataset + "." + id.Table }

// checkUpstream doubts the marts that have shrunk while a source of theirs has lost rows unasked.
func (g *guard) checkUpstream(ctx context.Context, marts map[schema.TableID]*config.Mart) (err error) {
	graph, looks := mart.NewGraph(g.config), map[*config.Source]*guard{}
	for id, m := range marts {
		a, kept := g.accounts[id.Table], g.copyOf(id)
		shrunk := kept.rows > 0 && a.shrunk(kept.rows)
		var losses []doubt
		for _, node := range slices.DeleteFunc(graph.Feeders(m.Name), func(n *mart.Node) bool { return n.Kind != mart.SourceNode }) {
			if looks[node.Source] == nil {
				if looks[node.Source], err = g.lookAt(ctx, node.Source); err != nil {
					return err
				}
			}
			if loss, found := looks[node.Source].doubtOf(node.Table); found {
				losses = append(losses, loss)
			}
			if shrunk {
				g.unsettled = cmp.Or(g.unsettled, looks[node.Source].unsettled)
			}
		}
		switch a.Starved = shrunk && (a.Starved || len(losses) > 0); {
		case !a.Starved:
		case len(losses) > 0:
			repair := cmp.Or(losses[0].repair, finding.Remedy{Text: "repair that table as {next} says", Next: finding.NewCommand("status")})
			g.deferred = append(g.deferred, g.loss(id, "has shrunk while "+losses[0].Cause, repair))
		case a.Short > 0:
			g.deferred = append(g.deferred, g.loss(id, "has a past day that shrank while a source of it lacked rows", restoreIt))
		default:
			g.deferred = append(g.deferred, g.loss(id, "shrank while a source of it lacked rows", buildAgain(m)))
		}
	}
	return nil
}

// lookAt returns a guard that has judged a source. One in another dataset is held against its baselines, in place of copies.
func (g *guard) lookAt(ctx context.Context, source *config.Source) (*guard, error) {
	if g.covers(source.LakeID) {
		return g, nil
	}
	roles := rolesOf(source)
	maps.DeleteFunc(roles, func(_ schema.TableID, r role) bool { return r != lakeRole && r != historyRole })
	look, copiedAt := g.newGuard(map[string]backuplog.TableState{}), cmp.Or(g.record.CopiedAt, g.now())
	look.stored = map[string]backuplog.Account{}
	for id, r := range roles {
		stored, found := g.stored[feederKey(id)]
		if found {
			look.stored[id.Table] = stored
		} else if r == lakeRole {
			book := g.book(source.Name)
			head, err := book.Log.Head(ctx)
			if err != nil {
				return nil, err
			}
			then, err := lastBefore(ctx, book, ended(head), copiedAt)
			if err != nil {
				return nil, err
			}
			if rows := then.State.Lake().Rows; rows != nil {
				stored.Baseline = *rows
			}
		}
		if stored.Baseline > 0 {
			look.copies[id.Table] = backuplog.TableState{Rows: uint64(stored.Baseline), Modified: copiedAt}
		}
	}
	if err := look.checkSource(ctx, source, roles); err != nil {
		return nil, err
	}
	for id := range roles {
		_, inDoubt := look.doubtOf(id)
		a := look.accounts[id.Table]
		a.Baseline = look.copyOf(id).rows
		g.feeders[id] = feeder{account: a, sound: !inDoubt && look.unsettled.cause == ""}
	}
	return look, nil
}
