package erasure

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Set is some orders, ready to be asked. The zero value has none.
type Set struct {
	Orders
	// Rules has one order for each list of columns, without hashes, and with the lengths of all.
	Rules []Order
	// hashes has them all, and says which are of values that a person has named.
	hashes map[Hash]bool
}

// Set prepares the orders.
func (o Orders) Set() Set {
	s := Set{Orders: o, hashes: map[Hash]bool{}}
	for _, order := range o.List {
		for _, hash := range order.Hashes {
			s.hashes[hash] = s.hashes[hash] || order.NamesValues()
		}
		i := slices.IndexFunc(s.Rules, func(rule Order) bool {
			return label(rule.Columns) == label(order.Columns) && rule.NamesValues() == order.NamesValues()
		})
		if i < 0 {
			i, s.Rules = len(s.Rules), append(s.Rules, Order{Columns: order.Columns})
		}
		s.Rules[i].Lengths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Rules[i].Lengths, order.Lengths))))
	}
	return s
}

// Has reports whether any order has the hash.
func (s Set) Has(hash Hash) bool {
	_, has := s.hashes[hash]
	return has
}

// Names reports whether the text is one of the values of a rule.
func (s Set) Names(rule Order, text []byte) bool {
	folded := Fold(text)
	_, hasLength := slices.BinarySearch(rule.Lengths, len(folded))
	return hasLength && s.hashes[s.Hash(rule.Columns, folded)]
}

// Mentions reports whether one of those values stands anywhere in a text, and not as part of a longer word, number or address.
// The text may be JSON, or CSV, in which a backslash is itself and a quote is doubled.
func (s Set) Mentions(rule Order, text []byte) bool {
	isNamed := func(value []byte) bool { return s.Names(rule, value) }
	// The two differ only for a value with such a character. Any other could match the start of an escaped word.
	isNamedInCSV := func(value []byte) bool { return bytes.ContainsAny(value, `\"`) && isNamed(value) }
	return hasWord(jsonEscape.ReplaceAllFunc(text, unescape), rule.Lengths, isNamed) ||
		hasWord(bytes.ReplaceAll(text, []byte(`""`), []byte(`"`)), rule.Lengths, isNamedInCSV)
}

// hasWord tries each part of the text that has one of the lengths, and stands apart.
func hasWord(text []byte, lengths []int, isWanted func([]byte) bool) bool {
	for start := range text {
		if before, _ := utf8.DecodeLastRune(text[:start]); !utf8.RuneStart(text[start]) || joins(before) {
			continue
		}
		for _, length := range lengths {
			if end := start + length; end <= len(text) && endsWord(text[end:]) && isWanted(text[start:end]) {
				return true
			}
		}
	}
	return false
}

// endsWord lets a value end a sentence.
func endsWord(rest []byte) bool {
	next, size := utf8.DecodeRune(rest)
	if next == '.' {
		next, _ = utf8.DecodeRune(rest[size:])
	}
	return !joins(next)
}

func joins(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("@._-+", r)
}

// jsonEscape takes a run of code units whole, since two of them may be one character.
var jsonEscape = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+|\\[\\/"bfnrt]`)

func unescape(escape []byte) []byte {
	var text string
	_ = json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) // The pattern matches only valid escapes.
	return []byte(text)
}
