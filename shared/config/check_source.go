package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/freshet-data/freshet/shared/schema"
)

func (l *loader) source(name string, s *Source) {
	at := "sources." + name
	s.Name = name
	s.MaxAddedFields = cmp.Or(s.MaxAddedFields, 100)
	l.name(at, name)
	l.claimName(at, name)
	s.SourceID = l.table(at+".source_table", s.SourceTable, l.Datasets.Source, name)
	s.LakeID = l.table(at+".table", s.Table, l.Datasets.Lake, name)
	l.claim(at+".table", "the table "+s.ErrorsID().String())
	if utf8.RuneCountInString(s.Description) > schema.MaxTableDescription {
		l.fail(at+".description", "BigQuery keeps at most %d characters; shorten it", schema.MaxTableDescription)
	}
	l.loadColumns(at+".columns", &s.Columns)
	l.envelopeDefaults(at, s)
	l.path(at, s)
	l.routing(at, s)
	l.completion(at, s)
	l.reading(at, &s.Reading)
	s.zoneInDoubt = s.TimestampZone == (Zone{}) && !l.Timezone.isUTC()
	l.checks(at, s, s.Checks)
	if l.sourceColumns(at+".columns", s) {
		l.shape(at, s)
		l.snapshots(at, s)
		l.changeFeed(at, s)
		l.keep(at, s)
	}
}

func (l *loader) routing(at string, s *Source) {
	if s.Prefix != "" && !strings.HasSuffix(s.Prefix, "/") {
		s.Prefix += "/"
	}
	switch {
	case strings.HasPrefix(s.Prefix, "/"), strings.Contains(s.Prefix, "//"), strings.ContainsAny(s.Prefix, "*{}"):
		l.fail(at+".prefix", "%q is not a folder inside the bucket; write it like raw/sales/, and put patterns in match", s.Prefix)
	case s.Dated() && s.Path == "" && strings.Contains("/"+s.Prefix, "/dt="):
		l.fail(at+".prefix", "the prefix must stop before dt=; remove that part")
	}
	for key, pattern := range map[string]string{"match": s.Match, "exclude": s.Exclude} {
		if !doublestar.ValidatePattern(pattern) {
			l.fail(at+"."+key, "%q is not a glob; close its brackets, as in \"*.{csv,csv.gz}\"", pattern)
		}
	}
	if s.Topic == "" {
		return
	}
	l.matches(at+".topic", s.Topic, topicName, "a topic's short name")
	if s.Topic == l.WakeTopic {
		l.fail(at+".topic", "%s is the topic that wakes Merge; use another", s.Topic)
	}
	if !s.Dated() || s.Path != "" || cmp.Or(s.Format, NDJSON) != NDJSON || s.Match != "" {
		l.fail(at+".topic", "messages land as NDJSON files under dt= folders; remove layout, path, format and match")
	}
}

// sourceColumns reports whether there are columns to check the other settings against.
func (l *loader) sourceColumns(at string, s *Source) bool {
	if len(s.Columns.Fields) == 0 {
		l.fail(at, "no column is declared; list them as {name: id, type: INT64}, or give the path of a BigQuery schema file")
		return false
	}
	if count := len(s.LakeColumns(nil).Paths()); count > schema.MaxColumns {
		l.fail(at, "with dt and provenance the table would have %d columns, and BigQuery allows %d; declare fewer, or gather some in a JSON column", count, schema.MaxColumns)
		return false
	}
	for i, f := range s.Columns.Fields {
		key := fmt.Sprintf("%s[%d]", at, i)
		if s.Dated() && strings.EqualFold(f.Name, schema.DayColumn) {
			l.fail(key, "dt comes from the dt= folder or the path, and cannot also be a column of the files; remove it here (key and order_by may still name it)")
		}
		if s.Format.HasCells() && !f.Computed() && (f.Type == schema.Record || f.Mode == schema.Repeated) {
			l.fail(key, "%s cannot hold the records or arrays of %s; declare it JSON, or use a format that nests", s.Format, f.Name)
		}
		l.mapping(key, s, f)
		if !f.Stored() && !f.Computed() {
			l.private(key, s, f)
		}
	}
	if len(s.FileColumns(nil)) == 0 {
		l.fail(at, "every column has an expr, so none is read from the files; declare the columns that they use")
	} else if len(s.Columns.Fields.Without(unstored)) == 0 {
		l.fail(at, "every column has store: false, so the table would have none; store one")
	}
	return true
}

func (l *loader) loadColumns(at string, columns *Columns) {
	if columns.path != "" {
		data, err := l.readBeside(columns.path)
		if err == nil {
			columns.Fields, err = schema.Parse(data)
		}
		if err != nil {
			l.fail(at, "cannot read the schema file %s: %v; give the path of what `bq show --schema` prints, relative to %s", columns.path, err, l.Path)
		}
	}
	l.fields(at, columns.Fields, 1)
}

