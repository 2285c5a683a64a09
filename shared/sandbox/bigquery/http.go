package bigquery

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

const (
	maxRequestBytes = 10 << 20
	defaultPageSize = 50
)

// ServeHTTP answers the paths under /bigquery/v2/, and that of the discovery document.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, leave, err := s.enter(r.Context())
	if err != nil {
		writeError(w, asFault(ctx, err))
		return
	}
	defer leave()
	r = r.WithContext(ctx)
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	s.routes.ServeHTTP(w, r)
}

// route is one of the API's methods. Its parameters are the optional ones, with * after one that may be repeated.
type route struct {
	resource, method string
	verb, path       string
	parameters       string
	handler          http.Handler
}

const servicePath = "bigquery/v2/"

func (s *Server) newRoutes() *http.ServeMux {
	const (
		project = "projects/{projectId}"
		dataset = project + "/datasets/{datasetId}"
		table   = dataset + "/tables/{tableId}"
		pages   = " maxResults pageToken"
		rows    = pages + " startIndex formatOptions.timestampOutputFormat formatOptions.useInt64Timestamp"
	)
	routes := []route{
		{"datasets", "list", "GET", project + "/datasets", "all filter" + pages, endpoint(s, s.listDatasets)},
		{"datasets", "insert", "POST", project + "/datasets", "accessPolicyVersion", endpoint(s, s.insertDataset)},
		{"datasets", "get", "GET", dataset, "accessPolicyVersion datasetView", endpoint(s, s.getDataset)},
		{"datasets", "patch", "PATCH", dataset, "accessPolicyVersion updateMode", endpoint(s, s.patchDataset)},
		{"datasets", "delete", "DELETE", dataset, "deleteContents", endpoint(s, s.deleteDataset)},
		{"tables", "list", "GET", dataset + "/tables", pages, endpoint(s, s.listTables)},
		{"tables", "insert", "POST", dataset + "/tables", "", endpoint(s, s.insertTable)},
		{"tables", "get", "GET", table, "selectedFields view", endpoint(s, s.getTable)},
		{"tables", "patch", "PATCH", table, "autodetect_schema", endpoint(s, s.patchTable)},
		{"tables", "delete", "DELETE", table, "", endpoint(s, s.deleteTable)},
		{"tabledata", "list", "GET", table + "/data", "selectedFields" + rows, endpoint(s, s.listTableData)},
		{"rowAccessPolicies", "list", "GET", table + "/rowAccessPolicies", "pageSize pageToken", endpoint(s, s.listRowPolicies)},
		{"rowAccessPolicies", "insert", "POST", table + "/rowAccessPolicies", "", endpoint(s, s.insertRowPolicy)},
		{"rowAccessPolicies", "delete", "DELETE", table + "/rowAccessPolicies/{policyId}", "force", endpoint(s, s.deleteRowPolicy)},
		{"jobs", "list", "GET", project + "/jobs", "allUsers maxCreationTime minCreationTime parentJobId projection stateFilter*" + pages, endpoint(s, s.listJobs)},
		{"jobs", "insert", "POST", project + "/jobs", "", endpoint(s, s.insertJob)},
		{"jobs", "get", "GET", project + "/jobs/{jobId}", "location", endpoint(s, s.getJob)},
		{"jobs", "cancel", "POST", project + "/jobs/{jobId}/cancel", "location", endpoint(s, s.cancelJob)},
		{"jobs", "query", "POST", project + "/queries", "", endpoint(s, s.query)},
		{"jobs", "getQueryResults", "GET", project + "/queries/{jobId}", "location timeoutMs" + rows, endpoint(s, s.getQueryResults)},
	}
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.Handle(r.verb+" /"+servicePath+r.path, r.handler)
	}
	mux.HandleFunc("GET /$discovery/rest", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, describe("http://"+r.Host+"/", routes))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, asFault(r.Context(), fault.Unsupported("%s %s", r.Method, r.URL.Path)))
	})
	return mux
}

// noContent is the reply of a call that returns nothing.
type noContent struct{}

func endpoint[Reply any](s *Server, call func(*http.Request) (*Reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply *Reply
		err := s.expireTables(r.Context())
		if err == nil {
			reply, err = call(r)
		}
		switch {
		case err != nil:
			failure := asFault(r.Context(), err)
			if !errors.As(err, &jobFailure{}) {
				s.countRefusal(failure)
			}
			writeError(w, failure)
		case reply == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			writeJSON(w, http.StatusOK, reply)
		}
	})
}

