package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
)

const nothingToAccept finding.Code = "nothing_to_accept"

// Accept lets held deliveries through: those of the named objects or folders, or else all.
func (m *Merger) Accept(ctx context.Context, names ...string) error {
	state, err := m.Book.State(ctx)
	if err != nil {
		return m.named(err)
	}
	markers, err := m.heldFiles(ctx)
	if err != nil {
		return m.named(err)
	}
	ids, err := acceptable(m.Source.Name, heldObjects(state.Holds, markers), names)
	if err == nil {
		err = m.Book.Accept(ctx, ids...)
	}
	if err != nil {
		return m.named(err)
	}
	return m.Sync(ctx)
}

// heldFiles returns the markers of the files that are held.
func (m *Merger) heldFiles(ctx context.Context) ([]ledger.Marker, error) {
	markers, err := m.Book.Pending(ctx)
	return slices.DeleteFunc(markers, func(marker ledger.Marker) bool {
		return marker.Stage != ledger.OnHold && marker.Stage != ledger.Returned
	}), err
}

// heldObject is a name by which a held delivery can be accepted.
type heldObject struct {
	landing.Object
	hold ledger.Hold
	// id is that of the answer.
	id string
}

func (o heldObject) isMeantBy(name string) bool {
	return covers(name, o.Name) || name == fmt.Sprint(o.Name, "#", o.Generation)
}

// covers reports whether a name is that of the object or of a folder above it. An empty one covers all.
func covers(name, object string) bool {
	return name == "" || name == object || strings.HasSuffix(name, "/") && strings.HasPrefix(object, name)
}

func heldObjects(holds ledger.Holds, markers []ledger.Marker) (all []heldObject) {
	for _, hold := range holds.List {
		if hold.Delivery != "" || hold.Kind == ledger.UnfitSnapshot {
			all = append(all, heldObject{landing.Object{Name: hold.Name}, hold, hold.Delivery})
		}
	}
	for _, marker := range markers {
		var hold ledger.Hold // A marker lacks its holds if another instance than its batch's has filed it, and no review has come since.
		if len(marker.Holds) > 0 {
			hold = marker.Holds[0]
		}
		all = append(all, heldObject{marker.Object, hold, cmp.Or(hold.Delivery, marker.ID())})
	}
	return all
}

// acceptable returns the ids of the deliveries that the names stand for. A delivery of several files must be named whole.
func acceptable(source string, held []heldObject, names []string) (ids []string, err error) {
	if len(names) == 0 {
		names = []string{""}
	}
	isNamed := func(o heldObject) bool { return slices.ContainsFunc(names, o.isMeantBy) }
	namedFiles := map[string]int{}
	for _, o := range held {
		if o.Generation != 0 && isNamed(o) {
			namedFiles[o.hold.Name]++
		}
	}
	for _, name := range names {
		var found []string
		refusal := finding.Error{Code: nothingToAccept, Cause: "it holds nothing, so there is nothing to accept",
			Remedy: finding.Remedy{Text: "{next} shows what is held", Next: finding.NewCommand("status")}}
		if name != "" {
			refusal.Cause = fmt.Sprintf("%q is not held", name)
		}
		for _, o := range held {
			switch {
			case !o.isMeantBy(name):
			case o.hold.Kind == ledger.UnfitSnapshot:
				refusal.Cause, refusal.Remedy = fmt.Sprintf("the snapshot of %s cannot be accepted, because %s", o.hold.Day, o.hold.Reason), o.hold.Remedy
			case !covers(name, o.hold.Name) && namedFiles[o.hold.Name] < o.hold.Files:
				refusal.Cause = fmt.Sprintf("%q is one of %d files that are held together, because %s", name, o.hold.Files, o.hold.Reason)
				refusal.Remedy = finding.Remedy{Text: "mend that, or accept them all with {other}", Other: finding.NewCommand("accept", source, o.hold.Name)}
				return nil, refusal
			default:
				found = append(found, o.id)
			}
		}
		if len(found) == 0 {
			return nil, refusal
		}
		ids = append(ids, found...)
	}
	return ids, nil
}
