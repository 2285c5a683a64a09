package row

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
	"github.com/freshet-data/freshet/shared/screen/reject"
)

// This file notes what is wrong with the row being read.

// Fail notes a fault of the whole record.
func (r *Row) Fail(message private.Text) { r.addFault(reject.Fault{Message: message}, "") }

// Advise adds a hint to the row's first fault.
func (r *Row) Advise(hint string) { r.faults[0].DebugInfo = hint }

// IsFaulty reports whether the row has any fault so far.
func (r *Row) IsFaulty() bool { return len(r.faults) > 0 }

// fail notes a fault in the field at a path.
func (r *Row) fail(path []string, format string, args ...any) {
	var f reject.Fault
	if len(r.faults) < maxFaults {
		f.Location, f.Message = strings.Join(path, "."), private.Sprintf(format, args...)
	}
	if !slices.Contains(r.faultyFields, path[0]) {
		r.faultyFields = append(r.faultyFields, path[0])
	}
	r.addFault(f, r.excuseAt(path[0]))
}

func (r *Row) addFault(f reject.Fault, excuse reject.Excuse) {
	r.unreadable = true
	r.breakRule(f, excuse)
}

// breakRule notes a fault that only breaks a rule of the source, so that the Source table can still read the row.
func (r *Row) breakRule(f reject.Fault, excuse reject.Excuse) {
	if len(r.faults) == 0 {
		r.excuse = excuse
	} else if excuse != r.excuse {
		r.excuse = ""
	}
	if len(r.faults) < maxFaults {
		r.faults = append(r.faults, f)
	}
}

// excuseAt gives the excuse of a fault inside a top-level field.
func (r *Row) excuseAt(field string) reject.Excuse {
	if r.Source.DeleteWhen == "" || r.changes.operation != nil || field == schema.DayColumn || slices.Contains(r.neededByDeletes, field) {
		return ""
	}
	return reject.IfDeleted
}

// MaxBytes keeps a row, whose values can grow in the copy, under BigQuery's 100 MB.
const MaxBytes = 64 << 20

// judge looks for the faults that show only once the whole record has been read.
func (r *Row) judge() {
	if r.known == 0 && r.unknown > 0 && len(r.faults) == 0 {
		r.Fail(private.Plain("the record has none of the declared columns; declare its fields, reach nested ones with from or records, or check that the file belongs to this source"))
	}
	if len(r.faults) == 0 || r.excuse != "" {
		r.checkPlaceholders()
		r.checkIdentity()
		if len(r.changes.inheritable) > 0 || r.undeclared.types != nil && r.Source.InParts() {
			r.listStated()
		}
	}
	if len(r.out) > MaxBytes {
		r.Fail(private.Sprintf("the row takes more than %s once its values are written in full; write smaller rows", humanize.IBytes(MaxBytes)))
	}
}

// keepSoundColumns writes the row again, without the columns that have a fault or no longer count as filled.
func (r *Row) keepSoundColumns() {
	written := slices.Clone(r.out)
	r.out = r.out[:1]
	for _, c := range r.root.columns {
		if slices.Contains(r.faultyFields, c.Name) {
			c.filled = 0
		} else if c.filled == r.stamp {
			value := jsonscan.Cursor{Data: written, At: c.at}
			r.Put(c, value.Skip())
		}
	}
}
