package parquetfile

import (
	"bufio"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// column is a cursor over the values of one leaf, in one row group at a time.
type column struct {
	name string
	// index is its place among the chunks of a row group.
	index    int
	physical parquet.Type
	// width is the size of one value in bytes, or zero if values vary or are single bits.
	width                        int
	maxDefinition, maxRepetition byte

	pages *bufio.Reader
	codec format.CompressionCodec
	held  *memory
	// unread counts the levels in the pages that follow the current one.
	unread     int64
	dictionary *typed.Values
	page       page
	// level and value are the positions in the page. A null has a level and no value.
	level, value int
}

var physicalTypes = map[format.Type]parquet.Type{
	format.Boolean: parquet.BooleanType, format.Int32: parquet.Int32Type, format.Int64: parquet.Int64Type, format.Int96: parquet.Int96Type,
	format.Float: parquet.FloatType, format.Double: parquet.DoubleType, format.ByteArray: parquet.ByteArrayType,
}

func newColumn(leaf *node, element format.SchemaElement, index int) (*column, error) {
	c := &column{name: leaf.name, index: index, physical: physicalTypes[element.Type.V], maxDefinition: leaf.definition, maxRepetition: leaf.repetition}
	switch length := int(element.TypeLength.V); {
	case element.Type.V == format.FixedLenByteArray && length > 0 && length <= maxPageBytes:
		c.physical, c.width = parquet.FixedLenByteArrayType(length), length
	case !element.Type.Valid || c.physical == nil:
		return nil, fmt.Errorf("field %s has neither a known type nor fields of its own", leaf.name)
	default:
		c.width = c.physical.Length() / 8
	}
	return c, nil
}

func (c *column) start(pages *bufio.Reader, stored chunk, held *memory) {
	c.pages, c.codec, c.unread, c.held = pages, stored.Codec, stored.Values, held
	c.dictionary, c.page, c.level, c.value = nil, page{}, 0, 0
}

func (c *column) exhausted() bool { return c.level == c.page.levels && c.unread <= 0 }

// load makes sure that the cursor stands on a level, reading pages as needed.
func (c *column) load() error {
	for c.level == c.page.levels {
		if c.unread <= 0 {
			return c.tooShort()
		}
		err := c.readPage()
		if _, isLimit := errors.AsType[*typed.LimitError](err); isLimit {
			return err
		} else if err != nil {
			// The cause is not wrapped, as it may be an io.EOF, which would read as the end of the rows.
			return fmt.Errorf("a page of column %s is damaged: %s", c.name, err.Error())
		}
	}
	return nil
}

func (c *column) definitionLevel() byte {
	if c.maxDefinition == 0 {
		return 0
	}
	return c.page.definitions[c.level]
}

func (c *column) repetitionLevel() byte {
	if c.maxRepetition == 0 {
		return 0
	}
	return c.page.repetitions[c.level]
}

func (c *column) tooShort() error {
	return fmt.Errorf("column %s has fewer values than its row group has rows", c.name)
}

func (c *column) outOfStep() error {
	return fmt.Errorf("the levels of column %s do not fit the rest of its row", c.name)
}

func (c *column) skipNull() error {
	if err := c.load(); err != nil {
		return err
	}
	if c.definitionLevel() >= c.maxDefinition {
		return c.outOfStep()
	}
	c.level++
	return nil
}

// take returns the next value's bytes, with numbers in little-endian order.
func (c *column) take() ([]byte, error) {
	if err := c.load(); err != nil {
		return nil, err
	}
	if c.definitionLevel() != c.maxDefinition {
		return nil, c.outOfStep()
	}
	i := c.value
	c.level++
	c.value++
	if c.page.indexes != nil {
		return c.dictionary.At(int(c.page.indexes[i])), nil
	}
	return c.page.values.At(i), nil
}

// skipRows steps over whole rows.
func (c *column) skipRows(count int64) error {
	for !c.exhausted() {
		if err := c.load(); err != nil {
			return err
		}
		if c.repetitionLevel() == 0 {
			if count == 0 {
				return nil
			}
			count--
		}
		if c.definitionLevel() == c.maxDefinition {
			c.value++
		}
		c.level++
	}
	if count > 0 {
		return c.tooShort()
	}
	return nil
}

// takeVector steps over some rows of the current page, in a column that does not repeat, and hands over their values.
func (c *column) takeVector(v *typed.Vector, rows int) {
	v.Values, v.IsDictionary, v.Rows = &c.page.values, c.page.indexes != nil, slices.Grow(v.Rows[:0], rows)[:rows]
	if v.IsDictionary {
		v.Values = c.dictionary
	}
	next := c.value
	for i := range v.Rows {
		switch {
		case c.maxDefinition > 0 && c.page.definitions[c.level+i] != c.maxDefinition:
			v.Rows[i] = -1
			continue
		case v.IsDictionary:
			v.Rows[i] = c.page.indexes[next]
		default:
			v.Rows[i] = int32(next)
		}
		next++
	}
	c.level, c.value = c.level+rows, next
}
