package reference

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/api/iterator"
	api "google.golang.org/api/storage/v1"

	"github.com/freshet-data/freshet/functions/internal/host"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/internal/target"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/sandbox"
)

// platform is the sandbox or Google Cloud.
type platform interface {
	// variables gives PROJECT, LOCATION, BACKUP_LOCATION, TRANSFER_ACCOUNT and POLICY_TAG.
	variables() map[string]string
	// provision makes what Terraform would, leaves what exists, and returns the clients.
	provision(s *stage, cfg *config.Config) *cloud.Env
	// settle returns once the functions have dealt with everything in the landing bucket.
	settle(s *stage)
	// patience is how long to wait for what happens in the background.
	patience() time.Duration
	// pause lets time pass for the platform's rate limits.
	pause(time.Duration)
	// slowQuery takes longer than a second.
	slowQuery() string
}

// Every name ends in the stage's id, so that runs can share a project.
const places = `
project: ${PROJECT}
location: ${LOCATION}
region: us-central1
bucket: freshet-test-${ID}
work_bucket: freshet-test-${ID}-work
wake_topic: freshet-test-${ID}
timezone: Asia/Tokyo
datasets: {source: "source_${ID}", lake: "lake_${ID}", mart: "mart_${ID}"}
`

// stage is one pipeline, with the functions running in this process.
type stage struct {
	*testing.T
	platform  platform
	id, dir   string
	functions host.Functions

	current atomic.Pointer[cloud.Env]
	// ahead is how far the functions' clock has been moved.
	ahead     atomic.Int64
	delivered map[string]int64
}

func newStage(t *testing.T, on platform) *stage {
	t.Parallel()
	s := &stage{T: t, platform: on, id: strings.ToLower(rand.Text()[:10]), dir: t.TempDir(), delivered: map[string]int64{}}
	var err error
	s.functions, err = host.Serve(target.Instance{
		Connect: func(context.Context) (*cloud.Env, error) { return s.env(), nil },
		Log:     cloud.NewLogger(t.Output()), Getenv: func(string) string { return "" },
	})
	s.must(err)
	t.Cleanup(s.functions.Close)
	return s
}

func (s *stage) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) env() *cloud.Env { return s.current.Load() }

func (s *stage) writeFile(name, content string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644))
}

func (s *stage) parse(configuration string) (*config.Config, error) {
	variables := s.platform.variables()
	variables["ID"] = s.id
	return config.Parse(filepath.Join(s.dir, "freshet.yaml"), []byte(places+configuration), config.Options{Getenv: func(name string) string { return variables[name] }})
}

// deploy starts the pipeline, or gives the running one another configuration.
func (s *stage) deploy(configuration string) {
	s.Helper()
	cfg, err := s.parse(configuration)
	s.must(err)
	env := *s.platform.provision(s, cfg)
	now := env.Now
	env.Config, env.Now = cfg, func() time.Time { return now().Add(time.Duration(s.ahead.Load())) }
	s.current.Store(&env)
}

func (s *stage) advance(by time.Duration) { s.ahead.Add(int64(by)) }

func (s *stage) merger(source string) *merge.Merger {
	return merge.New(s.env(), s.env().Config.Sources[source])
}

func (s *stage) bucket() *storage.BucketHandle { return s.env().Storage.Bucket(s.env().Config.Bucket) }

func (s *stage) write(object *storage.ObjectHandle, content string) error {
	writer := object.NewWriter(s.Context())
	writer.ChunkSize = len(content) + 1
	_, err := io.WriteString(writer, content)
	return errors.Join(err, writer.Close())
}

// put uploads lines as one file, and waits for the pipeline.
func (s *stage) put(name string, lines ...string) {
	s.Helper()
	s.must(s.write(s.bucket().Object(name), strings.Join(lines, "\n")+"\n"))
	s.platform.settle(s)
}

func (s *stage) remove(name string) { s.must(s.bucket().Object(name).Delete(s.Context())) }

func (s *stage) landed() []*storage.ObjectAttrs {
	var all []*storage.ObjectAttrs
	for objects := s.bucket().Objects(s.Context(), nil); ; {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return all
		}
		s.must(err)
		all = append(all, attrs)
	}
}

// publish sends a message, and waits until it has landed in a file and been dealt with.
func (s *stage) publish(topic, message string) {
	s.Helper()
	_, err := s.env().PubSub.Publish(s.Context(), &pubsubpb.PublishRequest{
		Topic: s.env().Config.TopicName(topic), Messages: []*pubsubpb.PubsubMessage{{Data: []byte(message)}},
	})
	s.must(err)
	s.await("the message "+message+" to land", func() bool { return strings.Contains(s.landedText(), message) })
	s.platform.settle(s)
}

func (s *stage) landedText() string {
	var text bytes.Buffer
	for _, attrs := range s.landed() {
		reader, err := s.bucket().Object(attrs.Name).NewReader(s.Context())
		s.must(err)
		_, err = text.ReadFrom(reader)
		s.must(errors.Join(err, reader.Close()))
		text.WriteByte('\n')
	}
	return text.String()
}

func (s *stage) await(what string, happened func() bool) {
	s.Helper()
	patience := s.platform.patience()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(patience / 100) {
		if time.Now().After(deadline) {
			s.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// deliver plays Eventarc: an event for each new generation, then a trigger message.
func (s *stage) deliver() {
	for _, o := range s.landed() {
		if s.delivered[o.Name] != o.Generation {
			s.delivered[o.Name] = o.Generation
			object := &api.Object{Bucket: o.Bucket, Name: o.Name, Generation: o.Generation, Size: uint64(o.Size), TimeCreated: o.Created.Format(time.RFC3339Nano)}
			send(s, target.Ingest, event.FinalizedType, object)
		}
	}
	s.wake(`{}`)
}

func (s *stage) wake(message string) {
	send(s, target.Merge, event.PublishedType, map[string]map[string][]byte{"message": {"data": []byte(message)}})
}

func (s *stage) sweep() {
	s.wake(`{"sweep":true}`)
	s.platform.settle(s)
}

func send[T any](s *stage, function, eventType string, data T) {
	s.await(function+" to acknowledge", func() bool {
		err := sandbox.Deliver(s.Context(), http.DefaultClient, s.functions.URL(function), sandbox.NewEvent(eventType, "//test", "", time.Now(), data))
		if err != nil {
			s.Log(err)
		}
		return err == nil
	})
}

var datasetInSQL = regexp.MustCompile(`\b(source|lake|mart|reference|replaced|kept)\.`)

// qualify gives the datasets in a statement the stage's id.
func (s *stage) qualify(sql string) string {
	return datasetInSQL.ReplaceAllString(sql, "${1}_"+s.id+".")
}

func (s *stage) query(sql string) []string {
	s.Helper()
	rows, err := pipelinetest.Query(s.Context(), s.env(), s.qualify(sql))
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (s *stage) expect(sql string, want ...string) {
	s.Helper()
	if diff := cmp.Diff(want, s.query(sql), cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("%s (-want +got):\n%s", sql, diff)
	}
}

func (s *stage) table(dataset, name string) *bigquery.TableMetadata {
	s.Helper()
	table, err := s.env().BigQuery.Dataset(dataset + "_" + s.id).Table(name).Metadata(s.Context())
	s.must(err)
	return table
}

func equal[T any](s *stage, what string, got, want T) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *stage) contains(what, text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%s lacks %q: %s", what, part, text)
		}
	}
}
