package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen"
)

type initOptions struct {
	sample, name, delimiter, encoding string
	tables                            []string
}

func (a *app) initCommand() *cobra.Command {
	var options initOptions
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration, or add a source to one",
		Long: `Write a first configuration. With --from, the columns are inferred from a sample file, and with
--from-table they are read from an existing table. Either adds a source if the configuration exists.`,
		Example: `  freshet init
  freshet init --from sales.csv
  freshet init --cloud --from-table my-project.raw.weather --from-table my-project.dwh.weather`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.init(command.Context(), options) },
	}
	flags := command.Flags()
	flags.StringVar(&options.sample, "from", "", "infer the columns from this NDJSON, CSV, TSV or Parquet `file`")
	flags.StringArrayVar(&options.tables, "from-table", nil, "copy the settings of this `dataset.table`; repeat it for an external table and its lake table")
	flags.StringVar(&options.name, "name", "", "`name` of the source (default: that of the file or table)")
	flags.StringVar(&options.delimiter, "delimiter", "", "`character` that separates the sample's cells")
	flags.StringVar(&options.encoding, "encoding", "", "`encoding` of the sample, such as Shift_JIS")
	command.MarkFlagsMutuallyExclusive("from", "from-table")
	return command
}

// draft is a configuration in the making.
type draft struct {
	Project, Location, Bucket string
	Source                    config.Source
	// Next is the command to suggest.
	Next string
}

//go:embed init.yaml.tmpl
var initTemplate string

var plainYAML = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)

func (d draft) render(part string) (string, error) {
	var text strings.Builder
	parsed, err := template.New("").Funcs(template.FuncMap{"text": yamlText, "list": yamlList, "column": yamlColumn}).Parse(initTemplate)
	if err == nil {
		err = parsed.ExecuteTemplate(&text, part, d)
	}
	return text.String(), err
}

