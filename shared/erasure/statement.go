package erasure

import (
	"embed"
	"fmt"
	"slices"
	"strconv"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
	"github.com/freshet-data/freshet/shared/warehouse"
)

//go:embed sql
var sqlFiles embed.FS

var templates = sqltext.Parse(sqlFiles)

// Task labels the jobs of an erasure.
const Task = "erase"

// Input is the one row from which a job reads the secret and the hashes. As parameters, they would show in BigQuery's list of jobs.
type Input struct {
	Secret string `json:"secret"`
	Hashes []Hash `json:"hashes"`
}

var inputColumns = schema.Schema{{Name: "secret", Type: schema.String}, {Name: "hashes", Type: schema.String, Mode: schema.Repeated}}

// Input returns that of the orders.
func (o Orders) Input() Input {
	input := Input{Secret: o.Secret}
	for _, order := range o.List {
		input.Hashes = append(input.Hashes, order.Hashes...)
	}
	return input
}

// Search looks in one table for the rows that some orders erase.
type Search struct {
	ID    schema.TableID
	Table *bigquery.TableMetadata
	// Rules are those of a Set, and URI is where its Input lies.
	Rules []Order
	URI   string
	// Within is nil for the whole table.
	Within *sqltext.PartitionFilter
	// DoubtsKeys is for a table whose columns may only share the key's names. A key then counts if the table has it beside an erased value.
	DoubtsKeys bool
}

// hashed is the data of a hash in parts.sql.
type hashed struct {
	Secret, Label string
	Texts         []string
	Bytes         int
}

func (s Search) hashed(rule Order) hashed {
	return hashOf(schema.FromBigQuery(s.Table.Schema), rule, "(SELECT secret FROM "+warehouse.InputTable+")")
}

func hashOf(table schema.Schema, rule Order, secret string) hashed {
	h := hashed{Secret: secret, Label: strconv.Quote(label(rule.Columns)), Bytes: hashBytes}
	for _, column := range rule.Columns {
		text := columnInSQL(table, column)
		if rule.NamesValues() {
			text = foldInSQL(text)
		}
		h.Texts = append(h.Texts, strconv.Quote(separator)+", IFNULL("+text+", "+strconv.Quote(null)+")")
	}
	return h
}

// SecretColumn brings the secret to a job whose input is rows.
const SecretColumn = "_source_secret"

// WithSecret adds that to a row of a copy.
func (o Orders) WithSecret(row []byte) []byte {
	return fmt.Appendf(nil, "{%q:%q,%s", SecretColumn, o.Secret, row[1:])
}

// KeyHash is the SQL for the hash of the key of such a row, which goes by the name stored.
func KeyHash(columns schema.Schema, key []string) string {
	return sqltext.Render(templates, "hash", hashOf(columns, Order{Columns: key}, SecretColumn))
}

// usable returns the rules whose columns the table has.
func (s Search) usable() []Order {
	return slices.DeleteFunc(slices.Clone(s.Rules), func(rule Order) bool { return !CanFind(schema.FromBigQuery(s.Table.Schema), rule.Columns...) })
}

// CanMatch reports whether the table has rows, and the columns of any rule. Its statements need that.
func (s Search) CanMatch() bool {
	return s.Table != nil && (s.Table.NumRows > 0 || s.Table.StreamingBuffer != nil) && len(s.usable()) > 0
}

// search is the data of both statements.
type search struct {
	Table string
	// Rules erase a row by themselves, and Doubted only where another row has the same hash and is erased by those.
	Rules, Doubted []hashed
	Within         *sqltext.PartitionFilter
	Partition      sqltext.Column
	Keys           []hashed
}

func (s Search) job(file string, data search) warehouse.Job {
	data.Table, data.Within = s.ID.SQL(), s.Within
	if partitioning := s.Table.TimePartitioning; s.Within == nil && partitioning != nil && warehouse.RequiresFilter(s.Table) {
		by, _ := schema.FromBigQuery(s.Table.Schema).Find(partitioning.Field)
		data.Within = sqltext.EveryPartition(sqltext.Column(by))
	}
	for _, rule := range s.usable() {
		if s.DoubtsKeys && !rule.NamesValues() {
			data.Doubted = append(data.Doubted, s.hashed(rule))
		} else {
			data.Rules = append(data.Rules, s.hashed(rule))
		}
	}
	return warehouse.Job{Task: Task, SQL: sqltext.Render(templates, file, data), Input: &warehouse.Input{URIs: []string{s.URI}, Columns: inputColumns}}
}

// Match is some erased rows of one day.
type Match struct {
	Day bigquery.NullDate
	// Keys has their hash for each list of columns that was asked for.
	Keys  []string
	Count int64
}

// Find gives those. The table must have the columns of the keys.
func (s Search) Find(keys [][]string) warehouse.Job {
	var data search
	if partitioning := s.Table.TimePartitioning; partitioning != nil {
		data.Partition.Name = partitioning.Field
	}
	for _, columns := range keys {
		data.Keys = append(data.Keys, s.hashed(Order{Columns: columns}))
	}
	return s.job("find.sql", data)
}

// Delete deletes the rows.
func (s Search) Delete() warehouse.Job { return s.job("delete.sql", search{}) }
