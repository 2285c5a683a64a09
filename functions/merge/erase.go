package merge

import (
	"context"

	"github.com/freshet-data/freshet/functions/merge/internal/repair"
)

type (
	// Erasure is one that has been surveyed.
	Erasure = repair.Erasure
	// TableRows and FileRows count its rows.
	TableRows = repair.TableRows
	FileRows  = repair.FileRows
)

// BadErasure is the code of a request that names a wrong column or value.
const BadErasure = repair.BadErasure

// SurveyErasure finds the rows that have one of the values in a column, and changes nothing.
func (m *Merger) SurveyErasure(ctx context.Context, column string, values []string) (*Erasure, error) {
	surveyed, err := repair.SurveyErasure(ctx, m.engine(), column, values)
	return surveyed, m.named(err)
}

// Erase removes them for good.
func (m *Merger) Erase(ctx context.Context, surveyed *Erasure) error {
	return m.named(surveyed.Order(ctx))
}
