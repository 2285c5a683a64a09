package mart

import (
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/sqltext"
)

// This file finds when a result goes out of date though none of its inputs has changed.

// findClockReads notes the zones whose date the SQL may read. A time can be turned into a date
// anywhere in the query, so for one of those every zone in sight counts.
func (t *Template) findClockReads(pipeline *time.Location) {
	readsTime := false
	for rest := range t.tokens.All() {
		switch token, call := rest[0], rest.At(1); {
		case token.Is("CURRENT_DATE") && (!call.Is("(") || len(call.Inner) == 0):
			t.zones = append(t.zones, time.UTC)
		case token.Is("CURRENT_DATE") && len(call.Inner) == 1 && zoneOf(call.Inner[0]) != nil:
			t.zones = append(t.zones, zoneOf(call.Inner[0]))
		case token.Is("CURRENT_DATE", "CURRENT_DATETIME", "CURRENT_TIME", "CURRENT_TIMESTAMP"):
			readsTime = true
		case rest.StartsWith("EXECUTE", "IMMEDIATE"), token.Is("CALL") && call.IsName() && (call.Kind == sqltext.Name || rest.At(2).Is(".", "-")):
			t.zones = append(t.zones, time.UTC) // What these read is out of sight.
		}
	}
	if !readsTime {
		return
	}
	t.zones = append(t.zones, time.UTC, pipeline)
	for rest := range t.tokens.All() {
		if zone := zoneOf(rest[0]); zone != nil {
			t.zones = append(t.zones, zone)
		}
	}
}

// zoneOf returns nil unless the token is a literal such as 'Asia/Tokyo' or '+09:00'.
func zoneOf(token sqltext.Token) *time.Location {
	name := token.Unquoted()
	if token.Kind != sqltext.String || name == "" || name == "Local" {
		return nil
	}
	for _, layout := range []string{"-07:00", "-07"} {
		if at, err := time.Parse(layout, name); err == nil {
			_, offset := at.Zone()
			return time.FixedZone(name, offset)
		}
	}
	zone, _ := time.LoadLocation(name) // Most strings name no zone.
	return zone
}

func (n *Node) zones(task Task) []*time.Location {
	var zones []*time.Location
	for _, t := range n.templates() {
		if (t == n.Query) == (task == BuildTask) {
			zones = append(zones, t.zones...)
		}
	}
	return zones
}

// Daily reports whether the task is due on each new day, whatever its inputs do.
func (n *Node) Daily(task Task) bool {
	return len(n.zones(task)) > 0 || task == BuildTask && n.Is(config.SnapshotMart)
}

// nextMidnight returns the first in any of the zones, or zero if there are none.
func nextMidnight(now time.Time, zones []*time.Location) time.Time {
	var first time.Time
	for _, zone := range zones {
		midnight := civil.DateOf(now.In(zone)).AddDays(1).In(zone).UTC()
		if !midnight.After(now) { // Summer time skips this midnight.
			midnight = midnight.Add(time.Hour)
		}
		if first.IsZero() || midnight.Before(first) {
			first = midnight
		}
	}
	return first
}

// expired reports whether the attempt read a date that has passed.
func (a Attempt) expired(now time.Time) bool { return !a.Expires.IsZero() && !now.Before(a.Expires) }
