package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"github.com/freshet-data/freshet/functions/internal/sqlcheck"
	"github.com/freshet-data/freshet/shared/store"
)

// nextRelease is the one that this source leads up to. Raise it after each release.
const nextRelease = "0.2.0"

// stateVersion is the format of .freshet/ as a whole.
const stateVersion = 2

const unknownCommit = "unknown"

// GoReleaser sets these through the linker.
var release, commit string

// archivedCommit is filled in by `git archive`, for builds that have no repository to ask.
//
//go:embed commit.txt
var archivedCommit string

type version struct {
	Release string `json:"release"`
	Commit  string `json:"commit"`
	// Inferred says that the build recorded no commit, so its checkout was asked.
	Inferred bool `json:"commit_inferred,omitempty"`
	// WorkBucketFormat and StateFormat are the versions of what this release stores, and the latest that it reads.
	WorkBucketFormat int  `json:"work_bucket_format"`
	StateFormat      int  `json:"state_format"`
	HasSandbox       bool `json:"has_sandbox"`
}

// versionOf takes the build's information, which may be nil.
func versionOf(info *debug.BuildInfo) version {
	var tag, revision, modified string
	if info != nil {
		if built := info.Main.Version; module.IsPseudoVersion(built) {
			revision, _ = module.PseudoVersionRev(built)
		} else if strings.HasPrefix(built, "v") {
			tag = built[1:]
		}
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				revision = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = "-modified"
			}
		}
	}
	if revision == "" && !strings.HasPrefix(archivedCommit, "$") {
		revision = strings.TrimSpace(archivedCommit)
	}
	return version{cmp.Or(release, tag, nextRelease+"-dev"), cmp.Or(commit, revision+modified, unknownCommit), false, store.FormatVersion, stateVersion, sqlcheck.Available}
}

func thisVersion() version {
	info, _ := debug.ReadBuildInfo()
	return versionOf(info)
}

// checkoutCommit asks the folder that this program was built in which commit it had at the time.
// Go records none under `go run` or -buildvcs=false.
func checkoutCommit(ctx context.Context) string {
	_, source, _, _ := runtime.Caller(0)
	program, _ := os.Executable() // Without it, Stat fails.
	built, err := os.Stat(program)
	if err != nil || !filepath.IsAbs(source) {
		return ""
	}
	then := fmt.Sprintf("HEAD@{%d}", built.ModTime().Unix())
	found, _ := exec.CommandContext(ctx, "git", "-C", filepath.Dir(source), "rev-parse", "--verify", "--quiet", then).Output() // A failure prints nothing.
	return strings.TrimSpace(string(found))
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release, the commit and the stored formats",
		RunE: func(command *cobra.Command, _ []string) error {
			v, remark := thisVersion(), ""
			if v.Commit == unknownCommit {
				if found := checkoutCommit(command.Context()); found != "" {
					v.Commit, v.Inferred, remark = found, true, " (inferred from its checkout)"
				}
			}
			if a.json {
				return printJSON(a, v)
			}
			a.printf("freshet %s\ncommit: %s\nstored formats: work bucket %d, .freshet/ %d\nsandbox: %t",
				v.Release, v.Commit+remark, v.WorkBucketFormat, v.StateFormat, v.HasSandbox)
			return nil
		},
	}
}
