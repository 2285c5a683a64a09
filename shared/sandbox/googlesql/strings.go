package googlesql

import (
	"crypto/sha512"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dgryski/go-farm"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// maxBuilt is BigQuery's limit on the result of REPEAT, LPAD and RPAD.
const maxBuilt = 1 << 20

// units reads a STRING as characters, and BYTES as bytes, so that one function serves both.
func (c call) units(i int) []rune {
	if data, ok := c.args[i].([]byte); ok {
		return each(data, func(b byte) rune { return rune(b) })
	}
	return []rune(c.text(i))
}

func (c call) fromUnits(units []rune) string {
	if c.kind == kindBytes {
		return string(each(units, func(r rune) byte { return byte(r) }))
	}
	return string(units)
}

// length reads an argument that must not be negative.
func (c call) length(i int, function string) int64 {
	if c.int(i) < 0 {
		panic(invalid("The length given to %s cannot be negative", function))
	}
	return c.int(i)
}

var stringFunctions = map[string]goFunction{
	"lower:STRING": func(c call) any { return cases.Lower(language.Und).String(c.text(0)) },
	"upper:STRING": func(c call) any { return cases.Upper(language.Und).String(c.text(0)) },
	"trim":         func(c call) any { return trim(c, true, true) },
	"ltrim":        func(c call) any { return trim(c, true, false) },
	"rtrim":        func(c call) any { return trim(c, false, true) },
	"lpad":         func(c call) any { return pad(c, "LPAD") },
	"rpad":         func(c call) any { return pad(c, "RPAD") },
	"substr": func(c call) any {
		units := c.units(0)
		size, start := int64(len(units)), max(c.int(1), 1)-1
		if c.int(1) < 0 {
			start = max(size+c.int(1), 0)
		}
		units = units[min(start, size):]
		if len(c.args) > 2 {
			units = units[:min(c.length(2, "SUBSTR"), int64(len(units)))]
		}
		return c.fromUnits(units)
	},
	"left": func(c call) any {
		units := c.units(0)
		return c.fromUnits(units[:min(c.length(1, "LEFT"), int64(len(units)))])
	},
	"right": func(c call) any {
		units := c.units(0)
		return c.fromUnits(units[max(int64(len(units))-c.length(1, "RIGHT"), 0):])
	},
	"reverse": func(c call) any {
		units := c.units(0)
		slices.Reverse(units)
		return c.fromUnits(units)
	},
	"repeat": func(c call) any {
		if n := c.length(1, "REPEAT"); c.text(0) != "" && n > maxBuilt/int64(len(c.text(0))) {
			panic(invalid("Output of REPEAT exceeds max allowed output size of 1MB"))
		}
		return strings.Repeat(c.text(0), int(c.int(1)))
	},
	"replace": func(c call) any {
		if c.text(1) == "" {
			return c.text(0)
		}
		return strings.ReplaceAll(c.text(0), c.text(1), c.text(2))
	},
	"split": func(c call) any {
		if c.text(0) == "" {
			return []string{""}
		}
		if delimiter := c.textOr(1, ","); delimiter != "" {
			return strings.Split(c.text(0), delimiter)
		}
		return each(c.units(0), func(r rune) string { return c.fromUnits([]rune{r}) })
	},
	"array_to_string": func(c call) any {
		var parts []string
		elements := call{args: c.args[0].([]any)}
		for i, e := range elements.args {
			if e != nil {
				parts = append(parts, elements.text(i))
			} else if len(c.args) > 2 {
				parts = append(parts, c.text(2))
			}
		}
		return strings.Join(parts, c.text(1))
	},
	"strpos":            instr,
	"instr":             instr,
	"starts_with:BYTES": func(c call) any { return strings.HasPrefix(c.text(0), c.text(1)) },
	"ends_with:BYTES":   func(c call) any { return strings.HasSuffix(c.text(0), c.text(1)) },
	"translate": func(c call) any {
		from, to := c.units(1), c.units(2)
		if len(slices.Compact(slices.Sorted(slices.Values(from)))) < len(from) {
			panic(invalid("Duplicate character in TRANSLATE source characters"))
		}
		var out []rune
		for _, r := range c.units(0) {
			if i := slices.Index(from, r); i < 0 {
				out = append(out, r)
			} else if i < len(to) {
				out = append(out, to[i])
			}
		}
		return c.fromUnits(out)
	},
	"initcap": func(c call) any {
		delimiters, atStart := c.textOr(1, "[](){}/|\\<>!?@\"^#$&~_,.:;*%+-"), true
		return strings.Map(func(r rune) rune {
			first := atStart
			atStart = strings.ContainsRune(delimiters, r) || len(c.args) == 1 && unicode.IsSpace(r)
			if atStart {
				return r
			}
			if first {
				return unicode.ToUpper(r)
			}
			return unicode.ToLower(r)
		}, c.text(0))
	},
	"normalize": func(c call) any {
		return map[string]norm.Form{"NFC": norm.NFC, "NFKC": norm.NFKC, "NFD": norm.NFD, "NFKD": norm.NFKD}[c.textOr(1, "NFC")].String(c.text(0))
	},
	"unicode": func(c call) any { return int64(append(c.units(0), 0)[0]) },
	"ascii": func(c call) any {
		first := append(c.units(0), 0)[0]
		if c.kind == kindString && first > unicode.MaxASCII {
			panic(invalid("Argument to ASCII is not a structurally valid ASCII string: %s", c.text(0)))
		}
		return int64(first)
	},
	"chr":            func(c call) any { return codePoints(c.args) },
	"to_code_points": func(c call) any { return each(c.units(0), func(r rune) any { return int64(r) }) },
	"code_points_to_string": func(c call) any {
		return codePoints(c.args[0].([]any))
	},
	"from_base64": func(c call) any { return decodeBase64(c.text(0)) },
	"from_hex": func(c call) any {
		data, err := hex.DecodeString(strings.Repeat("0", len(c.text(0))%2) + c.text(0))
		if err != nil {
			panic(invalid("Failed to decode invalid hexadecimal string: %s", c.text(0)))
		}
		return data
	},
	"safe_convert_bytes_to_string": func(c call) any { return string([]rune(c.text(0))) },
	"sha512": func(c call) any {
		sum := sha512.Sum512([]byte(c.text(0)))
		return sum[:]
	},
	"farm_fingerprint": func(c call) any { return int64(farm.Fingerprint64([]byte(c.text(0)))) },
	"format":           formatValues,
}

func codePoints(points []any) any {
	var text strings.Builder
	for _, point := range points {
		n, ok := point.(int64)
		if !ok {
			return nil
		}
		if n < 0 || n > unicode.MaxRune || !utf8.ValidRune(rune(n)) {
			panic(invalid("Invalid codepoint %d", n))
		}
		text.WriteRune(rune(n))
	}
	return text.String()
}

func trim(c call, left, right bool) string {
	units, cut := c.units(0), unicode.IsSpace
	if len(c.args) > 1 {
		set := c.units(1)
		cut = func(r rune) bool { return slices.Contains(set, r) }
	}
	for left && len(units) > 0 && cut(units[0]) {
		units = units[1:]
	}
	for right && len(units) > 0 && cut(units[len(units)-1]) {
		units = units[:len(units)-1]
	}
	return c.fromUnits(units)
}

func pad(c call, function string) string {
	units, size, pattern := c.units(0), int(c.length(1, function)), []rune{' '}
	if len(c.args) > 2 {
		pattern = c.units(2)
	}
	switch {
	case len(pattern) == 0:
		panic(invalid("The pattern given to %s cannot be empty", function))
	case size > maxBuilt:
		panic(invalid("Output of %s exceeds max allowed output size of 1MB", function))
	case size <= len(units):
		return c.fromUnits(units[:size])
	}
	padding := slices.Repeat(pattern, size/len(pattern)+1)[:size-len(units)]
	if function == "LPAD" {
		return c.fromUnits(append(padding, units...))
	}
	return c.fromUnits(append(units, padding...))
}

func instr(c call) any {
	units, sought, position, occurrence := c.units(0), c.units(1), c.intOr(2, 1), c.intOr(3, 1)
	if position == 0 || occurrence <= 0 {
		panic(invalid("The position given to INSTR cannot be 0, and the occurrence must be positive"))
	}
	size, width := int64(len(units)), int64(len(sought))
	at, step := position-1, int64(1)
	if position < 0 {
		at, step = min(size+position, size-width), -1
	}
	for ; at >= 0 && at <= size-width; at += step {
		if slices.Equal(units[at:at+width], sought) {
			occurrence--
			if occurrence == 0 {
				return at + 1
			}
		}
	}
	return 0
}
