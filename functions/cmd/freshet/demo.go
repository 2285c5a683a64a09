package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/shared/phrase"
)

//go:embed demo
var demoFiles embed.FS

// demoMark tells a folder that the demo wrote, and may write again, from anyone else's.
const demoMark = ".freshet-demo"

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo [DIR]",
		Short:   "Write an example pipeline, run it in the sandbox and show what happened",
		Example: "  freshet demo\n  freshet demo /tmp/weather",
		RunE: func(command *cobra.Command, args []string) error {
			if a.cloud || a.json || a.now != "" {
				return usagef("the demo tells its story in the sandbox, on a clock of its own; drop --cloud, --json and --now")
			}
			d := &demo{app: a, ctx: command.Context(), dir: "freshet-demo"}
			if len(args) > 0 {
				d.dir = args[0]
			}
			return d.play()
		},
	}
}

// demo runs ordinary commands one after another. After a failure, it does nothing more.
type demo struct {
	*app
	ctx   context.Context
	dir   string
	now   time.Time
	steps int
	err   error
}

func (d *demo) play() error {
	if err := d.prepare(); err != nil {
		return err
	}
	d.notef("target: sandbox in %s", filepath.Join(d.dir, ".freshet"))
	d.printf("This demo uses generated weather data. It runs the real functions against a local sandbox,\nand nothing leaves this machine. The pipeline is %s.", filepath.Join(d.dir, "freshet.yaml"))
	d.story()
	if d.err == nil {
		d.printf("\nTry it yourself:\n\n  cd %s\n  freshet history\n  freshet query \"SELECT * FROM lake.weather\"", phrase.ShellWord(d.dir))
	}
	return d.err
}

func (d *demo) prepare() error {
	entries, _ := os.ReadDir(d.dir) // A folder that cannot be read cannot be written either.
	if _, err := os.Stat(filepath.Join(d.dir, demoMark)); err != nil && len(entries) > 0 {
		return usagef("%s is not empty, and the demo did not write it; name an empty or new folder", d.dir)
	}
	d.write(demoMark, "")
	d.err = errors.Join(d.err, os.RemoveAll(filepath.Join(d.dir, ".freshet")))
	return errors.Join(fs.WalkDir(demoFiles, "demo", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := demoFiles.ReadFile(path)
		d.write(strings.TrimPrefix(path, "demo/"), string(content))
		return err
	}), d.err)
}

func (d *demo) write(name, content string) {
	path := filepath.Join(d.dir, name)
	d.err = errors.Join(d.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}

// edit changes the configuration as its owner would.
func (d *demo) edit(after, line string) {
	text, err := os.ReadFile(filepath.Join(d.dir, "freshet.yaml"))
	d.err = errors.Join(d.err, err)
	if d.err == nil {
		d.write("freshet.yaml", strings.Replace(string(text), after+"\n", after+"\n"+line+"\n", 1))
		d.printf("\n(freshet.yaml gains `%s`)", strings.TrimSpace(line))
	}
}

func (d *demo) say(text string) {
	d.steps++
	if d.err == nil {
		d.printf("\n%d. %s", d.steps, text)
	}
}

// run shows a command, runs it, and checks its exit code.
func (d *demo) run(wantExit int, args ...string) {
	if d.err != nil {
		return
	}
	shown := make([]string, len(args))
	for i, arg := range args {
		shown[i] = phrase.ShellWord(arg)
		if strings.HasPrefix(arg, "data/") {
			args[i] = filepath.Join(d.dir, arg)
		}
	}
	d.printf("\n$ freshet %s", strings.Join(shown, " "))
	var output strings.Builder
	args = append(args, "--config", filepath.Join(d.dir, "freshet.yaml"), "--now", d.now.Format(time.RFC3339))
	exit := run(d.ctx, args, nil, &output, &output)
	for line := range strings.Lines(output.String()) {
		if !strings.HasPrefix(line, "target: ") {
			_, _ = io.WriteString(d.stdout, line) // As for any other output.
		}
	}
	d.now = d.now.Add(time.Minute)
	if exit != wantExit {
		d.err = fmt.Errorf("`freshet %s` ended with exit code %d, and the demo expected %d", strings.Join(shown, " "), exit, wantExit)
	}
}
