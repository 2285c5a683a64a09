// Package report has what the screen says of a file. The ledger stores these types.
package report

import (
	"slices"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
)

// KeptNames bounds each list of fields in a summary.
const KeptNames = 50

// Summary is what the screen has learned of a file.
type Summary struct {
	Rows       int64             `json:"rows,omitempty"`
	Rejected   int64             `json:"rejected,omitempty"`
	Partitions schema.Partitions `json:"partitions,omitzero"`
	// Tombstones counts the records that hold no row: a bare null or, in an envelope, a heartbeat, a mark or a change of another table.
	Tombstones int64 `json:"tombstones,omitempty"`
	// Expired counts the rows that are older than `keep`. IsUnread says that the file's day is, so that it was not even read.
	Expired  int64 `json:"expired,omitempty"`
	IsUnread bool  `json:"unread,omitempty"`
	// Erased counts the rows that an order has erased. ErasedKeys has those of their keys that no order has yet, and ErasedIn their partitions.
	Erased     int64          `json:"erased,omitempty"`
	ErasedKeys []erasure.Hash `json:"erased_keys,omitempty"`
	ErasedIn   schema.Region  `json:"erased_in,omitzero"`
	// Skipped counts the lines of its footer.
	Skipped int64 `json:"skipped,omitempty"`
	// Doubts counts those of Rows that are bad unless BigQuery finds that their excuse holds.
	Doubts int64 `json:"doubts,omitempty"`
	// EventTime is the greatest value of the source's event_time column.
	EventTime time.Time `json:"event_time,omitzero"`
	// EventTimes are its greatest distinct values, greatest first.
	EventTimes []time.Time `json:"event_times,omitempty"`
	// RejectedLines is a digest of the numbers of the rejected lines.
	RejectedLines uint64 `json:"rejected_lines,omitempty"`
	// Unknown names the first fields that were ignored because they are not declared.
	Unknown []string `json:"unknown,omitempty"`
	// OfRecords says that only the rows of error records were read, which max_bad_share does not judge.
	OfRecords bool `json:"of_records,omitempty"`
	// Absent names the first declared columns that no record of the file has, apart from those marked often_absent.
	Absent []string `json:"absent,omitempty"`
	// Unstated takes the place of Absent where every row may lack them: as a delete, or as a partial update.
	Unstated []string `json:"unstated,omitempty"`
	Fill     Fill     `json:"fill,omitempty"`
	Feed     Feed     `json:"feed,omitzero"`
	// KeyFilled says that rows with a NULL in their key have been rejected.
	KeyFilled bool `json:"key_filled,omitempty"`
	// Keys is set for a source that has a RangedKey. If its partition column is computed, they are all in one range.
	Keys KeyRanges `json:"keys,omitzero"`
	// Padded names the first field that had spaces around a value, unless the source says what to do with them.
	Padded string `json:"padded,omitempty"`
	// Reasons explains the first rejected rows.
	Reasons []private.Text `json:"reasons,omitempty"`
	// Misread is what the Source table must leave out.
	Misread Misreading `json:"misread,omitzero"`
	// Discovered types the unknown fields, under `unknown_fields: add`.
	Discovered schema.Schema `json:"-"`
}

// LetGo counts the rows that are neither loaded nor rejected, because someone has asked for that.
func (s Summary) LetGo() int64 { return s.Expired + s.Erased }

// Refusal is the error for a file of which no row may be loaded. Whatever was written is void.
type Refusal struct{ Reason private.Text }

func (r *Refusal) Error() string { return r.Reason.String() }

func (r *Refusal) Unwrap() error { return r.Reason }

// Refuse returns a *Refusal.
func Refuse(format string, args ...any) error { return &Refusal{private.Sprintf(format, args...)} }

// Payload is a rejected row as the error table keeps it.
type Payload struct {
	Line   int64
	Header string
	Bytes  []byte
	// Typed stands in for Bytes if BigQuery rejected the row. TypedAs is the fingerprint that it was read under.
	Typed, TypedAs string
}

// OtherItems ends the name under which the items of an array that `from` does not read are an undeclared field.
const OtherItems = "[]"

// MayHaveRenamed reports whether the file lacks the column, and has fields that may be it under another name.
func (s Summary) MayHaveRenamed(column string) bool {
	top, _, _ := strings.Cut(column, ".")
	return len(s.Unknown) > 0 && (slices.Contains(s.Absent, column) || slices.Contains(s.Absent, top))
}

// ErasedRow is a row that an order keeps out.
type ErasedRow struct {
	Line int64
	// DoubtedKey is set if only BigQuery can tell which key the row is a version of, if any. Text is then the row as a copy would have it.
	DoubtedKey erasure.Hash
	Text       []byte
}
