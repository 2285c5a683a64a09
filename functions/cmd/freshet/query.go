package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"

	"cloud.google.com/go/bigquery"
	"github.com/spf13/cobra"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/warehouse"
)

func (a *app) queryCommand() *cobra.Command {
	var format string
	formats := []string{"table", "csv", "json"}
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Run GoogleSQL",
		Long:  "Run GoogleSQL, or read it from standard input if SQL is a dash. CSV has a header row, and NULL is empty.",
		Example: `  freshet query "SELECT * FROM lake.actual_daily ORDER BY date DESC LIMIT 5"
  freshet query --format csv - < report.sql`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(*cobra.Command, []string) error {
			if a.json {
				format = "json"
			}
			if !slices.Contains(formats, format) {
				return usagef("--format %q is not a format; use table, csv or json", format)
			}
			return nil
		},
		RunE: a.inSession(reads, func(ctx context.Context, s *session, args []string) error { return a.query(ctx, s, args[0], format) }),
	}
	command.Flags().StringVarP(&format, "format", "f", "table", "table, csv or json")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return command
}

func (a *app) query(ctx context.Context, s *session, sql, format string) error {
	if sql == "-" {
		text, err := io.ReadAll(a.stdin)
		if err != nil {
			return err
		}
		sql = string(text)
	}
	result, err := warehouse.New(s.Env).Read(ctx, warehouse.Job{SQL: sql, Task: "query", Location: warehouse.WhereItsTablesAre})
	if err != nil {
		return err
	}
	switch format {
	case "csv":
		return a.printCSV(result)
	case "json":
		return a.printRowsAsJSON(result)
	}
	return a.printRows(result)
}

func eachRow(result *bigquery.RowIterator, visit func([]bigquery.Value) error) error {
	for {
		var row []bigquery.Value
		err := result.Next(&row)
		if errors.Is(err, iterator.Done) {
			return nil
		} else if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
}

func cells(row []bigquery.Value, columns bigquery.Schema, null string) []string {
	texts := make([]string, len(row))
	for i, value := range row {
		if texts[i] = null; value != nil {
			texts[i] = cellText(value, columns[i])
		}
	}
	return texts
}

func (a *app) printRows(result *bigquery.RowIterator) error {
	var rows [][]string
	err := eachRow(result, func(row []bigquery.Value) error {
		rows = append(rows, cells(row, result.Schema, "NULL"))
		return nil
	})
	if err != nil {
		return err
	}
	if len(result.Schema) == 0 {
		a.printf("Done.")
		return nil
	}
	numeric := []bigquery.FieldType{bigquery.IntegerFieldType, bigquery.FloatFieldType, bigquery.NumericFieldType, bigquery.BigNumericFieldType}
	var columns []heading
	for _, field := range result.Schema {
		columns = append(columns, heading{field.Name, !field.Repeated && slices.Contains(numeric, field.Type)})
	}
	a.printTable(columns, rows)
	return nil
}

func (a *app) printCSV(result *bigquery.RowIterator) error {
	writer, headed := csv.NewWriter(a.stdout), false
	// The schema is known only once the first page has been read.
	head := func() {
		if !headed && len(result.Schema) > 0 {
			var names []string
			for _, field := range result.Schema {
				names = append(names, field.Name)
			}
			headed = writer.Write(names) == nil
		}
	}
	err := eachRow(result, func(row []bigquery.Value) error {
		head()
		return writer.Write(cells(row, result.Schema, ""))
	})
	head()
	writer.Flush()
	return errors.Join(err, writer.Error())
}

func (a *app) printRowsAsJSON(result *bigquery.RowIterator) error {
	writer, separator := bufio.NewWriter(a.stdout), "[\n  "
	err := eachRow(result, func(row []bigquery.Value) error {
		_, err := writer.Write(appendRecord([]byte(separator), row, result.Schema))
		separator = ",\n  "
		return err
	})
	if err != nil {
		return err
	}
	closing := "\n]\n"
	if separator[0] == '[' {
		closing = "[]\n"
	}
	_, err = writer.WriteString(closing)
	return errors.Join(err, writer.Flush())
}
