package guess

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file lets the screen have the last word on the types, as it knows limits that the forms of values do not show.

// loosen changes each column that rejects more than a few of the samples' values into one that takes them.
func (p *Proposal) loosen(files []Sample, envelope config.Envelope) error {
	for range maxTrials {
		columns := p.Columns
		if envelope.Kind != "" {
			columns = slices.Concat(columns, schema.FromEnvelope)
		}
		source, err := sourceOf(p.Reading, columns)
		if err != nil {
			return err
		}
		source.Envelope = envelope
		failed, rows := &faults{byField: map[string]int64{}}, int64(0)
		for _, file := range files {
			summary, err := file.Screen(source, io.Discard, failed)
			if _, isRefused := errors.AsType[*report.Refusal](err); err != nil && !isRefused { // A refusal comes again when the draft is proved.
				return err
			}
			rows, failed.partial = rows+summary.Rows+summary.Rejected, nil
		}
		if !failed.loosen(p.Columns, "", rows) {
			break
		}
	}
	return nil
}

// faults takes error records, and counts them by the dotted paths of the fields at fault.
type faults struct {
	byField map[string]int64
	partial []byte
}

func (f *faults) Write(data []byte) (int, error) {
	f.partial = append(f.partial, data...)
	end := bytes.LastIndexByte(f.partial, '\n') + 1
	for line := range bytes.Lines(f.partial[:end]) {
		var record reject.Record
		var message reject.Message
		if err := errors.Join(json.Unmarshal(line, &record), json.Unmarshal([]byte(record.ErrorMessage), &message)); err != nil {
			return 0, err
		}
		for _, fault := range message.Errors {
			f.byField[fault.Location]++
		}
	}
	f.partial = f.partial[end:]
	return len(data), nil
}

func (f *faults) loosen(columns schema.Schema, parent string, rows int64) (changed bool) {
	for i := range columns {
		c := &columns[i]
		var loose schema.Type
		switch count := f.byField[parent+c.Name]; {
		case count > 0 && (c.Type == schema.Record || c.Mode == schema.Repeated):
			loose = schema.JSON
		case fewShare*count <= rows || c.Type == schema.String:
		case c.Type == schema.Numeric:
			loose = schema.BigNumeric
		default:
			loose = schema.String
		}
		if loose != "" {
			c.Type, c.Mode, c.Fields, c.Unit, changed = loose, schema.Nullable, nil, "", true
		}
		changed = f.loosen(c.Fields, parent+c.Name+".", rows) || changed
	}
	return changed
}
