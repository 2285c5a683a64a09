package config

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/freshet-data/freshet/shared/schema"
)

// Reading is how a file's bytes become rows.
type Reading struct {
	Format           Format        `json:"format,omitempty" change:"screen"`
	Delimiter        string        `json:"delimiter,omitempty" change:"screen,value" jsonschema:"One or more ASCII characters"`
	Header           *bool         `json:"header,omitempty" change:"screen,value" jsonschema:"false matches columns by position"`
	Quotes           *bool         `json:"quotes,omitempty" change:"screen,value" jsonschema:"false reads quotation marks as ordinary text"`
	Trim             *bool         `json:"trim,omitempty" change:"screen,value" jsonschema:"Remove white space around STRING values; false keeps it without a warning"`
	SkipLines        int           `json:"skip_lines,omitempty" change:"screen" jsonschema:"Lines to pass over before the header"`
	Encoding         string        `json:"encoding,omitempty" change:"screen,value" jsonschema:"Character encoding, such as Shift_JIS"`
	DateFormat       DateFormat    `json:"date_format,omitempty" change:"screen,value" jsonschema:"Format of dates, such as DD/MM/YYYY"`
	TimestampZone    Zone          `json:"timestamp_zone,omitzero" change:"screen,value" jsonschema:"Time zone of timestamps that name none"`
	RepeatedHour     RepeatedHour  `json:"repeated_hour,omitempty" change:"screen,value" jsonschema:"Which is meant by a local time that comes twice when clocks go back"`
	DecimalSeparator DecimalMark   `json:"decimal_separator,omitempty" change:"screen,value" jsonschema:"Decides how to read numbers such as 1,234"`
	NullMarkers      []string      `json:"null_markers,omitempty" change:"screen,value" jsonschema:"Texts that mean NULL"`
	UnknownFields    UnknownFields `json:"unknown_fields,omitempty" change:"screen"`
	MaxBadShare      *float64      `json:"max_bad_share,omitempty" change:"screen" jsonschema:"Refuse a file whole when more than this share (0 to 1) of its rows is bad"`

	Records       string   `json:"records,omitempty" change:"screen,value" jsonschema:"Path of the array of records in a json file, such as $.data.items"`
	Sheet         string   `json:"sheet,omitempty" change:"screen,value" jsonschema:"Name of the sheet in an xlsx file, where several could be meant"`
	Escape        Escape   `json:"escape,omitempty" change:"screen,value" jsonschema:"backslash reads the dumps of MySQL and PostgreSQL"`
	JaggedRows    bool     `json:"jagged_rows,omitempty" change:"screen" jsonschema:"A short row ends in NULLs, and a long one may end in empty cells"`
	SkipLastLines int      `json:"skip_last_lines,omitempty" change:"screen" jsonschema:"Lines to pass over at the end, not counting blank ones"`
	IgnoreFields  []string `json:"ignore_fields,omitempty" change:"screen" jsonschema:"Undeclared fields that are left out on purpose; a name may end in *"`
	KeepPayloads  *bool    `json:"keep_payloads,omitempty" change:"screen" jsonschema:"false keeps rejected rows and their values out of error records and messages"`

	// Stated says which settings the configuration gives. The screen works out the others from each file.
	Stated Stated `json:"-"`
}

// Stated marks the settings that were written, and are not defaults.
type Stated struct{ Format, Delimiter, SkipLines bool }

// HasHeader reports whether delimited files name their columns.
func (r Reading) HasHeader() bool { return r.Header == nil || *r.Header }

// HasQuotes reports whether delimited files may quote their cells. The tab-separated dumps of databases do not.
func (r Reading) HasQuotes() bool {
	if r.Quotes == nil {
		return r.Escape == "" || r.Format != TSV
	}
	return *r.Quotes
}

// Trims reports whether white space around STRING values is removed.
func (r Reading) Trims() bool { return r.Trim != nil && *r.Trim }

// Ignores reports whether ignore_fields covers a field, given by its dotted path.
func (r Reading) Ignores(field string) bool {
	field = strings.ToLower(field)
	return slices.ContainsFunc(r.IgnoreFields, func(pattern string) bool {
		pattern = strings.ToLower(strings.TrimPrefix(pattern, "$."))
		if start, wild := strings.CutSuffix(pattern, "*"); wild {
			return strings.HasPrefix(field, start)
		}
		return field == pattern || strings.HasPrefix(field, pattern+".")
	})
}

// Format is a file format. Any may also be compressed.
type Format string

// The formats.
const (
	NDJSON  Format = "ndjson"
	JSON    Format = "json"
	CSV     Format = "csv"
	TSV     Format = "tsv"
	Parquet Format = "parquet"
	Avro    Format = "avro"
	XLSX    Format = "xlsx"
)

func (Format) choices() []string {
	return []string{"ndjson", "json", "csv", "tsv", "parquet", "avro", "xlsx"}
}

// HasCells reports whether the format's records are rows of cells, which a header may name.
func (f Format) HasCells() bool { return f == CSV || f == TSV || f == XLSX }

