package config

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// The limits that keep reading a configuration quick, whatever it holds.
const (
	maxConfigBytes = 4 << 20
	// maxValues counts keys and values with every alias expanded. A long text counts once per textWeight bytes.
	maxValues  = 500_000
	textWeight = 64
	// maxMappingKeys exists because the YAML library compares each key of a mapping with every other.
	maxMappingKeys = 5000
	maxKeyPath     = 400
	maxProblems    = 100
)

func checkLength(path string, text []byte) error {
	if len(text) > maxConfigBytes {
		return fmt.Errorf("%s is larger than %s; move long lists of columns to schema files", path, humanize.IBytes(maxConfigBytes))
	}
	return nil
}

// expansion measures a document as if its aliases were expanded, without expanding them.
type expansion struct {
	path string
	// sizes holds the size of each anchored node, which is zero while that node is being measured.
	sizes map[*yaml.Node]int
}

func checkExpansion(path string, document *yaml.Node) error {
	_, err := expansion{path, map[*yaml.Node]int{}}.size(document)
	return err
}

func (e expansion) size(node *yaml.Node) (int, error) {
	if node.Kind == yaml.AliasNode {
		if e.sizes[node.Alias] == 0 { // An anchor comes before its aliases, so this one is inside it.
			return 0, fmt.Errorf("%s:%d: the YAML alias *%s refers to itself; write the value out", e.path, node.Line, node.Value)
		}
		return e.sizes[node.Alias], nil
	}
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxMappingKeys {
		return 0, fmt.Errorf("%s:%d: a mapping has more than %s keys; split the pipeline", e.path, node.Line, humanize.Comma(maxMappingKeys))
	}
	total := 1 + len(node.Value)/textWeight
	for _, child := range node.Content {
		size, err := e.size(child)
		if err != nil {
			return 0, err
		}
		total += size
		if total > maxValues {
			return 0, fmt.Errorf("%s:%d: the configuration has more than %s keys and values once its YAML aliases are expanded; use fewer aliases inside aliases, or split the pipeline",
				e.path, child.Line, humanize.Comma(maxValues))
		}
	}
	if node.Anchor != "" {
		e.sizes[node] = total
	}
	return total, nil
}

func (l *loader) tooManyProblems() bool { return len(l.problems) >= maxProblems }
