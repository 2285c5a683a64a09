package screen

import "github.com/freshet-data/freshet/shared/config"

// format reads one kind of file. It splits the file into records and hands each to the pass,
// which does the mapping, the typing and the accounting for all formats alike.
type format interface {
	// read takes a whole file, already decompressed.
	read(p *pass, file part) error
	// reread takes one rejected record again, as its error record keeps it.
	reread(p *pass, payload Payload) error
	// withoutIgnored removes the values that ignore_fields names from a record. It reports false if it cannot find them.
	withoutIgnored(p *pass, record []byte) ([]byte, bool)
}

var formats = map[config.Format]format{
	config.NDJSON:  ndjsonFormat{},
	config.JSON:    jsonFormat{},
	config.CSV:     delimitedFormat{},
	config.TSV:     delimitedFormat{},
	config.Parquet: parquetFormat,
	config.Avro:    avroFormat,
}
