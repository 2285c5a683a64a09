package bigquery

import (
	"errors"
	"net/http"

	bq "google.golang.org/api/bigquery/v2"
)

var errUnfinished = errors.New("the BigQuery sandbox is not finished yet")

// Server is a local BigQuery.
type Server struct{}

// Open starts a server on the state in opts.Dir.
func Open(opts Options) (*Server, error) { return &Server{}, nil }

// ServeHTTP answers the paths under /bigquery/v2/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	http.Error(w, errUnfinished.Error(), http.StatusNotImplemented)
}

// Close stops the server.
func (s *Server) Close() error { return nil }

// Stats reports what the server has done.
func (s *Server) Stats() Stats { return Stats{} }

// EnsureDataset provisions a dataset.
func (s *Server) EnsureDataset(*bq.Dataset) error { return errUnfinished }
