// Command freshet runs a pipeline in a local sandbox, or operates one in Google Cloud.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// The exit codes.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a fault in the command line or the configuration.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("reported")

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: &output{to: stdout}, stderr: &output{to: stderr}}
	code := a.execute(ctx, args)
	if err := errors.Join(a.stdout.failure(), a.stderr.failure()); err != nil {
		a.notef("error: the output is incomplete (%v); make room, or send it elsewhere", err)
		return max(code, exitFailed)
	}
	return code
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	stopPulse := func() {}
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		if a.started = true; command.Name() != "dev" { // That one is meant to sit still.
			stopPulse = a.startPulse(command.Name())
		}
	}
	command, err := a.executeWhileAttached(ctx, root)
	stopPulse()
	usage, isUsage := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return exitOK
	case !a.started: // Cobra refused the command line.
		a.notef("error: %v\nRun `%s --help` for usage.", err, command.CommandPath())
		return exitUsage
	case isUsage:
		if !errors.Is(usage.error, errReported) {
			a.notef("error: %s", a.flags().Explain(usage.error))
		}
		return exitUsage
	case a.stdout.failure() != nil && errors.Is(err, a.stdout.failure()): // The caller says so.
	case ctx.Err() != nil:
		a.notef("interrupted; nothing is lost, and %s takes up what was left", a.suggest("sync"))
	case err != errReported: //nolint:errorlint // Joined with another error, it still has something to say.
		a.notef("error: %s", a.flags().Explain(err))
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "freshet",
		Short: "Turn files in Cloud Storage into deduplicated BigQuery tables",
		Long: `Freshet turns files in Cloud Storage into deduplicated BigQuery tables, backs them up,
and says when a layer goes stale.

Commands use a local sandbox, whose state is .freshet/ beside the configuration,
unless --cloud is given. Exit 0: fine. 1: something failed, was refused or is stale.
2: bad usage or configuration.`,
		Example:       "  freshet demo\n  freshet init --from sample.ndjson\n  freshet put sample.ndjson raw/sample/dt=2026-10-11/",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Version = thisVersion().Release
	root.SetFlagErrorFunc(withoutStrayValue)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configPath, "config", "c", "freshet.yaml", "configuration `file`")
	flags.BoolVar(&a.cloud, "cloud", false, "use Google Cloud instead of the sandbox")
	flags.StringVar(&a.now, "now", "", "set the sandbox's clock to this RFC 3339 `time`")
	flags.BoolVar(&a.json, "json", false, "print results as JSON")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "print the functions' log")
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml") // The flag exists.

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			checkArguments(command)
			root.AddCommand(command)
		}
	}
	group("Start:", a.demoCommand(), a.initCommand(), a.validateCommand(), a.testCommand(), a.planCommand(), a.devCommand())
	group("Load:", a.putCommand(), a.rmCommand(), a.syncCommand(), a.replayCommand(), a.retractCommand(), a.reloadCommand(),
		a.acceptCommand(), a.eraseCommand(), a.rebuildCommand(), a.adoptCommand(), a.buildCommand())
	group("Look:", a.statusCommand(), a.queryCommand(), a.lsCommand(), a.historyCommand(), a.traceCommand(), a.verifyCommand(),
		a.auditCommand(), a.exportCommand(), a.versionCommand())
	group("Operate:", a.backupCommand(), a.pauseCommand(), a.resumeCommand(), a.muteCommand(), a.doctorCommand())
	return root
}
