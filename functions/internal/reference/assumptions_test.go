package reference

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/freshet-data/freshet/shared/warehouse"
)

// assumptions are what Freshet or its sandbox takes to be so, by their names in docs/deploy-reference.md. The trial has the others.
var assumptions = map[string]func(*stage){
	"merge-pruning":       mergePruning,
	"source-uris":         sourceURIs,
	"source-descriptions": sourceDescriptions,
	"policy-tags":         policyTags,
	"topic-files":         topicFiles,
	"manual-copies":       manualCopies,
	"copy-leftovers":      copyLeftovers,
}

// cloudOnlyAssumptions are about what the sandbox does not have. The live test has their checks.
var cloudOnlyAssumptions = []string{"deployment", "heartbeat-metric"}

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

func policyTags(s *stage) {
	tag := s.platform.variables()["POLICY_TAG"]
	if tag == "" {
		s.Skip("FRESHET_LIVE_POLICY_TAG names no tag that you may set and read")
	}
	s.deploy(daily)
	s.put("sales/dt=2026-10-10/a.ndjson", sale("10", 1, "old"))
	columns := s.table("lake", "sales").Schema
	columns[2].PolicyTags = &bigquery.PolicyTagList{Names: []string{tag}}
	_, err := warehouse.New(s.env()).Update(s.Context(), s.env().Config.Sources["sales"].LakeID, bigquery.TableMetadataToUpdate{Schema: columns}, "")
	s.must(err)
	s.deploy(daily + "    history: true\n")
	s.must(s.merger("sales").Rebuild(s.Context(), false))
	s.put("sales/dt=2026-10-11/b.ndjson", sale("10", 1, "new"))
	s.expect("SELECT note FROM lake.sales", "new")
	for _, name := range []string{"sales", "sales_changes", "sales_history"} {
		equal(s, "the tagged columns of "+name, warehouse.TaggedColumns(s.table("lake", name)), []string{"note"})
	}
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