func (l *loader) fields(at string, fields schema.Schema, depth int) {
	first := map[string]int{}
	for i, f := range slices.Backward(fields) {
		first[strings.ToLower(f.Name)] = i
	}
	for i, f := range fields {
		key := fmt.Sprintf("%s[%d]", at, i)
		decimal := f.Type == schema.Numeric || f.Type == schema.BigNumeric
		maxWhole, maxFraction := schema.Field{Type: f.Type}.Digits()
		whole, fraction := f.Digits()
		switch err := schema.CheckName(f.Name); {
		case err != nil:
			l.fail(key, "%q: %v; write name: %s, from: %[1]q", f.Name, err, schema.NameFor(f.Name))
		case first[strings.ToLower(f.Name)] != i:
			l.fail(key, "%s is declared twice (letter case does not count); remove one", f.Name)
		case !slices.Contains(schema.Types, f.Type):
			l.fail(key, "%s has the unknown type %q; %s", f.Name, f.Type, Suggest(string(f.Type), typeNames()))
		case f.Mode != schema.Nullable && f.Mode != schema.Required && f.Mode != schema.Repeated:
			l.fail(key, "%s has the unknown mode %q; use NULLABLE, REQUIRED or REPEATED", f.Name, f.Mode)
		case (f.Type == schema.Record) != (len(f.Fields) > 0):
			l.fail(key, "%s: a RECORD has fields, and no other type does; fix the type or the fields", f.Name)
		case (f.Type == schema.Range) != f.Element.Type.Temporal():
			l.fail(key, "%s: a RANGE, and no other type, has rangeElementType; write {type: DATE}, DATETIME or TIMESTAMP", f.Name)
		case f.MaxLength > 0 && f.Type != schema.String && f.Type != schema.Bytes, f.Precision+f.Scale > 0 && !decimal:
			l.fail(key, "%s: maxLength goes with STRING and BYTES, precision and scale with NUMERIC and BIGNUMERIC; remove it", f.Name)
		case whole < 0 || whole > maxWhole || fraction > maxFraction || f.Scale > f.Precision:
			l.fail(key, "%s: %s holds %d digits before the point and %d after; fix precision and scale", f.Name, f.Type, maxWhole, maxFraction)
		case f.Unit != "" && !slices.Contains(unitsOf(f.Type), f.Unit):
			l.fail(key, "%s: unit %q does not go with %s; a TIMESTAMP, DATETIME or TIME takes s, ms, us or ns, and a DATE also days", f.Name, f.Unit, f.Type)
		case f.OftenAbsent && f.Mode == schema.Required:
			l.fail(key, "%s cannot be both REQUIRED and often_absent; remove one", f.Name)
		case utf8.RuneCountInString(f.Description) > schema.MaxColumnDescription:
			l.fail(key, "BigQuery keeps at most %d characters of the description of %s; shorten it", schema.MaxColumnDescription, f.Name)
		case f.Type == schema.Record && depth > schema.MaxDepth:
			l.fail(key, "BigQuery nests at most %d records; declare %s as JSON", schema.MaxDepth, f.Name)
		case depth > 1 && (f.Computed() || !f.Stored()):
			l.fail(key, "%s: expr and store go with top-level columns; declare it there, with from for its path", f.Name)
		default:
			l.from(key+".from", f)
			l.fields(key+".fields", f.Fields, depth+1)
		}
	}
}

func unitsOf(t schema.Type) []schema.Unit {
	units := []schema.Unit{schema.Seconds, schema.Milliseconds, schema.Microseconds, schema.Nanoseconds}
	switch t {
	case schema.Date:
		return append(units, schema.Days)
	case schema.Timestamp, schema.DateTime, schema.Time:
		return units
	}
	return nil
}

func typeNames() []string {
	var names []string
	for _, t := range schema.Types {
		names = append(names, string(t))
	}
	return names
}

// columnRole is a use of a column, and the types that BigQuery does not allow for it.
type columnRole struct {
	allows func(schema.Type) bool
	rule   string
}

func except(types ...schema.Type) func(schema.Type) bool {
	return func(t schema.Type) bool { return !slices.Contains(types, t) }
}

var (
	keyRole = columnRole{except(schema.Float64, schema.JSON, schema.Geography, schema.Record),
		"BigQuery cannot partition a window by; declare it NUMERIC or STRING, or leave it out of the key"}
	orderRole = columnRole{except(schema.JSON, schema.Geography, schema.Record),
		"has no order in BigQuery; choose a number, a text or a time"}
	timeRole    = columnRole{schema.Type.Temporal, "does not hold a day; choose a DATE, DATETIME or TIMESTAMP column"}
	clusterRole = columnRole{except(schema.Float64, schema.Bytes, schema.Time, schema.Interval, schema.JSON, schema.Record),
		"BigQuery cannot cluster by; choose another column"}

	fetchTime = regexp.MustCompile(`(?i)fetch|load|ingest|extract|retriev|crawl|scrap|sync|import|export|download|poll|^run_|etl`)
)

