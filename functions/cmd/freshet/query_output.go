package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"unicode"

	"cloud.google.com/go/bigquery"
	"golang.org/x/text/width"
	"google.golang.org/api/iterator"
)

// eachRow calls start once the schema is known, which is after the first page, and then visit for each row.
func eachRow(result *bigquery.RowIterator, start func() error, visit func([]bigquery.Value) error) error {
	for first := true; ; first = false {
		var row []bigquery.Value
		err := result.Next(&row)
		done := errors.Is(err, iterator.Done)
		if err != nil && !done {
			return err
		}
		if first && len(result.Schema) > 0 {
			if err := start(); err != nil {
				return err
			}
		}
		if done {
			return nil
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

func cells(row []bigquery.Value, columns bigquery.Schema, null string) []string {
	texts := make([]string, len(row))
	for i, value := range row {
		texts[i] = null
		if value != nil {
			texts[i] = cellText(value, columns[i])
		}
	}
	return texts
}

func columnNames(columns bigquery.Schema) []string {
	var names []string
	for _, field := range columns {
		names = append(names, field.Name)
	}
	return names
}

func isNumeric(field *bigquery.FieldSchema) bool {
	numeric := []bigquery.FieldType{bigquery.IntegerFieldType, bigquery.FloatFieldType, bigquery.NumericFieldType, bigquery.BigNumericFieldType}
	return !field.Repeated && slices.Contains(numeric, field.Type)
}

// tableRows is how many rows are aligned under one header. A table must be held whole to be aligned.
const tableRows = 10_000

func (a *app) printRows(result *bigquery.RowIterator) error {
	var columns []heading
	var rows [][]string
	err := eachRow(result, func() error {
		for _, field := range result.Schema {
			columns = append(columns, heading{field.Name, isNumeric(field)})
		}
		return nil
	}, func(row []bigquery.Value) error {
		if len(rows) == tableRows {
			a.printTable(columns, rows)
			rows = rows[:0]
		}
		rows = append(rows, cells(row, result.Schema, "NULL"))
		return a.stdout.failure()
	})
	switch {
	case err != nil:
	case len(columns) == 0:
		a.printf("Done.")
	default:
		a.printTable(columns, rows)
	}
	return err
}

func (a *app) printCSV(result *bigquery.RowIterator) error {
	writer, toTerminal := csv.NewWriter(a.stdout), a.stdout.isTerminal()
	write := func(texts []string) error {
		for i := 0; toTerminal && i < len(texts); i++ {
			texts[i] = printable(texts[i])
		}
		return writer.Write(texts)
	}
	err := eachRow(result,
		func() error { return write(columnNames(result.Schema)) },
		func(row []bigquery.Value) error { return write(cells(row, result.Schema, "")) })
	writer.Flush()
	return errors.Join(err, writer.Error())
}

// printSpreadsheet quotes every text, so that a spreadsheet which splits at semicolons finds no formula inside one.
func (a *app) printSpreadsheet(result *bigquery.RowIterator) error {
	writer, toTerminal := bufio.NewWriter(a.stdout), a.stdout.isTerminal()
	write := func(texts []string, isText func(column int) bool) error {
		for i, text := range texts {
			if toTerminal {
				text = printable(text)
			}
			if text != "" && isText(i) {
				texts[i] = `"` + strings.ReplaceAll(inert(text), `"`, `""`) + `"`
			}
		}
		_, err := writer.WriteString(strings.Join(texts, ",") + "\n")
		return err
	}
	err := eachRow(result, func() error {
		_, _ = writer.WriteRune('\ufeff') // Excel needs it to read UTF-8. Flush reports any error.
		return write(columnNames(result.Schema), func(int) bool { return true })
	}, func(row []bigquery.Value) error {
		return write(cells(row, result.Schema, ""), func(i int) bool { return !isNumeric(result.Schema[i]) })
	})
	return errors.Join(err, writer.Flush())
}

// inert puts an apostrophe before a text that a spreadsheet would run as a formula.
func inert(text string) string {
	start := width.Fold.String(strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	if strings.IndexAny(start, "=+-@") == 0 || strings.IndexAny(text, "\t\r") == 0 {
		return "'" + text
	}
	return text
}

func (a *app) printRowsAsJSON(result *bigquery.RowIterator) error {
	writer, toTerminal := bufio.NewWriter(a.stdout), a.stdout.isTerminal()
	separator, closing := "[\n  ", "[]\n"
	var line []byte
	err := eachRow(result, func() error { return nil }, func(row []bigquery.Value) error {
		line = appendRecord(append(line[:0], separator...), row, result.Schema)
		separator, closing = ",\n  ", "\n]\n"
		if toTerminal {
			line = printableJSON(line)
		}
		_, err := writer.Write(line)
		return err
	})
	if err != nil {
		return err
	}
	_, _ = writer.WriteString(closing) // Flush reports any error.
	return writer.Flush()
}
