package gcs

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
)

var frozen = time.Date(2026, time.October, 11, 6, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options Options) *storage.BucketHandle {
	t.Helper()
	options.Now = func() time.Time { return frozen }
	server, err := Open(options)
	must(t, err)
	server.EnsureBucket("b", "US")
	listening := httptest.NewServer(server)
	t.Cleanup(listening.Close)
	client, err := storage.NewClient(t.Context(), option.WithEndpoint(listening.URL+"/storage/v1/"), option.WithoutAuthentication())
	must(t, err)
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	return client.Bucket("b")
}

func write(t *testing.T, object *storage.ObjectHandle, content string) (*storage.ObjectAttrs, error) {
	writer := object.NewWriter(t.Context())
	writer.ChunkSize = 256 << 10
	_, _ = io.WriteString(writer, content)
	err := writer.Close()
	return writer.Attrs(), err
}

func read(t *testing.T, object *storage.ObjectHandle) string {
	t.Helper()
	reader, err := object.NewReader(t.Context())
	must(t, err)
	defer reader.Close()
	content, err := io.ReadAll(reader)
	must(t, err)
	return string(content)
}

func status(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	return 0
}

func TestAnyNameAndAnySizeSurviveACopyOfTheFolder(t *testing.T) {
	dir := t.TempDir()
	bucket := open(t, Options{Dir: dir})
	contents := map[string]string{
		"a": "file", "a/b": "also a folder", "a/": "", "../../x": "stays inside", "a//b %2F?#*壱": "odd",
		"in chunks": strings.Repeat("0123456789", 60_000), "whole chunks": strings.Repeat("x", 512<<10),
	}
	for name, content := range contents {
		_, err := write(t, bucket.Object(name), content)
		must(t, err)
	}
	// A copy has no extended attributes, and this one ends in a line that a kill cut short.
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	journal, err := os.ReadFile(filepath.Join(copied, "catalog.jsonl"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(copied, "catalog.jsonl"), append(journal, `{"bucket":"b","na`...), 0o600))
	for _, b := range []*storage.BucketHandle{bucket, open(t, Options{Dir: copied})} {
		for name, want := range contents {
			if got := read(t, b.Object(name)); got != want {
				t.Errorf("%q: got %d bytes, want %d", name, len(got), len(want))
			}
		}
	}

	must(t, os.WriteFile(filepath.Join(copied, "catalog.jsonl"), bytes.Replace(journal, []byte(`"version":1`), []byte(`"version":2`), 1), 0o600))
	if _, err := Open(Options{Dir: copied}); err == nil {
		t.Error("a later format was opened")
	}
}

func TestPreconditionsAndGenerations(t *testing.T) {
	object := open(t, Options{Dir: t.TempDir()}).Object("o")
	var created atomic.Int32
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			if _, err := write(t, object.If(storage.Conditions{DoesNotExist: true}), "first"); err == nil {
				created.Add(1)
			} else if status(err) != http.StatusPreconditionFailed {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	first, err := object.Attrs(t.Context())
	must(t, err)
	second, err := write(t, object.If(storage.Conditions{GenerationMatch: first.Generation}), "second")
	must(t, err)
	if created.Load() != 1 || !first.Created.Equal(frozen) || !second.Created.After(first.Created) {
		t.Errorf("%d writers created it; upload times %v and %v", created.Load(), first.Created, second.Created)
	}
	if err := object.If(storage.Conditions{GenerationMatch: first.Generation}).Delete(t.Context()); status(err) != http.StatusPreconditionFailed {
		t.Errorf("a stale delete got %v", err)
	}
	if _, err := object.Generation(first.Generation).NewReader(t.Context()); !errors.Is(err, storage.ErrObjectNotExist) {
		t.Errorf("reading the overwritten generation got %v", err)
	}
}

func TestOneWriteASecond(t *testing.T) {
	object := open(t, Options{Dir: t.TempDir(), EnforceQuotas: true}).Object("o")
	_, err := write(t, object, "a")
	must(t, err)
	if _, err := write(t, object, "b"); status(err) != http.StatusTooManyRequests {
		t.Errorf("got %v", err)
	}
}

func TestListing(t *testing.T) {
	bucket := open(t, Options{Dir: t.TempDir()})
	for _, name := range []string{"p/a", "p/b/1", "p/b/2", "p/c", "q"} {
		_, err := write(t, bucket.Object(name), "")
		must(t, err)
	}
	for want, query := range map[string]storage.Query{
		"p/a p/b/1 p/b/2 p/c": {Prefix: "p/"},
		"p/b/1 p/b/2":         {StartOffset: "p/b/1", EndOffset: "p/c"},
		"p/a p/b/ p/c":        {Prefix: "p/", Delimiter: "/"},
	} {
		objects := bucket.Objects(t.Context(), &query)
		objects.PageInfo().MaxSize = 1
		var got []string
		for attrs, err := objects.Next(); !errors.Is(err, iterator.Done); attrs, err = objects.Next() {
			must(t, err)
			got = append(got, attrs.Name+attrs.Prefix)
		}
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Error(diff)
		}
	}
}
