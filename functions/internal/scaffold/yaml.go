package scaffold

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file adds sources to a configuration, and leaves the rest of it as it is.

// AddTo returns the configuration with the drafts' sources in it. If existing is empty, it writes a whole one.
func AddTo(existing []byte, drafts ...Draft) ([]byte, error) {
	text := string(existing)
	if text == "" {
		text = drafts[0].header()
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	key, sources := find(&document, "sources")
	defaultsKey, defaultsNode := find(&document, "defaults")
	includeKey, _ := find(&document, "include")
	defaults, section := valuesOf(defaultsNode), ""
	if key == nil && defaultsKey == nil && includeKey == nil && len(drafts) > 1 { // Otherwise they would reach the sources that are there.
		for _, shared := range sharedSettings(drafts) {
			defaults[shared.key], section = shared.value, cmp.Or(section, "defaults:\n")+shared.line("  ")
		}
	}
	var rendered []string
	for _, d := range drafts {
		rendered = append(rendered, d.render(defaults))
	}
	source := strings.Join(rendered, "\n")
	switch {
	case key == nil:
		return []byte(strings.TrimRight(text, "\r\n") + "\n\n" + when(section != "", section+"\n") + "sources:\n" + source), nil
	case sources.Style&yaml.FlowStyle != 0:
		return appendNode(&document, sources, source)
	}
	// The parser says where the source goes, and it is spliced in as text to keep the file's layout and comments.
	indent := key.Column + 1
	if len(sources.Content) > 0 {
		indent = sources.Content[0].Column - 1
	}
	var added strings.Builder
	for line := range strings.Lines(source) {
		added.WriteString(when(line != "\n", strings.Repeat(" ", indent)) + strings.TrimPrefix(line, "  "))
	}
	lines := slices.Collect(strings.Lines(strings.TrimRight(text, "\n") + "\n"))
	return []byte(strings.Join(slices.Insert(lines, key.Line, added.String()+"\n"), "")), nil
}

func find(document *yaml.Node, name string) (key, value *yaml.Node) {
	for _, root := range document.Content {
		for pair := range slices.Chunk(root.Content, 2) {
			if len(pair) == 2 && pair[0].Value == name {
				return pair[0], pair[1]
			}
		}
	}
	return nil, nil
}

// appendNode adds the source to a mapping in braces, which takes writing the document anew.
func appendNode(document, sources *yaml.Node, source string) ([]byte, error) {
	var added yaml.Node
	if err := yaml.Unmarshal([]byte(source), &added); err != nil {
		return nil, err
	}
	sources.Style, sources.Content = 0, append(sources.Content, added.Content[0].Content...)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(document), encoder.Close())
	return text.Bytes(), err
}

// valuesOf writes a mapping's values as a setting would have them. One that init never writes equals none of its own.
func valuesOf(mapping *yaml.Node) map[string]string {
	var nodes map[string]yaml.Node
	if mapping != nil {
		_ = mapping.Decode(&nodes) // The configuration has been checked.
	}
	values := map[string]string{}
	for key, node := range nodes {
		var items []string
		switch {
		case node.Tag == "!!null":
		case node.Kind != yaml.ScalarNode && node.Decode(&items) == nil:
			values[key] = list(items)
		case node.Style == 0:
			values[key] = node.Value
		default:
			values[key] = yamlText(node.Value)
		}
	}
	return values
}

func (d Draft) header() string {
	line := func(key, value, example string) string {
		return setting{key: key, value: cmp.Or(text(value), example), isNote: value == ""}.line("")
	}
	return "# The sandbox has defaults for these five; Google Cloud needs them.\n" +
		"project: " + cmp.Or(text(d.Project), "${PROJECT_ID}") + "\n" +
		line("location", d.Location, "US") + line("region", "", "us-central1") + line("bucket", d.Bucket, "my-landing") + line("work_bucket", "", "my-landing-freshet") +
		"\ntimezone: UTC # what \"today\" means\n"
}
