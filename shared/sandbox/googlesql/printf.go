package googlesql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	specifier     = regexp.MustCompile(`(?s)%([-+ #0']*)(\d*)(\.\d+)?(.?)`)
	leadingDigits = regexp.MustCompile(`\d+`)
)

// formatValues is FORMAT. Its arguments are the pattern, the kinds of the values, and the values.
func formatValues(c call) any {
	kinds, values := strings.Fields(c.text(1)), c.args[2:]
	null := false
	text := specifier.ReplaceAllStringFunc(c.text(0), func(spec string) string {
		m := specifier.FindStringSubmatch(spec)
		flags, width, precision, verb := m[1], m[2], m[3], m[4]
		switch {
		case verb == "%":
			return "%"
		case len(values) == 0:
			panic(invalid("Too few arguments to FORMAT for pattern %q", c.text(0)))
		case len(width) > 5 || len(precision) > 5:
			panic(unsupported("the FORMAT specifier %s", spec))
		}
		val, kind := values[0], typeKind(kinds[0])
		values, kinds = values[1:], kinds[1:]
		if val == nil && verb != "t" && verb != "T" {
			null = true
			return ""
		}
		if !strings.Contains(flags, "'") {
			return formatOne("%"+flags+width, precision, verb, val, kind)
		}
		if strings.Contains(flags, "0") || !strings.Contains("dif", verb) {
			panic(unsupported("the FORMAT specifier %s", spec))
		}
		flags = strings.ReplaceAll(flags, "'", "")
		return fmt.Sprintf("%"+flags+width+"s", groupThousands(formatOne("%"+flags, precision, verb, val, kind)))
	})
	if len(values) > 0 {
		panic(invalid("Too many arguments to FORMAT for pattern %q", c.text(0)))
	}
	if null {
		return nil
	}
	return text
}

func formatOne(start, precision, verb string, val any, kind typeKind) string {
	switch {
	case verb == "t" || verb == "T":
		return fmt.Sprintf(start+precision+"s", printable(val, kind, verb == "T"))
	case verb == "s" && kind == kindString:
		return fmt.Sprintf(start+precision+"s", val)
	case verb != "" && strings.Contains("dioxX", verb) && kind == kindInt:
		return fmt.Sprintf(start+precision+strings.Replace(verb, "i", "d", 1), val)
	case verb != "" && strings.Contains("fFeEgG", verb) && kind == kindFloat && finite(val.(float64)):
		if precision == "" {
			precision = ".6"
		}
		return fmt.Sprintf(start+precision+verb, val)
	case verb == "f" && start == "%" && (kind == kindNumeric || kind == kindBigNumeric):
		places, err := strconv.Atoi(strings.TrimPrefix(precision, "."))
		if err != nil {
			places = 6
		}
		return exact(val).FloatString(places)
	}
	panic(unsupported("the FORMAT specifier %s with this %s", start+precision+verb, kind))
}

func groupThousands(number string) string {
	at := leadingDigits.FindStringIndex(number)
	for i := at[1] - 3; i > at[0]; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// printable is FORMAT's %t, or with literal its %T.
func printable(val any, kind typeKind, literal bool) string {
	if val == nil {
		return "NULL"
	}
	switch kind {
	case kindInt, kindBool:
		return toText(val, kind)
	case kindFloat:
		if literal && !finite(val.(float64)) {
			return `CAST("` + toText(val, kind) + `" AS FLOAT64)`
		}
		return withPoint(toText(val, kind))
	case kindString:
		if literal {
			return stringLiteral(val.(string))
		}
		return val.(string)
	case kindNumeric, kindBigNumeric, kindDate, kindTime, kindDatetime, kindTimestamp:
		if literal {
			return fmt.Sprintf("%s %q", kind, toText(val, kind))
		}
		return toText(val, kind)
	}
	panic(unsupported("FORMAT of %s values", kind))
}

func stringLiteral(text string) string {
	quote := '"'
	if strings.ContainsRune(text, '"') && !strings.ContainsRune(text, '\'') {
		quote = '\''
	}
	out := utf8.AppendRune(nil, quote)
	for _, r := range text {
		switch i := strings.IndexRune("\n\r\t", r); {
		case i >= 0:
			out = append(out, '\\', "nrt"[i])
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case r < ' ' || r == 0x7f:
			out = fmt.Appendf(out, `\x%02x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(utf8.AppendRune(out, quote))
}
