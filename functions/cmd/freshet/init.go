package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"cloud.google.com/go/civil"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/cases"
	"github.com/freshet-data/freshet/functions/internal/scaffold"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

type initOptions struct {
	from, name, delimiter, encoding, mode string
	tables, key                           []string
}

func (a *app) initCommand() *cobra.Command {
	var options initOptions
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration, or add sources to one",
		Long: `Write a first configuration. With --from, each feed in a folder or bucket gets a source: its path, its columns
and its mode are worked out from a sample of its files, which is then screened under them. A single file gives one too.
With --from-table they are read from an existing table. Either adds to a configuration that exists.`,
		Example: `  freshet init --from sales.csv
  freshet init --from ./exports
  freshet init --cloud --from gs://my-landing/
  freshet init --cloud --from-table my-project.raw.weather --from-table my-project.dwh.weather`,
		RunE: func(command *cobra.Command, _ []string) error { return a.init(command.Context(), options) },
	}
	flags := command.Flags()
	flags.StringVar(&options.from, "from", "", "work the sources out from this `file`, folder, object or bucket")
	flags.StringArrayVar(&options.tables, "from-table", nil, "copy the settings of this `dataset.table`; repeat it for an external table and its lake table")
	flags.StringVar(&options.name, "name", "", "`name` of the source, if there is one (default: that of the file, folder or table)")
	flags.StringVar(&options.mode, "mode", "", "`mode` of the sources: merge, append, mirror or latest (default: worked out)")
	flags.StringSliceVar(&options.key, "key", nil, "`columns` that identify a row, in each source that has them (default: worked out)")
	flags.StringVar(&options.delimiter, "delimiter", "", "`text` that separates the sample's cells (default: worked out)")
	flags.StringVar(&options.encoding, "encoding", "", "`encoding` of the sample, such as Shift_JIS")
	command.MarkFlagsMutuallyExclusive("from", "from-table")
	return command
}

func (a *app) init(ctx context.Context, options initOptions) error {
	existing, err := os.ReadFile(a.configPath)
	if exists := !errors.Is(err, fs.ErrNotExist); exists && (err != nil || options.from == "" && len(options.tables) == 0) {
		return usagef("%s already exists; add a source to it with --from or --from-table, or name another file with --config", a.configPath)
	} else if options.from != "" {
		return a.initFromFiles(ctx, existing, options)
	} else if options.mode != "" || len(options.key) > 0 {
		return usagef("--mode and --key go with --from; drop them, and set mode and key in %s", a.configPath)
	}
	d := scaffold.Example()
	if len(options.tables) > 0 {
		if d, err = a.draftFromTables(ctx, existing, options.tables); err != nil {
			return err
		}
	}
	d.Name(options.name)
	cfg, err := a.addSources(existing, d)
	if err != nil {
		return err
	}
	next := finding.NewCommand("adopt", d.Source.Name)
	if len(options.tables) == 0 {
		next, err = finding.NewCommand("put", "FILE", todaysFolder(d.Source.Prefix)), a.writeFirstCase(cfg, cfg.Sources[d.Source.Name])
	}
	if a.json {
		return cmp.Or(printJSON(a, initReport{Config: a.configPath, Source: d.Source.Name}), err)
	}
	a.printWritten(next, d)
	return err
}

func todaysFolder(prefix string) string {
	return prefix + "dt=" + time.Now().Format(time.DateOnly) + "/"
}

func (a *app) parseForInit(text []byte) (*config.Config, error) {
	return config.Parse(a.configPath, text, config.Options{Getenv: os.Getenv, Sandbox: true})
}

func (a *app) addSources(existing []byte, drafts ...scaffold.Draft) (cfg *config.Config, err error) {
	text, err := scaffold.AddTo(existing, drafts...)
	if err == nil {
		cfg, err = a.parseForInit(text)
	}
	if err != nil {
		return nil, usagef("%s was left as it is, because with source %s it would not be valid (--name gives another name):\n%w", a.configPath, drafts[0].Source.Name, err)
	}
	return cfg, errors.Join(os.MkdirAll(filepath.Dir(a.configPath), 0o755), os.WriteFile(a.configPath, text, 0o644))
}

func (a *app) writeFirstCase(cfg *config.Config, source *config.Source) error {
	wrote, err := cases.WriteFirst(cfg, source, civil.DateOf(time.Now()))
	if wrote {
		a.notef("%s is a first case for %s, with made-up rows", cases.Folder(cfg, source.Name), finding.Flags{ConfigPath: a.flags().ConfigPath}.Quote("test"))
	}
	return err
}

// openForInit connects under the configuration as far as there is one.
func (a *app) openForInit(ctx context.Context, existing []byte) (*session, error) {
	if len(existing) == 0 {
		existing = []byte("project: ${PROJECT_ID}")
	}
	cfg, err := a.parseForInit(existing)
	if err != nil {
		return nil, usageError{err}
	}
	return a.open(ctx, cfg)
}

func (a *app) draftFromTables(ctx context.Context, existing []byte, names []string) (scaffold.Draft, error) {
	s, err := a.openForInit(ctx, existing)
	if err != nil {
		return scaffold.Draft{}, err
	}
	ids := make([]schema.TableID, len(names))
	for i, name := range names {
		ids[i], err = schema.ParseTableID(name, s.Config.Project)
		if err != nil {
			return scaffold.Draft{}, errors.Join(usageError{err}, s.close())
		}
	}
	d, err := scaffold.FromTables(ctx, warehouse.New(s.Env), ids)
	if !a.cloud { // The sandbox's are only its defaults.
		d.Project, d.Location = "", ""
	}
	return d, errors.Join(err, s.close())
}
