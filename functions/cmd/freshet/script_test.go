//go:build cgo

package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"freshet": main}) }

// TestScripts runs the CLI as users do: each command is a new process.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "../../../testdata/scripts",
		Setup: func(env *testscript.Env) error {
			released, err := filepath.Abs("../../../testdata/released")
			env.Setenv("RELEASED", released)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await, "capture": capture, "source": source, "onterminal": onTerminal},
	})
}

// exits runs a command and checks its exit code: `exits 2 freshet validate`.
func exits(script *testscript.TestScript, _ bool, args []string) {
	got, err := 0, script.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		script.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// onTerminal runs freshet at a terminal, and passes on what that got. It may first type a line: `onterminal -typing yes erase ...`.
func onTerminal(script *testscript.TestScript, mustFail bool, args []string) {
	var typed string
	if args[0] == "-typing" {
		typed, args = args[1]+"\n", args[2:]
	}
	command := exec.Command("freshet", args...)
	command.Dir = script.MkAbs(".")
	terminal, err := pty.Start(command)
	script.Check(err)
	defer terminal.Close()
	_, err = io.WriteString(terminal, typed)
	script.Check(err)
	_, _ = io.Copy(script.Stdout(), terminal) // It ends with an error when the command does.
	if err := command.Wait(); (err != nil) != mustFail {
		script.Fatalf("it ended with the error %v", err)
	}
}

// await waits until a file has content.
func await(script *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if info, err := os.Stat(script.MkAbs(args[0])); err == nil && info.Size() > 0 {
			return
		}
	}
	script.Fatalf("%s did not appear", args[0])
}

// capture sets a variable to what a pattern's group matches in the last output: `capture QUERY '(SELECT .*)'`.
func capture(script *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[1]).FindStringSubmatch(script.ReadFile("stdout"))
	if found == nil {
		script.Fatalf("the output has no match for %s", args[1])
	}
	script.Setenv(args[0], found[1])
}

// source reads a file of shell exports.
func source(script *testscript.TestScript, _ bool, args []string) {
	for line := range strings.Lines(script.ReadFile(args[0])) {
		name, value, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "export ")), "=")
		script.Setenv(name, value)
	}
}
