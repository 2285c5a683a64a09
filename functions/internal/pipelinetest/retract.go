package pipelinetest

import (
	"context"

	"github.com/freshet-data/freshet/functions/merge"
)

// Retract orders and finishes one source's retraction, as the command does.
func Retract(ctx context.Context, m *merge.Merger, request merge.Retraction) error {
	ordered, err := merge.OrderRetractions(ctx, []*merge.Merger{m}, func(*merge.Merger) merge.Retraction { return request })
	if err != nil {
		return err
	}
	return ordered.Finish(ctx, m)
}
