package reject

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"hash/crc64"
	"io"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const (
	// Without max_bad_share, a file is refused when more than half of it, and more than this many rows, are bad.
	defaultBadRows = 100
	// Once this many rows are bad, the share is judged on the rows so far, without reading on.
	earlyBadRows = 100_000
	keptReasons  = 3
)

// Rejection is a row's error record, with the reason that the summary gives.
type Rejection struct {
	Record Record
	Reason private.Text
}

// Log writes the error records of one file, and counts them in its summary.
type Log struct {
	source  *config.Source
	summary *report.Summary
	out     *bufio.Writer
	// shared is the part of every record that names the file.
	shared Record
}

// NewLog returns one that writes NDJSON.
func NewLog(out io.Writer, source *config.Source, object landing.Object, summary *report.Summary) *Log {
	shared := Record{Timestamp: convert.AppendTimestamp(nil, object.Uploaded), File: object.Name, Generation: object.Generation, FileID: object.ID()}
	return &Log{source, summary, bufio.NewWriter(out), shared}
}

// Describe returns the rejection of a line, without its payload. It is the one place that stores the values in a fault's message.
func (l *Log) Describe(line int64, message Message, faults ...Fault) Rejection {
	for _, f := range faults {
		text := f.Message.String()
		if l.source.Withheld().IsZero() {
			text = private.Reveal(f.Message)
		}
		message.Errors = append(message.Errors, detail{f.DebugInfo, f.Location, text, "invalid"})
	}
	var encoded strings.Builder
	_ = encode(&encoded, message) // It holds only texts and numbers.
	record := l.shared
	record.Line, record.ErrorMessage, record.ID = line, strings.TrimSpace(encoded.String()), record.FileID+"-"+strconv.FormatInt(line, 10)
	return Rejection{record, reasonFor(line, message.Within, faults[0])}
}

var lineDigest = crc64.MakeTable(crc64.ISO)

// Write writes a rejection.
func (l *Log) Write(r Rejection) error {
	s := l.summary
	s.Rejected++
	l.Digest(r.Record.Line)
	if len(s.Reasons) < keptReasons {
		s.Reasons = append(s.Reasons, r.Reason)
	}
	return encode(l.out, r.Record)
}

// Digest adds a bad line to the summary's digest. That of an erased row is added too, so that a dismissal of the others still holds.
func (l *Log) Digest(line int64) {
	l.summary.RejectedLines = crc64.Update(l.summary.RejectedLines, lineDigest, binary.BigEndian.AppendUint64(nil, uint64(line)))
}

// Flush writes what is buffered.
func (l *Log) Flush() error { return l.out.Flush() }

// CheckShare refuses a whole file of which too many rows are bad.
func (l *Log) CheckShare() error { return l.checkShare("") }

// CheckShareSoFar does so early, which spares a file of the wrong kind millions of error records.
func (l *Log) CheckShareSoFar() error {
	if l.summary.Rejected < earlyBadRows {
		return nil
	}
	return l.checkShare("first ")
}

func (l *Log) checkShare(which string) error {
	bad, total := l.summary.Rejected, l.summary.Rejected+l.summary.Rows+l.summary.LetGo()
	limit, floor := 0.5, int64(defaultBadRows)
	if l.source.MaxBadShare != nil {
		limit, floor = *l.source.MaxBadShare, 0
	}
	if l.summary.OfRecords || bad <= floor || float64(bad)/float64(total) <= limit {
		return nil
	}
	return report.Refuse("%d of its %s%d rows are bad, which passes max_bad_share (%g); fix the cause, or raise the share. First, %s",
		bad, which, total, limit, l.summary.Reasons[0])
}

// WriteRefusal writes the one error record of a file that is refused whole.
func WriteRefusal(out io.Writer, source *config.Source, object landing.Object, reason private.Text) error {
	refusal := NewLog(out, source, object, nil).Describe(0, Message{}, Fault{Message: private.Sprintf("file refused: %s", reason)})
	return encode(out, refusal.Record)
}

func encode[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
