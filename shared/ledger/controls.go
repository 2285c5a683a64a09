package ledger

import (
	"context"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/store"
)

// Everything stands for all sources in Controls.
const Everything = "*"

// Controls are an operator's standing orders.
type Controls struct {
	// Paused says, by source or for Everything, whether merging is held.
	Paused map[string]bool `json:"paused,omitempty"`
	// MutedUntil silences alerts by name.
	MutedUntil map[string]time.Time `json:"muted_until,omitempty"`

	pausedByConfig bool
}

// ReadControls returns the orders in force.
func ReadControls(ctx context.Context, env *cloud.Env) (Controls, error) {
	controls, _, err := store.Read[Controls](ctx, store.Root(env), "controls.json")
	controls.pausedByConfig = env.Config.Paused
	return controls, err
}

// UpdateControls changes the orders.
func UpdateControls(ctx context.Context, env *cloud.Env, change func(*Controls)) error {
	_, err := store.Update(ctx, store.Root(env), "controls.json", func(c *Controls) bool {
		if c.Paused == nil {
			c.Paused = map[string]bool{}
		}
		if c.MutedUntil == nil {
			c.MutedUntil = map[string]time.Time{}
		}
		change(c)
		return true
	})
	return err
}

// IsPaused applies the most specific order: the source's own, the one for all, then `paused` in the configuration.
func (c Controls) IsPaused(source string) bool {
	for _, name := range []string{source, Everything} {
		if paused, ordered := c.Paused[name]; ordered {
			return paused
		}
	}
	return c.pausedByConfig
}
