// Package sentinel knows what change feeds write that looks like data and is none: the placeholder
// for a large value that an update has not changed, and the event for a truncate.
package sentinel

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const text = "__debezium_unavailable_value"

// placeholders has the form that Debezium gives it in a column of each type, as JSON without white space.
var placeholders = func() (forms [][]byte) {
	const uuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a" // It is the name-based one of the text.
	quoted, asBytes := `"`+text+`"`, `"`+base64.StdEncoding.EncodeToString([]byte(text))+`"`
	hstore, numbers := "{"+quoted+":"+quoted+"}", strings.ReplaceAll(fmt.Sprintf("%d", []byte(text)), " ", ",")
	for _, form := range []string{quoted, "[" + quoted + "]", asBytes, "[" + asBytes + "]", fmt.Sprintf(`"%x"`, text), numbers, hstore, fmt.Sprintf("%q", hstore), `["` + uuid + `"]`} {
		forms = append(forms, []byte(form))
	}
	return forms
}()

// mayBeFourth spares nearly every value the comparisons.
var mayBeFourth = func() (set [256]bool) {
	for _, form := range placeholders {
		set[form[3]] = true
	}
	return set
}()

// StartsWithPlaceholder takes JSON without white space, from the start of a value on.
func StartsWithPlaceholder(json []byte) bool {
	return len(json) > len(text) && mayBeFourth[json[3]] && slices.ContainsFunc(placeholders, func(form []byte) bool { return bytes.HasPrefix(json, form) })
}

// IsPlaceholder takes one JSON value.
func IsPlaceholder(value []byte) bool {
	const longest = 300
	if len(value) > len(text) && len(value) < longest && value[0] != '"' {
		value = bytes.Join(bytes.Fields(value), nil)
	}
	return StartsWithPlaceholder(value)
}

// truncate has a group for each envelope, under its name.
var truncate = regexp.MustCompile(`(?P<debezium>"op"\s*:\s*"t")|(?P<wal2json>"action"\s*:\s*"T")|(?P<canal>"type"\s*:\s*"TRUNCATE")`)

// TruncateOf names the envelope in which a JSON record without a key is a truncate. It is empty if there is none.
func TruncateOf(record []byte) string {
	for i, group := range truncate.FindSubmatch(record) {
		if i > 0 && group != nil {
			return truncate.SubexpNames()[i]
		}
	}
	return ""
}
