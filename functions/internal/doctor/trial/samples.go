package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// sample is a column of one type, with values as a file has them and as show gives them back.
type sample struct {
	schema.Type
	values []string
}

func (s sample) column() string { return "a_" + strings.ToLower(string(s.Type)) }

// samples are the columns of one table.
type samples []sample

// hashable has each type that an erasure can go by. The ranges are those of Google's reference of data types.
var hashable = samples{
	{schema.String, []string{"壱\"\\😀", "Éva@Example.com", " padded\u00a0"}},
	{schema.Int64, []string{"-9223372036854775808", "9007199254740993", "0"}},
	{schema.Numeric, []string{"-99999999999999999999999999999.999999999", "0.000000001", "1000"}},
	{schema.BigNumeric, []string{"578960446186580977117854925043439539266.34992332820282019728792003956564819967", "-0.00000000000000000000000000000000000001", "1.5"}},
	{schema.Bool, []string{"true", "false"}},
	{schema.Bytes, []string{"AP8=", "+/+/"}},
	{schema.Date, []string{"0001-01-01", "9999-12-31"}},
	{schema.Time, []string{"00:00:00", "23:59:59.999999", "03:04:05.100000"}},
	{schema.DateTime, []string{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"}},
	{schema.Timestamp, []string{"0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "2026-01-02T03:04:05.6Z"}},
}

var extremes = append(slices.Clip(hashable), sample{schema.Float64, []string{"1.7976931348623157e+308", "5e-324", "NaN"}})

// sampleRows is the most values that a sample has.
const sampleRows = 3

func (ss samples) settings() string {
	var columns []string
	for _, s := range ss {
		columns = append(columns, fmt.Sprintf("{name: %s, type: %s}", s.column(), s.Type))
	}
	return "mode: append, layout: flat, columns: [" + strings.Join(columns, ", ") + "]"
}

func (ss samples) file() file {
	f := file{name: "samples"}
	for i := range sampleRows {
		row := map[string]string{}
		for _, s := range ss {
			if i < len(s.values) {
				row[s.column()] = s.values[i]
			}
		}
		line, _ := json.Marshal(row) // It holds only strings.
		f.lines = append(f.lines, string(line))
	}
	return f
}

// arrive loads the samples, and reads each back.
func (ss samples) arrive() []step {
	steps := []step{land(ss.file())}
	for _, s := range ss {
		steps = append(steps, expect(s.column(), slices.Concat(s.values, slices.Repeat([]string{"NULL"}, sampleRows-len(s.values)))...))
	}
	return steps
}

// areFound loads the samples, and has an erasure look for each. Its query finds a row only by the hash that Go has given the value.
func (ss samples) areFound() []step {
	steps := []step{land(ss.file())}
	for _, s := range ss {
		steps = append(steps, func(ctx context.Context, p *pipeline) error {
			var found int64
			err := persist(ctx, func() error {
				surveyed, err := p.SurveyErasure(ctx, s.column(), s.values)
				if err == nil {
					found = surveyed.Tables[0].Rows
				}
				return err
			})
			if err != nil {
				return err
			}
			return same("the rows found by a "+string(s.Type), found, int64(len(s.values)))
		})
	}
	return steps
}
