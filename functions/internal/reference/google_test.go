//go:build live

package reference

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"
	"google.golang.org/api/pubsub/v1"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
)

// google is Google Cloud as a platform. It makes what the Terraform module would, apart from the
// functions and their triggers, and removes all of it, and nothing else, when the test ends.
type google struct {
	env  *cloud.Env
	made map[string]bool
}

func newGoogle() *google { return &google{made: map[string]bool{}} }

// testLabels find what a killed run has left behind.
var testLabels = map[string]string{"freshet_test": "true"}

func (*google) variables() map[string]string {
	return map[string]string{
		"PROJECT":          os.Getenv("FRESHET_LIVE_PROJECT"),
		"LOCATION":         cmp.Or(os.Getenv("FRESHET_LIVE_LOCATION"), "us-central1"),
		"BACKUP_LOCATION":  cmp.Or(os.Getenv("FRESHET_LIVE_BACKUP_LOCATION"), "us-east1"),
		"TRANSFER_ACCOUNT": os.Getenv("FRESHET_LIVE_TRANSFER_ACCOUNT"),
		"POLICY_TAG":       os.Getenv("FRESHET_LIVE_POLICY_TAG"),
	}
}

func (*google) patience() time.Duration { return 10 * time.Minute }

func (*google) pause(d time.Duration) { time.Sleep(d) }

// slowQuery reads no table, so it is free.
func (*google) slowQuery() string {
	return "SELECT COUNTIF(FARM_FINGERPRINT(CAST(a * b AS STRING)) = 0) FROM UNNEST(GENERATE_ARRAY(1, 30000)) AS a, UNNEST(GENERATE_ARRAY(1, 30000)) AS b"
}

func (*google) settle(s *stage) { s.deliver() }

// ensure creates a resource once, and has it removed at the end.
func (g *google) ensure(s *stage, name string, create, remove func(context.Context) error) {
	if g.made[name] {
		return
	}
	if err := create(s.Context()); err != nil {
		s.Fatalf("create %s: %v", name, err)
	}
	g.made[name] = true
	s.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
		defer cancel()
		if err := remove(ctx); err != nil {
			s.Errorf("remove %s: %v; remove it by hand", name, err)
		}
	})
}

func (g *google) provision(s *stage, cfg *config.Config) *cloud.Env {
	if g.env == nil {
		var err error
		g.env, err = cloud.Connect(s.Context(), cfg, cloud.Endpoints{}, cloud.NewLogger(s.Output()))
		s.must(err)
		s.Cleanup(func() { _ = g.env.Close() })
	}
	g.bucket(s, cfg, cfg.Bucket)
	g.bucket(s, cfg, cfg.WorkBucket)
	g.topic(s, cfg.WakeTopicName())
	for _, name := range cfg.DatasetNames() {
		g.dataset(s, name, cfg.Location)
	}
	for _, declared := range cfg.Declarations {
		g.dataset(s, declared.ID.Dataset, cfg.Location)
	}
	for _, source := range cfg.SourceList() {
		if source.Topic != "" {
			g.topic(s, cfg.TopicName(source.Topic))
			g.subscription(s, cfg, source)
		}
	}
	for _, backup := range cfg.BackupList() {
		g.dataset(s, backup.To.Dataset, backup.To.Location)
		g.transfer(s, cfg, backup)
	}
	return g.env
}

func (g *google) bucket(s *stage, cfg *config.Config, name string) {
	bucket := g.env.Storage.Bucket(name)
	g.ensure(s, "gs://"+name, func(ctx context.Context) error {
		return bucket.Create(ctx, cfg.Project, &storage.BucketAttrs{
			Location: cfg.Location, Labels: testLabels, PublicAccessPrevention: storage.PublicAccessPreventionEnforced,
			UniformBucketLevelAccess: storage.UniformBucketLevelAccess{Enabled: true},
		})
	}, func(ctx context.Context) error {
		for objects := bucket.Objects(ctx, nil); ; {
			attrs, err := objects.Next()
			if errors.Is(err, iterator.Done) {
				return bucket.Delete(ctx)
			} else if err == nil {
				err = bucket.Object(attrs.Name).Delete(ctx)
			}
			if err != nil {
				return err
			}
		}
	})
}

func (g *google) dataset(s *stage, name, location string) {
	dataset := g.env.BigQuery.Dataset(name)
	g.ensure(s, "dataset "+name, func(ctx context.Context) error {
		return dataset.Create(ctx, &bigquery.DatasetMetadata{Location: location, Labels: testLabels})
	}, dataset.DeleteWithContents)
}

