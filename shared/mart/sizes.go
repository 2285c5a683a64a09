package mart

import (
	"context"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/store"
)

// Builds reads the marts' log for the sizes that builds have left. Backup holds the tables against them.
type Builds struct{ log store.Log[step, outcome] }

// OpenBuilds returns the pipeline's builds.
func OpenBuilds(env *cloud.Env) Builds { return Builds{openLog(env)} }

// LogEnd is where the marts' log stands.
type LogEnd struct {
	// Step is the last step that has ended.
	Step int64
	// Busy names the mart or source of the step under way, if there is one.
	Busy string
	// Built holds each mart's last good build.
	Built map[string]Build
}

// End reads the end of the log in two calls.
func (b Builds) End(ctx context.Context) (LogEnd, error) {
	h, err := b.log.Head(ctx)
	end := LogEnd{Step: position(h), Built: map[string]Build{}}
	if h.Open != nil {
		end.Busy = h.Open.Node
	}
	for name, record := range stateOf(h) {
		if record.Built != nil {
			end.Built[name] = *record.Built
		}
	}
	return end, err
}

// NamedBuild is a good build of the named mart. If it is purged, it stands for that step.
type NamedBuild struct {
	Mart string
	Build
}

// Between returns the good builds among the steps from first to last, oldest first.
func (b Builds) Between(ctx context.Context, first, last int64) ([]NamedBuild, error) {
	outcomes, err := b.log.Outcomes(ctx, first, last)
	var builds []NamedBuild
	for _, ended := range outcomes {
		if built := ended.State[ended.Node].Built; built != nil && (built.Step != ended.Previous || ended.Task == EraseTask && len(ended.Jobs) > 0 && ended.Jobs[0].Deleted > 0) {
			builds = append(builds, NamedBuild{ended.Node, *built})
		}
	}
	return builds, err
}
