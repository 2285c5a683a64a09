package gcs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

const blobBucket = "blobs"

// blobs keeps objects' bytes in fake-gcs-server, each generation under a name that is never reused.
type blobs struct {
	server *fakestorage.Server
	dir    string
}

func openBlobs(root string) (blobs, error) {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{StorageRoot: root, NoListener: true})
	return blobs{server, filepath.Join(root, blobBucket)}, err
}

func (b blobs) path(blob string) string { return filepath.Join(b.dir, blob) }

type emptyContent struct{ *bytes.Reader }

func (emptyContent) Close() error { return nil }

// create makes an empty blob and opens it for appending. fake-gcs-server would hold a whole
// upload in memory, under a lock that stops every other request.
func (b blobs) create(name, contentEncoding string) (*os.File, error) {
	err := b.server.CreateObjectStreaming(fakestorage.StreamingObject{
		ObjectAttrs: fakestorage.ObjectAttrs{BucketName: blobBucket, Name: name, ContentEncoding: contentEncoding},
		Content:     emptyContent{bytes.NewReader(nil)},
	})
	if err != nil {
		return nil, err
	}
	return os.OpenFile(b.path(name), os.O_WRONLY|os.O_APPEND, 0)
}

func newBlobName() string { return rand.Text() }

func (b blobs) remove(blob string) { _ = b.server.Backend().DeleteObject(blobBucket, blob) }

// serve answers a download, with ranges and gzip transcoding.
func (b blobs) serve(w http.ResponseWriter, r *http.Request, blob string) {
	download := r.Clone(r.Context())
	download.URL.Path, download.URL.RawPath, download.URL.RawQuery = "/download/storage/v1/b/"+blobBucket+"/o/"+blob, "", ""
	b.server.HTTPHandler().ServeHTTP(w, download)
}

// register makes a blob known again. fake-gcs-server keeps its metadata in extended attributes,
// which are lost when the sandbox's folder is copied or archived.
func (b blobs) register(object *Object) error {
	if known, err := b.server.GetObjectStreaming(blobBucket, object.Blob); err == nil {
		return known.Close()
	}
	content, err := os.Open(b.path(object.Blob))
	if err != nil {
		return err
	}
	defer content.Close()
	fresh, err := b.create(object.Blob+".new", object.ContentEncoding)
	if err != nil {
		return err
	}
	_, err = io.Copy(fresh, content)
	if err := errors.Join(err, fresh.Close()); err != nil {
		return err
	}
	_ = os.Rename(fresh.Name()+".metadata", content.Name()+".metadata") // It exists only where attributes do not work.
	return os.Rename(fresh.Name(), content.Name())
}
