package target

import (
	"context"
	"net/http"
	"strings"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/notify"
)

func (in Instance) watchdog(w http.ResponseWriter, r *http.Request) {
	in.call(w, r, Watchdog, func(ctx context.Context, env *cloud.Env) error {
		// A secret that was stored with `echo` ends in a line break.
		return watchdog.Run(ctx, env, strings.TrimSpace(in.Getenv(notify.URLVariable)))
	})
}
