// Package config reads and checks freshet.yaml.
package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Time zones must not depend on the host.

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/schema"
)

// Config is a pipeline, with its defaults filled in.
type Config struct {
	Project        string                  `json:"project,omitempty" jsonschema:"Google Cloud project of the functions, buckets and tables"`
	Location       string                  `json:"location,omitempty" jsonschema:"Location of the data: a region, US or EU"`
	Region         string                  `json:"region,omitempty" jsonschema:"Region of the functions"`
	Bucket         string                  `json:"bucket,omitempty" jsonschema:"Bucket that files land in"`
	WorkBucket     string                  `json:"work_bucket,omitempty" jsonschema:"Bucket that holds the ledger and screened copies"`
	WakeTopic      string                  `json:"wake_topic,omitempty" jsonschema:"Pub/Sub topic that wakes Merge"`
	PublishTo      string                  `json:"publish_to,omitempty" jsonschema:"Pub/Sub topic that hears of each commit and build"`
	Include        []string                `json:"include,omitempty" jsonschema:"Files with more sources, marts, declarations and backups, such as sources/*.yaml"`
	Timezone       Zone                    `json:"timezone,omitzero" jsonschema:"IANA time zone that defines today"`
	Timeouts       Timeouts                `json:"timeouts,omitzero"`
	Schedules      Schedules               `json:"schedules,omitzero" jsonschema:"How often Cloud Scheduler calls each function"`
	Datasets       Datasets                `json:"datasets,omitzero"`
	MaxBytesBilled Size                    `json:"max_bytes_billed,omitempty" jsonschema:"Fail any job that would bill more, such as 100GiB"`
	Paused         bool                    `json:"paused,omitempty" jsonschema:"Write nothing to BigQuery until freshet resume"`
	Defaults       *Defaults               `json:"defaults,omitempty" jsonschema:"Settings that every source takes unless it states its own"`
	Sources        map[string]*Source      `json:"sources,omitempty" jsonschema:"Feeds of files, each with its own tables"`
	Declarations   map[string]*Declaration `json:"declarations,omitempty" jsonschema:"Tables that others maintain and marts read"`
	Marts          map[string]*Mart        `json:"marts,omitempty" jsonschema:"Tables derived from the lake"`
	Backups        map[string]*Backup      `json:"backups,omitempty" jsonschema:"Dataset copies"`
	Prices         Prices                  `json:"prices,omitzero" jsonschema:"US dollars; the defaults are list prices in us-central1"`
	Alerts         Alerts                  `json:"alerts,omitzero"`
	Sandbox        Sandbox                 `json:"sandbox,omitzero"`

	// Path is the file that was read.
	Path string `json:"-"`
	// Warnings are the problems that do not stop a run.
	Warnings Problems `json:"-"`

	// positions holds where each dotted key was written.
	positions map[string]position
}

type position struct {
	file string
	line int
}

// Timeouts bound the work. A job may outlive the function that started it.
type Timeouts struct {
	Query    Duration `json:"query,omitempty" jsonschema:"Longest BigQuery job"`
	Function Duration `json:"function,omitempty" jsonschema:"Longest function call, at most 9m"`
}

// Schedules are the intervals of the scheduled calls.
type Schedules struct {
	Sweep    Duration `json:"sweep,omitempty"`
	Backup   Duration `json:"backup,omitempty"`
	Watchdog Duration `json:"watchdog,omitempty"`
}

// Datasets hold each layer's tables unless a table is named in full.
type Datasets struct {
	Source string `json:"source,omitempty"`
	Lake   string `json:"lake,omitempty"`
	Mart   string `json:"mart,omitempty"`
	Work   string `json:"work,omitempty" jsonschema:"Holds scratch tables, which only Merge and operators should read; the lake's name and _work by default"`
}

