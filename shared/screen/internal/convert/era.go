package convert

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// era is a period of the Japanese calendar.
type era struct {
	name, initial string
	firstYear     int
}

var eras = []era{{"令和", "R", 2019}, {"平成", "H", 1989}, {"昭和", "S", 1926}, {"大正", "T", 1912}, {"明治", "M", 1868}}

var eraDate = regexp.MustCompile(`^(\p{Han}{1,2}?|[A-Z]) *(元|\d\d?)[年./-] *(\d\d?)[月./-] *(\d\d?)日?$`)

// meijiReform is the year from which Japan's months and days are the Gregorian ones.
const meijiReform = 1873

// fromEra rewrites a date such as 令和8年4月1日 or R8.4.1 with its Gregorian year, and returns any other text as it is.
// A year past its era's end is read on, since documents from before a change of era have such dates.
func fromEra(date string) string {
	if date == "" || jsonscan.IsDigit(date[0]) {
		return date
	}
	parts := eraDate.FindStringSubmatch(norm.NFKC.String(date)) // That spells out ㋿ and narrows full-width digits.
	if parts == nil {
		return date
	}
	i := slices.IndexFunc(eras, func(e era) bool { return parts[1] == e.initial || strings.HasPrefix(e.name, parts[1]) })
	if i < 0 {
		return date
	}
	year := eras[i].firstYear - 1 + atoi(strings.Replace(parts[2], "元", "1", 1))
	if year < max(eras[i].firstYear, meijiReform) {
		return date
	}
	return fmt.Sprintf("%d-%s-%s", year, parts[3], parts[4])
}
