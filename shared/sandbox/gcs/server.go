// Package gcs is the sandbox's Cloud Storage.
//
// Each generation's bytes are one file. A catalog gives them any name, preconditions, upload times from
// the sandbox's clock, quick listings, and writes that survive a kill.
package gcs

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	api "google.golang.org/api/storage/v1"
)

// NoEventHeader on an upload stands for an event that gets lost.
const NoEventHeader = "X-Sandbox-No-Event"

// Options configure a Server.
type Options struct {
	Dir string
	Now func() time.Time
	// Finalized hears of each new generation before its upload is answered.
	Finalized func(Object)
	// DiskFailed hears of each upload that could not be written to Dir.
	DiskFailed func(error)
	// EnforceQuotas allows one write a second to an object.
	EnforceQuotas bool
}

// Server answers the JSON API's calls on objects.
type Server struct {
	options Options
	blobs   blobs
	mux     *http.ServeMux

	mutex     sync.RWMutex
	catalog   *catalog
	locations map[string]string
	// newest is each bucket's latest upload time.
	newest     map[string]time.Time
	generation int64
	resumable  map[string]*upload
	throttled  int
}

const xmlDownload = "GET /{bucket}/{name}"

// Open loads the state in options.Dir.
func Open(options Options) (*Server, error) {
	s := &Server{options: options, locations: map[string]string{}, newest: map[string]time.Time{}, resumable: map[string]*upload{}}
	s.blobs = blobs(filepath.Join(options.Dir, "blobs"))
	err := os.MkdirAll(string(s.blobs), 0o700)
	if err == nil {
		s.catalog, err = openCatalog(filepath.Join(options.Dir, "catalog.jsonl"))
	}
	if err != nil {
		return nil, fmt.Errorf("open the sandbox's Cloud Storage: %w", err)
	}
	for bucket, objects := range s.catalog.buckets {
		for _, object := range objects {
			s.generation = max(s.generation, object.Generation)
			if object.Created.After(s.newest[bucket]) {
				s.newest[bucket] = object.Created
			}
		}
	}
	s.mux = http.NewServeMux()
	s.mux.HandleFunc("GET /storage/v1/b/{bucket}", s.inBucket(s.getBucket))
	s.mux.HandleFunc("GET /storage/v1/b/{bucket}/o", s.inBucket(s.list))
	s.mux.HandleFunc("GET /storage/v1/b/{bucket}/o/{name}", s.inBucket(s.get))
	s.mux.HandleFunc("GET /download/storage/v1/b/{bucket}/o/{name}", s.inBucket(s.get))
	s.mux.HandleFunc("DELETE /storage/v1/b/{bucket}/o/{name}", s.inBucket(s.delete))
	s.mux.HandleFunc("/upload/storage/v1/b/{bucket}/o", s.inBucket(s.upload))
	// Google's client downloads through the XML API, whose paths start with the bucket.
	xml := http.NewServeMux()
	s.mux.Handle("/", xml)
	xml.HandleFunc(xmlDownload, s.inBucket(s.get))
	xml.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusBadRequest, "not supported in the sandbox: %s %s", r.Method, r.URL.Path)
	})
	return s, nil
}

// Close releases the journal.
func (s *Server) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.catalog.journal.Close()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// EnsureBucket provisions a bucket.
func (s *Server) EnsureBucket(name, location string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.locations[name] = location
}

// Location reports where a bucket is, and whether it exists.
func (s *Server) Location(bucket string) (string, bool) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	location, exists := s.locations[bucket]
	return location, exists
}

// Objects returns those whose names start with prefix.
func (s *Server) Objects(bucket, prefix string) []Object {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	var objects []Object
	for _, object := range s.catalog.from(bucket, prefix) {
		if !strings.HasPrefix(object.Name, prefix) {
			break
		}
		objects = append(objects, *object)
	}
	return objects
}

// Newest is the time of the bucket's latest upload, which the next one will follow whatever the clock says.
func (s *Server) Newest(bucket string) time.Time {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.newest[bucket]
}

// Path is the immutable file that holds an object's bytes.
func (s *Server) Path(object Object) string { return s.blobs.path(object.Blob) }

// Throttled counts the writes that were refused for coming too fast.
func (s *Server) Throttled() int {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.throttled
}

// Resource formats the object as the JSON API and its events do.
func (o Object) Resource() *api.Object {
	created := o.Created.UTC().Format("2006-01-02T15:04:05.000Z")
	resource := &api.Object{
		Kind: "storage#object", Id: fmt.Sprintf("%s/%s/%d", o.Bucket, o.Name, o.Generation), Bucket: o.Bucket, Name: o.Name,
		Generation: o.Generation, Metageneration: 1, Size: uint64(o.Size), Crc32c: o.checksum(), StorageClass: "STANDARD",
		TimeCreated: created, Updated: created, ContentType: o.ContentType, ContentEncoding: o.ContentEncoding, Metadata: o.Metadata,
		KmsKeyName: o.KMSKeyName,
	}
	if o.Size == 0 { // Forcing a field makes the encoding several times slower.
		resource.ForceSendFields = []string{"Size"}
	}
	return resource
}