func writeJSON[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
}

func writeError(w http.ResponseWriter, failure *fault.Error) {
	type status struct {
		Code    int              `json:"code"`
		Message string           `json:"message"`
		Errors  []*bq.ErrorProto `json:"errors"`
	}
	code := failure.Reason.Status()
	writeJSON(w, code, map[string]status{"error": {code, failure.Message, []*bq.ErrorProto{errorProto(failure)}}})
}

func errorProto(failure *fault.Error) *bq.ErrorProto {
	return &bq.ErrorProto{Reason: string(failure.Reason), Message: failure.Message}
}

// asFault gives any error the reason that BigQuery would report.
func asFault(ctx context.Context, err error) *fault.Error {
	var (
		failure  *fault.Error
		inQuery  *googlesql.Error
		inEngine *duckdb.Error
	)
	switch {
	case errors.As(err, &failure), errors.As(context.Cause(ctx), &failure):
		return failure
	case errors.As(googlesql.RuntimeError(err), &inQuery):
		return &fault.Error{Reason: fault.InvalidQuery, Message: inQuery.Error(), Unsupported: inQuery.Reason == googlesql.Unsupported}
	case errors.As(err, &inEngine) && inEngine.Type != duckdb.ErrorTypeIO && inEngine.Type != duckdb.ErrorTypeOutOfMemory:
		// Running it again would not help, so this must not look like a transient error.
		return asFault(ctx, fault.Unsupported("a statement that DuckDB refuses: %v", err))
	}
	return &fault.Error{Reason: fault.Internal, Message: "The sandbox failed: " + err.Error()}
}

func readBody[Body any](r *http.Request) (*Body, error) {
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, fault.Invalid.Errorf("Cannot read the request: %v", err)
	}
	return decode[Body](text)
}

func decode[Body any](text []byte) (*Body, error) {
	body := new(Body)
	if err := json.Unmarshal(text, body); err != nil {
		return nil, fault.Invalid.Errorf("Invalid JSON payload received: %v", err)
	}
	return body, nil
}

// jsonObject is a resource, or a patch to one, with its members still encoded.
type jsonObject map[string]json.RawMessage

// patched returns a copy of the resource with the patch merged in: objects merge, null deletes
// and anything else replaces.
func patched[Resource any](resource *Resource, patch jsonObject) (*Resource, error) {
	text, err := json.Marshal(resource)
	if err == nil {
		text, err = merge(text, patch)
	}
	if err != nil {
		return nil, err
	}
	return decode[Resource](text)
}

func merge(target json.RawMessage, patch jsonObject) (json.RawMessage, error) {
	var members jsonObject
	if json.Unmarshal(target, &members) != nil || members == nil {
		members = jsonObject{}
	}
	for name, value := range patch {
		var nested jsonObject
		switch {
		case json.Unmarshal(value, &nested) != nil:
			members[name] = value
		case nested == nil:
			delete(members, name)
		default:
			merged, err := merge(members[name], nested)
			if err != nil {
				return nil, err
			}
			members[name] = merged
		}
	}
	return json.Marshal(members)
}

func checkETag(r *http.Request, current string) error {
	if want := strings.Trim(r.Header.Get("If-Match"), `"`); want != "" && want != "*" && want != current {
		return fault.ConditionNotMet.Errorf("Precondition check failed.")
	}
	return nil
}

// intParameter reads a query parameter that may not be negative.
func intParameter(r *http.Request, name string, fallback int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fault.Invalid.Errorf("Invalid value for %s: %q", name, text)
	}
	return n, nil
}

// isSet reads a boolean query parameter. Google takes any case, and its Python client sends True.
func isSet(r *http.Request, name string) bool {
	return strings.EqualFold(r.URL.Query().Get(name), "true")
}

// pageOfNames cuts one page from sorted names. The token is the last name given out.
func pageOfNames(r *http.Request, names []string) (page []string, token string, err error) {
	size, err := intParameter(r, "maxResults", 0)
	if size == 0 {
		size = defaultPageSize
	}
	for after := r.URL.Query().Get("pageToken"); len(names) > 0 && names[0] <= after; {
		names = names[1:]
	}
	if int64(len(names)) > size {
		return names[:size], names[size-1], err
	}
	return names, "", err
}
