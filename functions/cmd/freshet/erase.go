package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/freshet-data/freshet/functions/internal/receipt"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/mart"
)

// eraseOptions are the flags of that command. No message may quote the first two.
type eraseOptions struct {
	where, files []string
	dryRun, yes  bool
}

func (a *app) eraseCommand() *cobra.Command {
	var options eraseOptions
	command := &cobra.Command{
		Use:   "erase SOURCE --where COLUMN=VALUE",
		Short: "Remove someone's rows for good",
		Long: `Remove the rows that have a value, with all versions of their keys, from the source's tables, its error
records, its pending and held files, and the marts. No later file, repair or restore brings them back.
It reads every landed file, and prints a receipt of what remains where. It cannot be undone.`,
		Example:           "  freshet erase orders --where email=ann@example.com --dry-run\n  freshet erase orders --where customer_id=7 --where customer_id=19\n  freshet erase orders --where-file email=requests.txt --json",
		Args:              a.startsWithSource,
		ValidArgsFunction: a.completeFrom(sourceNames),
		RunE: a.inSession(writes, func(ctx context.Context, s *session, args []string) error {
			return a.erase(ctx, s, args[0], options)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&options.where, "where", nil, "`COLUMN=VALUE` of the rows; repeat it for more values")
	flags.StringArrayVar(&options.files, "where-file", nil, "`COLUMN=FILE` with a value on each line, or - for standard input")
	flags.BoolVar(&options.dryRun, "dry-run", false, "give the counts and the cost, and change nothing")
	flags.BoolVarP(&options.yes, "yes", "y", false, "do not ask first on a terminal")
	return command
}

func (a *app) erase(ctx context.Context, s *session, name string, options eraseOptions) error {
	source, err := s.Config.Source(name)
	if err != nil {
		return usageError{err}
	}
	column, values, err := a.valuesToErase(options)
	if err != nil {
		return usageError{err}
	}
	var surveyed *merge.Erasure
	m := merge.New(s.Env, source)
	err = a.withProgress(ctx, m, func(ctx context.Context, m *merge.Merger) (err error) {
		surveyed, err = m.SurveyErasure(ctx, column, values)
		return err
	})
	if refusal, _ := errors.AsType[finding.Error](err); refusal.Code == merge.BadErasure {
		return usageError{err}
	} else if err != nil {
		return err
	}
	if options.dryRun || a.isAtTerminal() && !options.yes {
		if err := a.foreseeErasure(ctx, s, m, surveyed, options.dryRun); err != nil || options.dryRun {
			return err
		}
	}

	lastStep, err := mart.Position(ctx, s.Env)
	if err == nil {
		err = m.Erase(ctx, surveyed)
	}
	if err != nil {
		return err
	}
	unbuilt := mart.NewBuilder(s.Env, mart.Sweep).Run(ctx)
	marts, err := receipt.ReadMarts(ctx, s.Env, source, surveyed.Orders, lastStep, a.flags())
	if err != nil {
		return err
	}
	r, err := receipt.New(ctx, s.Env, source, surveyed, marts)
	if err == nil {
		err = a.printReceipt(s, r)
	}
	if err = errors.Join(err, unbuilt); err == nil && !r.IsComplete() {
		return errReported
	}
	return err
}

// foreseeErasure prints what would be erased. Unless that is all, it then asks whether to go on.
func (a *app) foreseeErasure(ctx context.Context, s *session, m *merge.Merger, surveyed *merge.Erasure, isAll bool) error {
	marts, err := receipt.ForeseeMarts(ctx, s.Env, m.Source, surveyed.Orders)
	if err != nil {
		return err
	}
	r, err := receipt.New(ctx, s.Env, m.Source, surveyed, marts)
	if r.DryRun = true; err != nil {
		return err
	} else if isAll {
		return a.printReceipt(s, r)
	}
	aside := *a
	aside.stdout = a.stderr // Standard output is for the receipt.
	aside.printErased(r)
	fmt.Fprint(a.stderr, "This cannot be undone. Type yes to erase them: ")
	if typed, _ := bufio.NewReader(a.stdin).ReadString('\n'); !strings.EqualFold(strings.TrimSpace(typed), "yes") {
		return errors.New("nothing was erased, as the answer was not yes")
	}
	return nil
}

func (a *app) valuesToErase(options eraseOptions) (column string, values []string, err error) {
	for i, given := range append(options.where, options.files...) {
		name, value, hasColumn := strings.Cut(given, "=")
		more := []string{value}
		switch name = strings.TrimSpace(name); {
		case !hasColumn:
			return "", nil, errors.New("--where takes COLUMN=VALUE and --where-file takes COLUMN=FILE, and one of them has no =")
		case i > 0 && !strings.EqualFold(name, column):
			return "", nil, errors.New("one erasure goes by one column, and erases the rows that have any of its values; run it once for each column")
		case i >= len(options.where):
			if more, err = a.readValues(value, name); err != nil {
				return "", nil, fmt.Errorf("--where-file: %w", err)
			}
		}
		column, values = name, append(values, more...)
	}
	if len(values) == 0 {
		return "", nil, errors.New("no value is given; name the rows with --where COLUMN=VALUE, or with --where-file COLUMN=FILE")
	}
	return column, values, nil
}

// readValues takes a list as a text editor or a spreadsheet saves it, with or without the column's name on top.
func (a *app) readValues(path, column string) (values []string, err error) {
	from := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil { // The error has the path, which may be a value that was meant for --where.
			return nil, fmt.Errorf("the file after the = cannot be read: %w; to give a value itself, use --where", errors.Unwrap(err))
		}
		defer file.Close()
		from = file
	}
	lines := csv.NewReader(transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	for lines.FieldsPerRecord = 1; ; {
		cells, err := lines.Read()
		switch {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w; give one value on each line, in quotes if it has a comma or a quote", path, err)
		case strings.ContainsAny(cells[0], "\uFFFD\x00\r\t"):
			return nil, fmt.Errorf("%s is not UTF-8 text with one value on each line; save it as that", path)
		case strings.TrimSpace(cells[0]) != "" && (len(values) > 0 || !strings.EqualFold(strings.TrimSpace(cells[0]), column)):
			values = append(values, cells[0])
		}
	}
}