// column checks one use of a column and rewrites the name as it is declared.
func (l *loader) column(key string, name *string, columns schema.Schema, role columnRole) {
	f, found := columns.Find(*name)
	switch {
	case !found:
		l.fail(key, "%q is not a column; %s", *name, Suggest(*name, columns.Names()))
	case !f.Stored():
		l.fail(key, "%s has store: false, so the table does not have it; use a column that an expr computes from it", f.Name)
	case f.Mode == schema.Repeated || !role.allows(f.Type):
		l.fail(key, "%s is %s, which %s", f.Name, f.TypeName(), role.rule)
	default:
		*name = f.Name
	}
}

func (l *loader) columnList(key string, names []string, columns schema.Schema, role columnRole) {
	for i := range names {
		item := fmt.Sprintf("%s[%d]", key, i)
		l.column(item, &names[i], columns, role)
		if slices.Index(names, names[i]) < i {
			l.fail(item, "%s is listed twice; remove one", names[i])
		}
	}
}

func (l *loader) shape(at string, s *Source) {
	columns := s.withDay()
	s.Where = strings.TrimSpace(s.Where)
	s.PartitionGrain = cmp.Or(s.PartitionGrain, Daily)
	if s.Topic != "" && s.Mode == "" && len(s.Key) == 0 {
		l.fail(at+".topic", "Pub/Sub may deliver a message twice, and without a key both would be stored; set key to the message's id, or write mode: append to keep repeats")
	}
	if s.Mode == "" {
		s.Mode = Append
		if len(s.Key) > 0 {
			s.Mode = Merge
		}
	}
	l.columnList(at+".key", s.Key, columns, keyRole)
	l.columnList(at+".order_by", s.OrderBy, columns, orderRole)
	l.columnList(at+".cluster_by", s.ClusterBy, columns, clusterRole)
	if s.PartitionBy != "" {
		l.column(at+".partition_by", &s.PartitionBy, columns, timeRole)
	}
	if s.EventTime != "" {
		l.column(at+".event_time", &s.EventTime, columns, timeRole)
	}
	if call := nondeterministicCall(s.Where); call != "" {
		l.fail(at+".where", "%s can differ from one run to the next, so the same files would give another lake; compare with dt, _source_uploaded_at or a constant", call)
	}
	if s.NullKeys != "" && len(s.Key) == 0 {
		l.fail(at+".null_keys", "there is no key for it to apply to; set key, or remove null_keys")
	}
	if len(s.ClusterBy) > 4 {
		l.fail(at+".cluster_by", "BigQuery clusters by at most 4 columns; keep the ones that queries filter on most")
	}
	switch unit := s.Mode.Promise().Replaces; {
	case unit == ByKey && len(s.Key) == 0:
		l.fail(at+".mode", "%s keeps the newest row per key, and no key is set; add key: [COLUMN, ...], or use mode: append", s.Mode)
	case unit == ByDay:
		if len(s.Key) == 0 && len(s.OrderBy) > 0 {
			l.fail(at+".order_by", "without a key, %s keeps every row of a snapshot; set key, or remove order_by", s.Mode)
		}
	case unit == ByFile && len(s.Key)+len(s.OrderBy) > 0:
		l.fail(at+".mode", "%s keeps every row, so key and order_by would do nothing; remove them, or set a key and mode: merge", s.Mode)
	case unit == ByKey:
		l.mergeWarnings(at, s)
	}
}

func (l *loader) mergeWarnings(at string, s *Source) {
	for _, name := range s.Key {
		f, _ := s.Columns.Fields.Find(name)
		if (f.Type == schema.Timestamp || f.Type == schema.DateTime) && (fetchTime.MatchString(name) || slices.Contains(s.OrderBy, name)) {
			l.warn(at+".key", "%s looks like a fetch time, so every rerun adds rows instead of replacing them; move it to order_by, and add dt to the key to keep one row per fetch day", name)
		}
	}
	if !s.Dated() && len(s.OrderBy) == 0 && !s.HasEnvelope() {
		l.warn(at+".key", "with no day in the names and no order_by the latest upload wins, so a backfill of old files would overwrite newer rows; set order_by to a column that grows with each version")
	}
	if s.PartitionBy != "" && !slices.Contains(s.Key, s.PartitionBy) && !s.PartitionFollowsKey() {
		unless := ""
		if s.IndexesKeys() {
			unless = ", unless " + s.RangedKey() + " grows from day to day"
		}
		l.warn(at+".partition_by", "%s is not in the key, so a row's earlier version may lie in any partition and every merge reads the keys of the whole table, at $%.2f per TiB%s; add it to the key if it never changes for a row", s.PartitionBy, l.Prices.Query, unless)
	}
}
