package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/meaning"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file writes one source as YAML.

// setting is one line of a source. Without a value it is not written, and with isNote it is only a comment.
type setting struct {
	key, value, comment string
	isNote              bool
}

func when(isSet bool, value string) string {
	if !isSet {
		return ""
	}
	return value
}

func text(value string) string { return when(value != "", yamlSetting(value)) }

func list[T ~string](values []T) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = yamlSetting(string(value))
	}
	return when(len(values) > 0, "["+strings.Join(quoted, ", ")+"]")
}

// beforeColumns are the settings that find and read the files.
func (d Draft) beforeColumns() []setting {
	s := &d.Source
	landsAs := map[config.Layout]string{config.Hive: "dt=YYYY-MM-DD/NAME", config.Flat: "NAME", "": "PATH"}[s.Layout]
	return []setting{
		{key: "description", value: when(s.Description != "", yamlText(s.Description))},
		{key: "prefix", value: yamlSetting(s.Prefix), comment: "files land as PREFIX/" + landsAs},
		{key: "path", value: text(s.Path)},
		{key: "layout", value: when(s.Layout == config.Flat, "flat")},
		{key: "complete_when", value: text(s.CompleteWhen), comment: "a folder's files wait for this object"},
		{key: "match", value: text(s.Match)},
		{key: "exclude", value: text(s.Exclude)},
		{key: "source_table", value: text(s.SourceTable)},
		{key: "table", value: text(s.Table)},
		{key: "format", value: when(s.Format != config.NDJSON, string(s.Format))},
		{key: "sheet", value: text(s.Sheet)},
		{key: "records", value: text(s.Records), comment: "what lies outside it is not loaded"},
		{key: "delimiter", value: when(s.Delimiter != "", strconv.Quote(s.Delimiter))},
		{key: "header", value: when(!s.HasHeader(), "false")},
		{key: "skip_lines", value: when(s.SkipLines > 0, strconv.Itoa(s.SkipLines))},
		{key: "skip_last_lines", value: when(s.SkipLastLines > 0, strconv.Itoa(s.SkipLastLines))},
		{key: "quotes", value: when(s.Quotes != nil, strconv.FormatBool(s.HasQuotes()))},
		{key: "escape", value: string(s.Escape)},
		{key: "jagged_rows", value: when(s.JaggedRows, "true")},
		{key: "null_markers", value: list(s.NullMarkers)},
		{key: "decimal_separator", value: text(string(s.DecimalSeparator))},
		{key: "date_format", value: text(string(s.DateFormat))},
		{key: "encoding", value: text(s.Encoding)},
	}
}

// afterColumns are those that shape the table and watch it. A mode in doubt is left to the default, so that adding a key is enough.
func (d Draft) afterColumns() []setting {
	s, rhythm := &d.Source, d.Rhythm
	if rhythm.FreshWithin == "" {
		rhythm = meaning.Daily
	}
	envelope := string(s.Envelope.Kind)
	if s.Envelope.Table != "" {
		envelope = fmt.Sprintf("{kind: %s, table: %s}", s.Envelope.Kind, yamlSetting(s.Envelope.Table))
	}
	isOpen := len(s.Key) == 0 && (d.InDoubt || s.Mode == "")
	key := setting{key: "key", value: list(s.Key), comment: "one row is kept per key"}
	if isOpen {
		key = setting{"key", list(append(d.Keys, []string{"COLUMN"})[0]), "keeps one row per key" + when(len(d.Keys) > 0, "; this one is unique in the sample"), true}
	}
	return []setting{
		{key: "envelope", value: envelope, comment: d.Why},
		{"mode", when(envelope == "", string(s.Mode)), d.Why, isOpen},
		key,
		{key: "order_by", value: list(s.OrderBy), comment: "the greatest wins"},
		{key: "allow", value: list(s.Allow), comment: "nothing says when a day's files have all come"},
		{key: "allow_identical", value: when(s.AllowIdentical, "true"), comment: "a dump that is unchanged or empty is fresh too"},
		{key: "partition_by", value: text(s.PartitionBy)},
		{key: "partition_grain", value: when(s.PartitionGrain != config.Daily, string(s.PartitionGrain))},
		{key: "cluster_by", value: list(s.ClusterBy)},
		{key: "delivers", value: list(rhythm.Delivers)},
		{key: "fresh_within", value: rhythm.FreshWithin, comment: rhythm.Why},
	}
}

