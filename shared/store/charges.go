package store

import (
	"context"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
)

// Terms are the settings of the work bucket that decide what its copies cost. The zero value is those of a new deployment.
type Terms struct {
	MultiRegion bool
	SoftDelete  time.Duration
}

// ReadTerms returns those of the work bucket. One that cannot be looked at is taken for that of a new deployment.
func ReadTerms(ctx context.Context, env *cloud.Env) Terms {
	attrs, err := env.Storage.Bucket(env.Config.WorkBucket).Attrs(ctx)
	if err != nil {
		return Terms{}
	}
	terms := Terms{MultiRegion: strings.EqualFold(attrs.LocationType, "multi-region")}
	if attrs.SoftDeletePolicy != nil {
		terms.SoftDelete = attrs.SoftDeletePolicy.RetentionDuration
	}
	return terms
}

// Use is what some batches do in the work bucket.
type Use struct {
	Files, Batches float64
	// Written is the size of their copies, and Read how much of those their jobs read.
	Written, Read float64
}

// List prices in USD of Standard storage in North America.
const (
	perWrite, perMultiRegionWrite = 0.005 / 1000, 0.01 / 1000
	perRead                       = 0.0004 / 1000
	perGiBMonth                   = 0.02
	perMultiRegionGiBMonth        = 0.026
	// perGiBMoved is charged in a multi-region both for replicating a write and for a read.
	perGiBMoved = 0.02
)

// The calls for a file and for a batch, as BenchmarkAFileInACrowdedDay and BenchmarkBurstOfAThousandFiles count them. A listing is priced as a write.
const (
	writesPerFile, readsPerFile   = 6, 16
	writesPerBatch, readsPerBatch = 6, 10
)

// Price is the charge in USD.
func (t Terms) Price(use Use) float64 {
	const gib, month = 1 << 30, 30 * 24 * time.Hour
	write, kept, moved := perWrite, perGiBMonth, 0.0
	if t.MultiRegion {
		write, kept, moved = perMultiRegionWrite, perMultiRegionGiBMonth, perGiBMoved
	}
	calls := write*(use.Files*writesPerFile+use.Batches*writesPerBatch) + perRead*(use.Files*readsPerFile+use.Batches*readsPerBatch)
	return calls + (use.Written*kept*t.SoftDelete.Hours()/month.Hours()+(use.Written+use.Read)*moved)/gib
}
