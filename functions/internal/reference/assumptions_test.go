package reference

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// assumptions are what Freshet or its sandbox takes to be so, by their names in docs/deploy-reference.md.
var assumptions = map[string]func(*stage){
	"precondition-status": preconditionStatus,
	"merge-input":         mergeInput,
	"merge-pruning":       mergePruning,
	"source-uris":         sourceURIs,
	"source-descriptions": sourceDescriptions,
	"rebuild-swap":        rebuildSwap,
	"topic-files":         topicFiles,
	"manual-copies":       manualCopies,
	"copy-leftovers":      copyLeftovers,
}

// cloudOnlyAssumptions are about what the sandbox does not have. The live test has their checks.
var cloudOnlyAssumptions = []string{"conflict-text", "deployment", "heartbeat-metric"}

const daily = `
sources:
  sales:
    prefix: sales/
    columns: [{name: day, type: DATE, description: Day sold}, {name: id, type: INT64}, {name: note, type: STRING}]
    key: [day, id]
    partition_by: day
`

func sale(day string, id int, note string) string {
	return fmt.Sprintf(`{"day":"2026-10-%s","id":%d,"note":%q}`, day, id, note)
}

func preconditionStatus(s *stage) {
	s.deploy(daily)
	object := s.env().Storage.Bucket(s.env().Config.WorkBucket).Object("probe")
	s.must(s.write(object, "first"))
	attrs, err := object.Attrs(s.Context())
	s.must(err)
	stale := object.If(storage.Conditions{GenerationMatch: attrs.Generation + 1})
	for what, err := range map[string]error{
		"creating what exists":       s.write(object.If(storage.Conditions{DoesNotExist: true}), "second"),
		"replacing a changed object": s.write(stale, "second"),
		"deleting a changed object":  stale.Delete(s.Context()),
	} {
		equal(s, "the status of "+what, cloud.StatusCode(err), http.StatusPreconditionFailed)
	}
}

func mergeInput(s *stage) {
	s.deploy(daily)
	cfg := s.env().Config
	s.query("CREATE TABLE lake.probe AS SELECT 1 AS id")
	s.must(s.write(s.env().Storage.Bucket(cfg.WorkBucket).Object("probe.ndjson"), "{\"id\":1}\n{\"id\":2}\n{\"id\":3}\n"))
	job := warehouse.Job{
		ID: "freshet_test_" + s.id, Task: "test",
		SQL: s.qualify("MERGE lake.probe AS stored USING " + warehouse.InputTable + " AS incoming ON stored.id = incoming.id " +
			"WHEN MATCHED THEN UPDATE SET id = incoming.id WHEN NOT MATCHED THEN INSERT (id) VALUES (incoming.id)"),
		Input: &warehouse.Input{URIs: []string{"gs://" + cfg.WorkBucket + "/probe.ndjson"}, Columns: schema.Schema{{Name: "id", Type: schema.Int64}}},
	}
	for _, attempt := range []string{"the job", "the job, joined by its id"} {
		result, err := warehouse.New(s.env()).Run(s.Context(), job)
		s.must(err)
		equal(s, attempt, fmt.Sprintln(result.Error, result.Inserted, result.Updated), "<nil> 2 1\n")
	}
}

func mergePruning(s *stage) {
	s.deploy(daily)
	var history []string
	for id := range 1000 {
		history = append(history, sale("01", id, strings.Repeat("x", 1000)))
	}
	s.put("sales/dt=2026-10-01/history.ndjson", history...)
	s.put("sales/dt=2026-10-11/today.ndjson", sale("11", 1, "new"))
	if merged := s.lastBatch("sales").Totals(); merged.Inserted != 1 || merged.BytesProcessed > 100_000 {
		s.Errorf("one new row must be merged without reading the megabyte in another partition: %+v", merged)
	}
}

func sourceURIs(s *stage) {
	s.deploy(daily)
	s.put("sales/dt=2026-10-10/a.ndjson", sale("10", 1, ""))
	s.put("sales/dt=2026-10-11/b.ndjson", sale("11", 2, ""))
	s.put("sales/dt=2026-10-11/z.ndjson", sale("11", 4, ""))
	s.put("sales/dt=2026-10-11/kind=x/stray.ndjson", sale("11", 3, ""))
	s.sweep()
	root := "gs://" + s.env().Config.Bucket + "/sales/"
	equal(s, "the URIs", slices.Sorted(slices.Values(s.table("source", "sales").ExternalDataConfig.SourceURIs)),
		[]string{root + "dt=2026-10-10/*", root + "dt=2026-10-11/b.ndjson", root + "dt=2026-10-11/z.ndjson"})
	s.expect("SELECT dt, id FROM source.sales ORDER BY id", "2026-10-10 1", "2026-10-11 2", "2026-10-11 4")
}

