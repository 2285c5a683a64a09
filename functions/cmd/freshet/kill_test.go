//go:build cgo

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestKillDuringPut kills the process each time it has logged a few more steps, and then syncs.
func TestKillDuringPut(t *testing.T) {
	t.Parallel()
	const files, rowsPerFile = 12, 50
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	write("freshet.yaml", "sources: {s: {columns: [{name: id, type: INT64}]}}")
	for file := range files {
		write(fmt.Sprintf("data/dt=2026-10-%02d/a", file+1), strings.Repeat(fmt.Sprintf("{\"id\":%d}\n", file), rowsPerFile))
	}
	freshet := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), "freshet", args...)
		command.Dir = dir
		return command
	}
	output := func(args ...string) string {
		out, err := freshet(args...).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			t.Fatalf("freshet %s: %s", args[0], exit.Stderr)
		}
		return string(out)
	}
	logged := func() int {
		log, _ := os.ReadFile(filepath.Join(dir, ".freshet", "functions.log"))
		return bytes.Count(log, []byte("\n"))
	}

	interrupted := 0
	for round, steps := range []int{0, 1, 4, 9, 13} {
		until, put := logged()+steps, freshet("put", "data", "/")
		if err := put.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(30 * time.Second); logged() < until && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(40-9*round) * time.Millisecond)
		_ = put.Process.Kill() // It may have finished.
		_ = put.Wait()

		var synced struct{ Sources []struct{ Files int } }
		if err := json.Unmarshal([]byte(output("sync", "--json")), &synced); err != nil {
			t.Fatal(err)
		}
		if !put.ProcessState.Exited() && synced.Sources[0].Files > 0 {
			interrupted++
		}
		if steps == 0 { // Killed while it made its state, perhaps before any upload.
			continue
		}
		// The Source table reads the bucket itself, so it says what the lake must hold.
		const counts = "SELECT id, COUNT(*) FROM %s.s GROUP BY id ORDER BY id"
		if want, got := output("query", fmt.Sprintf(counts, "source")), output("query", fmt.Sprintf(counts, "lake")); got != want {
			t.Fatalf("after kill %d the lake holds\n%s\nand the bucket\n%s", round+1, got, want)
		}
	}
	if interrupted == 0 {
		t.Error("no kill left a file for the sync to merge, so this test proved nothing")
	}
	output("put", "data", "/")
	if got := output("query", "--format", "csv", "SELECT COUNT(*) AS n FROM lake.s"); got != fmt.Sprintln("n\n"+fmt.Sprint(files*rowsPerFile)) {
		t.Errorf("in the end the lake holds %s", got)
	}
}
