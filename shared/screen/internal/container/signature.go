package container

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/screen/report"
)

// Signature is the start of a kind of file that is not text. Such a file can hold a readable line
// by chance, so it must be refused before any line is read.
type Signature struct {
	Kind   Kind
	offset int
	magic  []string
	WayOut string
}

// Kind is a kind of file, in the words of a message.
type Kind string

// The kinds that code asks about.
const (
	Gzip      Kind = "gzip-compressed"
	zstdKind  Kind = "zstd-compressed"
	bzip2Kind Kind = "bzip2-compressed"
	xzKind    Kind = "xz-compressed"
	Zip       Kind = "a zip archive"
	Parquet   Kind = "a Parquet file"
	Avro      Kind = "an Avro file"
	Workbook  Kind = "an Excel workbook"
)

const (
	once       = "compress it only once"
	recompress = "upload it plain, or compressed with gzip, zstd, bzip2, xz or zip"
	unpack     = "upload the files inside it, or a zip archive of them"
	export     = "export it as NDJSON, CSV, Parquet or Avro"

	// signatureBytes covers tar's, which lies furthest in.
	signatureBytes = 265
)

var signatures = []Signature{
	{Gzip, 0, []string{"\x1f\x8b"}, once},
	{zstdKind, 0, []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, once},
	{bzip2Kind, 4, []string{"1AY&SY", "\x17\x72\x45\x38\x50\x90"}, once},
	{xzKind, 0, []string{"\xfd7zXZ\x00"}, once},
	{"LZMA-compressed", 0, []string{"\x5d\x00\x00", "LZIP\x01"}, recompress},
	{"LZ4-compressed", 0, []string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}, recompress},
	{"LZO-compressed", 0, []string{"\x89LZO\x00"}, recompress},
	{"Snappy-compressed", 0, []string{"\xff\x06\x00\x00sNaPpY", "\xff\x06\x00\x00S2sTwO", "\x82SNAPPY\x00"}, recompress},
	{"zlib-compressed", 0, []string{"\x78\x01", "\x78\x9c"}, recompress},
	{"compressed as .Z", 0, []string{"\x1f\x9d"}, recompress},
	{Zip, 0, []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}, once},
	{"a tar archive", 257, []string{"ustar\x00", "ustar  \x00"}, unpack},
	{"a 7z archive", 0, []string{"7z\xbc\xaf\x27\x1c"}, unpack},
	{"a RAR archive", 0, []string{"Rar!\x1a\x07"}, unpack},
	{"an Excel workbook in the old format, or one with a password", 0, []string{"\xd0\xcf\x11\xe0"}, "save it as .xlsx or CSV, without a password"},
	{Parquet, 0, []string{"PAR1\x15"}, "set format: parquet"},
	{Avro, 0, []string{"Obj\x01"}, "set format: avro"},
	{"an ORC file", 0, []string{"ORC\x00", "ORC\n\x06"}, export},
	{"an Arrow file", 0, []string{"ARROW1\x00", "\xff\xff\xff\xff"}, export},
	{"a SQLite database", 0, []string{"SQLite format 3\x00"}, export},
}

// unmarked names the compressions whose files have no signature that text cannot have, by their extension.
var unmarked = map[string]string{".br": "Brotli", ".snappy": "Snappy", ".deflate": "DEFLATE", ".zz": "zlib", ".lz4": "LZ4"}

// workbookName tells a workbook from a zip archive inside another container, where its members are not looked at.
var workbookName = regexp.MustCompile(`(?i)\.xls[xm](\.(gz|zstd?|bz2|xz))?$`)

// Identify finds the signature that the part starts with.
func (f Part) Identify() (Signature, bool) {
	head := f.Head()
	i := slices.IndexFunc(signatures, func(s Signature) bool {
		start := string(head[min(s.offset, len(head)):])
		return slices.ContainsFunc(s.magic, func(magic string) bool { return strings.HasPrefix(start, magic) })
	})
	if i < 0 {
		return Signature{}, false
	} else if signatures[i].Kind == Zip && (f.isWorkbook || workbookName.MatchString(f.Name)) {
		return Signature{Kind: Workbook, WayOut: "set format: xlsx"}, true
	}
	return signatures[i], true
}

// CheckIsText refuses a file that its first bytes, or else its name, show to be something other than text.
func (f Part) CheckIsText() error {
	if found, known := f.Identify(); known {
		return report.Refuse("it is %s, not text; %s", found.Kind, found.WayOut)
	}
	if compression := unmarked[strings.ToLower(path.Ext(f.Name))]; compression != "" {
		return report.Refuse("its name says that it is %s-compressed, not text; %s", compression, recompress)
	}
	return nil
}
