package engine

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/shared/ledger"
)

// swapLooks is how often one call looks for the table that a swap has made.
const swapLooks = 3

// swappedIn returns that table, or nil if someone has dropped it since. Until it shows, the batch must stay open:
// the ledger would keep the old table's creation time, and take the new table for someone else's.
func (e *Engine) swappedIn(ctx context.Context, batch ledger.Batch, outcome ledger.Outcome) (*bigquery.TableMetadata, error) {
	backoff := gax.Backoff{Initial: 100 * time.Millisecond, Max: time.Second, Multiplier: 10}
	for looks := 1; ; looks++ {
		table, err := e.Warehouse.Table(ctx, batch.After.Table)
		if err != nil || !plan.AwaitsSwapped(batch, outcome, table) {
			return table, err
		} else if looks == swapLooks {
			return nil, fmt.Errorf("BigQuery does not show the rebuilt table %s yet; the next call will look again", batch.After.Table)
		}
		if err := gax.Sleep(ctx, backoff.Pause()); err != nil {
			return nil, err
		}
	}
}
