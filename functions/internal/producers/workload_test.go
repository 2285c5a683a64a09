//go:build unix

package producers

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// table is one of the database's. Its rows are compared as one line of text each, which both sides write with their own functions.
type table struct {
	name, definition string
	// settings are those of its source, besides the envelope.
	settings string
	// inPostgres and inBigQuery write that line.
	inPostgres, inBigQuery string
}

var tables = []table{
	{
		"docs", "id int PRIMARY KEY, title text NOT NULL, body text, scan bytea, price numeric(12,2), seen timestamptz, tags text[], meta jsonb",
		`key: [id], partition_by: seen, columns: [{name: id, type: INT64}, {name: title, type: STRING, mode: REQUIRED}, {name: body, type: STRING},
			{name: scan, type: BYTES}, {name: price, type: NUMERIC}, {name: seen, type: TIMESTAMP}, {name: tags, type: STRING, mode: REPEATED},
			{name: meta, type: JSON}, {name: length, type: INT64, expr: LENGTH(body)}]`,
		`json_build_array(id, md5(title), md5(body), md5(scan), (price * 100)::int, extract(epoch FROM seen)::int, md5(coalesce(array_to_string(tags, '|'), '')), md5(meta->>'text'), length(body))`,
		`TO_JSON_STRING(JSON_ARRAY(id, TO_HEX(MD5(title)), TO_HEX(MD5(body)), TO_HEX(MD5(scan)), CAST(price * 100 AS INT64), UNIX_SECONDS(seen),
			TO_HEX(MD5(ARRAY_TO_STRING(tags, '|'))), TO_HEX(MD5(JSON_VALUE(meta, '$.text'))), length))`,
	},
	{
		"lines", "id int, code text, title text NOT NULL, body text, PRIMARY KEY (code, id)",
		"key: [code, id], unknown_fields: add, columns: [{name: id, type: INT64}, {name: code, type: STRING}, {name: title, type: STRING}, {name: body, type: STRING}]",
		`json_build_array(id, md5(code), md5(title), md5(body))`,
		`TO_JSON_STRING(JSON_ARRAY(id, TO_HEX(MD5(code)), TO_HEX(MD5(title)), TO_HEX(MD5(body))))`,
	},
}

// setUp also has a trigger note each version of a row, in a table that is not in the feed.
func setUp(random *rand.Rand) string {
	script := "CREATE UNLOGGED TABLE versions (name text, line text);\nCREATE TABLE other (id serial PRIMARY KEY, title int);\n"
	for _, each := range tables {
		script += fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s);
			ALTER TABLE %[1]s ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY %[4]s;
			CREATE FUNCTION note_%[1]s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				INSERT INTO versions SELECT '%[1]s', %[3]s FROM (SELECT NEW.*) AS t; RETURN NULL; END $$;
			CREATE TRIGGER note AFTER INSERT OR UPDATE ON %[1]s FOR EACH ROW EXECUTE FUNCTION note_%[1]s();
		`, each.name, each.definition, each.inPostgres, pick(random, "DEFAULT", "DEFAULT", "DEFAULT", "FULL"))
	}
	return script + "ALTER TABLE docs ALTER scan SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL, ALTER meta SET STORAGE EXTERNAL;\n"
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// workload draws statements over few keys, so that they meet.
type workload struct {
	*rand.Rand
	truncates bool
}

const ids = 6

// text is long enough to be stored apart half of the time.
func (w workload) text() string {
	return fmt.Sprintf("repeat(%s || %d, %d)", pick(w.Rand, `'a'`, `' é"\{,'`, `E'日本\n\t'`, `'NULL'`), w.IntN(1000), pick(w.Rand, 1, 900))
}

// value draws one for a column that is not in a key.
func (w workload) value(column string) string {
	if column == "title" {
		return pick(w.Rand, "''", "'null'", fmt.Sprintf("' t%d '", w.IntN(1000)))
	} else if w.IntN(6) == 0 {
		return "NULL"
	}
	return map[string]string{
		"body": w.text(), "scan": "convert_to(" + w.text() + ", 'UTF8')", "tags": fmt.Sprintf("ARRAY[%s, '', %s]", w.text(), w.text()),
		"meta": "jsonb_build_object('text', " + w.text() + ")", "price": fmt.Sprint(float64(w.IntN(20000)-10000) / 100),
		"seen": fmt.Sprintf("to_timestamp(%d)", 1790000000+w.IntN(4*86400)),
	}[column]
}

func (w workload) statement() string {
	name, columns, key := "docs", []string{"title", "body", "scan", "price", "seen", "tags", "meta"}, fmt.Sprint(w.IntN(ids))
	keyColumns := "id"
	if w.IntN(3) == 0 {
		name, columns, keyColumns, key = "lines", columns[:2], "id, code", key+", "+pick(w.Rand, "''", "'a'", "'a '")
	}
	column, some := pick(w.Rand, columns...), pick(w.Rand, "id = ", "id = ", "id >= ")+fmt.Sprint(w.IntN(ids))
	switch draw := w.IntN(40); {
	case draw < 14:
		values := key
		for _, each := range columns {
			values += ", " + w.value(each)
		}
		return fmt.Sprintf("INSERT INTO %s (%s, %s) VALUES (%s) ON CONFLICT DO NOTHING", name, keyColumns, strings.Join(columns, ", "), values)
	case draw < 26:
		return fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", name, column, w.value(column), some)
	case draw < 33:
		return fmt.Sprintf("UPDATE %[1]s SET id = %[2]d WHERE id = (SELECT %[3]s(id) FROM %[1]s) AND NOT EXISTS (SELECT FROM %[1]s WHERE id = %[2]d)", name, w.IntN(ids), pick(w.Rand, "min", "max"))
	case draw < 36:
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", name, w.IntN(ids))
	case draw < 37 && w.truncates:
		return "TRUNCATE " + pick(w.Rand, name, name, "docs, lines", "other")
	case draw < 38:
		return "DO $$ BEGIN PERFORM pg_logical_emit_message(true, 'heartbeat', 'x'); END $$"
	}
	return "INSERT INTO other (title) VALUES (1)"
}

func (w workload) script(transactions int) string {
	var script strings.Builder
	for range transactions {
		script.WriteString("BEGIN;\n")
		for range 1 + w.IntN(4) {
			script.WriteString(w.statement() + ";\n")
		}
		script.WriteString(pick(w.Rand, "COMMIT;\n", "COMMIT;\n", "COMMIT;\n", "COMMIT;\n", "COMMIT;\n", "ROLLBACK;\n"))
	}
	return script.String()
}
