package screen

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file rewrites copies that a run has made.

// Verdict is what BigQuery has found out about the rows of a copy.
type Verdict struct {
	// Reasons holds the lines to reject. A doubt among them keeps its own reason.
	Reasons map[int64]private.Text
	// Settles says that the excuse holds for all other doubts.
	Settles bool
}

// Amendment takes rows out of a screened file, because they turned out to be bad only in BigQuery.
type Amendment struct {
	// Summary is that of the run that wrote Rows.
	Summary report.Summary
	Rows    io.Reader
	Verdict
}

// Amend writes the good rows again, and an error record for each of the others. Such a record has
// the row as it was typed, and not the file's bytes.
func (j Job) Amend(a Amendment) (report.Summary, error) {
	summary, names, fingerprint := a.Summary, map[string]string{}, j.Source.Fingerprint()
	for _, f := range append(j.Source.FileColumns(j.Added), schema.Stated) {
		names[j.file().LeanName(f)] = f.Name
	}
	copied, out, log := scanCopy(a.Rows), bufio.NewWriter(j.Rows), reject.NewLog(j.Rejects, j.Source, j.Object, &summary)
	for index := int64(0); copied.Scan(); index++ {
		text := copied.Bytes()
		line, lineErr := lineOf(text)
		settled, doubt, err := reject.CutDoubt(text)
		switch reason, isBad := a.Reasons[line]; {
		case lineErr != nil || err != nil:
			err = cmp.Or(lineErr, err)
		case isBad && doubt != nil:
			summary.Rows, summary.Doubts = summary.Rows-1, summary.Doubts-1
			err = log.Write(*doubt)
		case isBad:
			summary.Rows--
			err = j.rejectCopied(log, settled, names, line, reject.Message{Index: index, TypedAs: fingerprint}, reason)
		case a.Settles:
			_, err = out.Write(append(slices.Clip(settled), '\n'))
		default:
			_, err = out.Write(append(slices.Clip(text), '\n'))
		}
		if err != nil {
			return summary, errors.Join(copied.Err(), err)
		}
	}
	if a.Settles {
		summary.Doubts = 0
	}
	return summary, cmp.Or(errors.Join(copied.Err(), out.Flush(), log.Flush()), log.CheckShare())
}

// lineOf reads the last field of a row in a copy.
func lineOf(copied []byte) (int64, error) {
	return strconv.ParseInt(string(bytes.TrimSuffix(copied[bytes.LastIndexByte(copied, ':')+1:], []byte{'}'})), 10, 64)
}

func (j Job) rejectCopied(log *reject.Log, copied []byte, names map[string]string, line int64, message reject.Message, reason private.Text) (err error) {
	var values []byte
	if j.Source.KeepsPayloads() {
		if values, err = renamed(copied, names); err != nil {
			return err
		}
	}
	if len(values) == 0 || len(values) > reject.MaxPayloadString {
		message.TypedAs = ""
	}
	rejection := log.Describe(line, message, reject.Fault{Message: reason})
	rejection.Record.PayloadString = excerpt.Shorten(string(values), reject.MaxPayloadString)
	return log.Write(rejection)
}

// MakeLean rewrites a copy that the first release made, whose rows have whole names and all their provenance.
func (j Job) MakeLean(rows io.Reader) error {
	names := map[string]string{}
	for _, f := range append(j.Source.FileColumns(j.Added), schema.Field{Name: schema.LineColumn}) {
		names[f.CopyName()] = j.file().LeanName(f)
	}
	copied, out := scanCopy(rows), bufio.NewWriter(j.Rows)
	for copied.Scan() {
		lean, err := renamed(copied.Bytes(), names)
		if err == nil {
			_, err = out.Write(append(lean, '\n'))
		}
		if err != nil {
			return errors.Join(copied.Err(), err)
		}
	}
	return errors.Join(copied.Err(), out.Flush())
}

func scanCopy(rows io.Reader) *bufio.Scanner {
	copied := bufio.NewScanner(rows)
	copied.Buffer(nil, 2*row.MaxBytes)
	return copied
}

// renamed returns a row with only the fields that have a new name, under that name.
func renamed(copied []byte, names map[string]string) ([]byte, error) {
	in, out := jsontext.NewDecoder(bytes.NewBuffer(copied)), []byte{'{'}
	if _, err := in.ReadToken(); err != nil {
		return nil, err
	}
	for in.PeekKind() != '}' {
		key, err := in.ReadToken()
		if err != nil {
			return nil, err
		}
		name, kept := names[key.String()]
		value, err := in.ReadValue()
		if err != nil {
			return nil, err
		}
		if kept {
			out = append(append(append(jsonscan.AppendString(out, []byte(name)), ':'), value...), ',')
		}
	}
	return append(bytes.TrimSuffix(out, []byte{','}), '}'), nil
}
