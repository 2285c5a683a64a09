package guess

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
)

// This file decides what all columns of a source share: the decimal separator, the order in dates, and the words for NULL.

// leaf is a field that holds single values, with the column that is made of it.
type leaf struct {
	*field
	column *schema.Field
}

// fewShare is the share of its values, one in so many, that a column may reject and still be typed.
const fewShare = 100

// isMostly reports whether all but a few of the values are among some. A code is never one of the few, as there will be more.
func (t *tally) isMostly(count int) bool {
	return count > 0 && fewShare*(t.values()-count) <= t.values() && t.of[code] == 0
}

// codeName matches the last words of a name, or the first in languages that put them there.
var codeName = regexp.MustCompile(`(^|_)(zip|postal|postcode|zipcode|plz|cep|(tele|cell)?phone|tel|telefon|fax|mobile|code|sku|ean|upc|gtin|isbn|iban|barcode|card|ssn|fips)\d*(_(no|nr|num|number))?$|` +
	`(^|_)account_(no|nr|num|number)$|^(codice|codigo|código|cod)(_|$)|(コード|郵便番号|電話番号)$`)

var wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// Words returns a name in lower case, with an underscore between its words.
func Words(name string) string { return schema.Loose(wordStart.ReplaceAllString(name, "${1}_$2")) }

// mayHoldNumbers is false for a name such as zip, for amounts in several currencies, for a version such as 1.10, and for PHP 8, which only looks like pesos.
func (l leaf) mayHoldNumbers() bool {
	hasDecimals, name := l.underPoint.maxDecimals+l.underComma.maxDecimals > 0, Words(l.name)
	for currency := range l.currencies {
		if len(l.currencies) > 1 || shortCode.MatchString(currency) && !hasDecimals {
			return false
		}
	}
	return !codeName.MatchString(name) && (!hasDecimals || !strings.HasSuffix(name, "version"))
}

// groupsWithCommas reports whether it has amounts such as $1,200. An amount such as $1.200 shows nothing, as pesos are written so.
func (l leaf) groupsWithCommas() bool {
	return l.underComma.maxDecimals > 0 && l.currencies["$"]+l.currencies["£"]+l.currencies["¥"]+l.currencies["円"] > 0
}

// settleDecimals returns the separator by which the numbers are read, or "" if that is in doubt.
func (p *Proposal) settleDecimals(leaves []leaf) config.DecimalMark {
	var forPoint, forComma int
	var doubtful []string
	needsSetting := false
	for _, l := range leaves {
		byPoint, byComma := l.isMostly(l.underPoint.count) && l.mayHoldNumbers(), l.isMostly(l.underComma.count) && l.mayHoldNumbers()
		switch {
		case byPoint && l.underPoint.decisive > 0, byPoint && l.groupsWithCommas():
			forPoint++
		case byComma && l.underComma.decisive > 0:
			forComma++
		case byPoint && l.underPoint.doubtful > 0 && (l.underComma.maxDecimals > 0 || p.Reading.Delimiter == ";" || len(l.currencies) > 0):
			doubtful = append(doubtful, l.name)
		}
		needsSetting = needsSetting || byPoint && l.underPoint.doubtful > 0 && l.underComma.maxDecimals > 0
	}
	switch {
	case p.Reading.DecimalSeparator != "":
	case forComma > forPoint:
		p.Reading.DecimalSeparator = ","
	case forPoint > 0 && needsSetting:
		p.Reading.DecimalSeparator = "."
	case forPoint == 0 && len(doubtful) > 0:
		answer := func(mark config.DecimalMark) Answer {
			return Answer{fmt.Sprintf("decimal_separator: %q", mark), func(r *config.Reading) { r.DecimalSeparator = mark }}
		}
		p.Questions = append(p.Questions, Question{"is the point or the comma the decimal separator in numbers such as 1.000 and 1,000?", doubtful, []Answer{answer("."), answer(",")}})
		return ""
	}
	return cmp.Or(p.Reading.DecimalSeparator, ".")
}

// settleDates states the one format that reads the most columns, if there is just one.
func (p *Proposal) settleDates(leaves []leaf) {
	reads := map[config.DateFormat][]string{}
	most := 0
	for _, l := range leaves {
		for format, count := range l.dates {
			if count == l.of[unorderedDate] && l.isMostly(count+l.of[isoDate]+l.of[localTime]) {
				reads[format] = append(reads[format], l.name)
				most = max(most, len(reads[format]))
			}
		}
	}
	maps.DeleteFunc(reads, func(_ config.DateFormat, columns []string) bool { return len(columns) < most })
	switch formats := slices.Sorted(maps.Keys(reads)); {
	case len(formats) == 0 || p.Reading.DateFormat != "":
	case len(formats) == 1:
		p.Reading.DateFormat = formats[0]
	default:
		q := Question{Text: "does the day or the month come first in dates?", Columns: reads[formats[0]]}
		for _, format := range formats {
			q.Answers = append(q.Answers, Answer{"date_format: " + string(format), func(r *config.Reading) { r.DateFormat = format }})
		}
		p.Questions = append(p.Questions, q)
	}
}

// IsSurelyNull reports whether a cell with this word is NULL in a column of any type.
func IsSurelyNull(word string) bool {
	return slices.Contains([]string{`\N`, "NULL", "(null)", "#N/A", delimited.CloudSQLNull}, word) || strings.HasPrefix(word, "0000-")
}

// settleNulls takes the columns with their types. A word means NULL if a typed column has it. It does so in all
// columns, unless a text column may hold it as a value. Where NULL is written as a blank or as \N, the word itself is a text.
func (p *Proposal) settleNulls(leaves []leaf, hasOtherNulls bool) {
	inTyped, inText := map[string][]leaf{}, map[string]string{}
	hasCodes := false
	for _, l := range leaves {
		hasCodes = hasCodes || l.shortCodes > 0 && 2*l.shortCodes >= l.values()
		for word := range l.words {
			if slices.Contains(p.Reading.NullMarkers, word) {
				continue
			} else if l.column.Type != schema.String || IsSurelyNull(word) && p.Reading.Format.HasCells() && (word != "NULL" || !hasOtherNulls) {
				inTyped[word] = append(inTyped[word], l)
			} else {
				inText[word] = l.name
			}
		}
	}
	for _, word := range slices.Sorted(maps.Keys(inTyped)) {
		var names []string
		mayBeText := word == "" || word == "NA" && hasCodes || inText[word] != "" && !IsSurelyNull(word)
		for _, l := range inTyped[word] {
			if names = append(names, l.name); mayBeText {
				l.column.NullMarkers = append(l.column.NullMarkers, word)
			}
		}
		if !mayBeText {
			p.Reading.NullMarkers = slices.Sorted(slices.Values(append(slices.Clip(p.Reading.NullMarkers), word)))
		}
		note := fmt.Sprintf("%q in %s is read as NULL, by null_markers", word, strings.Join(names, ", "))
		if mayBeText && inText[word] != "" && word != "" {
			note += "; in a STRING column such as " + inText[word] + " it stays a text"
		}
		p.Notes = append(p.Notes, note)
	}
}
