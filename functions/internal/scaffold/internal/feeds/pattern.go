package feeds

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file makes patterns of names, from the coarsest to the most exact.

// The marks that stand for what varies in a pattern. No name has them.
const (
	dateMark  = "\x01"
	otherMark = "\x02"
)

var (
	// DateInName matches a day. Its group is the separator, if there is one.
	DateInName = regexp.MustCompile(`(?:19|20)\d\d(?:([-_.])\d\d?[-_.]\d\d?|[01]\d[0-3]\d)`)
	// SplitDate matches a year, a month and a day in three folders. Its groups are their keys, if they have any.
	SplitDate = regexp.MustCompile(`(?i)((?:year|yyyy|y)=)?(?:19|20)\d\d/((?:month|mm|m)=)?\d\d?/((?:day|dd|d)=)?\d\d?/`)

	dateAndTime = regexp.MustCompile(DateInName.String() + `(?:[-_T ]?\d\d(?:[-_:.]?\d\d){1,2}\d*Z?)?`)
	uuid        = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	longToken   = regexp.MustCompile(`[A-Za-z0-9]{8,}`)
	// randomToken changes between letters and digits more often than a word with a number or a time does.
	randomToken = regexp.MustCompile(`[A-Za-z]\d+[A-SU-Ya-z]+\d|\d[A-SU-Za-z]+\d+[A-Ya-z]|^[0-9a-f]{12,}$`)
	longNumber  = regexp.MustCompile(`\d{4,}`)
	anyNumber   = regexp.MustCompile(`\d+`)
	keyValue    = regexp.MustCompile(`=[^/]*/`)
	word        = regexp.MustCompile(`[\pL\pN]+`)
	cloudRegion = regexp.MustCompile(`[a-z]+-(north|south|east|west|central)[a-z]*-?` + otherMark)
	packing     = regexp.MustCompile(`(?i)(\.(gz|zstd?|bz2|xz|zip|snappy|lz4))+$`)
)

// exactPattern leaves out only dates, and the long numbers and ids that no two files share.
func exactPattern(name string) string {
	name = longToken.ReplaceAllStringFunc(uuid.ReplaceAllString(name, otherMark), func(token string) string {
		if randomToken.MatchString(token) && strings.Trim(token, "0123456789") != "" {
			return otherMark
		}
		return token
	})
	name = SplitDate.ReplaceAllString(name, "${1}"+dateMark+"/${2}"+dateMark+"/${3}"+dateMark+"/")
	name = dateAndTime.ReplaceAllString(name, dateMark)
	return packing.ReplaceAllString(longNumber.ReplaceAllString(name, otherMark), "")
}

func withoutNumbers(exact string) string { return anyNumber.ReplaceAllString(exact, otherMark) }

// loosePattern also leaves out the values of keys, and codes such as eu, which tell the parts of one table apart.
func loosePattern(exact string) string {
	pattern := keyValue.ReplaceAllStringFunc(cloudRegion.ReplaceAllString(withoutNumbers(exact), otherMark), func(value string) string {
		if strings.Contains(value, dateMark) {
			return value
		}
		return "=" + otherMark + "/"
	})
	return word.ReplaceAllStringFunc(pattern, func(token string) string {
		if len(token) <= len("eu") {
			return otherMark
		}
		return token
	})
}

func folderPattern(exact string) string {
	return path.Dir(loosePattern(exact)) + "/" + extensionOf(exact)
}

func depthPattern(exact string) string {
	return strings.Repeat("/", strings.Count(exact, "/")) + extensionOf(exact)
}

var extension = regexp.MustCompile(`\.[A-Za-z]+$`)

func extensionOf(pattern string) string { return extension.FindString(pattern) }

// wordsOf returns those of a pattern that could name a table, so neither keys nor extensions.
func wordsOf(pattern string) []string {
	pattern = folderKey.ReplaceAllString(strings.TrimSuffix(pattern, extensionOf(pattern)), "")
	return slices.DeleteFunc(word.FindAllString(pattern, -1), func(token string) bool { return genericWord.MatchString(token) })
}

var (
	folderKey   = regexp.MustCompile(`[^/]*=`)
	genericWord = regexp.MustCompile(`(?i)^(part|chunk|shard|of|c\d{3}|snappy|zstd|gz|LOAD)$`)
	globSpecial = regexp.MustCompile(`[\\*?\[\]{},]`)
)

// EscapeGlob returns the glob of just this text.
func EscapeGlob(text string) string { return globSpecial.ReplaceAllString(text, `\$0`) }

// GlobOf returns one for the names that differ from this one only in dates and long numbers.
func GlobOf(name string) string {
	glob := strings.NewReplacer(dateMark, "\x00", otherMark, "\x00").Replace(EscapeGlob(exactPattern(name)))
	return strings.ReplaceAll(runOfMarks.ReplaceAllString(glob, "\x00"), "\x00", "*") + packing.FindString(name)
}

var runOfMarks = regexp.MustCompile(`\x00+`)
