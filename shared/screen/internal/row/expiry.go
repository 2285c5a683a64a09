package row

import (
	"bytes"
	"slices"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
)

// expiry tells the rows that are older than `keep`.
type expiry struct {
	// isWhole says that the file's day has expired, and dropsErrors that the error records of its upload have.
	isWhole, dropsErrors bool
	// partition is nil unless rows expire by a column of theirs. FirstKept is a day as that column's values start.
	partition *Column
	firstKept string
}

func newExpiry(r *Row) expiry {
	if r.Horizon.Rows.IsZero() {
		return expiry{}
	}
	return expiry{r.Source.FileHasExpired(r.Day, r.Horizon), r.Horizon.DropsErrorsOf(r.Object.Uploaded), r.column(r.Source.PartitionBy), r.Horizon.Rows.String()}
}

// takes judges the row that has been filled. A bad one goes if its day could be read, or its error record would be too old.
func (e *expiry) takes(r *Row) bool {
	if e.firstKept == "" {
		return false
	}
	return e.isWhole || e.hasOldDay(r) || e.dropsErrors && r.IsFaulty() && r.excuse == ""
}

func (e *expiry) hasOldDay(r *Row) bool {
	value := r.valueOf(e.partition)
	if value == nil || r.isBroken() || slices.Contains(r.faultyFields, e.partition.Name) {
		return false
	}
	day := bytes.TrimPrefix(value, []byte{'"'})
	return convert.IsISODate(day) && string(day[:len(e.firstKept)]) < e.firstKept
}
