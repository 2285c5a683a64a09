package meaning

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"math"
	"strconv"
	"time"

	"github.com/freshet-data/freshet/shared/schema"
)

// Delivery holds what is needed to compare the rows of one delivery with those of another. It takes screened rows as an io.Writer.
type Delivery struct {
	// Follows says that the delivery before it in the sample is the one before it in the feed.
	Follows bool
	// partial says that only some of its rows were read.
	partial bool

	columns schema.Schema
	// names are those of the columns in a screened row.
	names []string
	// hashes and ranks have a list for each column. NULL has the hash zero, and a value without an order the rank NaN.
	hashes [][]uint64
	ranks  [][]float64
	rows   int
	rest   []byte
}

var seed = maphash.MakeSeed()

// NewDelivery takes the columns that are compared, which are among the declared ones.
func NewDelivery(columns, declared schema.Schema) *Delivery {
	d := &Delivery{columns: columns, hashes: make([][]uint64, len(columns)), ranks: make([][]float64, len(columns))}
	for _, f := range columns {
		d.names = append(d.names, declared.LeanName(f))
	}
	return d
}

// MaxRows is how many of a delivery's rows are compared, and maxValues the same for a wide table.
const (
	MaxRows   = 50_000
	maxValues = 2_000_000
)

func (d *Delivery) Write(data []byte) (int, error) {
	if d.partial = d.partial || d.isFull(); d.isFull() {
		return len(data), nil
	}
	d.rest = append(d.rest, data...)
	end := bytes.LastIndexByte(d.rest, '\n') + 1
	for line := range bytes.Lines(d.rest[:end]) {
		var row map[string]json.RawMessage
		if err := json.Unmarshal(line, &row); err != nil {
			return 0, err
		}
		d.add(row)
	}
	d.rest = d.rest[end:]
	return len(data), nil
}

// EndFile drops a row that was cut off where the reading of a file stopped.
func (d *Delivery) EndFile(isPartial bool) { d.rest, d.partial = nil, d.partial || isPartial }

func (d *Delivery) isFull() bool { return d.rows >= MaxRows || d.rows*len(d.columns) >= maxValues }

func (d *Delivery) add(row map[string]json.RawMessage) {
	for i, f := range d.columns {
		hash, value := uint64(0), row[d.names[i]]
		if value != nil {
			hash = maphash.Bytes(seed, value)
		}
		if d.hashes[i] = append(d.hashes[i], hash); hasOrder(f) {
			d.ranks[i] = append(d.ranks[i], rankOf(f.Type, string(bytes.Trim(value, `"`))))
		}
	}
	d.rows++
}

func hasOrder(f schema.Field) bool {
	return f.Mode != schema.Repeated && (f.Type == schema.Int64 || isTime(f))
}

func isTime(f schema.Field) bool { return f.Mode != schema.Repeated && f.Type.Temporal() }

var layouts = map[schema.Type]string{schema.Date: time.DateOnly, schema.DateTime: time.DateTime, schema.Timestamp: time.RFC3339}

func rankOf(t schema.Type, text string) float64 {
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return n
	} else if at, err := time.Parse(layouts[t], text); err == nil {
		return float64(at.UnixMicro())
	}
	return math.NaN()
}

// hashOf joins the values of some columns in one row.
func (d *Delivery) hashOf(row int, columns []int) (hash uint64) {
	for _, column := range columns {
		hash = maphash.Comparable(seed, [2]uint64{hash, d.hashes[column][row]})
	}
	return hash
}

// index finds a row by the values of some columns.
func (d *Delivery) index(columns []int) map[uint64]int {
	rows := make(map[uint64]int, d.rows)
	for row := range d.rows {
		rows[d.hashOf(row, columns)] = row
	}
	return rows
}

func (d *Delivery) isUnique(columns []int) bool {
	seen := map[uint64]bool{}
	for row := range d.rows {
		hash := d.hashOf(row, columns)
		if seen[hash] {
			return false
		}
		seen[hash] = true
	}
	return true
}
