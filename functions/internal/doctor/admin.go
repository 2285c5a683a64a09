package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/cloudfunctions/v2"
	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/api/datacatalog/v1"
	"google.golang.org/api/eventarc/v1"
	"google.golang.org/api/option"
	"google.golang.org/api/pubsub/v1"
	"google.golang.org/api/run/v2"
	"google.golang.org/api/storage/v1"

	"github.com/freshet-data/freshet/shared/cloud"
)

// Admin holds the clients for what only Google Cloud has, and the functions never need.
type Admin struct {
	bigQuery  *bq.Service
	catalog   *datacatalog.Service
	eventarc  *eventarc.Service
	functions *cloudfunctions.Service
	projects  *cloudresourcemanager.Service
	pubSub    *pubsub.Service
	run       *run.Service
	scheduler *cloudscheduler.Service
	storage   *storage.Service
}

// Connect builds the clients. Given endpoints, it sends everything there and never looks for credentials.
func Connect(ctx context.Context, endpoints cloud.Endpoints) (*Admin, error) {
	at := func(path string) []option.ClientOption {
		if !endpoints.Sandboxed() {
			return nil
		}
		return []option.ClientOption{
			option.WithEndpoint(endpoints.REST + path), option.WithHTTPClient(&http.Client{Transport: endpoints.Transport}), option.WithoutAuthentication(),
		}
	}
	var admin Admin
	var faults [9]error
	admin.bigQuery, faults[0] = bq.NewService(ctx, at("/bigquery/v2/")...)
	admin.eventarc, faults[1] = eventarc.NewService(ctx, at("/")...)
	admin.functions, faults[2] = cloudfunctions.NewService(ctx, at("/")...)
	admin.projects, faults[3] = cloudresourcemanager.NewService(ctx, at("/")...)
	admin.pubSub, faults[4] = pubsub.NewService(ctx, at("/")...)
	admin.run, faults[5] = run.NewService(ctx, at("/")...)
	admin.scheduler, faults[6] = cloudscheduler.NewService(ctx, at("/")...)
	admin.storage, faults[7] = storage.NewService(ctx, at("/storage/v1/")...)
	admin.catalog, faults[8] = datacatalog.NewService(ctx, at("/")...)
	if err := errors.Join(faults[:]...); err != nil {
		return nil, fmt.Errorf("connect to Google Cloud: %w; sign in with `gcloud auth application-default login`", err)
	}
	return &admin, nil
}
