package plan

import (
	"slices"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/functions/merge/internal/statement"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/store"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// Estimate is the size and on-demand price of merging files.
type Estimate struct {
	Files   int   `json:"files"`
	Bytes   int64 `json:"bytes"`
	Batches int   `json:"batches"`
	// BilledBytes is an upper estimate.
	BilledBytes int64   `json:"billed_bytes"`
	USD         float64 `json:"usd"`
	// StorageUSD is what Cloud Storage charges on top of that, if it has been worked out.
	StorageUSD float64 `json:"storage_usd,omitempty"`
}

// UsualGrowth is how much larger than its file a copy is taken to be without a sample. It is that of a narrow CSV file.
const UsualGrowth = 2.0

// LeastBilled is what BigQuery bills at least for one batch of the source, without error records or a look-up.
func LeastBilled(source *config.Source) int64 { return billedFor(source, 1, 0, 0) }

// LeastForLookup is what a look-up adds to that.
func LeastForLookup(source *config.Source) int64 { return billOf(source, 0, nil).lookup }

// Price takes a pruned MERGE to read and rewrite as many stored bytes as it brings, and any other
// to rewrite the whole table, which may be nil.
func (s Setup) Price(objects []landing.Object, table *bigquery.TableMetadata, growth float64) Estimate {
	e := Estimate{Files: len(objects), Batches: (len(objects) + ScreenChunk - 1) / ScreenChunk}
	for _, object := range objects {
		e.Bytes += object.Size
	}
	batches, input := int64(e.Batches), int64(float64(e.Bytes)*growth)
	bill, stored := billOf(s.Source, input/max(batches, 1), table), input
	switch reach := s.Mode.Reach(s.Source, ledger.State{}); {
	case reach == FoundPartitions && bill.lookupPays():
		e.BilledBytes = batches * bill.lookup
	case reach == WholeSnapshot:
		stored = 0
	case reach != OwnPartitions && reach != NewRows:
		stored = batches * input
		if table != nil {
			stored += batches * 2 * table.NumBytes
		}
	}
	return s.Plus(e, billedFor(s.Source, batches, input, stored))
}

// WithStorage returns the estimate with the charges of the work bucket.
func (s Setup) WithStorage(e Estimate, terms store.Terms, growth float64) Estimate {
	copies := float64(e.Bytes) * growth
	e.StorageUSD = terms.Price(store.Use{Files: float64(e.Files), Batches: float64(e.Batches), Written: copies, Read: copies * float64(CopyReads(s.Source))})
	return e
}

// Plus returns the estimate with more bytes billed.
func (s Setup) Plus(e Estimate, billed int64) Estimate {
	e.BilledBytes += billed
	e.USD = s.Config.Prices.OfQuery(e.BilledBytes)
	return e
}

// billedFor takes the size of the copies, and the bytes of the lake table that its MERGE statements are billed for.
func billedFor(source *config.Source, batches, input, stored int64) int64 {
	billed := max(input+stored, batches*2*warehouse.MinimumBilled)
	merges := int64(1 + len(source.Companions())) // Each takes a MERGE like the lake table's.
	if billed *= merges; source.InParts() {       // One more fills in what updates leave out, and a query counts what is still unknown.
		billed += billed/merges + batches*warehouse.MinimumBilled
	}
	return billed + queriesOfCopies(source)*max(input, batches*warehouse.MinimumBilled)
}

// queriesOfCopies counts those that count the filtered rows, compute the exprs and checks, and look for REQUIRED values.
func queriesOfCopies(source *config.Source) (queries int64) {
	for _, runs := range []bool{source.Where != "", source.NeedsEvaluating(), len(source.RequiredUnlessDeleted()) > 0} {
		if runs {
			queries++
		}
	}
	return queries
}

// CopyReads is how often a batch reads its copies, without a look-up.
func CopyReads(source *config.Source) int64 {
	return int64(1+len(source.Companions())) + queriesOfCopies(source)
}

// mergeBill estimates the bytes that one batch is billed for reading, in each of the ways to merge it.
type mergeBill struct{ lookup, pruned, unpruned int64 }

func (b mergeBill) lookupPays() bool { return b.lookup+b.pruned < b.unpruned }

// billOf takes the size of the batch's copies, and the lake table, which may be nil.
func billOf(source *config.Source, copies int64, table *bigquery.TableMetadata) mergeBill {
	var rows int64
	if table != nil {
		rows = int64(table.NumRows)
	}
	columns, tables := source.LakeColumns(nil), int64(1+len(source.Companions()))
	read := func(names ...string) (bytes int64) {
		for _, name := range names {
			column, _ := columns.Find(name)
			bytes += rows * usualBytes(column)
		}
		return bytes
	}
	// A MERGE compares the key and the ranking columns of all the rows that it reads.
	compared := read(slices.Concat(source.Key, statement.Rank(source))...)
	return mergeBill{
		lookup:   max(copies+tables*read(append(slices.Clip(source.Key), source.PartitionBy)...), (1+tables)*warehouse.MinimumBilled),
		pruned:   tables * max(copies, 2*warehouse.MinimumBilled),
		unpruned: tables * max(copies+compared, 2*warehouse.MinimumBilled),
	}
}

// usualBytes is the size of a value as BigQuery bills it, with a guess for text.
func usualBytes(f schema.Field) int64 {
	switch f.Type {
	case schema.String, schema.Bytes, schema.BigNumeric:
		return 32
	case schema.Numeric:
		return 16
	}
	return 8
}
