package merge

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
)

// health keeps what the Watchdog needs to know of a source's last call.
type health struct {
	book ledger.Book
	now  func() time.Time
}

// record stores a permanent error, or clears the last one, and returns it. A transient error changes nothing.
func (h health) record(ctx context.Context, result error, also func(*ledger.Health)) error {
	if cloud.Transient(result) {
		return result
	}
	return errors.Join(result, h.book.UpdateHealth(ctx, func(health *ledger.Health) {
		health.Detail, _ = errors.AsType[finding.Error](result)
		if result == nil {
			health.Fault, health.FaultSince = "", time.Time{}
		} else {
			health.Fault, health.FaultSince = result.Error(), cmp.Or(health.FaultSince, h.now().UTC())
		}
		if also != nil {
			also(health)
		}
	}))
}
