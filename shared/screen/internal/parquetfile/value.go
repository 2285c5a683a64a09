package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

const (
	// maxDecimalBytes and maxScale are well past the 76 digits of a BIGNUMERIC.
	maxDecimalBytes = 128
	maxScale        = 300
)

var errAnnotation = errors.New("has a logical type that does not fit its physical type")

// appendValue writes a leaf's value by its logical type, or else by its physical one.
func appendValue(out []byte, leaf *node, value []byte, options typed.Options) ([]byte, error) {
	kind := leaf.first.physical.Kind()
	if kind == parquet.Int32 || kind == parquet.Int64 {
		return appendInteger(out, leaf, value, options)
	}
	switch t := leaf.annotation.(type) {
	case *format.DecimalType:
		if len(value) > maxDecimalBytes || kind != parquet.ByteArray && kind != parquet.FixedLenByteArray {
			return nil, errAnnotation
		}
		return appendDecimal(out, convert.TwosComplement(value), t.Scale, leaf.declared)
	case *format.Float16Type:
		if len(value) != 2 {
			return nil, errAnnotation
		}
		return typed.AppendFloat32(out, float16.Frombits(binary.LittleEndian.Uint16(value)).Float32(), leaf.declared), nil
	case *format.UUIDType:
		if len(value) != 16 {
			return nil, errAnnotation
		}
		return typed.AppendUUID(out, value, leaf.declared), nil
	case intervalType:
		if len(value) != 12 {
			return nil, errAnnotation
		}
		part := func(i int) uint32 { return binary.LittleEndian.Uint32(value[4*i:]) }
		return typed.AppendInterval(out, part(0), part(1), part(2)), nil
	case *format.BsonType, *format.GeometryType, *format.GeographyType: // Never text, even where it is valid UTF-8.
		return typed.AppendBase64(out, value), nil
	}
	switch kind {
	case parquet.Boolean:
		return strconv.AppendBool(out, value[0] == 1), nil
	case parquet.Float:
		return typed.AppendFloat32(out, math.Float32frombits(binary.LittleEndian.Uint32(value)), leaf.declared), nil
	case parquet.Double:
		return typed.AppendFloat64(out, math.Float64frombits(binary.LittleEndian.Uint64(value))), nil
	case parquet.Int96: // Spark's timestamp: nanoseconds of the day, then the Julian day.
		const julianEpoch = 2440588
		days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - julianEpoch
		t := time.Unix(days*86400, int64(binary.LittleEndian.Uint64(value)))
		return options.AppendTimestamp(out, t, options.Calendars.Int96, leaf.declared), nil
	}
	return typed.AppendBytes(out, value, leaf.declared), nil
}

func appendInteger(out []byte, leaf *node, value []byte, options typed.Options) ([]byte, error) {
	signed := typed.Signed(value)
	switch t := leaf.annotation.(type) {
	case *format.DateType:
		return options.AppendDate(out, time.Unix(signed*86400, 0), leaf.declared), nil
	case *format.TimeType:
		return typed.AppendClock(out, sinceEpoch(signed, t.Unit)), nil
	case *format.TimestampType:
		if !t.IsAdjustedToUTC {
			return options.AppendDateTime(out, sinceEpoch(signed, t.Unit), leaf.declared), nil
		}
		return options.AppendTimestamp(out, sinceEpoch(signed, t.Unit), options.Calendars.Timestamps, leaf.declared), nil
	case *format.DecimalType:
		return appendDecimal(out, big.NewInt(signed), t.Scale, leaf.declared)
	case *format.IntType:
		if !t.IsSigned {
			return strconv.AppendUint(out, uint64(signed)&(math.MaxUint64>>(64-8*len(value))), 10), nil
		}
	}
	return strconv.AppendInt(out, signed, 10), nil
}

func sinceEpoch(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n)
	case *format.MicroSeconds:
		return time.UnixMicro(n)
	}
	return time.Unix(0, n)
}

func appendDecimal(out []byte, unscaled *big.Int, scale int32, declared schema.Type) ([]byte, error) {
	if scale < -maxScale || scale > maxScale {
		return nil, fmt.Errorf("has a scale of %d", scale)
	}
	exact := apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(unscaled), -scale)
	return typed.AppendDecimal(out, exact.Text('f'), declared), nil
}
