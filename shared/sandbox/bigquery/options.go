// Package bigquery serves BigQuery's REST API from DuckDB, for the local sandbox.
//
// It follows Google's documented behaviour and refuses what BigQuery refuses.
// Byte and storage figures are modelled from Google's published rules.
package bigquery

import (
	"time"

	bq "google.golang.org/api/bigquery/v2"
)

// Object is a live Cloud Storage object.
type Object struct {
	Name string
	Size int64
	// Path is an immutable local file with the stored bytes. It vanishes when the object is deleted.
	Path string
}

// Objects is the Cloud Storage that external tables read.
type Objects interface {
	// Location reports where a bucket is, and whether it exists.
	Location(bucket string) (location string, ok bool)
	// List returns the objects whose names start with prefix, sorted by name.
	List(bucket, prefix string) []Object
}

// Options configures a Server. The zero value is an in-memory server without buckets.
type Options struct {
	// Dir holds the persistent state. Empty means in memory.
	Dir     string
	Objects Objects
	// Now is the sandbox's clock. It may jump days ahead.
	Now func() time.Time
	// JobLatency is the real time that each job takes at least.
	JobLatency time.Duration
	// EnforceQuotas turns on the limits on table updates, modifications and DML, measured on Now.
	EnforceQuotas bool
	// BeforeCommit is called after a job has read its snapshot and before it commits.
	// It may block. A non-nil result fails the job with that error.
	BeforeCommit func(jobID string) *bq.ErrorProto
}

// Stats counts what a Server has done since it was opened.
type Stats struct {
	// Jobs counts the jobs created, by statement type ("MERGE", "SELECT", "SCRIPT", ...).
	// Dry runs and the child jobs of scripts are left out.
	Jobs map[string]int
	// Labelled counts the same jobs by each of their labels, written key=value.
	Labelled map[string]int
	// TableUpdates counts table creations and metadata changes, by API call or DDL.
	TableUpdates int
	// QuotaRefusals counts the calls and jobs refused by a quota or rate limit.
	QuotaRefusals int
}
