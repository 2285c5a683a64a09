package gcs

import (
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// blobs is the folder of the objects' bytes. Each generation has a file whose name is never reused.
type blobs string

func (b blobs) path(blob string) string { return filepath.Join(string(b), blob) }

func (b blobs) create() (name string, file *os.File, err error) {
	name = rand.Text()
	file, err = os.OpenFile(b.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return name, file, err
}

func (b blobs) remove(blob string) { _ = os.Remove(b.path(blob)) } // One that is left over does no harm.

// download answers with an object's bytes, or a range of them.
// As in Cloud Storage, a client that does not accept gzip gets a gzipped object whole and decompressed.
func download(w http.ResponseWriter, r *http.Request, object Object, content io.ReadSeeker) {
	header := w.Header()
	header.Set("Content-Type", object.ContentType)
	header.Set("X-Goog-Generation", strconv.FormatInt(object.Generation, 10))
	header.Set("X-Goog-Metageneration", "1")
	header.Set("X-Goog-Hash", "crc32c="+object.checksum())
	header.Set("X-Goog-Stored-Content-Length", strconv.FormatInt(object.Size, 10))
	header.Set("X-Goog-Stored-Content-Encoding", cmp.Or(object.ContentEncoding, "identity"))
	if object.ContentEncoding != "gzip" || strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		http.ServeContent(encoded{w, object.ContentEncoding}, r, "", object.Created, content)
	} else if plain, err := gzip.NewReader(content); err != nil {
		refuse(w, http.StatusInternalServerError, "%s has Content-Encoding gzip, and is not gzipped", object.Name)
	} else {
		_, _ = io.Copy(w, plain) // The client finds a cut answer by itself.
	}
}

// encoded names the encoding at the last moment, because ServeContent would then leave out the length.
type encoded struct {
	http.ResponseWriter
	encoding string
}

func (e encoded) WriteHeader(status int) {
	if e.encoding != "" && status < http.StatusMultipleChoices {
		e.Header().Set("Content-Encoding", e.encoding)
	}
	e.ResponseWriter.WriteHeader(status)
}
