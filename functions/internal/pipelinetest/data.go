package pipelinetest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// PublicData returns the path of a public data set, which is not part of the repository. The test
// is skipped unless it lies in ../shared/data beside the checkout.
func PublicData(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "..", "..", "..", "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the public data set %s is not in ../shared/data beside the checkout", name)
	}
	return path
}
