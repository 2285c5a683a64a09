package watchdog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
)

// noteUnresolved reports the open error records. Those of held deliveries are part of the hold's incident.
func (c *checker) noteUnresolved(row *Row, e *evidence) {
	row.Unresolved, row.OpenErrors = e.unresolved, e.state.OpenErrors
	heldRows, heldRefusals := e.heldErrors()
	if refusals := e.state.OpenRefusals; refusals > 0 {
		found := finding.Finding{Code: RefusedFiles, Message: phrase.Counted(refusals, "refused file"), Next: c.command("replay", e.Source.Name)}
		if last, isKnown := e.lastUnresolved(ledger.Refused); isKnown {
			found.Message += fmt.Sprintf(", last %q%s", last.Name, firstReason(last))
			found.Since, found.Next = cmp.Or(last.At, last.Uploaded), c.trace(last.Name)
		}
		row.raiseUnless(refusals <= heldRefusals, found, "has refused files")
	}
	if rows := e.state.OpenErrors - e.state.OpenRefusals; rows > 0 {
		found := finding.Finding{Code: RejectedRows, Next: c.command("replay", e.Source.Name)}
		found.Message = fmt.Sprintf("%s in %s", phrase.Counted(rows, "unresolved row"), e.Source.ErrorsID())
		if last, isKnown := e.lastUnresolved(ledger.Merged, ledger.Superseded, ledger.Adopted, ledger.Held); isKnown {
			found.Message += fmt.Sprintf(", last from %q%s", last.Name, firstReason(last))
			found.Since = cmp.Or(last.At, last.Uploaded)
		}
		row.raiseUnless(rows <= heldRows, found, "has rejected rows")
	}
}

// lastUnresolved returns the newest upload with open error records, of the first status that has one.
func (e *evidence) lastUnresolved(statuses ...ledger.Status) (ledger.Unresolved, bool) {
	for _, status := range statuses {
		if i := slices.IndexFunc(e.unresolved, func(file ledger.Unresolved) bool { return file.Status == status }); i >= 0 {
			return e.unresolved[i], true
		}
	}
	return ledger.Unresolved{}, false
}

func firstReason(file ledger.Unresolved) string {
	if len(file.Reasons) == 0 {
		return ""
	}
	return ": " + file.Reasons[0]
}
