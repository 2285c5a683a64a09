// Package reference holds the reference cases, and the assumptions about Google Cloud that its
// documentation does not settle. `go test` runs them against the sandbox, and `go test -tags live`
// runs the same code against the project in FRESHET_LIVE_PROJECT too.
package reference
