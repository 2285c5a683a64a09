package screen

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshet-data/freshet/shared/schema"
)

// parquetBuffers is the memory shared by the read buffers of a file's columns.
const parquetBuffers = 32 << 20

// readParquet spells each row as JSON and screens that, so every format obeys the same rules.
// A row's number stands in for its line.
func (p *pass) readParquet(content io.ReaderAt) (err error) {
	if p.Object.Size == 0 {
		return nil
	}
	unreadable := func(cause error) error {
		return refuse("it is not a readable Parquet file (%v); upload it again, or check format", cause)
	}
	defer func() { // The library panics on some damaged files.
		if cause := recover(); cause != nil {
			err = unreadable(fmt.Errorf("%v", cause))
		}
	}()
	// A damaged file may point outside itself, which must not pass for a failure of the storage,
	// or claim a footer that the library would allocate gigabytes for.
	content = io.NewSectionReader(content, 0, p.Object.Size)
	var footerSize [4]byte
	if _, err := content.ReadAt(footerSize[:], p.Object.Size-8); err != nil || int64(binary.LittleEndian.Uint32(footerSize[:])) > p.Object.Size {
		return unreadable(errors.New("it does not end in a footer"))
	}
	buffer := min(1<<20, parquetBuffers/(1+len(p.Source.Columns.Fields.Paths())))
	file, err := parquet.OpenFile(content, p.Object.Size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(buffer))
	if err != nil {
		return unreadable(err)
	}
	reader := parquet.NewReader(file)
	defer reader.Close()

	speller := rowSpeller{leaves: make([][]parquet.Value, len(file.Schema().Columns()))}
	root := &schema.Field{Fields: p.Source.Columns.Fields.Union(p.Added)}
	rows := make([]parquet.Row, 16)
	var number, size int64
	for !p.enough() {
		n, readErr := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			text := speller.spell(row, file.Root(), root)
			number++
			if size += int64(len(text)); len(text) > maxRecordBytes || size > maxFileBytes {
				return refuse("row %d passes the limit of %s a row or %s a file; write smaller ones",
					number, humanize.IBytes(maxRecordBytes), humanize.IBytes(maxFileBytes))
			}
			if err := p.jsonRow(line{number: number, raw: text, text: text, garbled: !utf8.Valid(text)}); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return unreadable(readErr)
		}
	}
	return nil
}

// rowSpeller rebuilds a row's nesting from its values' definition and repetition levels.
type rowSpeller struct {
	// leaves holds each leaf column's values that are not yet written.
	leaves [][]parquet.Value
	out    []byte
}

func (s *rowSpeller) spell(row parquet.Row, root *parquet.Column, declared *schema.Field) []byte {
	row.Range(func(leaf int, values []parquet.Value) bool {
		s.leaves[leaf] = values
		return true
	})
	s.out = s.out[:0]
	s.group(root, declared)
	return s.out
}

func (s *rowSpeller) upcoming(c *parquet.Column) []parquet.Value {
	for !c.Leaf() {
		c = c.Columns()[0]
	}
	return s.leaves[c.Index()]
}

// absent reports whether c is null or empty here, and if so steps over its placeholders.
func (s *rowSpeller) absent(c *parquet.Column) bool {
	if s.upcoming(c)[0].DefinitionLevel() >= c.MaxDefinitionLevel() {
		return false
	}
	s.drop(c)
	return true
}

func (s *rowSpeller) drop(c *parquet.Column) {
	if c.Leaf() {
		s.leaves[c.Index()] = s.leaves[c.Index()][1:]
	}
	for _, child := range c.Columns() {
		s.drop(child)
	}
}

func (s *rowSpeller) field(c *parquet.Column, declared *schema.Field) {
	switch {
	case c.Repeated():
		s.array(c, func() { s.item(c, declared) })
	case s.absent(c):
		s.out = append(s.out, "null"...)
	default:
		s.item(c, declared)
	}
}

func (s *rowSpeller) array(repeated *parquet.Column, item func()) {
	s.out = append(s.out, '[')
	for more := !s.absent(repeated); more; {
		item()
		next := s.upcoming(repeated)
		if more = len(next) > 0 && next[0].RepetitionLevel() == repeated.MaxRepetitionLevel(); more {
			s.out = append(s.out, ',')
		}
	}
	s.out = append(s.out, ']')
}

