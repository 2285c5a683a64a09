package bigquery

import (
	"encoding/json"
	"iter"
	"math"
	"math/big"
	"net/http"
	"strconv"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	maxPageRows  = 100_000
	maxPageBytes = 10 << 20
	// maxStoredResultBytes bounds the results that are saved with their job. Larger ones are kept in a file for a while.
	maxStoredResultBytes = 256 << 10
)

// wireRow is one row as the REST API formats it, with timestamps in microseconds.
type wireRow = json.RawMessage

// result is what a query returned.
type result struct {
	Schema *bq.TableSchema `json:"schema,omitempty"`
	Rows   []wireRow       `json:"rows,omitempty"`
	// Expired marks a result whose rows were too many to keep.
	Expired bool `json:"expired,omitempty"`
	// spool holds the rows of a large result, in place of Rows.
	spool *spool
}

func (r result) count() int64 {
	if r.spool != nil {
		return r.spool.rows
	}
	return int64(len(r.Rows))
}

// from yields the rows from one on.
func (r result) from(start int64) iter.Seq2[wireRow, error] {
	if r.spool != nil {
		return r.spool.from(start)
	}
	return func(yield func(wireRow, error) bool) {
		for _, row := range r.Rows[min(start, r.count()):] {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// readRows runs a query. Its rows go to a file once they are too many to save with the job.
func (tx *session) readRows(query string, fields []*columns.Field) (result, error) {
	found, size := result{Schema: &bq.TableSchema{Fields: fields}}, 0
	err := googlesql.VisitRows(tx.ctx, tx.conn, query, fields, func(row *bq.TableRow) error {
		// Google's own types marshal by reflection, many times slower.
		plain := wireRecord[any]{F: make([]wireCell[any], len(row.F))}
		for k, cell := range row.F {
			plain.F[k].V = cell.V
		}
		encoded, err := json.Marshal(plain)
		if err != nil {
			return err
		}
		if found.spool != nil {
			return found.spool.add(encoded)
		}
		found.Rows, size = append(found.Rows, encoded), size+len(encoded)
		if size > maxStoredResultBytes {
			found.spool, err = newSpool(tx.server.scratchDir(), found.Rows)
			found.Rows = nil
		}
		return err
	})
	if err == nil && found.spool != nil {
		err = found.spool.writer.Flush()
	}
	return found, err
}

type wireRecord[Value any] struct {
	F []wireCell[Value] `json:"f"`
}

type wireCell[Value any] struct {
	V Value `json:"v"`
}

// rowPage is the part of a result that a call asks for.
type rowPage struct {
	start, size     int64
	int64Timestamps bool
}

func requestedPage(r *http.Request) (rowPage, error) {
	query := r.URL.Query()
	page := rowPage{int64Timestamps: isSet(r, "formatOptions.useInt64Timestamp") || query.Get("formatOptions.timestampOutputFormat") == "INT64"}
	if format := query.Get("formatOptions.timestampOutputFormat"); format == "ISO8601_STRING" {
		return page, fault.Unsupported("the timestamp format %s", format)
	}
	var err error
	page.start, err = intParameter(r, "startIndex", 0)
	if err != nil {
		return page, err
	}
	page.start, err = intParameter(r, "pageToken", page.start)
	if err != nil {
		return page, err
	}
	page.size, err = intParameter(r, "maxResults", math.MaxInt64)
	page.size = min(page.size, maxPageRows)
	return page, err
}

// format returns as many of the rows as fit the page.
func (p rowPage) format(rows iter.Seq2[wireRow, error], fields []*columns.Field) ([]wireRow, error) {
	var page []wireRow
	bytes := 0
	for row, err := range rows {
		if int64(len(page)) >= p.size || bytes >= maxPageBytes {
			break
		}
		if err == nil && !p.int64Timestamps {
			row, err = inFloatSeconds(row, columns.Field{Type: "RECORD", Fields: fields})
		}
		if err != nil {
			return nil, err
		}
		page, bytes = append(page, row), bytes+len(row)
	}
	return page, nil
}

// inFloatSeconds rewrites the timestamps in a value as seconds, the REST API's default.
func inFloatSeconds(value json.RawMessage, f columns.Field) (json.RawMessage, error) {
	var err error
	switch {
	case string(value) == "null", f.Type != "RECORD" && f.Type != "TIMESTAMP":
		return value, nil
	case f.Mode == columns.Repeated:
		var items []wireCell[json.RawMessage]
		f.Mode, err = "", json.Unmarshal(value, &items)
		for i := 0; i < len(items) && err == nil; i++ {
			items[i].V, err = inFloatSeconds(items[i].V, f)
		}
		return marshalUnless(err, items)
	case f.Type == "RECORD":
		var record wireRecord[json.RawMessage]
		err = json.Unmarshal(value, &record)
		for i := 0; i < len(record.F) && err == nil; i++ {
			record.F[i].V, err = inFloatSeconds(record.F[i].V, *f.Fields[i])
		}
		return marshalUnless(err, record)
	}
	micros, err := strconv.ParseInt(string(value[1:len(value)-1]), 10, 64)
	return marshalUnless(err, big.NewRat(micros, 1e6).FloatString(6))
}

func marshalUnless[Value any](err error, value Value) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
