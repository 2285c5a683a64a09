package gcs

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	api "google.golang.org/api/storage/v1"
)

// upload is an object on its way in. Nobody sees it before commit.
type upload struct {
	object     Object
	conditions url.Values
	silent     bool
	file       *os.File
	checksum   hash.Hash32
}

// bufferSize spares a large upload most of its system calls, and costs a small one little.
const bufferSize = 32 << 10

// failure is an answer other than success.
type failure struct {
	status  int
	message string
}

func (f failure) Error() string { return f.message }

func (s *Server) begin(object Object) (*upload, error) {
	name := object.Name
	if name == "" || name == "." || name == ".." || len(name) > 1024 || !utf8.ValidString(name) || strings.ContainsAny(name, "\r\n") {
		return nil, failure{http.StatusBadRequest, "The specified object name is not valid: it must be 1 to 1,024 bytes of UTF-8 without line breaks."}
	}
	blob, file, err := s.blobs.create()
	object.Blob, object.ContentType = blob, cmp.Or(object.ContentType, "application/octet-stream")
	return &upload{object: object, file: file, checksum: crc32.New(crc32.MakeTable(crc32.Castagnoli))}, err
}

func (u *upload) receive(content io.Reader) error {
	buffered := bufio.NewWriterSize(io.MultiWriter(u.file, u.checksum), bufferSize)
	n, err := buffered.ReadFrom(content)
	u.object.Size += n
	return errors.Join(err, buffered.Flush())
}

// finish receives the last of the content and commits the object, or discards the upload.
func (s *Server) finish(u *upload, content io.Reader) (Object, error) {
	err := errors.Join(u.receive(content), u.file.Close())
	if err == nil {
		u.object.CRC32C = u.checksum.Sum32()
		err = s.commit(u)
	}
	if err != nil {
		s.blobs.remove(u.object.Blob)
	} else if !u.silent && s.options.Finalized != nil {
		s.options.Finalized(u.object)
	}
	return u.object, err
}

func (s *Server) commit(u *upload) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	object, now := &u.object, s.options.Now().UTC().Truncate(time.Millisecond)
	live := s.catalog.find(object.Bucket, object.Name)
	if !conditionsMet(u.conditions, live) {
		return failure{http.StatusPreconditionFailed, conditionFailed}
	}
	if s.options.EnforceQuotas && live != nil && now.Sub(live.Created) < time.Second {
		s.throttled++
		return failure{http.StatusTooManyRequests, "The object " + object.Name + " exceeded the rate limit for object mutation operations."}
	}
	object.Created = now
	if !now.After(s.newest[object.Bucket]) {
		object.Created = s.newest[object.Bucket].Add(time.Millisecond)
	}
	s.generation = max(s.generation+1, time.Now().UnixMicro())
	object.Generation, s.newest[object.Bucket] = s.generation, object.Created
	if err := s.catalog.record(object); err != nil {
		return err
	}
	if live != nil {
		s.blobs.remove(live.Blob)
	}
	return nil
}

// Put writes an object as another Google service would.
func (s *Server) Put(bucket, name string, content io.Reader) error {
	u, err := s.begin(Object{Bucket: bucket, Name: name})
	if err == nil {
		_, err = s.finish(u, content)
	}
	return err
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	var err error
	if id := r.URL.Query().Get("upload_id"); id != "" {
		err = s.resume(w, r, id)
	} else {
		err = s.start(w, r)
	}
	if onDisk, ok := errors.AsType[*fs.PathError](err); ok && s.options.DiskFailed != nil {
		s.options.DiskFailed(onDisk)
	}
	if answer, ok := errors.AsType[failure](err); ok {
		refuse(w, answer.status, "%s", answer.message)
	} else if err != nil {
		refuse(w, http.StatusBadRequest, "the upload failed: %v", err)
	}
}

func (s *Server) start(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	described, content, err := readUpload(r)
	if err != nil {
		return err
	}
	u, err := s.begin(Object{
		Bucket: r.PathValue("bucket"), Name: cmp.Or(query.Get("name"), described.Name), Metadata: described.Metadata,
		ContentType: described.ContentType, ContentEncoding: cmp.Or(query.Get("contentEncoding"), described.ContentEncoding),
		KMSKeyName: query.Get("kmsKeyName"),
	})
	if err != nil {
		return err
	}
	u.conditions, u.silent = query, r.Header.Get(NoEventHeader) != ""
	if content == nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.resumable[u.object.Blob] = u
		w.Header().Set("Location", "http://"+r.Host+r.URL.Path+"?uploadType=resumable&upload_id="+u.object.Blob)
		return nil
	}
	object, err := s.finish(u, content)
	if err == nil {
		reply(w, object.Resource())
	}
	return err
}

// readUpload returns what a request says of its object, and the content unless that comes later.
func readUpload(r *http.Request) (described api.Object, content io.Reader, err error) {
	switch kind := r.URL.Query().Get("uploadType"); kind {
	case "media":
		return api.Object{ContentType: r.Header.Get("Content-Type")}, r.Body, nil
	case "resumable":
		err = json.NewDecoder(r.Body).Decode(&described)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return described, nil, err
	case "multipart":
		_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		parts := multipart.NewReader(bufio.NewReaderSize(r.Body, bufferSize), parameters["boundary"])
		content, err = parts.NextRawPart()
		if err == nil {
			err = json.NewDecoder(content).Decode(&described)
		}
		if err == nil {
			content, err = parts.NextRawPart()
		}
		return described, content, err
	default:
		return described, nil, fmt.Errorf("uploadType %q is none of media, multipart and resumable", kind)
	}
}

func (s *Server) resume(w http.ResponseWriter, r *http.Request, id string) error {
	s.mutex.Lock()
	u := s.resumable[id]
	delete(s.resumable, id)
	s.mutex.Unlock()
	if u == nil {
		return failure{http.StatusNotFound, "No such upload."}
	}
	var first, last, total int64
	span := r.Header.Get("Content-Range")
	read, _ := fmt.Sscanf(span, "bytes %d-%d/%d", &first, &last, &total)
	if read > 0 { // A chunk that is sent again overlaps what has arrived.
		if _, err := io.CopyN(io.Discard, r.Body, u.object.Size-first); err != nil {
			return err
		}
	}
	if !strings.HasSuffix(span, "/*") && (read < 3 || last+1 == total) {
		object, err := s.finish(u, r.Body)
		if err == nil {
			reply(w, object.Resource())
		}
		return err
	}
	err := u.receive(r.Body)
	s.mutex.Lock()
	s.resumable[id] = u
	s.mutex.Unlock()
	if err != nil {
		return err
	}
	w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", u.object.Size-1))
	if r.Header.Get("X-Guploader-No-308") != "" {
		w.Header().Set("X-Http-Status-Code-Override", "308")
	} else {
		w.WriteHeader(http.StatusPermanentRedirect)
	}
	return nil
}