func (g *google) topic(s *stage, name string) {
	g.ensure(s, name, func(ctx context.Context) error {
		_, err := g.env.PubSub.CreateTopic(ctx, &pubsubpb.Topic{Name: name, Labels: testLabels})
		return err
	}, func(ctx context.Context) error {
		return g.env.PubSub.DeleteTopic(ctx, &pubsubpb.DeleteTopicRequest{Topic: name})
	})
}

// subscription has the settings of infra/topics.tf, with the shortest batches.
func (g *google) subscription(s *stage, cfg *config.Config, source *config.Source) {
	service, err := pubsub.NewService(s.Context())
	s.must(err)
	name := "projects/" + cfg.Project + "/subscriptions/" + source.Topic
	g.ensure(s, name, func(ctx context.Context) error {
		bucket := g.env.Storage.Bucket(cfg.Bucket)
		attrs, err := bucket.Attrs(ctx)
		s.must(err)
		policy, err := bucket.IAM().Policy(ctx)
		s.must(err)
		agent := fmt.Sprintf("serviceAccount:service-%d@gcp-sa-pubsub.iam.gserviceaccount.com", attrs.ProjectNumber)
		policy.Add(agent, "roles/storage.objectCreator")
		policy.Add(agent, "roles/storage.legacyBucketReader")
		s.must(bucket.IAM().SetPolicy(ctx, policy))
		s.await("the agent's roles to take effect", func() bool {
			_, err = service.Projects.Subscriptions.Create(name, &pubsub.Subscription{
				Topic: cfg.TopicName(source.Topic), AckDeadlineSeconds: 600, Labels: testLabels,
				CloudStorageConfig: &pubsub.CloudStorageConfig{
					Bucket: cfg.Bucket, FilenamePrefix: source.Prefix + "dt=", FilenameDatetimeFormat: "YYYY-MM-DD/hh_mm_ssZ", FilenameSuffix: ".ndjson", MaxDuration: "60s",
				},
			}).Context(ctx).Do()
			return err == nil || !strings.Contains(strings.ToLower(err.Error()), "permission")
		})
		return err
	}, func(ctx context.Context) error {
		_, err := service.Projects.Subscriptions.Delete(name).Context(ctx).Do()
		return err
	})
}

func (g *google) transfer(s *stage, cfg *config.Config, backup *config.Backup) {
	var made *datatransferpb.TransferConfig
	g.ensure(s, "transfer "+backup.TransferName(), func(ctx context.Context) error {
		for name, role := range map[string]bigquery.AccessRole{backup.From: bigquery.ReaderRole, backup.To.Dataset: bigquery.OwnerRole} {
			if grant := name + " " + string(role); !g.made[grant] {
				g.made[grant] = true
				dataset, err := g.env.BigQuery.Dataset(name).Metadata(ctx)
				s.must(err)
				access := append(dataset.Access, &bigquery.AccessEntry{Role: role, EntityType: bigquery.UserEmailEntity, Entity: backup.ServiceAccount})
				_, err = g.env.BigQuery.Dataset(name).Update(ctx, bigquery.DatasetMetadataToUpdate{Access: access}, dataset.ETag)
				s.must(err)
			}
		}
		var err error
		made, err = g.env.Transfer.CreateTransferConfig(ctx, &datatransferpb.CreateTransferConfigRequest{
			Parent: "projects/" + cfg.Project + "/locations/" + strings.ToLower(backup.To.Location), ServiceAccountName: backup.ServiceAccount,
			TransferConfig: &datatransferpb.TransferConfig{
				DisplayName: backup.TransferName(), DataSourceId: "cross_region_copy",
				Destination:     &datatransferpb.TransferConfig_DestinationDatasetId{DestinationDatasetId: backup.To.Dataset},
				ScheduleOptions: &datatransferpb.ScheduleOptions{DisableAutoScheduling: true},
				Params: &structpb.Struct{Fields: map[string]*structpb.Value{
					"source_project_id": structpb.NewStringValue(cfg.Project), "source_dataset_id": structpb.NewStringValue(backup.From),
					"overwrite_destination_table": structpb.NewStringValue(strconv.FormatBool(backup.Overwrite)),
				}},
			},
		})
		return err
	}, func(ctx context.Context) error {
		return g.env.Transfer.DeleteTransferConfig(ctx, &datatransferpb.DeleteTransferConfigRequest{Name: made.GetName()})
	})
}