// listed is the object in a listing, which has no checksum under a customer-managed key.
func (o Object) listed() *api.Object {
	resource := o.Resource()
	if o.KMSKeyName != "" {
		resource.Crc32c = ""
	}
	return resource
}

func (o Object) checksum() string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, o.CRC32C))
}

func (s *Server) inBucket(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, exists := s.Location(r.PathValue("bucket")); !exists {
			refuse(w, http.StatusNotFound, "The specified bucket does not exist.")
			return
		}
		handle(w, r)
	}
}

func (s *Server) getBucket(w http.ResponseWriter, r *http.Request) {
	location, _ := s.Location(r.PathValue("bucket"))
	reply(w, &api.Bucket{Kind: "storage#bucket", Name: r.PathValue("bucket"), Location: strings.ToUpper(location), StorageClass: "STANDARD"})
}

const pageSize = 1000

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	suffix, anyStart := strings.CutPrefix(query.Get("matchGlob"), "**")
	if query.Get("matchGlob") != "" && (!anyStart || strings.ContainsAny(suffix, `*?[]{}\/`) || query.Get("delimiter") != "") {
		refuse(w, http.StatusBadRequest, "not supported in the sandbox: a matchGlob other than ** and the end of a name")
		return
	}
	prefix, delimiter, end := query.Get("prefix"), query.Get("delimiter"), query.Get("endOffset")
	limit, err := strconv.Atoi(query.Get("maxResults"))
	if err != nil || limit <= 0 || limit > pageSize {
		limit = pageSize
	}
	page := &api.Objects{Kind: "storage#objects"}
	s.mutex.RLock()
	for _, object := range s.catalog.from(r.PathValue("bucket"), max(prefix, query.Get("startOffset"), query.Get("pageToken"))) {
		rest, under := strings.CutPrefix(object.Name, prefix)
		if !under || end != "" && object.Name >= end {
			break
		} else if !strings.HasSuffix(object.Name, suffix) {
			continue
		}
		folder, _, nested := strings.Cut(rest, delimiter)
		nested, folder = nested && delimiter != "", prefix+folder+delimiter
		if n := len(page.Prefixes); nested && n > 0 && page.Prefixes[n-1] == folder {
			continue
		}
		if len(page.Items)+len(page.Prefixes) == limit {
			page.NextPageToken = object.Name
			break
		}
		if nested {
			page.Prefixes = append(page.Prefixes, folder)
		} else {
			page.Items = append(page.Items, object.listed())
		}
	}
	s.mutex.RUnlock()
	reply(w, page)
}

// addressed finds the generation that a request names, or answers it. The caller holds the mutex.
func (s *Server) addressed(w http.ResponseWriter, r *http.Request) *Object {
	object := s.catalog.find(r.PathValue("bucket"), r.PathValue("name"))
	generation := r.URL.Query().Get("generation")
	switch isMissing := object == nil || generation != "" && generation != strconv.FormatInt(object.Generation, 10); {
	case isMissing && r.Pattern == xmlDownload: // Go's client reads no body here, and one would cost it the connection.
		w.WriteHeader(http.StatusNotFound)
	case isMissing:
		refuse(w, http.StatusNotFound, "No such object: %s/%s", r.PathValue("bucket"), r.PathValue("name"))
	case !conditionsMet(r.URL.Query(), object):
		refuse(w, http.StatusPreconditionFailed, conditionFailed)
	default:
		return object
	}
	return nil
}

const conditionFailed = "At least one of the pre-conditions you specified did not hold."

func conditionsMet(query url.Values, live *Object) bool {
	generation := "0"
	if live != nil {
		generation = strconv.FormatInt(live.Generation, 10)
	}
	return (!query.Has("ifGenerationMatch") || query.Get("ifGenerationMatch") == generation) && query.Get("ifGenerationNotMatch") != generation
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	// The lock is held until a download has opened its blob, which an overwrite would remove.
	s.mutex.RLock()
	unlock := sync.OnceFunc(s.mutex.RUnlock)
	defer unlock()
	object := s.addressed(w, r)
	switch {
	case object == nil:
	case strings.HasPrefix(r.Pattern, "GET /storage/") && r.URL.Query().Get("alt") != "media":
		reply(w, object.Resource())
	default:
		content, err := os.Open(s.blobs.path(object.Blob))
		if unlock(); err != nil {
			refuse(w, http.StatusInternalServerError, "the sandbox lost the bytes of %s: %v", object.Name, err)
			return
		}
		defer content.Close()
		download(w, r, *object, content)
	}
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	object := s.addressed(w, r)
	if object == nil {
		return
	}
	if err := s.catalog.record(&Object{Bucket: object.Bucket, Name: object.Name}); err != nil {
		refuse(w, http.StatusInternalServerError, "%v", err)
		return
	}
	s.blobs.remove(object.Blob)
	w.WriteHeader(http.StatusNoContent)
}

func reply[T any](w http.ResponseWriter, resource T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(resource) // A client that has gone needs no answer.
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	type detail struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	reply(w, map[string]detail{"error": {status, fmt.Sprintf(format, args...)}})
}