func yamlText(text string) string {
	if plainYAML.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func yamlList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = yamlText(name)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// yamlColumn writes a field on one line, or a record on one line for each member.
func yamlColumn(f schema.Field, indent string) string {
	settings := []string{"name: " + yamlText(f.Name), "type: " + string(f.Type)}
	add := func(present bool, format string, args ...any) {
		if present {
			settings = append(settings, fmt.Sprintf(format, args...))
		}
	}
	add(f.Mode != schema.Nullable, "mode: %s", f.Mode)
	add(f.Type == schema.Range, "rangeElementType: {type: %s}", f.Element.Type)
	add(f.MaxLength > 0, "maxLength: %d", f.MaxLength)
	add(f.Precision > 0, "precision: %d, scale: %d", f.Precision, f.Scale)
	add(f.Description != "", "description: %s", yamlText(f.Description))
	if len(f.Fields) == 0 {
		return indent + "- {" + strings.Join(settings, ", ") + "}"
	}
	text := indent + "- " + strings.Join(append(settings, "fields:"), "\n  "+indent)
	for _, member := range f.Fields {
		text += "\n" + yamlColumn(member, indent+"    ")
	}
	return text
}

var notInName = regexp.MustCompile(`^[^A-Za-z]+|\W+`)

func (a *app) init(ctx context.Context, options initOptions) error {
	existing, err := os.ReadFile(a.configPath)
	exists := !errors.Is(err, fs.ErrNotExist)
	if exists && (err != nil || options.sample == "" && len(options.tables) == 0) {
		return usagef("%s already exists; add a source to it with --from or --from-table, or name another file with --config", a.configPath)
	}
	d := draft{Source: config.Source{Name: "events", Layout: config.Hive, Columns: config.Columns{Fields: schema.Schema{
		{Name: "id", Type: schema.String}, {Name: "value", Type: schema.Float64}, {Name: "updated_at", Type: schema.Timestamp},
	}}, Shape: config.Shape{Key: []string{"id"}, OrderBy: []string{"updated_at"}}}}
	switch {
	case options.sample != "":
		d.Source, err = a.inferSource(options)
	case len(options.tables) > 0:
		d, err = a.draftFromTables(ctx, existing, options.tables)
	default:
		err = nil
	}
	if err != nil {
		return err
	}
	if options.name != "" {
		d.Source.Name = options.name
	} else if d.Source.Name = strings.Trim(notInName.ReplaceAllString(d.Source.Name, "_"), "_"); d.Source.Name == "" {
		d.Source.Name = "events"
	}
	if d.Source.Prefix == "" && d.Source.SourceTable == "" {
		d.Source.Prefix = "raw/" + d.Source.Name + "/"
	}
	if d.Next == "" {
		sample := "FILE"
		if options.sample != "" {
			sample = options.sample
		}
		d.Next = fmt.Sprintf("freshet put %s %sdt=%s/", sample, d.Source.Prefix, time.Now().Format(time.DateOnly))
	}
	return a.writeDraft(d, existing)
}

var sourcesKey = regexp.MustCompile(`(?m)^sources:[ \t]*(#.*)?\r?\n((?:[ \t]*(?:#.*)?\r?\n)*)( *)`)

func (a *app) writeDraft(d draft, existing []byte) error {
	source, err := d.render("source")
	if err != nil {
		return err
	}
	text := existing
	if len(existing) == 0 {
		header, err := d.render("header")
		if err != nil {
			return err
		}
		text = []byte(header)
	}
	if at := sourcesKey.FindSubmatchIndex(text); at == nil {
		text = slices.Concat(bytes.TrimRight(text, "\n"), []byte("\n\nsources:\n"+source))
	} else {
		indent := strings.Repeat(" ", max(0, at[7]-at[6]-2))
		text = slices.Concat(text[:at[4]], []byte(indent+strings.ReplaceAll(source, "\n  ", "\n  "+indent)+"\n"), text[at[4]:])
	}
	if _, err := config.Parse(a.configPath, text, config.Options{Getenv: os.Getenv, Sandbox: true}); err != nil {
		return usagef("%s was left as it is, because with source %s it would not be valid (--name gives another name):\n%w", a.configPath, d.Source.Name, err)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(a.configPath), 0o755), os.WriteFile(a.configPath, text, 0o644)); err != nil {
		return err
	}
	if a.json {
		return printJSON(a, map[string]string{"config": a.configPath, "source": d.Source.Name})
	}
	a.printf("Wrote source %s, with %s, to %s. Check its key and types, then run:\n\n  freshet validate\n  %s",
		d.Source.Name, phrase.Counted(len(d.Source.Columns.Fields), "column"), a.configPath, d.Next)
	return nil
}

var formatsByExtension = map[string]config.Format{
	".ndjson": config.NDJSON, ".jsonl": config.NDJSON, ".json": config.NDJSON, ".csv": config.CSV, ".tsv": config.TSV, ".parquet": config.Parquet,
}

func (a *app) inferSource(options initOptions) (config.Source, error) {
	base := strings.TrimSuffix(filepath.Base(options.sample), ".gz")
	format, known := formatsByExtension[strings.ToLower(filepath.Ext(base))]
	if !known {
		return config.Source{}, usagef("the name of %s does not give its format; end it in .ndjson, .csv, .tsv or .parquet", options.sample)
	}
	source := config.Source{
		Name: strings.TrimSuffix(base, filepath.Ext(base)), Layout: config.Hive,
		Reading: config.Reading{Format: format, Delimiter: options.delimiter, Encoding: options.encoding},
	}
	reading, err := source.Resolve()
	if err != nil {
		return source, usageError{err}
	}
	sample, err := os.Open(options.sample)
	if err != nil {
		return source, usageError{err}
	}
	defer sample.Close()
	info, err := sample.Stat()
	if err != nil {
		return source, err
	}
	columns, unusable, err := screen.Infer(reading, sample, info.Size())
	if err != nil {
		return source, fmt.Errorf("cannot infer columns from %s: %w (see --delimiter and --encoding)", options.sample, err)
	}
	if len(unusable) > 0 {
		a.notef("warning: left out %q, which BigQuery's external tables cannot have as column names; for CSV, header: false with skip_lines: 1 loads them by position", unusable)
	}
	source.Columns.Fields = slices.DeleteFunc(columns, func(f schema.Field) bool { return strings.EqualFold(f.Name, schema.DayColumn) })
	return source, nil
}
