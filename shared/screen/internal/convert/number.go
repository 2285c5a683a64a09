package convert

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// maxSafeInteger is the greatest integer that BigQuery's JSON reader is documented to keep unquoted.
const maxSafeInteger = 1<<53 - 1

// shortNumber is the length up to which a number without an exponent fits any numeric type's range.
const shortNumber = 15

var (
	plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?$`)
	// grouped matches thousands separators, once the decimal mark is a point.
	grouped = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+(\.\d+)?$`)
	// oneGroup is 1,234 or 1.234: a thousand and more in one country, and one and a bit in the next.
	// Groups set off by spaces or apostrophes, as in 1 234,567, do not say which.
	oneGroup = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([' \x{a0}\x{202f}]\d{3})*[.,]\d{3}$`)
	// SwapMarks gives a number with a decimal comma a point, and Ungroup takes the separators out of one with a point.
	SwapMarks = strings.NewReplacer(",", ".", ".", ",")
	Ungroup   = strings.NewReplacer(",", "", "'", "", " ", "", "\u00a0", "", "\u202f", "")

	errEitherMark = errors.New(`could have a decimal or a thousands separator; set decimal_separator to "." or ","`)
)

// digits removes a locale's format from a number.
func (s *Rules) digits(v Value) (string, error) {
	text := strings.Replace(string(v.Text), "\u2212", "-", 1)
	if s.decimalMark == "," && !v.Literal {
		text = SwapMarks.Replace(text)
	}
	switch {
	case len(text) > 1000:
	case plainNumber.MatchString(text):
		return text, nil
	case s.decimalMark == "" && oneGroup.MatchString(text):
		return "", errEitherMark
	case grouped.MatchString(text):
		return Ungroup.Replace(text), nil
	case s.decimalMark == "" && (plainNumber.MatchString(SwapMarks.Replace(text)) || grouped.MatchString(SwapMarks.Replace(text))):
		return "", errors.New(`seems to have a decimal comma; set decimal_separator: ","`)
	}
	return "", errors.New("is not a number; write it without a unit, or declare the field STRING and take the number from it with an expr")
}

// isShort reports whether v is a brief JSON number without an exponent, which can be copied as it is.
func (s *Rules) isShort(v Value) bool {
	n := len(v.Text)
	if n == 0 || n > shortNumber || !v.Literal && (s.decimalMark == "," || jsonscan.NumberLength(v.Text) != n) {
		return false
	}
	return !slices.ContainsFunc(v.Text, func(b byte) bool { return b > '9' })
}

func (s *Rules) integer(out []byte, v Value) ([]byte, error) {
	if s.isShort(v) && bytes.IndexByte(v.Text, '.') < 0 && string(v.Text) != "-0" {
		return append(out, v.Text...), nil
	}
	if n, err := strconv.ParseInt(string(v.Text), 10, 64); err == nil {
		return AppendInt(out, n), nil
	}
	if !v.Literal && s.decimalMark == "" && oneGroup.Match(v.Text) {
		return nil, errEitherMark
	}
	text, err := s.digits(v)
	if err != nil {
		return nil, err
	}
	exact, _, _ := apd.NewFromString(text) // digits has checked it.
	if reduced, _ := new(apd.Decimal).Reduce(exact); reduced.Exponent < 0 {
		return nil, errors.New("is not a whole number; declare the field NUMERIC or FLOAT64")
	}
	n, err := exact.Int64()
	if err != nil {
		return nil, errors.New("does not fit INT64; declare the field NUMERIC or STRING")
	}
	// Spreadsheets turn a long id into 1.23457E+15.
	if exact.Exponent > 0 && (!v.Literal || n > maxSafeInteger || n < -maxSafeInteger) {
		return nil, errors.New("is in scientific notation and may have lost digits; export the number in full")
	}
	return AppendInt(out, n), nil
}

// AppendInt appends an INT64.
func AppendInt(out []byte, n int64) []byte {
	if n > maxSafeInteger || n < -maxSafeInteger {
		return append(strconv.AppendInt(append(out, '"'), n, 10), '"')
	}
	return strconv.AppendInt(out, n, 10)
}

func (s *Rules) float(out []byte, v Value) ([]byte, error) {
	if s.isShort(v) {
		return append(out, v.Text...), nil
	}
	text := string(v.Text)
	if !v.Literal || len(text) == 0 || !jsonscan.IsDigit(text[len(text)-1]) {
		// Google's docs name no form for these. Its own Python client's tests load them so.
		switch strings.TrimPrefix(strings.ToLower(text), "+") {
		case "nan":
			return append(out, `"nan"`...), nil
		case "inf", "infinity":
			return append(out, `"+inf"`...), nil
		case "-inf", "-infinity":
			return append(out, `"-inf"`...), nil
		}
		var err error
		text, err = s.digits(v)
		if err != nil {
			return nil, err
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	if err != nil || f == 0 && strings.ContainsAny(mantissa, "123456789") {
		return nil, errors.New("is outside the range of FLOAT64; declare the field STRING")
	}
	if math.Abs(f) > maxSafeInteger && !strings.ContainsAny(text, ".eE") {
		whole := strings.TrimLeft(text, "+-0")
		if whole != strconv.FormatFloat(math.Abs(f), 'f', 0, 64) && whole != strconv.FormatFloat(math.Abs(f), 'f', -1, 64) {
			return nil, errors.New("would lose digits as a FLOAT64; declare the field INT64, NUMERIC or STRING")
		}
	}
	return strconv.AppendFloat(out, f, 'g', -1, 64), nil
}

var maxBigNumeric, _, _ = apd.NewFromString("578960446186580977117854925043439539266.34992332820282019728792003956564819967")

func (s *Rules) decimal(out []byte, f *schema.Field, v Value) ([]byte, error) {
	whole, fraction := f.Digits()
	if reduced, fits := s.shortDecimal(v, whole, fraction); fits {
		return quoted(out, reduced), nil
	}
	text, err := s.digits(v)
	if err != nil {
		return nil, err
	}
	exact, _, _ := apd.NewFromString(text) // digits has checked it.
	exact.Reduce(exact)
	switch {
	case exact.IsZero():
		return append(out, `"0"`...), nil
	case int(-exact.Exponent) > fraction:
		return nil, fmt.Errorf("has more than the %d decimals that %s keeps; round it, or declare a wider type such as BIGNUMERIC or FLOAT64", fraction, f.TypeName())
	case exact.NumDigits()+int64(exact.Exponent) > int64(whole), new(apd.Decimal).Abs(exact).Cmp(maxBigNumeric) > 0:
		return nil, fmt.Errorf("is too large for %s; declare a wider type such as BIGNUMERIC or STRING", f.TypeName())
	}
	return append(exact.Append(append(out, '"'), 'f'), '"'), nil
}

// shortDecimal serves amounts such as 12.50 without arithmetic. It returns the number without its trailing zeros, if it has few enough digits.
func (s *Rules) shortDecimal(v Value, whole, fraction int) (reduced []byte, fits bool) {
	if !s.isShort(v) {
		return nil, false
	}
	before, after, _ := bytes.Cut(v.Text, []byte{'.'})
	if after = bytes.TrimRight(after, "0"); len(after) == 0 {
		return before, len(before) <= whole && string(before) != "-0"
	}
	return v.Text[:len(before)+1+len(after)], len(before) <= whole && len(after) <= fraction
}

// fitsJSON reports whether a JSON column can keep a number: as a 64-bit integer, or else as a FLOAT64.
func fitsJSON(number []byte) bool {
	if _, err := strconv.ParseInt(string(number), 10, 64); err == nil {
		return true
	}
	if _, err := strconv.ParseUint(string(number), 10, 64); err == nil {
		return true
	}
	_, err := new(Rules).float(nil, Value{Text: number, Literal: true})
	return err == nil
}

// TwosComplement reads a signed number of any length.
func TwosComplement(bigEndian []byte) *big.Int {
	n := new(big.Int).SetBytes(bigEndian)
	if len(bigEndian) > 0 && bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	return n
}
