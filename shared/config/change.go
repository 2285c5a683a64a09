package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/schema"
)

// consequence is what changing a setting does. Each setting of a source or a column lists its
// consequences in a `change` tag, and one without the tag panics, so none can be forgotten.
type consequence string

const (
	// changesNothing leaves pending copies and stored rows as they are.
	changesNothing consequence = "none"
	// needsScreen makes pending copies wrong, so their files are screened again.
	needsScreen consequence = "screen"
	// needsSummary leaves the values in a copy right, but not what the screen reported or rejected.
	// The file is screened again if it is still in the bucket.
	needsSummary consequence = "summary"
	// needsRebuild makes stored rows wrong, so the source stops until it is rebuilt.
	needsRebuild consequence = "rebuild"
)

// setting is one key of the configuration, with its value.
type setting struct {
	key   string
	value reflect.Value
}

// settingsWith lists the settings of a struct that have the consequence.
func settingsWith[T any](wanted consequence, owner *T) []setting {
	var settings []setting
	value := reflect.ValueOf(owner).Elem()
	for _, field := range reflect.VisibleFields(value.Type()) {
		key := keyOf(field)
		if key != "" && slices.Contains(consequencesOf(field), wanted) {
			settings = append(settings, setting{key, value.FieldByIndex(field.Index)})
		}
	}
	return settings
}

func consequencesOf(field reflect.StructField) []consequence {
	var listed []consequence
	for word := range strings.SplitSeq(field.Tag.Get("change"), ",") {
		if !slices.Contains([]consequence{changesNothing, needsScreen, needsSummary, needsRebuild}, consequence(word)) {
			panic(fmt.Sprintf("the setting %s must say what changing it does, in a `change` tag of none, screen, summary or rebuild", field.Name))
		}
		listed = append(listed, consequence(word))
	}
	return listed
}

// screenVersion rises with each release that reads some file differently, so that pending files are read again.
const screenVersion = 4

// Fingerprint changes whenever a file would have to be screened again.
func (s *Source) Fingerprint() string {
	return fmt.Sprintf("%s-%s-%d", s.digest(needsScreen), s.digest(needsSummary), screenVersion)
}

// ReadsLike reports whether a copy made under the fingerprint has the rows that s asks for.
// Such a copy can stand in for a file that has left the bucket.
func (s *Source) ReadsLike(fingerprint string) bool {
	return strings.HasPrefix(fingerprint, s.digest(needsScreen)+"-") || fingerprint == s.firstFingerprint()
}

// digest covers the source's and its columns' settings that have the consequence. Unset ones are
// left out, so that a release which adds a setting changes no digest.
func (s *Source) digest(wanted consequence) string {
	values := map[string]string{}
	add := func(prefix string, settings []setting) {
		for _, each := range settings {
			switch each.value.Interface().(type) {
			case Columns, schema.Schema: // Each column has its own settings.
			default:
				if !each.value.IsZero() {
					values[prefix+each.key] = fingerprint(each.value.Interface())
				}
			}
		}
	}
	var addColumns func(prefix string, columns schema.Schema)
	addColumns = func(prefix string, columns schema.Schema) {
		for i := range columns {
			position := fmt.Sprintf("%s%d.", prefix, i)
			add(position, settingsWith(wanted, &columns[i]))
			addColumns(position, columns[i].Fields)
		}
	}
	add("", settingsWith(wanted, s))
	if wanted == needsSummary && s.zoneInDoubt { // It follows from the pipeline's timezone, which is no setting of the source.
		values["timestamp_zone"] = "in doubt"
	}
	addColumns("", s.Columns.Fields)
	return fingerprint(values)
}

// firstFingerprint is the fingerprint that the first release wrote on pending copies.
func (s *Source) firstFingerprint() string {
	columns := s.Columns.Fields.Map(func(f *schema.Field) { f.Description, f.OftenAbsent = "", false })
	return fingerprint(struct {
		Columns     schema.Schema
		Reading     Reading
		Layout      Layout
		PartitionBy string
		Grain       Grain
	}{columns, s.Reading, s.Layout, s.PartitionBy, s.PartitionGrain})
}

// Differences describes each setting in which s departs from the shape that a table was built with.
func (s Shape) Differences(built Shape) []string {
	s, built = s.normalized(), built.normalized()
	var differences []string
	before := settingsWith(needsRebuild, &built)
	for i, now := range settingsWith(needsRebuild, &s) {
		if was, is := before[i].String(), now.String(); was != is {
			differences = append(differences, fmt.Sprintf("%s changed from %s to %s", now.key, cmp.Or(was, "nothing"), cmp.Or(is, "nothing")))
		}
	}
	return differences
}

// normalized removes the differences that mean nothing: the letter case of names, and the order of the key.
func (s Shape) normalized() Shape {
	lower := func(names []string) []string {
		lowered := make([]string, len(names))
		for i, name := range names {
			lowered[i] = strings.ToLower(name)
		}
		return lowered
	}
	s.Key, s.OrderBy, s.PartitionBy = lower(s.Key), lower(s.OrderBy), strings.ToLower(s.PartitionBy)
	slices.Sort(s.Key)
	return s
}

func (s setting) String() string {
	if names, isList := s.value.Interface().([]string); isList {
		return strings.Join(names, ", ")
	}
	return fmt.Sprint(s.value.Interface())
}
