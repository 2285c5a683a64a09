package screen

import (
	"strings"
	"testing"
)

// avroFiles are written by fastavro, in testdata/write_others.py.
var avroFiles = []string{"testdata/null.avro", "testdata/deflate.avro", "testdata/snappy.avro", "testdata/zstandard.avro"}

const avroColumns = `format: avro, columns: [{name: id, type: INT64}, {name: note, type: STRING}, {name: ratio, type: FLOAT64}, {name: raw, type: BYTES},
	{name: price, type: NUMERIC}, {name: wide, type: BIGNUMERIC}, {name: born, type: DATE}, {name: clock, type: TIME}, {name: at, type: TIMESTAMP},
	{name: local, type: DATETIME}, {name: ref, type: STRING}, {name: suit, type: STRING}, {name: either, type: JSON}, {name: when, type: JSON},
	{name: points, type: RECORD, mode: REPEATED, fields: [{name: x, type: INT64}]},
	{name: counts, type: RECORD, mode: REPEATED, fields: [{name: key, type: STRING}, {name: value, type: INT64}]},
	{name: chain, type: RECORD, fields: [{name: next, type: JSON}]}]`

func TestAvroThatFastavroWrote(t *testing.T) {
	const numbers = `"ratio":0.5,"raw":"YWJj","price":"-12.5","wide":"12345678901234567890123456789012345.0123456789",`
	const times = `"clock":"23:59:59.999","at":"1969-12-31T23:59:59.999999Z","local":"2026-04-03 00:00:00","ref":"00000000-0000-0000-0000-000000000001","suit":"SPADE",`
	for _, file := range avroFiles {
		expectRows(t, screenText(t, source(t, avroColumns), readFile(t, file)),
			`{"id":"-9223372036854775808","note":"壱",`+numbers+`"born":"1965-03-04",`+times+
				`"either":"1","when":"1970-01-01","points":[{"x":1},{"x":2}],"counts":[{"key":"a","value":1},{"key":"b","value":2}],"chain":{"next":{"next":null}}}`,
			`{"id":2,`+numbers+times+`"either":{"x":7},"when":"1970-01-01T00:00:01Z","points":[],"counts":[],"chain":{}}`)
	}
}

func TestFromReachesIntoAvro(t *testing.T) {
	s := source(t, `format: avro, decimal_separator: ",", ignore_fields: ["*"],
		columns: [{name: a, type: INT64, from: $.counts.a}, {name: x, type: INT64, from: [$.either.x, "$.points[1].x"]}, {name: cost, type: NUMERIC, from: price}]`)
	expectRows(t, screenText(t, s, zipped("a.avro", readFile(t, avroFiles[0]))), `{"a":1,"x":2,"cost":"-12.5"}`, `{"x":7,"cost":"-12.5"}`)
}

func TestDamagedAvroIsRefused(t *testing.T) {
	whole := readFile(t, "testdata/snappy.avro")
	for _, content := range []string{whole[:len(whole)-20], strings.Replace(whole, "abc", "abd", 1)} {
		expectRefusal(t, screenText(t, source(t, avroColumns), content), "not a readable Avro file")
	}
}

// FuzzAvro damages files that fastavro wrote. Each must be read or refused, within bounded memory.
func FuzzAvro(f *testing.F) {
	declared, added := source(f, avroColumns), source(f, "format: avro, unknown_fields: add, columns: [{name: id, type: INT64}]")
	fuzzDamage(f, avroFiles, declared, added)
}
