package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// code is a google.rpc.Code.
type code struct {
	number int64
	name   string
	status int
}

var (
	invalidArgument    = code{3, "INVALID_ARGUMENT", http.StatusBadRequest}
	notFound           = code{5, "NOT_FOUND", http.StatusNotFound}
	failedPrecondition = code{9, "FAILED_PRECONDITION", http.StatusBadRequest}
	unimplemented      = code{12, "UNIMPLEMENTED", http.StatusNotImplemented}
	internal           = code{13, "INTERNAL", http.StatusInternalServerError}
)

type statusError struct {
	code    code
	message string
}

func (e *statusError) Error() string { return e.message }

func (c code) errorf(format string, args ...any) error {
	return &statusError{c, fmt.Sprintf(format, args...)}
}

func unsupported(what string) error {
	return unimplemented.errorf("not supported in the sandbox: %s", what)
}

func codeOf(err error, fallback code) code {
	var failure *statusError
	if errors.As(err, &failure) {
		return failure.code
	}
	return fallback
}

// ServeHTTP answers the paths under /v1/projects/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

func (s *Server) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	for _, parent := range []string{" /v1/projects/{project}", " /v1/projects/{project}/locations/{location}"} {
		configs := parent + "/transferConfigs"
		mux.Handle("POST"+configs, endpoint(s, s.createConfig))
		mux.Handle("GET"+configs, endpoint(s, s.listConfigs))
		mux.Handle("GET"+configs+"/{config}", endpoint(s, s.getConfig))
		mux.Handle("PATCH"+configs+"/{config}", endpoint(s, s.patchConfig))
		mux.Handle("POST"+configs+"/{config}", endpoint(s, s.startManualRuns))
		mux.Handle("GET"+configs+"/{config}/runs", endpoint(s, s.listRuns))
		mux.Handle("GET"+configs+"/{config}/runs/{run}", endpoint(s, s.getRun))
		mux.Handle("GET"+configs+"/{config}/runs/{run}/transferLogs", endpoint(s, s.listLogs))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, unsupported(r.Method+" "+r.URL.Path)) })
	return mux
}

func endpoint[Reply any](s *Server, call func(*http.Request) (Reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		err := s.update(r.Context(), func() error {
			reply, err := call(r)
			if err == nil {
				body, err = json.Marshal(reply)
			}
			return err
		})
		if err != nil {
			writeError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // A client that has gone needs no answer.
	})
}

func writeError(w http.ResponseWriter, err error) {
	type status struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Status  string `json:"status"`
	}
	c := codeOf(err, internal)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(c.status)
	_ = json.NewEncoder(w).Encode(map[string]status{"error": {c.status, err.Error(), c.name}})
}

func readBody[Body any](r *http.Request, body *Body) error {
	if err := json.NewDecoder(r.Body).Decode(body); err != nil {
		return invalidArgument.errorf("Invalid JSON payload received: %v", err)
	}
	return nil
}

// paginate returns a page of the wanted items. The token is a position in the list, which only
// grows at its end, so additions between two calls repeat and skip nothing.
func paginate[Item any](s *Server, r *http.Request, items []Item, newestFirst bool, wanted func(Item) bool) (page []Item, token string, err error) {
	size, position, step := s.opts.PageSize, 0, 1
	if newestFirst {
		position, step = len(items)-1, -1
	}
	if asked, err := strconv.Atoi(r.URL.Query().Get("pageSize")); err == nil && asked > 0 {
		size = min(size, asked)
	}
	if given := r.URL.Query().Get("pageToken"); given != "" {
		position, err = strconv.Atoi(given)
		if err != nil {
			return nil, "", invalidArgument.errorf("Invalid page token: %s", given)
		}
	}
	for ; position >= 0 && position < len(items); position += step {
		if !wanted(items[position]) {
			continue
		}
		if len(page) == size {
			return page, strconv.Itoa(position), nil
		}
		page = append(page, items[position])
	}
	return page, "", nil
}

// allows applies a repeated filter parameter, whose enum values may come as names or numbers.
func allows(r *http.Request, parameter, value string, numbers map[string]int32) bool {
	given := r.URL.Query()[parameter]
	number, isEnum := numbers[value]
	return len(given) == 0 || slices.Contains(given, value) || isEnum && slices.Contains(given, strconv.Itoa(int(number)))
}
