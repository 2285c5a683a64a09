package scaffold

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"slices"

	"github.com/freshet-data/freshet/shared/schema"
)

// The bounds of the search for keys.
const (
	keyRows       = 100_000
	keyColumns    = 20
	keyCandidates = 5
)

// keyFinder takes screened rows, and finds the columns and pairs of columns that are never NULL and never repeat.
type keyFinder struct {
	// columns are those of the declared ones that can be a key.
	declared, columns schema.Schema
	// hashes holds each column's values. It is cut short once one is NULL.
	hashes [][]uint64
	rows   int
	seed   maphash.Seed
	rest   []byte
}

func newKeyFinder(declared schema.Schema) *keyFinder {
	types := []schema.Type{schema.String, schema.Int64, schema.Numeric, schema.Bytes, schema.Date, schema.DateTime, schema.Timestamp}
	columns := declared.Without(func(f schema.Field) bool { return f.Mode == schema.Repeated || !slices.Contains(types, f.Type) })
	columns = columns[:min(len(columns), keyColumns)]
	return &keyFinder{declared: declared, columns: columns, hashes: make([][]uint64, len(columns)), seed: maphash.MakeSeed()}
}

func (k *keyFinder) Write(data []byte) (int, error) {
	if k.rows == keyRows {
		return len(data), nil
	}
	k.rest = append(k.rest, data...)
	for k.rows < keyRows && bytes.IndexByte(data, '\n') >= 0 {
		text, rest, complete := bytes.Cut(k.rest, []byte{'\n'})
		if !complete {
			break
		}
		var row map[string]json.RawMessage
		if err := json.Unmarshal(text, &row); err != nil {
			return 0, err
		}
		for i, f := range k.columns {
			if value, present := row[k.declared.LeanName(f)]; present && len(k.hashes[i]) == k.rows {
				k.hashes[i] = append(k.hashes[i], maphash.Bytes(k.seed, value))
			}
		}
		k.rest, k.rows = rest, k.rows+1
	}
	return len(data), nil
}

func (k *keyFinder) isUnique(a, b int) bool {
	if k.rows < 2 || len(k.hashes[a]) < k.rows || len(k.hashes[b]) < k.rows {
		return false
	}
	seen := map[[2]uint64]bool{}
	for row := range k.rows {
		pair := [2]uint64{k.hashes[a][row], k.hashes[b][row]}
		if seen[pair] {
			return false
		}
		seen[pair] = true
	}
	return true
}

// candidates lists single columns first, then the pairs of which neither is a key alone.
func (k *keyFinder) candidates() [][]string {
	var keys [][]string
	var others []int
	for i, f := range k.columns {
		if k.isUnique(i, i) {
			keys = append(keys, []string{f.Name})
		} else {
			others = append(others, i)
		}
	}
	for n, a := range others {
		for _, b := range others[n+1:] {
			if len(keys) < keyCandidates && k.isUnique(a, b) {
				keys = append(keys, []string{k.columns[a].Name, k.columns[b].Name})
			}
		}
	}
	return keys[:min(len(keys), keyCandidates)]
}
