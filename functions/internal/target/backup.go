package target

import (
	"context"
	"net/http"
	"time"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/shared/cloud"
)

// backup answers Cloud Scheduler, whose retries repeat the scheduled time of the first attempt.
func (in Instance) backup(w http.ResponseWriter, r *http.Request) {
	tick, _ := time.Parse(time.RFC3339, r.Header.Get("X-CloudScheduler-ScheduleTime")) // Without it, the clock will do.
	in.call(w, r, Backup, func(ctx context.Context, env *cloud.Env) error {
		// The rest of the time is for the audit before a run and the verification after it.
		_, err := backup.Run(ctx, env, backup.Request{Tick: tick, Wait: env.Config.Timeouts.Function.Std() / 3})
		return err
	})
}
