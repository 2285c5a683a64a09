// Package erasure has the orders to erase rows for good. An order holds hashes, and never a value.
//
// The screen applies the orders to each row that it reads, and the statements here apply them to the rows that are stored.
// Both must give a value the same text, so text.go has the two sides of that together.
package erasure

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
)

// Hash stands for what a row has in some columns. Nobody can test a guess against it without the secret.
type Hash string

// hashBytes is short, as there is a hash for each erased key, and still too long for two to be equal by chance.
const hashBytes = 12

// Order erases the rows whose columns have one of the hashes.
type Order struct {
	At time.Time `json:"at"`
	// Columns has dotted paths.
	Columns []string `json:"columns"`
	Hashes  []Hash   `json:"hashes"`
	// Lengths are those of the values, if a person has named them. Any other order has the keys or the lines of rows that had such a value.
	Lengths []int `json:"lengths,omitempty"`
	// Type is that of the column which has those values. Under another, the same file would give them other texts.
	Type schema.Type `json:"type,omitempty"`
	// Region has the partitions in which those rows were.
	Region schema.Region `json:"partitions,omitzero"`
}

// NamesValues reports whether a person has given the order.
func (o Order) NamesValues() bool { return len(o.Lengths) > 0 }

// Orders are those of one source, oldest first. None is ever taken back.
type Orders struct {
	Secret string  `json:"secret"`
	List   []Order `json:"orders"`
}

// Revision rises with each order.
func (o Orders) Revision() int { return len(o.List) }

// Blank returns no orders, under the same secret or else a new one.
func (o Orders) Blank() Orders {
	if o.Secret == "" {
		return Orders{Secret: rand.Text()}
	}
	return Orders{Secret: o.Secret}
}

// Due returns what a table that obeys a revision must be searched for. With new values that is everything,
// so that giving an order again also puts right a table which someone has restored.
func (o Orders) Due(revision int) Orders {
	if later := (Orders{o.Secret, o.List[min(revision, len(o.List)):]}); !later.NameValues() {
		return later
	}
	return o
}

// NameValues reports whether any of them does.
func (o Orders) NameValues() bool { return slices.ContainsFunc(o.List, Order.NamesValues) }

// Region has the rows that they were found in. It is Anywhere if any names values.
func (o Orders) Region() schema.Region {
	region := schema.Nowhere()
	for _, order := range o.List {
		region = region.Union(order.Region)
	}
	return region
}

// WithValues returns the orders with one for these texts of a column.
func (o Orders) WithValues(column string, kind schema.Type, texts [][]byte, now time.Time) Orders {
	order := Order{At: now.UTC(), Columns: []string{column}, Type: kind}
	for _, text := range texts {
		order.Hashes, order.Lengths = append(order.Hashes, o.Hash(order.Columns, Fold(text))), append(order.Lengths, len(Fold(text)))
	}
	order.Lengths = slices.Compact(slices.Sorted(slices.Values(order.Lengths)))
	return o.With(order)
}

// With returns the orders with some more. Of keys and lines, it adds only those that are new.
func (o Orders) With(more ...Order) Orders {
	for _, order := range more {
		order.Hashes = slices.Compact(slices.Sorted(slices.Values(order.Hashes)))
		if !order.NamesValues() && len(order.Hashes) > 0 {
			order.Hashes = slices.DeleteFunc(order.Hashes, o.Set().Has)
		}
		if len(order.Hashes) > 0 {
			o.List = append(slices.Clip(o.List), order)
		}
	}
	return o
}

// Hash takes the text of each of the columns, which is nil for NULL.
func (o Orders) Hash(columns []string, texts ...[]byte) Hash {
	input := append(append(make([]byte, 0, 256), o.Secret...), label(columns)...)
	for _, text := range texts {
		if input = append(append(input, separator...), text...); text == nil {
			input = append(input, null...)
		}
	}
	sum := sha256.Sum256(input)
	return Hash(base64.StdEncoding.EncodeToString(sum[:hashBytes]))
}

// LineColumns say where a row came from. An order goes by them if the tables lack the column that was named.
func LineColumns() []string {
	return []string{schema.FileColumn, schema.GenerationColumn, schema.LineColumn}
}

// LineHash is the hash of those.
func (o Orders) LineHash(file string, generation, line int64) Hash {
	return o.Hash(LineColumns(), []byte(file), strconv.AppendInt(nil, generation, 10), strconv.AppendInt(nil, line, 10))
}

// label goes into each hash, so that one set can hold those of all columns.
func label(columns []string) string { return strings.ToLower(strings.Join(columns, ",")) }

const columnGone finding.Code = "erased_column_gone"

// Check refuses settings under which erased rows would come back, because files no longer fill a column as they did when an order named it.
func (o Orders) Check(inFiles schema.Schema) error {
	for _, order := range o.List {
		field, _ := inFiles.At(strings.Split(order.Columns[0], "."))
		if order.NamesValues() && field.Type != order.Type && (!field.Type.Exact() || !order.Type.Exact()) {
			return finding.Error{
				Code: columnGone, Cause: fmt.Sprintf("rows were erased by the column %s, which is no longer read from the files as %s, so they would come back", order.Columns[0], order.Type),
				Remedy: finding.Remedy{Text: "declare it again as that: beside a column of another name that takes it with from, or with store: false if no column is to have it"},
			}
		}
	}
	return nil
}

// OfComputed returns the orders that only SQL can apply, because they go by one of these columns. Their rows can only be in the region.
func (o Orders) OfComputed(computed schema.Schema, region schema.Region) Orders {
	of := Orders{Secret: o.Secret}
	for _, order := range o.List {
		if order.Region = region; slices.ContainsFunc(order.Columns, func(column string) bool { return computed.Index(column) >= 0 }) {
			of.List = append(of.List, order)
		}
	}
	return of
}
