package convert

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/currency"

	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file reads amounts as banks and shops write them: $5, 5 EUR, 5- and (5).

// amount has a currency and a sign on either side of its digits. A cent is no currency, as 50¢ is not 50.
var amount = func() *regexp.Regexp {
	const currency, sign, gap = `[A-Z]{0,2}[^\P{Sc}¢￠₥]|[円元]|[A-Z]{3}`, `(?P<sign>[+\-\x{2212}]?)`, `[ \x{a0}\x{202f}]*`
	const digits = `(?P<digits>[\d.,](?:[\d.,'’ \x{a0}\x{202f}]*\d)?)`
	return regexp.MustCompile("^" + sign + gap + `(?P<before>` + currency + `)?` + gap + `(?P<opens>\(?)` + sign + gap + digits + gap + sign + `(?P<closes>\)?)` +
		gap + `(?P<after>` + currency + `)?` + gap + sign + "$")
}()

var (
	// accountingZero is how Excel's accounting format shows nothing.
	accountingZero = regexp.MustCompile(`^(\p{Sc}) *-$|^- *(\p{Sc})$`)
	// gluedCode is more likely an id, such as TOP10, than an amount.
	gluedCode = regexp.MustCompile(`^([A-Z]{3}\d+|\d+[A-Z]{3})$`)
)

// SplitAmount returns the number with its sign in front, and the currency. A text that is no amount comes back as it is.
func SplitAmount(text string) (number, currencyName string) {
	inner, signs := text, ""
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		inner, signs = text[1:len(text)-1], "-"
	}
	parts := amount.FindStringSubmatch(inner)
	if zero := accountingZero.FindStringSubmatch(text); zero != nil {
		return "0", zero[1] + zero[2]
	} else if parts == nil || gluedCode.MatchString(text) {
		return text, ""
	}
	part := func(name string) (all string) {
		for i, each := range amount.SubexpNames() {
			if each == name {
				all += parts[i]
			}
		}
		return all
	}
	digits, named := strings.ReplaceAll(part("digits"), "’", "'"), part("before")+part("after")
	signs += strings.NewReplacer("\u2212", "-", "(", "-").Replace(part("sign") + part("opens"))
	isOpenRange := strings.HasSuffix(inner, "+") && named == "" && !strings.ContainsAny(digits, ".,") // As in an age of 65+.
	if len(signs) > 1 || len(part("opens")) != len(part("closes")) || part("before") != "" && part("after") != "" || isOpenRange || !isCurrency(named) {
		return text, ""
	}
	return signs + digits, named
}

func isCurrency(name string) bool {
	if len(name) != 3 || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return true
	}
	_, err := currency.ParseISO(name)
	return err == nil
}

// currencies holds the two least that the amounts of one column of a file have named, whichever core has read them.
type currencies []string

func (c *currencies) see(name string) {
	if name != "" && !slices.Contains(*c, name) {
		all := slices.Sorted(slices.Values(append(slices.Clip(*c), name)))
		*c = all[:min(len(all), 2)]
	}
}

func (c currencies) check(path []string) error {
	if len(c) < 2 {
		return nil
	}
	return report.Refuse("%s holds amounts in both %s and %s, which must not be added up; declare it STRING, or have the producer write the currency in a column of its own",
		strings.Join(path, "."), c[0], c[1])
}
