package screen

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/erasure"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/internal/sieve"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file applies the orders to erase to what was screened before them.

// TextOf returns the text by which an order knows a value that someone has typed for a column. Its error does not quote the value.
func TextOf(source *config.Source, column schema.Field, typed string) ([]byte, error) {
	if column.MaxLength = 0; column.Type != schema.String && strings.Contains(typed, ",") {
		return nil, errors.New("has a comma, so it may be several")
	}
	written, err := convert.NewRules(source).ForPaths().Column(column).Append(nil, convert.Value{Text: []byte(typed)})
	if err != nil {
		return nil, fmt.Errorf("is no %s", column.Type)
	}
	c := jsonscan.Cursor{Data: written}
	return erasure.Text(column.Type, c.Scalar().Text), nil
}

// Sift writes a file's two copies again, without what is erased. The summary is that of the run which wrote them.
func (j Job) Sift(summary report.Summary, rows, rejects io.Reader) (report.Summary, error) {
	columns, erases := j.Source.FileColumns(j.Added), j.ErasesRecord()
	s := sieve.New(j.Erasures, j.Source, columns, j.Day)
	err := copyLines(j.Rows, rows, func(text []byte) (bool, error) {
		values := func(column int) []byte { return sieve.Member(text, j.file().LeanName(columns[column])) }
		_, doubt, err := reject.CutDoubt(text)
		switch {
		case s.Erases(values):
			s.NoteKey(&summary, values, func(column int) bool { return doubt != nil && values(column) == nil })
		case doubt == nil || !erases(doubt.Record):
			if s.FollowsMoves() {
				s.NoteKept(&summary, values)
			}
			return true, err
		}
		if summary.Rows, summary.Erased = summary.Rows-1, summary.Erased+1; doubt != nil {
			summary.Doubts--
		}
		return false, err
	})
	return summary, errors.Join(err, copyLines(j.Rejects, rejects, func(text []byte) (bool, error) {
		var record reject.Record
		if err := json.Unmarshal(text, &record); err != nil || !erases(record) {
			return true, err
		}
		summary.Rejected, summary.Erased = summary.Rejected-1, summary.Erased+1
		summary.Reasons = reject.WithoutLine(summary.Reasons, record.Line, summary.Rejected)
		return false, nil
	}))
}

func copyLines(to io.Writer, from io.Reader, keeps func(line []byte) (bool, error)) error {
	copied, out := scanCopy(from), bufio.NewWriter(to)
	for copied.Scan() {
		kept, err := keeps(copied.Bytes())
		if kept && err == nil {
			_, err = out.Write(append(slices.Clip(copied.Bytes()), '\n'))
		}
		if err != nil {
			return errors.Join(copied.Err(), err)
		}
	}
	return errors.Join(copied.Err(), out.Flush())
}

// ErasesRecord returns the test for the error records of the file. It reads each one's row again, so it judges as a run would.
// Of a refused file's record it says whether the message quotes an erased value.
func (j Job) ErasesRecord() func(reject.Record) bool {
	r, unreadable := row.New(j.file())
	w := row.NewWriter(r, io.Discard, io.Discard)
	w.Summary.OfRecords = true
	mentions := func(text string) bool {
		return slices.ContainsFunc(j.Erasures.Rules, func(rule erasure.Order) bool { return j.Erasures.Mentions(rule, []byte(text)) })
	}
	return func(record reject.Record) bool {
		if record.Line == 0 {
			return mentions(strings.Join(quoted.FindAllString(reject.ReasonIn(0, record.ErrorMessage), -1), " "))
		}
		before, payload := w.Summary.Erased, record.Payload()
		if unreadable != nil || !CanRerun(j.Source, []report.Payload{payload}) || reread(j.Source, payload, w) != nil {
			return mentions(record.PayloadString)
		}
		return w.Summary.Erased > before
	}
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
