package parquetfile

import (
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func TestBothKindsOfLegacyLZ4(t *testing.T) {
	// An LZ4 block of literals alone is their count in the upper half of a byte, and then the literals.
	for name, stored := range map[string]string{
		"Hadoop's frames": "\x00\x00\x00\x03\x00\x00\x00\x04\x30abc" + "\x00\x00\x00\x06\x00\x00\x00\x07\x60defghi",
		"a bare block":    "\x90abcdefghi",
	} {
		if plain, err := decompress(format.Lz4, []byte(stored), 9); err != nil || string(plain) != "abcdefghi" {
			t.Errorf("%s: %q, error %v", name, plain, err)
		}
	}
}
