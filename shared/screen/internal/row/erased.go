package row

import (
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/screen/internal/convert"
	"github.com/freshet-data/freshet/shared/screen/internal/sieve"
	"github.com/freshet-data/freshet/shared/screen/reject"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file keeps the rows that an order has erased out of both copies.

func (r *Row) valueAt(column int) []byte { return r.valueOf(r.root.columns[column]) }

func (r *Row) isFaultyAt(column int) bool {
	return slices.Contains(r.faultyFields, r.root.columns[column].Name)
}

// isBroken reports whether the record has a fault as a whole, so that no value is known to be in its own column.
func (r *Row) isBroken() bool {
	return slices.ContainsFunc(r.faults, func(f reject.Fault) bool { return f.Location == "" })
}

// CanFork reports whether each row can be judged without the one before it.
func (w *Writer) CanFork() bool { return !w.sieve.FollowsMoves() }

// hasErasedValues judges the row by those of its columns that could be read.
func (w *Writer) hasErasedValues() bool {
	r := w.Row
	return len(w.sieve.Rules) > 0 && !r.isBroken() && slices.ContainsFunc(w.sieve.Rules, func(rule sieve.Rule) bool {
		return !rule.Reads(r.isFaultyAt) && w.sieve.ErasesBy(rule, r.valueAt)
	})
}

// mayBeErased judges a bad row. It goes if an erased value has slipped into another column, or stands
// anywhere in a record that does not say whose it is.
func (w *Writer) mayBeErased(record []byte) bool {
	r := w.Row
	isUnknown := func(column int) bool {
		return r.isBroken() || r.isFaultyAt(column) || r.root.columns[column].seen != r.stamp && r.unknown > 0
	}
	return slices.ContainsFunc(w.sieve.Rules, func(rule sieve.Rule) bool {
		isNamed := func(text string) bool { // A stray quote takes whole lines into one value.
			return w.sieve.Names(rule.Order, []byte(text)) || strings.ContainsAny(text, "\r\n") && w.sieve.Mentions(rule.Order, []byte(text))
		}
		return rule.NamesValues() && (slices.ContainsFunc(r.misfits, isNamed) || rule.Reads(isUnknown) && w.sieve.Mentions(rule.Order, record))
	})
}

// erase accounts for the row that has just been read, if it is erased.
func (w *Writer) erase(number int64, record []byte) bool {
	r, erased := w.Row, report.ErasedRow{Line: number}
	switch {
	case w.hasErasedValues():
		doubted := w.sieve.NoteKey(&w.Summary, r.valueAt, func(column int) bool { return r.isFaultyAt(column) || r.IsFaulty() && r.valueAt(column) == nil })
		if doubted != "" && !r.IsFaulty() && r.OnErased != nil {
			erased.DoubtedKey, erased.Text = doubted, convert.AppendShort(slices.Clone(r.out), w.ending.of(number))
		}
	case !r.IsFaulty() || !w.mayBeErased(record):
		return false
	}
	if w.Summary.Erased++; r.IsFaulty() && r.excuse == "" {
		w.log.Digest(number)
	}
	if r.OnErased != nil {
		r.OnErased(erased)
	}
	return true
}
