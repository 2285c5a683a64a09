package container

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func TestEveryDecompressorSharesTheLimit(t *testing.T) {
	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	_, err := writer.Write(make([]byte, 20))
	files := map[string][]byte{}
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	files["gzip"] = gzipped.Bytes()
	for _, name := range []string{"rows.ndjson.zst", "rows.ndjson.bz2", "two_files.zip"} {
		if files[name], err = os.ReadFile("../../testdata/" + name); err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range files {
		file := Open(name, bytes.NewReader(content), int64(len(content)))
		file.expanded = MaxBytes - 10
		err := file.Each(func(string) bool { return true }, func(part Part) error {
			_, err := io.Copy(io.Discard, part)
			return err
		})
		if err == nil || !strings.Contains(err.Error(), "more than 64 GiB") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
