package pipelinetest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"
)

// Holding names each table, each object of the work bucket and each of Freshet's jobs that has a match, and the log if that has one.
// It leaves out the external tables, which show the landed files, and the given datasets.
func (p *Pipeline) Holding(pattern string, leftOut ...string) (places []string) {
	ctx, client, matches := p.t.Context(), p.direct.BigQuery, regexp.MustCompile(pattern).MatchString
	note := func(place, text string) {
		if matches(text) {
			places = append(places, place)
		}
	}
	for _, dataset := range drain(p, client.Datasets(ctx).Next) {
		for _, table := range drain(p, dataset.Tables(ctx).Next) {
			metadata, err := table.Metadata(ctx)
			if p.Must(err); metadata.Type != bigquery.RegularTable || slices.Contains(leftOut, dataset.DatasetID) {
				continue
			}
			rows := table.Read(ctx)
			note(dataset.DatasetID+"."+table.TableID, fmt.Sprintf("%s", drain(p, func() (row []bigquery.Value, err error) {
				err = rows.Next(&row)
				return row, err
			})))
		}
	}
	bucket := p.direct.Storage.Bucket(p.Env().Config.WorkBucket)
	for _, object := range drain(p, bucket.Objects(ctx, nil).Next) {
		reader, err := bucket.Object(object.Name).NewReader(ctx)
		p.Must(err)
		content, err := io.ReadAll(reader)
		p.Must(errors.Join(err, reader.Close()))
		note(object.Name, fmt.Sprint(object.Name, object.Metadata, string(content)))
	}
	for _, job := range drain(p, client.Jobs(ctx).Next) {
		if config, err := job.Config(); err == nil {
			if query, isQuery := config.(*bigquery.QueryConfig); isQuery && query.Labels["freshet_task"] != "test" {
				note("job "+job.ID(), fmt.Sprint(query.Q, query.Parameters, query.Labels))
			}
		}
	}
	note("the log", p.Log())
	return places
}

func drain[T any](p *Pipeline, next func() (T, error)) (all []T) {
	for {
		item, err := next()
		if errors.Is(err, iterator.Done) {
			return all
		}
		p.Must(err)
		all = append(all, item)
	}
}
