package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/export"
	"github.com/freshet-data/freshet/shared/config"
)

func (a *app) exportCommand() *cobra.Command {
	writers := map[string]func(io.Writer, *config.Config) error{"dbt": export.DBT, "dataform": export.Dataform}
	return &cobra.Command{
		Use:       "export dbt|dataform",
		Short:     "Print the lake tables and marts as dbt sources or Dataform declarations",
		Example:   "  freshet export dbt > models/freshet.yml\n  freshet export dataform > definitions/freshet.js",
		ValidArgs: []string{"dbt", "dataform"},
		RunE: func(_ *cobra.Command, args []string) error {
			if a.json {
				return usagef("export prints the tool's own format; drop --json")
			}
			cfg, err := a.loadConfig()
			if err != nil {
				return err
			}
			if cfg.Project == "sandbox" {
				a.notef("warning: the tables are named in the sandbox's project; set project in %s", a.configPath)
			}
			var text strings.Builder
			if err := writers[args[0]](&text, cfg); err != nil {
				return err
			}
			_, err = io.WriteString(a.stdout, text.String())
			return err
		},
	}
}
