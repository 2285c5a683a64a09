package schema

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// The columns that Freshet adds to a lake table.
const (
	DayColumn        = "dt"
	FileColumn       = "_source_file"
	GenerationColumn = "_source_generation"
	UploadedColumn   = "_source_uploaded_at"
	LineColumn       = "_source_line"
)

// The columns that the tables of changes and of history have besides.
const (
	DeletedColumn   = "_source_deleted"
	ValidFromColumn = "_valid_from"
	ValidToColumn   = "_valid_to"
)

// BigQuery's limits on a schema.
const (
	MaxDepth             = 15
	MaxColumns           = 10_000
	MaxColumnDescription = 1024
	MaxTableDescription  = 16384
)

// Day is the column that holds the date of a file's dt= folder.
var Day = Field{Name: DayColumn, Type: Date, Description: "Date of the dt= folder that held the file"}

// Provenance says where each lake row came from. It is NULL in adopted rows.
var Provenance = Schema{
	{Name: FileColumn, Type: String, Description: "Object that supplied the row"},
	{Name: GenerationColumn, Type: Int64, Description: "Generation of that object"},
	{Name: UploadedColumn, Type: Timestamp, Description: "When that generation was uploaded"},
	{Name: LineColumn, Type: Int64, Description: "Line of the file on which the row starts"},
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// columnName has the characters that Google lists for flexible column names.
	columnName = regexp.MustCompile(`^[\p{L}\p{N}\p{Pc}\p{Pd}\p{M}\p{Zs}\s&%=+:'<>#|]+$`)
	notInName  = regexp.MustCompile(`[^\p{L}\p{N}\p{M}_]+`)
	reserved   = regexp.MustCompile(`^(_SOURCE_|_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_(SEQUENCE_NUMBER|TYPE|TIMESTAMP)|_OBJECT_METADATA$)`)
)

const maxNameLength = 300

// CheckName reports why name cannot be a column of a lake table.
func CheckName(name string) error {
	if !columnName.MatchString(name) || utf8.RuneCountInString(name) > maxNameLength {
		return errors.New("a column name has up to 300 letters, digits, spaces and signs of _-&%=+:'<>#|")
	}
	if prefix := reserved.FindString(strings.ToUpper(name)); prefix != "" {
		return fmt.Errorf("names that start with %s are reserved", strings.ToLower(prefix))
	}
	return nil
}

// IsPlain reports whether an external table, too, can have the name: it takes only ASCII letters, digits and underscores.
func IsPlain(name string) bool { return plainName.MatchString(name) && CheckName(name) == nil }

// CopyName is the field's name in a screened copy, which BigQuery reads as an external table.
func (f Field) CopyName() string {
	if plainName.MatchString(f.Name) {
		return f.Name
	}
	return f.digestName()
}

func (f Field) digestName() string {
	sum := sha256.Sum256([]byte(strings.ToLower(f.Name)))
	return fmt.Sprintf("_source_%x", sum[:8])
}

// leanColumns is how many columns a lean copy renames. Each lengthens a statement, which BigQuery limits.
const leanColumns = 200

// LeanName is a top-level field's name in a lean copy, given the declared columns.
// BigQuery bills for a name in every row, so the first columns go by one or two characters.
func (s Schema) LeanName(f Field) string {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	switch i := s[:min(len(s), leanColumns)].Index(f.Name); {
	case f.Name == LineColumn:
		return "_n"
	case f.Name == StatedColumn:
		return "_s"
	case i >= len(letters):
		return fmt.Sprintf("%c%d", letters[i/10], i%10) // Two letters could spell dt.
	case i >= 0:
		return letters[i : i+1]
	case len(f.Name) <= 2:
		return f.digestName()
	}
	return f.CopyName()
}

// NameFor proposes a column's name for a field of any name. It keeps the letters and digits of every script.
func NameFor(field string) string {
	name := []rune(strings.Join(strings.Fields(notInName.ReplaceAllString(field, " ")), "_"))
	name = name[:min(len(name), 280)]
	switch {
	case len(name) == 0:
		return "field"
	case name[0] >= '0' && name[0] <= '9':
		return "_" + string(name)
	case CheckName(string(name)) != nil: // It is reserved.
		return "field_" + strings.TrimLeft(string(name), "_")
	}
	return string(name)
}

// TableID names a table. Configuration validates each part, so SQL may quote it as it is.
type TableID struct {
	Project string `json:"project"`
	Dataset string `json:"dataset"`
	Table   string `json:"table"`
}

var tableName = regexp.MustCompile(`^(?:([a-z0-9][a-z0-9.:-]*)\.)?(\w+)\.([\p{L}\p{N}_-]+)$`)

// ParseTableID reads dataset.table or project.dataset.table.
func ParseTableID(text, defaultProject string) (TableID, error) {
	parts := tableName.FindStringSubmatch(text)
	if parts == nil {
		return TableID{}, fmt.Errorf("%q is not a table name; write dataset.table, with letters, digits and underscores", text)
	}
	if parts[1] == "" {
		parts[1] = defaultProject
	}
	return TableID{Project: parts[1], Dataset: parts[2], Table: parts[3]}, nil
}

// String is the short name that people read: dataset.table.
func (id TableID) String() string { return id.Dataset + "." + id.Table }

// SQL is the quoted, fully qualified name.
func (id TableID) SQL() string { return Quote(id.Project + "." + id.String()) }

// WithSuffix names a sibling table.
func (id TableID) WithSuffix(suffix string) TableID {
	id.Table += suffix
	return id
}

// Quote makes name a GoogleSQL identifier, whatever it holds.
func Quote(name string) string { return "`" + inBackticks.Replace(name) + "`" }

var inBackticks = strings.NewReplacer(`\`, `\\`, "`", "\\`", "\n", `\n`, "\r", `\r`)