// RepeatedHour settles the local times that come twice. Without it they are rejected.
type RepeatedHour string

// The two instants of such a time.
const (
	Earlier RepeatedHour = "earlier"
	Later   RepeatedHour = "later"
)

func (RepeatedHour) choices() []string { return []string{string(Earlier), string(Later)} }

// Escape is how a delimited file writes special characters, besides in quotes.
type Escape string

// Backslash writes \t, \n and \", and \N for NULL.
const Backslash Escape = "backslash"

func (Escape) choices() []string { return []string{string(Backslash)} }

// UnknownFields is what becomes of a field that is not declared.
type UnknownFields string

// The policies for unknown fields.
const (
	Ignore UnknownFields = "ignore"
	Reject UnknownFields = "reject"
	Add    UnknownFields = "add"
)

func (UnknownFields) choices() []string { return []string{"ignore", "reject", "add"} }

// DecimalMark separates a number's whole part from its fraction.
type DecimalMark string

func (DecimalMark) choices() []string { return []string{".", ","} }

// Resolve checks the settings on their own, and returns them with their defaults.
func (r Reading) Resolve() (Reading, error) {
	l := &loader{Config: new(Config)}
	l.reading("", &r)
	if len(l.problems) > 0 {
		return r, errors.New(l.problems[0].Message)
	}
	return r, nil
}

// maxSkippedLastLines bounds the lines that the screen holds back.
const maxSkippedLastLines = 100

func (l *loader) reading(at string, r *Reading) {
	r.Stated = Stated{Format: r.Format != "", Delimiter: r.Delimiter != "", SkipLines: r.SkipLines > 0 || l.positions[at+".skip_lines"].line > 0}
	r.Format = cmp.Or(r.Format, NDJSON)
	r.UnknownFields = cmp.Or(r.UnknownFields, Ignore)
	if r.Records != "" && !r.Stated.Format {
		r.Format = JSON
	}
	l.settingsOfFormats(at, r)
	if r.Format.HasCells() {
		l.delimited(at, r)
	}
	if _, err := schema.ParseFieldPath(r.Records); err != nil {
		l.fail(at+".records", "%v", err)
	}
	if r.Encoding != "" {
		name := strings.NewReplacer("cp932", "shift_jis", "utf-8-sig", "utf-8", "latin-1", "latin1").Replace(strings.ToLower(r.Encoding))
		if charset, err := htmlindex.Get(name); err != nil {
			l.fail(at+".encoding", "%q is not a known encoding; use a name such as UTF-8, Shift_JIS, EUC-JP, windows-1252 or UTF-16LE", r.Encoding)
		} else {
			r.Encoding, _ = htmlindex.Name(charset)
		}
	}
	if r.MaxBadShare != nil && !(*r.MaxBadShare <= 1) {
		l.fail(at+".max_bad_share", "a share lies between 0 and 1; write 0.05 for five percent")
	}
}

// settingsOfFormats refuses those that would do nothing for this one.
func (l *loader) settingsOfFormats(at string, r *Reading) {
	text, cells := []Format{CSV, TSV}, []Format{CSV, TSV, XLSX}
	for _, setting := range []struct {
		key     string
		isSet   bool
		formats []Format
	}{
		{"delimiter", r.Delimiter != "", text}, {"quotes", r.Quotes != nil, text}, {"escape", r.Escape != "", text}, {"jagged_rows", r.JaggedRows, text},
		{"header", r.Header != nil, cells}, {"skip_lines", r.SkipLines != 0, cells}, {"skip_last_lines", r.SkipLastLines != 0, cells},
		{"records", r.Records != "", []Format{JSON}}, {"sheet", r.Sheet != "", []Format{XLSX}},
		{"encoding", r.Encoding != "" && r.Format == XLSX, text},
	} {
		if setting.isSet && !slices.Contains(setting.formats, r.Format) {
			l.fail(at+"."+setting.key, "%s does not apply to %s; remove it, or set format: %s", setting.key, r.Format, setting.formats[0])
		}
	}
}

var delimiterText = regexp.MustCompile(`^[^\x00"\r\n[:^ascii:]]{1,16}$`)

func (l *loader) delimited(at string, r *Reading) {
	r.Delimiter = cmp.Or(strings.ReplaceAll(r.Delimiter, `\t`, "\t"), map[Format]string{CSV: ",", TSV: "\t", XLSX: ","}[r.Format])
	r.Stated.Delimiter = r.Stated.Delimiter || r.Format == XLSX // A sheet's rows are handed on with commas.
	if !delimiterText.MatchString(r.Delimiter) || r.Escape == Backslash && strings.Contains(r.Delimiter, `\`) {
		l.fail(at+".delimiter", `%q cannot separate cells; write up to 16 ASCII characters in quotes, such as ";", "\t" or "||"`, r.Delimiter)
	}
	if r.SkipLastLines > maxSkippedLastLines {
		l.fail(at+".skip_last_lines", "at most %d lines can be passed over at the end; have the producer write a shorter footer", maxSkippedLastLines)
	}
}