// Alerts shape notifications. The webhook's URL is a secret, so it comes from the environment.
type Alerts struct {
	Format      AlertFormat `json:"format,omitempty" jsonschema:"Body sent to FRESHET_WEBHOOK_URL"`
	RemindEvery Duration    `json:"remind_every,omitempty" jsonschema:"Interval between reminders of an open incident"`
	MergeGrace  Duration    `json:"merge_grace,omitempty" jsonschema:"How long a landed file may wait before the lake is stale"`
}

// AlertFormat is the body that a webhook expects.
type AlertFormat string

// The alert formats.
const (
	SlackAlerts AlertFormat = "slack"
	JSONAlerts  AlertFormat = "json"
)

func (AlertFormat) choices() []string { return []string{string(SlackAlerts), string(JSONAlerts)} }

// Sandbox tunes local runs.
type Sandbox struct {
	JobLatency Duration `json:"job_latency,omitempty" jsonschema:"Least time that a sandbox job takes"`
}

// Today is the date at now in the pipeline's time zone.
func (c *Config) Today(now time.Time) civil.Date { return civil.DateOf(now.In(c.Timezone.Location())) }

// SourceList returns the sources ordered by name.
func (c *Config) SourceList() []*Source { return byName(c.Sources) }

// MartList returns the marts ordered by name.
func (c *Config) MartList() []*Mart { return byName(c.Marts) }

// BackupList returns the backups ordered by name.
func (c *Config) BackupList() []*Backup { return byName(c.Backups) }

// Source returns the named source, or an error that lists the ones there are.
func (c *Config) Source(name string) (*Source, error) {
	if source, ok := c.Sources[name]; ok {
		return source, nil
	}
	return nil, fmt.Errorf("%s has no source %q; %s", c.Path, name, Suggest(name, slices.Sorted(maps.Keys(c.Sources))))
}

// DatasetNames lists the datasets of the pipeline's own project that Freshet writes tables in.
func (c *Config) DatasetNames() []string {
	names := c.datasetsWithReaders()
	if len(c.Sources) > 0 {
		names = append(names, c.Datasets.Work)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (c *Config) datasetsWithReaders() (names []string) {
	for _, s := range c.Sources {
		names = append(names, s.SourceID.Dataset, s.LakeID.Dataset)
	}
	for _, m := range c.Marts {
		names = append(names, m.ID.Dataset)
	}
	return names
}

// LoadsID names the table that has a row for each generation of each file. It needs a source, and lies where Merge writes anyway.
func (c *Config) LoadsID() schema.TableID {
	sources := c.SourceList()
	id := schema.TableID{Project: c.Project, Dataset: c.Datasets.Lake, Table: "freshet_loads"}
	if !slices.ContainsFunc(sources, func(s *Source) bool { return s.LakeID.Dataset == id.Dataset }) {
		id.Dataset = sources[0].LakeID.Dataset
	}
	return id
}

// TopicName is the full resource name of one of the project's topics.
func (c *Config) TopicName(topic string) string { return "projects/" + c.Project + "/topics/" + topic }

// WakeTopicName is the full resource name of the topic that wakes Merge.
func (c *Config) WakeTopicName() string { return c.TopicName(c.WakeTopic) }

// ProblemAt places a message at a dotted key, such as sources.sales.where, or at its nearest parent.
func (c *Config) ProblemAt(key, format string, args ...any) Problem {
	at := key
	for c.positions[at].line == 0 && at != "" {
		at = at[:max(0, strings.LastIndexAny(at, ".["))]
	}
	return Problem{File: cmp.Or(c.positions[at].file, c.Path), Line: max(1, c.positions[at].line), Key: key, Message: fmt.Sprintf(format, args...)}
}

func byName[T any](items map[string]*T) []*T {
	var list []*T
	for _, name := range slices.Sorted(maps.Keys(items)) {
		list = append(list, items[name])
	}
	return list
}

func fingerprint[T any](settings T) string {
	data, _ := json.Marshal(settings) // Settings hold nothing that JSON cannot.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