func (s *rowSpeller) item(c *parquet.Column, declared *schema.Field) {
	if c.Leaf() {
		s.out = appendParquetValue(s.out, s.upcoming(c)[0], annotation(c), declared.Type)
		s.drop(c)
		return
	}
	switch annotation(c).(type) {
	case *format.ListType:
		// A standard list wraps each element in a group of one; older writers repeat the element itself.
		if list := c.Columns()[0]; len(list.Columns()) == 1 && list.Name() != "array" && list.Name() != c.Name()+"_tuple" {
			s.array(list, func() { s.field(list.Columns()[0], declared) })
		} else {
			s.field(list, declared)
		}
	case *format.MapType:
		s.field(c.Columns()[0], declared)
	default:
		s.group(c, declared)
	}
}

func (s *rowSpeller) group(c *parquet.Column, declared *schema.Field) {
	s.out = append(s.out, '{')
	for i, child := range c.Columns() {
		if i > 0 {
			s.out = append(s.out, ',')
		}
		s.out = append(appendString(s.out, []byte(child.Name())), ':')
		member, _ := declared.Fields.Find(child.Name())
		s.field(child, &member)
	}
	s.out = append(s.out, '}')
}

func annotation(c *parquet.Column) format.LogicalTypeValue {
	if logical := c.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func appendParquetValue(out []byte, v parquet.Value, logical format.LogicalTypeValue, declared schema.Type) []byte {
	switch t := logical.(type) {
	case *format.DateType:
		return appendTime(out, time.Unix(v.Int64()*86400, 0).UTC(), time.DateOnly)
	case *format.TimeType:
		return appendTime(out, sinceEpoch(v.Int64(), t.Unit), clockLayout)
	case *format.TimestampType:
		// Many writers mark every timestamp as UTC, so the declared type decides what it is.
		if t.IsAdjustedToUTC && declared != schema.DateTime {
			return appendTimestamp(out, sinceEpoch(v.Int64(), t.Unit))
		}
		return appendTime(out, sinceEpoch(v.Int64(), t.Unit), dateTimeLayout)
	case *format.DecimalType:
		exact := apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(unscaled(v)), -t.Scale)
		if declared == "" || declared == schema.String {
			return quoted(out, exact.Append(nil, 'f'))
		}
		return exact.Append(out, 'f')
	case *format.IntType:
		if !t.IsSigned && v.Kind() == parquet.Int32 {
			return strconv.AppendUint(out, uint64(v.Uint32()), 10)
		} else if !t.IsSigned {
			return strconv.AppendUint(out, v.Uint64(), 10)
		}
	case *format.UUIDType:
		b := v.ByteArray()
		return fmt.Appendf(out, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	return appendPhysical(out, v, declared)
}

func appendPhysical(out []byte, v parquet.Value, declared schema.Type) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(out, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(out, v.Int64(), 10)
	case parquet.Float:
		return appendFloat(out, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(out, v.Double(), 64)
	case parquet.Int96: // Spark's timestamp: nanoseconds of the day, then the Julian day.
		const julianEpoch = 2440588
		parts := v.Int96()
		t := time.Unix((int64(parts[2])-julianEpoch)*86400, int64(parts[1])<<32|int64(parts[0])).UTC()
		if declared == schema.DateTime {
			return appendTime(out, t, dateTimeLayout)
		}
		return appendTimestamp(out, t)
	}
	data := v.ByteArray()
	switch {
	case declared == schema.Bytes, declared == "" && !utf8.Valid(data):
		return quoted(out, base64.StdEncoding.AppendEncode(nil, data))
	case !utf8.Valid(data):
		return quoted(out, data) // The row is rejected as garbled.
	case declared == schema.JSON:
		if compact, err := document(out, data); err == nil {
			return compact
		}
	}
	return appendString(out, data)
}

func appendFloat(out []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return quoted(out, strconv.AppendFloat(nil, f, 'g', -1, bits))
	case f == math.Trunc(f) && math.Abs(f) <= maxSafeInteger:
		return strconv.AppendFloat(out, f, 'f', 1, bits) // The point keeps an inferred type FLOAT64.
	}
	return strconv.AppendFloat(out, f, 'g', -1, bits)
}

func sinceEpoch(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n).UTC()
	case *format.MicroSeconds:
		return time.UnixMicro(n).UTC()
	}
	return time.Unix(0, n).UTC()
}

// unscaled reads a decimal's digits, which wide ones store as big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(v.Int64())
	}
	data := v.ByteArray()
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}