func (s setting) line(indent string) string {
	return when(s.value != "", indent+when(s.isNote, "# ")+s.key+": "+s.value+when(s.comment != "", " # "+s.comment)+"\n")
}

// userKeys are about what someone wants, and not about the files, so a default for one of them stands.
var userKeys = []string{"description", "allow", "allow_identical", "cluster_by", "exclude"}

// render writes the source under the defaults, whose values are as in a setting.
func (d Draft) render(defaults map[string]string) string {
	const indent = "    "
	lines := func(settings []setting) (text string) {
		for _, s := range settings {
			switch fallback, hasDefault := defaults[s.key]; {
			case !hasDefault:
			case s.key == "format" && s.value == "":
				s.value = string(config.NDJSON)
			case s.isNote || s.value == "" && !slices.Contains(userKeys, s.key):
				s = setting{key: s.key, value: "null"}
			case s.value == fallback, s.key == "fresh_within" && s.value == meaning.Daily.FreshWithin:
				continue
			}
			text += s.line(indent)
		}
		return text
	}
	text := "  " + yamlText(d.Source.Name) + ":\n" + lines(d.beforeColumns()) + indent + "columns:\n"
	for _, f := range d.Source.Columns.Fields {
		text += yamlColumn(f, indent+"  ") + "\n"
	}
	return text + lines(d.afterColumns())
}

// ownKeys stay with each source, where a reader looks for them or for their reason.
var ownKeys = []string{"path", "match", "exclude", "mode", "key", "order_by", "envelope", "sheet"}

// sharedSettings are those that all of several drafts have.
func sharedSettings(drafts []Draft) []setting {
	shared := slices.Concat(drafts[0].beforeColumns(), drafts[0].afterColumns())
	for _, d := range drafts {
		own := slices.Concat(d.beforeColumns(), d.afterColumns())
		shared = slices.DeleteFunc(shared, func(s setting) bool {
			return s.value == "" || slices.Contains(ownKeys, s.key) || !slices.Contains(own, s)
		})
	}
	return shared
}

var plainYAML = regexp.MustCompile(`^[\pL_][\pL\pN\pM_./-]*$`)

// yamlWord is one that YAML would take for something other than text.
var yamlWord = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)

func yamlText(text string) string {
	if plainYAML.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// yamlSetting is yamlText for a value in which ${NAME} would be taken for a variable.
func yamlSetting(text string) string { return yamlText(variable.ReplaceAllString(text, "$$$0")) }

var variable = regexp.MustCompile(`\$\{\w+\}`)

// yamlColumn writes a field on one line, or a record on one line for each member.
func yamlColumn(f schema.Field, indent string) string {
	if len(f.Fields) == 0 {
		return indent + "- " + Declaration(f)
	}
	text := indent + "- " + strings.Join(append(columnSettings(f), "fields:"), "\n  "+indent)
	for _, member := range f.Fields {
		text += "\n" + yamlColumn(member, indent+"    ")
	}
	return text
}

// Declaration writes a column that is no record, as the configuration has it.
func Declaration(f schema.Field) string { return "{" + strings.Join(columnSettings(f), ", ") + "}" }

func columnSettings(f schema.Field) []string {
	from := list(f.From)
	if len(f.From) == 1 {
		from = yamlSetting(f.From[0])
	}
	var written []string
	for _, s := range [][2]string{
		{"name", yamlText(f.Name)}, {"type", string(f.Type)}, {"mode", when(f.Mode != schema.Nullable, string(f.Mode))},
		{"rangeElementType", when(f.Type == schema.Range, "{type: "+string(f.Element.Type)+"}")}, {"maxLength", when(f.MaxLength > 0, fmt.Sprint(f.MaxLength))},
		{"precision", when(f.Precision > 0, fmt.Sprint(f.Precision))}, {"scale", when(f.Precision > 0, fmt.Sprint(f.Scale))},
		{"from", from}, {"unit", string(f.Unit)}, {"null_markers", list(f.NullMarkers)}, {"often_absent", when(f.OftenAbsent, "true")},
		{"description", when(f.Description != "", yamlText(f.Description))},
	} {
		if s[1] != "" {
			written = append(written, s[0]+": "+s[1])
		}
	}
	return written
}
