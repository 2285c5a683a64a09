package loads

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file says what the table has of one generation.

const landedColumn = "landed_at"

var columns = schema.Schema{
	{Name: "source", Type: schema.String},
	{Name: "file", Type: schema.String, Description: "The object's name"},
	{Name: "generation", Type: schema.Int64},
	{Name: "dt", Type: schema.Date, Description: "The day in its name"},
	{Name: "state", Type: schema.String, Description: "What became of it, such as merged, held or pending"},
	{Name: landedColumn, Type: schema.Timestamp},
	{Name: "committed_at", Type: schema.Timestamp, Description: "When its batch ended"},
	{Name: "rows_read", Type: schema.Int64, Description: "The sum of the other counts of rows"},
	{Name: "rows_inserted", Type: schema.Int64},
	{Name: "rows_updated", Type: schema.Int64},
	{Name: "rows_deleted", Type: schema.Int64},
	{Name: "rows_superseded", Type: schema.Int64},
	{Name: "rows_filtered", Type: schema.Int64},
	{Name: "rows_expired", Type: schema.Int64},
	{Name: "rows_erased", Type: schema.Int64},
	{Name: "rows_rejected", Type: schema.Int64},
	{Name: "rows_unsplit", Type: schema.Int64, Description: "Good rows that BigQuery counted only together with other files'"},
	{Name: "open_errors", Type: schema.Int64, Description: "Its unresolved error records"},
	{Name: "error_kind", Type: schema.String, Description: "Its first error, without the line or any value"},
	{Name: "error_line", Type: schema.Int64},
	{Name: "batch", Type: schema.Int64},
	{Name: "batch_files", Type: schema.Int64, Description: "How many files share batch_bytes_billed"},
	{Name: "batch_bytes_billed", Type: schema.Int64},
	{Name: "job_id", Type: schema.String},
}

type row struct {
	Source      string     `json:"source"`
	File        string     `json:"file"`
	Generation  int64      `json:"generation,string"`
	Day         civil.Date `json:"dt,omitzero"`
	State       string     `json:"state"`
	LandedAt    time.Time  `json:"landed_at"`
	CommittedAt time.Time  `json:"committed_at,omitzero"`
	*counts
	OpenErrors int64  `json:"open_errors"`
	ErrorKind  string `json:"error_kind,omitempty"`
	ErrorLine  int64  `json:"error_line,omitempty"`
	*batch
	JobID string `json:"job_id,omitempty"`
}

// counts is ledger.Counts under the table's names.
type counts struct {
	Read       int64 `json:"rows_read"`
	Inserted   int64 `json:"rows_inserted"`
	Updated    int64 `json:"rows_updated"`
	Deleted    int64 `json:"rows_deleted"`
	Superseded int64 `json:"rows_superseded"`
	Filtered   int64 `json:"rows_filtered"`
	Expired    int64 `json:"rows_expired"`
	Erased     int64 `json:"rows_erased"`
	Rejected   int64 `json:"rows_rejected"`
	Unsplit    int64 `json:"rows_unsplit"`
}

type batch struct {
	Number      int64 `json:"batch"`
	Files       int   `json:"batch_files"`
	BytesBilled int64 `json:"batch_bytes_billed"`
}

func newRow(source string, day civil.Date, object landing.Object, state string) row {
	return row{Source: source, File: object.Name, Generation: object.Generation, Day: day, State: state, LandedAt: object.Uploaded.UTC().Truncate(time.Microsecond)}
}

// done returns the row with what the ledger and the log say of its generation.
func (r row) done(v ledger.Version, of ledger.Outcome) row {
	r.OpenErrors, r.JobID, r.batch = v.OpenErrors, v.JobID, &batch{v.Batch, of.Files, of.Totals().BytesBilled}
	if v.Status != ledger.Held {
		r.CommittedAt = of.Time.UTC().Truncate(time.Microsecond)
	}
	if v.IsCounted() {
		r.counts = new(counts(v.Counts))
	}
	if len(v.Reasons) > 0 {
		r.ErrorKind, r.ErrorLine = kindOf(v.Reasons[0])
	}
	return r
}

var placeInFile = regexp.MustCompile(`^(?:refused: )?(?:line (\d+)(?: \([^)]*\))?: )?`)

// kindOf leaves out a reason's place and its advice, so that errors of one kind can be grouped. No reason holds a value.
func kindOf(reason string) (kind string, line int64) {
	place := placeInFile.FindStringSubmatch(reason)
	line, _ = strconv.ParseInt(place[1], 10, 64) // Without one it is zero.
	kind, _, _ = strings.Cut(reason[len(place[0]):], "; ")
	return kind, line
}
