package warehouse_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/googleapi"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/sandbox/storetest"
	"github.com/freshet-data/freshet/shared/warehouse"
)

// arrival is how BigQuery delivers a fault.
type arrival string

const (
	inTheJob       arrival = "the job fails"
	inTheRequest   arrival = "the request is refused"
	inEveryRequest arrival = "the void job is refused too"
)

// failing returns a client of a BigQuery that gives the message, with the reason of a bad query.
func failing(t *testing.T, how arrival, message string) warehouse.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var job bq.Job
		if err := json.NewDecoder(r.Body).Decode(&job); err != nil {
			t.Errorf("%s %s: %v", r.Method, r.URL, err)
			return
		}
		job.Status = &bq.JobStatus{State: "DONE"}
		if how == inEveryRequest || how == inTheRequest && job.Configuration.Labels["freshet_task"] != "void" {
			w.WriteHeader(http.StatusBadRequest)
			_ = json.NewEncoder(w).Encode(map[string]googleapi.Error{"error": {Code: 400, Message: message, Errors: []googleapi.ErrorItem{{Reason: "invalidQuery"}}}})
			return
		} else if how == inTheJob && !job.Configuration.DryRun {
			job.Status.ErrorResult = &bq.ErrorProto{Reason: "invalidQuery", Message: message}
		}
		job.Statistics = &bq.JobStatistics{}
		_ = json.NewEncoder(w).Encode(job)
	}))
	t.Cleanup(server.Close)
	env, err := cloud.Connect(t.Context(), storetest.Config(t, pipeline), cloud.Endpoints{REST: server.URL, PubSub: server.Listener.Addr().String()}, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, env.Close()) })
	return warehouse.New(env)
}

func TestATransientTextIsRetriedHoweverItArrives(t *testing.T) {
	const sql = "SELECT IF(TRUE, 1, ERROR('limit'))" // A short ERROR text must not hide a message that happens to have it.
	for message, want := range map[string]bool{
		"Exceeded rate limits: too many table update operations for this table. at [3:1]":        true,
		"Job exceeded rate limits: Your table exceeded quota for table update operations.":       true,
		"The job encountered an error during execution. Retrying the job may solve the problem.": true,
		"Could not serialize access to table p:lake.s due to concurrent update":                  true,
		"Unrecognized name: nothing at [1:8]":                                                    false,
		"Bad int64 value: Retrying the job may solve the problem":                                false,
	} {
		for _, how := range []arrival{inTheJob, inTheRequest, inEveryRequest} {
			client := failing(t, how, message)
			for _, id := range []string{"fixed", ""} {
				result, err := client.Run(t.Context(), warehouse.Job{ID: id, Task: "test", SQL: sql})
				if (err == nil) == (result.Error == nil) || (cloud.Transient(err) || result.Error != nil && result.Error.Transient()) != want {
					t.Errorf("Run of %q, %s with %q: failure %v, error %v; want transient %v", id, how, message, result.Error, err, want)
				}
			}
			if _, err := client.Ask(t.Context(), warehouse.Job{Task: "test", SQL: sql}); err == nil || cloud.Transient(err) != want {
				t.Errorf("Ask, %s with %q: %v; want transient %v", how, message, err, want)
			}
		}
	}
}

func TestATransientFailureQuotesNoRow(t *testing.T) {
	result, err := failing(t, inTheJob, "Exceeded rate limits near secret").Run(t.Context(), warehouse.Job{ID: "fixed", Task: "test", SQL: "SELECT 1"})
	if err != nil || !result.Error.Transient() || strings.Contains(result.Error.Message, "secret") {
		t.Errorf("failure %v, error %v", result.Error, err)
	}
}
