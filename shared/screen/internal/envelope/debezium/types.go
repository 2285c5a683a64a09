package debezium

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/paulmach/orb/encoding/ewkb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/envelope/change"
)

// This file reads the values that Debezium encodes: decimals as bytes, and dates and times as numbers.

// fieldType is one of Kafka Connect's schemas. It is zero for a field of an event that has none.
type fieldType struct {
	Field      string      `json:"field"`
	Type       string      `json:"type"`
	Name       string      `json:"name"`
	Fields     []fieldType `json:"fields"`
	Items      *fieldType  `json:"items"`
	Parameters struct {
		Scale string `json:"scale"`
	} `json:"parameters"`
}

func typesIn(text jsontext.Value) map[string]fieldType {
	var whole fieldType
	_ = json.Unmarshal(text, &whole) // Without a schema, the declared columns decide.
	types := map[string]fieldType{}
	for _, part := range whole.Fields {
		for i := 0; i < len(part.Fields) && (part.Field == "before" || part.Field == "after"); i++ {
			types[part.Fields[i].Field] = part.Fields[i]
		}
	}
	return types
}

// units goes by the last part of a type's name, which Debezium's and Kafka Connect's share.
var units = map[string]time.Duration{
	"Time": time.Millisecond, "MicroTime": time.Microsecond, "NanoTime": time.Nanosecond,
	"Timestamp": time.Millisecond, "MicroTimestamp": time.Microsecond, "NanoTimestamp": time.Nanosecond,
}

func (t fieldType) convert(value jsontext.Value, declared schema.Field) (jsontext.Value, error) {
	name := t.Name[strings.LastIndexByte(t.Name, '.')+1:]
	number, notWhole := strconv.ParseInt(string(value), 10, 64)
	isCount, unit := notWhole == nil && declared.Type != schema.Int64, units[name]
	switch {
	case value.Kind() == '[' && (t.Items != nil || declared.Mode == schema.Repeated):
		return t.convertItems(value, declared)
	case name == "Decimal", name == "VariableScaleDecimal", t.Type == "" && isDecimal(declared.Type):
		return t.decimal(value, declared)
	case value.Kind() == '{' && declared.Type == schema.Geography:
		return shape(value), nil
	case isCount && (name == "Date" || t.Type == "" && declared.Type == schema.Date && declared.Unit == ""):
		return change.Quote(time.Unix(0, 0).UTC().AddDate(0, 0, int(number)).Format(time.DateOnly)), nil
	case isCount && unit != 0 && strings.HasSuffix(name, "Time"):
		return change.FromClock(time.Duration(number) * unit), nil
	case isCount && unit != 0:
		perSecond := int64(time.Second / unit)
		return change.FromLocal(time.Unix(number/perSecond, number%perSecond*int64(unit))), nil
	}
	return change.FromDocument(value, declared), nil
}

func (t fieldType) convertItems(array jsontext.Value, declared schema.Field) (jsontext.Value, error) {
	var item fieldType
	if t.Items != nil {
		item = *t.Items
	}
	var items []jsontext.Value
	err := json.Unmarshal(array, &items)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = item.convert(items[i], declared)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(items)
}

// shape reads a geometry whose coordinates are degrees, or are in no named system.
func shape(value jsontext.Value) jsontext.Value {
	const wgs84 = 4326
	var geometry struct {
		WKB  []byte `json:"wkb"`
		SRID int    `json:"srid"`
	}
	if json.Unmarshal(value, &geometry) != nil || geometry.SRID != 0 && geometry.SRID != wgs84 {
		return value
	}
	decoded, _, err := ewkb.Unmarshal(geometry.WKB)
	if err != nil {
		return value
	}
	return change.Quote(wkt.MarshalString(decoded))
}

func isDecimal(t schema.Type) bool {
	return t == schema.Numeric || t == schema.BigNumeric || t == schema.Float64
}

var writtenDecimal = regexp.MustCompile(`^(-?\d+(\.\d+)?([eE][-+]?\d+)?|NaN|-?Infinity)$`)

// decimal reads one in any decimal.handling.mode. Without a schema, only the declared column has the scale of the default one.
func (t fieldType) decimal(value jsontext.Value, declared schema.Field) (jsontext.Value, error) {
	var variable struct {
		Scale int    `json:"scale"`
		Value []byte `json:"value"`
	}
	if value.Kind() == '{' && json.Unmarshal(value, &variable) == nil {
		return unscaled(variable.Value, variable.Scale, value), nil
	}
	text, _ := change.Text(value)
	data, notBytes := base64.StdEncoding.DecodeString(text)
	scale, noScale := strconv.Atoi(t.Parameters.Scale)
	switch isWritten := writtenDecimal.MatchString(text); {
	case text == "" || notBytes != nil:
		return value, nil //nolint:nilerr // It is a number as it stands, or its column rejects it.
	case noScale == nil:
		return unscaled(data, scale, value), nil
	case isWritten && declared.Scale == 0:
		return value, nil
	case !isWritten && declared.Precision > 0:
		return unscaled(data, int(declared.Scale), value), nil
	case isWritten:
		return nil, fmt.Errorf("%s may be a whole number, or a decimal in base64; set value.converter.schemas.enable=true, which tells them apart", declared.Name)
	}
	return nil, fmt.Errorf("%s is a decimal in base64, and nothing gives its scale; declare the precision and scale that the database has and rebuild, "+
		"or set value.converter.schemas.enable=true or decimal.handling.mode=string", declared.Name)
}

// maxDecimalBytes and maxScale are far beyond BIGNUMERIC's.
const maxDecimalBytes, maxScale = 1000, 1000

// unscaled reads a big-endian number in two's complement.
func unscaled(data []byte, scale int, otherwise jsontext.Value) jsontext.Value {
	if len(data) == 0 || len(data) > maxDecimalBytes || max(scale, -scale) > maxScale {
		return otherwise
	}
	number, _ := new(big.Rat).SetString(fmt.Sprintf("%se%d", convert.TwosComplement(data), -scale)) // Both parts are integers.
	return jsontext.Value(number.FloatString(max(scale, 0)))
}
