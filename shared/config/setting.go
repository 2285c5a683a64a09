package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// changeTag says what changing a setting does. Each setting of a source or a column lists one or more
// in its `change` tag. A setting without the tag panics, so none can be forgotten.
type changeTag string

const (
	// changesNothing leaves pending copies and stored rows as they are.
	changesNothing changeTag = "none"
	// needsScreen makes pending copies wrong, so their files are screened again.
	needsScreen changeTag = "screen"
	// needsSummary leaves the values in a copy right, but not what the screen reported or rejected.
	// The file is screened again if it is still in the bucket.
	needsSummary changeTag = "summary"
	// needsRebuild makes stored rows wrong, so the source stops until it is rebuilt. The setting belongs in Shape.
	needsRebuild changeTag = "rebuild"
	// changesValues can give a line other values. The source stops if a key, rank or partition could be among them.
	// Any change counts, unless valueRules has a narrower rule for the setting.
	changesValues changeTag = "value"
	// changesFiles makes the source take other files.
	changesFiles changeTag = "files"
	// changesHistory changes what the history table holds.
	changesHistory changeTag = "history"
)

var changeTags = []changeTag{changesNothing, needsScreen, needsSummary, needsRebuild, changesValues, changesFiles, changesHistory}

// setting is one key of the configuration, with its value.
type setting struct {
	key   string
	value reflect.Value
	// compare is the field's `compare` tag: "sql" for SQL, and "set" for a list whose order means nothing.
	compare string
}

// settingsWith lists the settings of a struct that have the tag.
func settingsWith[T owner](wanted changeTag, of *T) []setting {
	value := reflect.ValueOf(of).Elem()
	fields := taggedFields()[value.Type()][wanted]
	settings := make([]setting, len(fields))
	for i, field := range fields {
		settings[i] = setting{field.key, value.FieldByIndex(field.index), field.compare}
	}
	return settings
}

type taggedField struct {
	key, compare string
	index        []int
}

// taggedFields are worked out once, because each call of a function takes several fingerprints.
var taggedFields = sync.OnceValue(func() map[reflect.Type]map[changeTag][]taggedField {
	all := map[reflect.Type]map[changeTag][]taggedField{}
	for _, t := range []reflect.Type{reflect.TypeFor[Source](), reflect.TypeFor[Shape](), reflect.TypeFor[schema.Field]()} {
		all[t] = map[changeTag][]taggedField{}
		for _, field := range reflect.VisibleFields(t) {
			if key := keyOf(field); key != "" {
				for _, tag := range changeTagsOf(field) {
					all[t][tag] = append(all[t][tag], taggedField{key, field.Tag.Get("compare"), field.Index})
				}
			}
		}
	}
	return all
})

// owner is a struct that has settings.
type owner interface{ Source | Shape | schema.Field }

func changeTagsOf(field reflect.StructField) []changeTag {
	var listed []changeTag
	for word := range strings.SplitSeq(field.Tag.Get("change"), ",") {
		if !slices.Contains(changeTags, changeTag(word)) {
			panic(fmt.Sprintf("the setting %s must say what changing it does, in a `change` tag with some of %v", field.Name, changeTags))
		}
		listed = append(listed, changeTag(word))
	}
	return listed
}

// changedSettings lists the keys of the settings with the tag whose values differ.
func changedSettings[T owner](tag changeTag, before, after *T) []string {
	var keys []string
	earlier := settingsWith(tag, before)
	for i, now := range settingsWith(tag, after) {
		if now.String() != earlier[i].String() {
			keys = append(keys, now.key)
		}
	}
	return keys
}

// meansSame compares two values of a setting of Shape. Those that are not SQL are names, whose letter case means nothing.
func (s setting) meansSame(other setting) bool {
	if s.compare == "sql" {
		return sqltext.Same(s.value.String(), other.value.String())
	}
	return strings.EqualFold(s.String(), other.String())
}

// String formats the value for a message.
func (s setting) String() string {
	value := reflect.Indirect(s.value)
	if !value.IsValid() {
		return "nothing"
	}
	text := fmt.Sprint(value.Interface())
	if items, isList := value.Interface().([]string); isList {
		if s.compare == "set" {
			items = slices.SortedFunc(slices.Values(items), func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
		}
		text = strings.Join(items, ", ")
	}
	if text == "" {
		return "nothing"
	}
	return text
}
