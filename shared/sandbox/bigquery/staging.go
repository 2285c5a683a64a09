package bigquery

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/columns"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/parquetfile"
	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/textfile"
	"github.com/freshet-data/freshet/shared/sandbox/googlesql"
)

// stage reads an external table's files into the temporary table that the statement names.
// It returns the bytes to bill: whole files for text, the columns read for Parquet.
func (tx *session) stage(read *tableRead) (int64, error) {
	var err error
	bytes := read.fileBytes()
	if read.table.Meta.ExternalDataConfiguration.SourceFormat == formatParquet {
		bytes, err = tx.stageParquet(read)
	} else {
		err = tx.stageText(read)
	}
	if err == nil {
		return bytes, nil
	}
	var failure *fault.Error
	if errors.As(err, &failure) && failure.Reason == fault.Invalid && !failure.Unsupported {
		err = fault.Invalid.Errorf("Error while reading table: %s, error message: %v", read.table.id().name, err)
	}
	return 0, err
}

// pathColumns are the columns that come from a file's name.
func pathColumns(read *tableRead) []*columns.Field {
	keys, _ := hiveKeys(read.table.Meta.ExternalDataConfiguration)
	return append(keys, fileNameColumn)
}

func (f externalFile) pathValues() []*string { return append(slices.Clone(f.keys), &f.uri) }

func (tx *session) stageText(read *tableRead) error {
	spool, err := os.CreateTemp(tx.server.scratchDir(), "bigquery-*.ndjson")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	out, inFiles, inPath := bufio.NewWriterSize(spool, 64<<10), fileColumns(read.table.Meta), pathColumns(read)
	reader, err := textfile.NewReader(read.table.Meta.ExternalDataConfiguration, inFiles, read.uses, out)
	if err != nil {
		return err
	}
	// Each row gets its file's number, by which it picks the values from that file's name.
	numberKey := textfile.Key(len(inFiles))
	files := make([]textfile.File, len(read.files))
	for i, file := range read.files {
		files[i] = textfile.File{URI: file.uri, Path: file.Path, Size: file.Size, Constants: fmt.Appendf(nil, `"%s":%d,`, numberKey, i+1)}
	}
	if err := cmp.Or(reader.Read(tx.ctx, files), out.Flush()); err != nil {
		return err
	}
	types := []string{fmt.Sprintf("'%s': 'INTEGER'", numberKey)}
	var aliases []string
	for i, f := range inFiles {
		// DuckDB needs one column to count the rows by.
		if i > 0 && !read.uses(f.Name) {
			continue
		}
		written := textfile.Written(f)
		duckType, err := googlesql.ColumnType(written)
		if err != nil {
			return err
		}
		types = append(types, fmt.Sprintf("'%s': %s", textfile.Key(i), googlesql.QuoteString(duckType)))
		aliases = append(aliases, columns.Convert(googlesql.QuoteIdent(textfile.Key(i)), written, f)+" AS "+columns.Name(f.Name))
	}
	for k, f := range inPath {
		if !read.uses(f.Name) {
			continue
		}
		var values []string
		for _, file := range read.files {
			values = append(values, hiveLiteral(file.pathValues()[k], f))
		}
		values = append(values, hiveLiteral(nil, f)) // It gives the list a type even without files.
		aliases = append(aliases, fmt.Sprintf("[%s][%s] AS %s", strings.Join(values, ", "), googlesql.QuoteIdent(numberKey), columns.Name(f.Name)))
	}
	return tx.exec(fmt.Sprintf(
		`CREATE TEMP TABLE %s AS SELECT %s FROM read_json(%s, format = 'newline_delimited', records = true, columns = {%s}, maximum_object_size = %d, hive_partitioning = false)`,
		read.compiled.Relation, strings.Join(aliases, ", "), googlesql.QuoteString(literalPath(spool.Name())), strings.Join(types, ", "), reader.LongestRow()+1))
}

// literalPath keeps DuckDB from reading a file's path as a pattern.
var literalPath = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace

func (tx *session) stageParquet(read *tableRead) (int64, error) {
	inFiles, inPath := fileColumns(read.table.Meta), pathColumns(read)
	staged := read.table.clone()
	staged.Storage = read.compiled.Relation
	definitions, err := columns.Definitions(slices.Concat(inFiles, inPath))
	if err != nil {
		return 0, err
	}
	if err := tx.exec(fmt.Sprintf("CREATE TEMP TABLE %s (%s)", staged.Storage, definitions)); err != nil {
		return 0, err
	}
	for _, file := range read.files {
		detected, err := parquetfile.Schema(file.uri, file.Path, staged.Meta.ExternalDataConfiguration, inFiles)
		if err == nil {
			err = parquetfile.Check(file.uri, detected, inFiles)
		}
		if err != nil {
			return 0, err
		}
		var values []string
		for _, f := range inFiles {
			values = append(values, columns.Convert(googlesql.QuoteIdent(f.Name), columns.Find(detected, f.Name), f))
		}
		for k, value := range file.pathValues() {
			values = append(values, hiveLiteral(value, inPath[k]))
		}
		if err := tx.exec(fmt.Sprintf("INSERT INTO %s SELECT %s FROM read_parquet(%s, hive_partitioning = false)",
			staged.Storage, strings.Join(values, ", "), googlesql.QuoteString(literalPath(file.Path)))); err != nil {
			return 0, fault.Invalid.Errorf("%v File: %s", err, file.uri)
		}
	}
	for _, f := range inFiles {
		query := fmt.Sprintf("SELECT 1 FROM %s WHERE %s LIMIT 1", staged.Storage, columns.OutOfRange(columns.Name(f.Name), f))
		err := tx.eachRow(query, []any{new(int)}, func() error {
			return fault.Invalid.Errorf("Column %s holds a null element, or a date or time that is out of range.", f.Name)
		})
		if err != nil {
			return 0, err
		}
	}
	staged.Partitions, err = tx.measure(staged, nil)
	if err != nil {
		return 0, err
	}
	return staged.columnBytes(wholeTable, func(name string) bool { return read.uses(name) && columns.Find(inFiles, name) != nil }), nil
}
