package watchdog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/notify"
)

// incident is one fault, from the run that first saw it until its recovery has been announced.
type incident struct {
	ID
	// Label is the same in each of its messages.
	Label   string    `json:"label"`
	Alarm   string    `json:"alarm"`
	Code    Code      `json:"code"`
	Reason  string    `json:"reason"`
	Next    string    `json:"next,omitempty"`
	Since   time.Time `json:"since"`
	DueFrom time.Time `json:"due_from"`
	// Offered says that a delivery has been tried, and Told when the last one succeeded.
	Offered   bool      `json:"offered,omitempty"`
	Told      time.Time `json:"told,omitzero"`
	Recovered time.Time `json:"recovered,omitzero"`
}

// faultKey is the same for all of a layer's faults, so one that turns into another stays one incident.
// An outage leaves all of a source's layers unknown at once, so those share a key too.
func faultKey(row Row) string {
	switch {
	case row.State != Unknown:
		return string(row.Layer) + "/" + row.Name
	case row.Layer == Backup:
		return "unknown/backup/" + row.Name
	}
	return "unknown/" + row.Name
}

// track opens, updates and closes incidents by a report.
func track(before map[string]incident, report Report) map[string]incident {
	after := map[string]incident{}
	observe := func(key string, row Row, finding Finding, alarm string) {
		if _, seen := after[key]; seen {
			return
		}
		open, found := before[key]
		if !found {
			open = incident{Label: fmt.Sprintf("%s/%d", key, report.At.Unix()), Since: cmp.Or(finding.Since, report.At).UTC()}
		}
		open.ID, open.Alarm, open.Code, open.Reason, open.Next = row.ID, alarm, finding.Code, finding.Message, finding.Next
		if open.DueFrom, open.Recovered = (time.Time{}), (time.Time{}); finding.patience > 0 {
			open.DueFrom = open.Since.Add(finding.patience)
		}
		after[key] = open
	}
	for _, row := range report.Layers {
		switch {
		case row.State == Unknown:
			observe(faultKey(row), row, *row.fault, "cannot be checked")
		case row.fault != nil:
			observe(faultKey(row), row, *row.fault, "is stale")
		}
		for _, finding := range row.Findings {
			if finding.alarm != "" {
				observe(string(row.Layer)+"/"+row.Name+"/"+string(finding.Code), row, finding, finding.alarm)
			}
		}
	}
	for key, open := range before {
		if _, seen := after[key]; seen {
			continue
		}
		switch row := report.Row(open.ID); {
		case row != nil && (row.State == Unknown || row.provisional): // Not knowing is no recovery.
			after[key] = open
		case open.Offered: // Of an incident that nobody heard of, there is no recovery to announce.
			open.Recovered = cmp.Or(open.Recovered, report.At)
			after[key] = open
		}
	}
	return after
}

// due returns the keys of the incidents that have a message to send, those never announced first.
func (c *checker) due(incidents map[string]incident) []string {
	// A run may come a moment early, and must not put a reminder off by a whole interval.
	remindAfter := c.Config.Alerts.RemindEvery.Std() - min(time.Minute, c.secondRun())
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(incidents)), func(key string) bool {
		switch open := incidents[key]; {
		case c.controls.MutedUntil[open.Name].After(c.now):
			return true
		case !open.Recovered.IsZero():
			return false
		case open.Told.IsZero():
			return c.now.Before(open.DueFrom)
		default:
			return c.now.Sub(open.Told) < remindAfter
		}
	})
	slices.SortStableFunc(keys, func(a, b string) int { return incidents[a].Told.Compare(incidents[b].Told) })
	return keys
}

func (c *checker) alert(open incident, report Report) notify.Alert {
	local := func(t time.Time) time.Time { return t.In(c.Config.Timezone.Location()).Truncate(time.Second) }
	alert := notify.Alert{
		Incident: open.Label, Event: notify.Opened, Project: c.Config.Project, Layer: string(open.Layer), Name: open.Name,
		Code: string(open.Code), Reason: open.Reason, Since: local(open.Since), At: local(c.now), Next: open.Next,
		Title: fmt.Sprintf("Freshet: %s %s", open.ID, open.Alarm), State: string(Fresh),
	}
	row := report.Row(open.ID)
	if row != nil {
		alert.State = string(row.State)
	}
	switch {
	case !open.Recovered.IsZero():
		alert.Event, alert.At, alert.Next = notify.Recovered, local(open.Recovered), ""
		if alert.Title = fmt.Sprintf("Freshet: %s has recovered", open.ID); row == nil {
			alert.Title = fmt.Sprintf("Freshet: %s is no longer configured", open.ID)
		}
		return alert
	case !open.Told.IsZero():
		alert.Event, alert.Title = notify.Reminder, fmt.Sprintf("Freshet reminder: %s %s, for %s now", open.ID, open.Alarm, c.age(open.Since))
	}
	for _, behind := range report.Layers {
		if behind.Cause == open.ID && row.Code == open.Code {
			alert.Affected = append(alert.Affected, behind.String())
		}
	}
	return alert
}
