package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file gives each source the settings under `defaults` that it does not state itself.

// Defaults are settings of a source. Each is taken whole, so a source's own list replaces the default one.
type Defaults Source

// written is a value of a mapping, with the place of its key.
type written struct {
	value yaml.Node
	at    position
}

// decodeDefaults reports their faults once, and keeps the sound ones for the sources, which are decoded later.
func (l *loader) decodeDefaults(node *yaml.Node, target reflect.Value, at string) {
	l.defaults = l.entries(node, at)
	for name, setting := range l.defaults {
		before := len(l.problems)
		l.decodeEntries(map[string]written{name: setting}, target, at)
		if len(l.problems) > before {
			delete(l.defaults, name)
		}
	}
}

// decodeSource takes a setting without a value, or null, to turn its default off.
func (l *loader) decodeSource(node *yaml.Node, target reflect.Value, at string) {
	settings := l.entries(node, at)
	for name, fallback := range l.defaults {
		if own, isStated := settings[name]; !isStated && settings != nil {
			settings[name], l.inherited = fallback, append(l.inherited, at+"."+name)
		} else if own.value.Tag == "!!null" {
			delete(settings, name)
		}
	}
	l.decodeEntries(settings, target, at)
}

// originOf ends a message about a key that the source has not written itself.
func (l *loader) originOf(key string) string {
	setting, _, _ := strings.Cut(key, "[")
	if !slices.Contains(l.inherited, setting) {
		return ""
	}
	return " (it comes from defaults; `" + setting[strings.LastIndexByte(setting, '.')+1:] + ": null` in the source turns it off)"
}
