package intake

import (
	"context"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen"
)

// copyOutWhole is copyOut for a whole file. That may count as an arrival, so it needs the checksum by which a repeat is known.
func (in Intake) copyOutWhole(ctx context.Context, file landing.File, pass func(screen.Job) (screen.Summary, error)) (screened ledger.Screened, err error) {
	if file.Object, err = in.Landing.WithChecksum(ctx, file.Object); err != nil {
		return screened, err
	}
	return in.copyOut(ctx, file, pass)
}
