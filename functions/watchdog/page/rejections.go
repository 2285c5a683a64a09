package page

import (
	"fmt"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
)

// rejections are a source's open error records. They come from the ledger, because the error table
// would cost a query, and has rows that a page passed around should not show.
type rejections struct {
	Total int64
	// Files are the newest that have any.
	Files []rejectedFile
	// Query returns them all.
	Query string
}

type rejectedFile struct{ ledger.Unresolved }

// More counts the records whose reasons are not listed, if any are.
func (f rejectedFile) More() int64 {
	if len(f.Reasons) == 0 {
		return 0
	}
	return f.OpenErrors - int64(len(f.Reasons))
}

// InOtherFiles counts the records of the files that are not listed.
func (r rejections) InOtherFiles() int64 {
	for _, file := range r.Files {
		r.Total -= file.OpenErrors
	}
	return r.Total
}

// rejectionsOf returns nil for a lake layer that has none.
func rejectionsOf(cfg *config.Config, lake watchdog.Row) *rejections {
	if lake.OpenErrors == 0 {
		return nil
	}
	open := &rejections{Total: lake.OpenErrors, Query: fmt.Sprintf("SELECT file, line, errorMessage FROM %s WHERE resolved_at IS NULL", cfg.Sources[lake.Name].ErrorsID())}
	for _, file := range lake.Unresolved[:min(len(lake.Unresolved), shown)] {
		open.Files = append(open.Files, rejectedFile{file})
	}
	return open
}
