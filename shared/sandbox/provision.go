package sandbox

import (
	"context"
	"fmt"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/freshet-data/freshet/shared/config"
)

// Provision makes what Terraform owns in Google Cloud: buckets, topics and datasets.
func (s *Sandbox) Provision(cfg *config.Config) error {
	s.config.Store(cfg)
	s.Storage.EnsureBucket(cfg.Bucket, cfg.Location)
	s.Storage.EnsureBucket(cfg.WorkBucket, cfg.Location)

	topics := []string{cfg.WakeTopic}
	for _, source := range cfg.SourceList() {
		if source.Topic != "" {
			topics = append(topics, source.Topic)
		}
	}
	for _, topic := range topics {
		_, err := s.pubSub.GServer.CreateTopic(context.Background(), &pubsubpb.Topic{Name: cfg.TopicName(topic)})
		if err != nil && status.Code(err) != codes.AlreadyExists {
			return fmt.Errorf("create topic %s: %w", topic, err)
		}
	}
	for _, name := range cfg.DatasetNames() {
		dataset := &bq.Dataset{DatasetReference: &bq.DatasetReference{ProjectId: cfg.Project, DatasetId: name}, Location: cfg.Location}
		if err := s.BigQuery.EnsureDataset(dataset); err != nil {
			return fmt.Errorf("create dataset %s: %w", name, err)
		}
	}
	return nil
}
