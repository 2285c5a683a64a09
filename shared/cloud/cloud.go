// Package cloud holds Google's clients, and tells transient errors from permanent ones.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"cloud.google.com/go/bigquery"
	datatransfer "cloud.google.com/go/bigquery/datatransfer/apiv1"
	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/freshet-data/freshet/shared/config"
)

// The variables that point a function at a sandbox.
const (
	RESTVariable   = "FRESHET_REST_ENDPOINT"
	PubSubVariable = "FRESHET_PUBSUB_ENDPOINT"
)

// Endpoints are a sandbox's addresses. The zero value means Google Cloud.
type Endpoints struct {
	// REST is the base URL of Cloud Storage, BigQuery and the Data Transfer Service.
	REST string `json:"rest"`
	// PubSub is the host and port of Pub/Sub's gRPC service.
	PubSub string `json:"pubsub"`
	// Transport carries the REST calls, if set.
	Transport http.RoundTripper `json:"-"`
}

// EndpointsFrom reads RESTVariable and PubSubVariable.
func EndpointsFrom(getenv func(string) string) Endpoints {
	return Endpoints{REST: getenv(RESTVariable), PubSub: getenv(PubSubVariable)}
}

// Sandboxed reports whether the endpoints stand in for Google Cloud.
func (e Endpoints) Sandboxed() bool { return e.REST != "" || e.PubSub != "" }

// Env is what every job runs in.
type Env struct {
	Config   *config.Config
	Storage  *storage.Client
	BigQuery *bigquery.Client
	// RowAccessPolicies is the part of BigQuery's API that its client lacks.
	RowAccessPolicies *bq.RowAccessPoliciesService
	PubSub            *pubsub.TopicAdminClient
	Transfer          *datatransfer.Client
	Now               func() time.Time
	Log               *slog.Logger
	// WorkFolder, if set, is the part of the work bucket that stands in for all of it. It ends in a slash.
	WorkFolder string
	// Sandboxed says that the clients talk to a sandbox, whose byte figures are modelled.
	Sandboxed bool
}

// Connect builds the clients. With a sandbox's endpoints it never looks for credentials.
func Connect(ctx context.Context, cfg *config.Config, endpoints Endpoints, log *slog.Logger) (*Env, error) {
	rest := func(string) []option.ClientOption { return nil }
	var rpc []option.ClientOption
	if endpoints.Sandboxed() {
		if endpoints.REST == "" || endpoints.PubSub == "" {
			return nil, fmt.Errorf("only one of %s and %s is set; set both, as in .freshet/dev.env of a running sandbox", RESTVariable, PubSubVariable)
		}
		client := &http.Client{Transport: endpoints.Transport}
		if client.Transport == nil {
			client.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
		}
		rest = func(path string) []option.ClientOption {
			return []option.ClientOption{option.WithEndpoint(endpoints.REST + path), option.WithHTTPClient(client), option.WithoutAuthentication()}
		}
		conn, err := grpc.NewClient("passthrough:///"+endpoints.PubSub, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		if err != nil {
			return nil, fmt.Errorf("connect to Pub/Sub at %s: %w", endpoints.PubSub, err)
		}
		rpc = []option.ClientOption{option.WithGRPCConn(conn), option.WithoutAuthentication()}
	}

	// The clients outlive the request that builds them.
	ctx = context.WithoutCancel(ctx)
	env := &Env{Config: cfg, Now: time.Now, Log: log, Sandboxed: endpoints.Sandboxed()}
	var err error
	env.Storage, err = storage.NewClient(ctx, rest("/storage/v1/")...)
	if err == nil {
		env.BigQuery, err = bigquery.NewClient(ctx, cfg.Project, rest("/bigquery/v2/")...)
	}
	if err == nil {
		var service *bq.Service
		service, err = bq.NewService(ctx, rest("/bigquery/v2/")...)
		env.RowAccessPolicies = bq.NewRowAccessPoliciesService(service)
	}
	if err == nil {
		env.Transfer, err = datatransfer.NewRESTClient(ctx, rest("")...)
	}
	if err == nil {
		env.PubSub, err = pubsub.NewTopicAdminClient(ctx, rpc...)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to Google Cloud: %w; sign in with `gcloud auth application-default login`", err)
	}
	// Every write that Freshet makes is conditional or repeatable.
	env.Storage.SetRetry(storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(6),
		storage.WithBackoff(gax.Backoff{Initial: 100 * time.Millisecond, Max: 10 * time.Second, Multiplier: 3}))
	return env, nil
}

// Close releases the clients.
func (e *Env) Close() error {
	return errors.Join(e.Storage.Close(), e.BigQuery.Close(), e.Transfer.Close(), e.PubSub.Close())
}

// With returns the environment with attributes added to its log.
func (e *Env) With(attrs ...slog.Attr) *Env {
	scoped := *e
	scoped.Log = slog.New(e.Log.Handler().WithAttrs(attrs))
	return &scoped
}
