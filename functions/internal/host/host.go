// Package host runs the functions under the Functions Framework inside another program: the CLI, or a test.
package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

	"github.com/freshet-data/freshet/functions/internal/target"
)

// Functions is one instance's set of functions.
type Functions struct {
	base, id string
}

// The framework keeps a global registry and cannot be stopped, so a process has one server, which
// tells instances apart by the first part of the path.
var (
	instances sync.Map
	serve     = sync.OnceValues(start)
)

// Serve makes the instance's functions reachable on loopback.
func Serve(instance target.Instance) (Functions, error) {
	base, err := serve()
	if err != nil {
		return Functions{}, fmt.Errorf("start the Functions Framework: %w", err)
	}
	functions := Functions{base, rand.Text()[:8]}
	instances.Store(functions.id, instance.Handlers())
	return functions, nil
}

// URL is where a target answers.
func (f Functions) URL(name string) string { return f.base + "/" + f.id + "/" + name }

// Close withdraws the functions.
func (f Functions) Close() { instances.Delete(f.id) }

func dispatch(w http.ResponseWriter, r *http.Request) {
	if handlers, found := instances.Load(r.PathValue("instance")); found {
		if handler := handlers.(map[string]http.HandlerFunc)[r.PathValue("target")]; handler != nil {
			handler(w, r)
			return
		}
	}
	http.NotFound(w, r)
}

func start() (string, error) {
	token := rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("/{instance}/{target}", dispatch)
	mux.HandleFunc("/"+token, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	if err := funcframework.RegisterHTTPFunctionContext(context.Background(), "/", mux.ServeHTTP); err != nil {
		return "", err
	}
	// Without a target the framework prints to standard output, which is the CLI's.
	const variable = "FUNCTION_TARGET"
	defer os.Setenv(variable, os.Getenv(variable)) //nolint:errcheck // The name is valid.
	if err := os.Setenv(variable, token); err != nil {
		return "", err
	}
	var base string
	var err error
	for range 5 { // The framework takes a port, not a listener, and another process may take the port first.
		base, err = listen(token)
		if err == nil {
			break
		}
	}
	return base, err
}

func listen(token string) (string, error) {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	port := strconv.Itoa(spare.Addr().(*net.TCPAddr).Port)
	if err := spare.Close(); err != nil {
		return "", err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- funcframework.StartHostPort("127.0.0.1", port) }()

	base := "http://127.0.0.1:" + port
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		select {
		case err := <-stopped:
			return "", err
		case <-time.After(time.Millisecond):
		}
		if response, err := client.Get(base + "/" + token); err == nil {
			if response.Body.Close() == nil && response.StatusCode == http.StatusNoContent {
				return base, nil
			}
		}
	}
	return "", errors.New("it did not answer within 30s")
}
