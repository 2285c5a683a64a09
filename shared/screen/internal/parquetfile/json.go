package parquetfile

import (
	"fmt"

	"github.com/freshet-data/freshet/shared/screen/internal/typed"
)

// jsonWriter rebuilds a value's nesting from the definition and repetition levels of its leaves.
type jsonWriter struct {
	options typed.Options
	out     []byte
}

// writeField writes a field as null, an array or one item.
func (w *jsonWriter) writeField(n *node) error {
	if err := n.first.load(); err != nil {
		return err
	}
	absent := n.first.definitionLevel() < n.definition
	switch {
	case absent && n.repeated:
		w.out = append(w.out, "[]"...)
		return skipAbsent(n)
	case absent:
		w.out = append(w.out, "null"...)
		return skipAbsent(n)
	case n.repeated:
		return w.writeArray(n)
	}
	return w.writeItem(n)
}

// skipAbsent steps over the placeholder that each leaf holds for a null or empty field.
func skipAbsent(n *node) error {
	if len(n.children) == 0 {
		return n.first.skipNull()
	}
	for _, child := range n.children {
		if err := skipAbsent(child); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) writeArray(n *node) error {
	separator := byte('[')
	for {
		w.out, separator = append(w.out, separator), ','
		if err := w.writeItem(n); err != nil {
			return err
		}
		if err := w.reserve(0); err != nil {
			return err
		}
		if n.first.exhausted() {
			break
		}
		if err := n.first.load(); err != nil {
			return err
		}
		if n.first.repetitionLevel() != n.repetition {
			break
		}
	}
	w.out = append(w.out, ']')
	return nil
}

func (w *jsonWriter) writeItem(n *node) error {
	switch {
	case n.element != nil:
		return w.writeField(n.element)
	case len(n.children) == 0:
		value, err := n.first.take()
		if err != nil {
			return err
		}
		return w.writeValue(n, value)
	}
	separator := byte('{')
	for _, child := range n.children {
		w.out, separator = append(append(w.out, separator), child.key...), ','
		if err := w.writeField(child); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return w.reserve(0)
}

func (w *jsonWriter) writeValue(n *node, value []byte) (err error) {
	if err := w.reserve(len(value)); err != nil {
		return err
	}
	if w.out, err = appendValue(w.out, n, value, w.options); err != nil {
		return fmt.Errorf("column %s %w", n.name, err)
	}
	return nil
}

// reserve stops a row from growing past its limit.
func (w *jsonWriter) reserve(bytes int) error { return typed.CheckRowSize(len(w.out) + bytes) }
