package pipelinetest

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// transportTo spares a test the sockets, which would take a tenth of its time. The CLI's tests
// and the sandbox's own go through them, and so does a benchmark, which must count their cost.
func transportTo(t testing.TB, services http.Handler) http.RoundTripper {
	if _, isBenchmark := t.(*testing.B); !isBenchmark {
		return inProcess{services}
	}
	sockets := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	t.Cleanup(sockets.CloseIdleConnections)
	return sockets
}

// inProcess hands each request straight to a handler.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	received, answer := request.Clone(ctx), httptest.NewRecorder()
	if received.Body == nil {
		received.Body = http.NoBody
	}
	defer received.Body.Close()
	if ctx.Err() == nil {
		p.ServeHTTP(answer, received)
	}
	if err := ctx.Err(); err != nil { // A caller that has given up hears nothing, whatever the request did.
		return nil, err
	}
	response := answer.Result()
	response.Request = request
	return response, nil
}