func sourceDescriptions(s *stage) {
	s.deploy(daily)
	s.put("sales/dt=2026-10-10/a.ndjson", sale("10", 1, ""))
	s.put("sales/dt=2026-10-11/b.ndjson", sale("11", 2, ""))
	s.sweep()
	before := s.table("source", "sales")
	described := slices.DeleteFunc(slices.Clone(before.Schema), func(f *bigquery.FieldSchema) bool { return f.Description == "" })
	if len(described) == 0 || described[0].Description != "Day sold" {
		s.Errorf("the column's description did not survive the table's creation and its update: %v", described)
	}
	s.sweep()
	equal(s, "the table's ETag after a sweep that found nothing", s.table("source", "sales").ETag, before.ETag)
}

func rebuildSwap(s *stage) {
	s.deploy(daily + "    cluster_by: [id]\n")
	s.put("sales/dt=2026-10-10/a.ndjson", sale("10", 1, "old"))
	s.must(s.merger("sales").Rebuild(s.Context(), false))
	s.put("sales/dt=2026-10-11/b.ndjson", sale("10", 1, "new"))
	table := s.table("lake", "sales")
	equal(s, "the rebuilt table", fmt.Sprintln(warehouse.Managed(table), warehouse.PartitioningOf(table), warehouse.ClusterColumns(table), table.Schema[0].Description),
		"true day by day [id] Day sold\n")
	s.expect("SELECT note FROM lake.sales", "new")
}

func topicFiles(s *stage) {
	topic := "freshet-test-" + s.id + "-sales"
	// Two sources that share a topic and a prefix share the files.
	s.deploy(daily + "    topic: " + topic + "\n  ids: {prefix: sales/, topic: " + topic + ", mode: append, columns: [{name: id, type: INT64}]}\n")
	messages := []*pubsubpb.PubsubMessage{{Data: []byte(sale("10", 1, "a"))}, {Data: []byte(sale("10", 2, "b"))}}
	published := s.env().Now().UTC()
	_, err := s.env().PubSub.Publish(s.Context(), &pubsubpb.PublishRequest{Topic: s.env().Config.TopicName(topic), Messages: messages})
	s.must(err)
	s.await("both messages to land", func() bool { return strings.Count(s.landedText(), `"id"`) >= 2 })
	s.Logf("the messages landed within %s", s.env().Now().Sub(published).Round(time.Second))

	equal(s, "the lines", slices.Sorted(strings.FieldsSeq(s.landedText())), []string{sale("10", 1, "a"), sale("10", 2, "b")})
	for _, object := range s.landed() {
		parts := regexp.MustCompile(`^sales/dt=([\d-]{10}/\d\d_\d\d_\d\d)Z_[^/]+\.ndjson$`).FindStringSubmatch(object.Name)
		if parts == nil {
			s.Fatalf("%s is not directly in a dt= folder, or not named by its time", object.Name)
		}
		if named, err := time.Parse("2006-01-02/15_04_05", parts[1]); err != nil || named.Sub(published).Abs() > 20*time.Minute {
			s.Errorf("%s is not named by the time in UTC, which was %s", object.Name, published)
		}
	}
	s.platform.settle(s)
	s.expect("SELECT id FROM lake.ids ORDER BY id", "1", "2")
}

func manualCopies(s *stage) {
	deployBackups(s)
	copyNow(s, "replaced")
	s.put("busy/2.ndjson", `{"day":"2026-10-11","id":2}`)
	copyNow(s, "replaced")
	equal(s, "rows after a second copy within 12 hours", s.table("replaced", "busy").NumRows, 2)
}

func copyLeftovers(s *stage) {
	deployBackups(s)
	s.query("CREATE TABLE lake.passing AS SELECT 1 AS id")
	copyNow(s, "replaced")
	copyNow(s, "kept")
	s.query("DROP TABLE lake.passing")
	s.put("busy/2.ndjson", `{"day":"2026-10-11","id":2}`)
	copyNow(s, "replaced")
	copyNow(s, "kept")
	equal(s, "rows of the copy of a dropped table", s.table("replaced", "passing").NumRows, 1)
	equal(s, "rows of a changed table's copy, with overwrite off", s.table("kept", "busy").NumRows, 1)
}
