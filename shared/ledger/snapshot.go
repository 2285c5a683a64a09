package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
)

// Snapshot is the delivery whose files a table in latest mode holds, of one branch.
type Snapshot struct {
	Branch string     `json:"branch,omitempty"`
	Day    civil.Date `json:"day,omitzero"`
	// Time tells it from other deliveries of its day, if its folder's name has one.
	Time string `json:"time,omitempty"`
	// Digest covers the files, and Completer is the generation of the object that completed them.
	Digest    uint64 `json:"digest,omitempty"`
	Completer int64  `json:"completer,omitempty"`
	// Rows counts their good rows that `where` lets pass.
	Rows     int64 `json:"rows,omitempty"`
	Rejected int64 `json:"rejected,omitempty"`
}

// SnapshotOf is the delivery that a file is part of, with nothing else known of it.
func SnapshotOf(file landing.Placement) Snapshot {
	return Snapshot{Branch: file.Branch, Day: file.Day, Time: file.Time}
}

// Compare orders two deliveries of one branch, the older first.
func (s Snapshot) Compare(other Snapshot) int {
	return cmp.Or(s.Day.Compare(other.Day), strings.Compare(s.Time, other.Time))
}

// ID names the snapshot in an order to accept it.
func (s Snapshot) ID() string { return fmt.Sprint(s.Branch, s.Day, s.Time, "/", s.Digest) }

// Snapshots has one for each branch, in their order. A path without branches has the empty one.
type Snapshots []Snapshot

func (all Snapshots) find(branch string) (int, bool) {
	return slices.BinarySearchFunc(all, branch, func(s Snapshot, branch string) int { return strings.Compare(s.Branch, branch) })
}

// Of returns that of a branch, which has no day if there is none.
func (all Snapshots) Of(branch string) Snapshot {
	if i, found := all.find(branch); found {
		return all[i]
	}
	return Snapshot{Branch: branch}
}

// With returns them with another for its branch.
func (all Snapshots) With(s Snapshot) Snapshots {
	i, found := all.find(s.Branch)
	if found {
		return slices.Replace(slices.Clone(all), i, i+1, s)
	}
	return slices.Insert(slices.Clone(all), i, s)
}

// WithNewer is With, unless the branch has a newer one.
func (all Snapshots) WithNewer(s Snapshot) Snapshots {
	if s.Compare(all.Of(s.Branch)) < 0 {
		return all
	}
	return all.With(s)
}

// Outdates reports whether the file's branch has a newer delivery.
func (all Snapshots) Outdates(file landing.Placement) bool {
	return SnapshotOf(file).Compare(all.Of(file.Branch)) < 0
}

// Has reports whether the file is of its branch's delivery.
func (all Snapshots) Has(file landing.Placement) bool {
	return SnapshotOf(file).Compare(all.Of(file.Branch)) == 0
}

// Newest is the last day of any.
func (all Snapshots) Newest() (day civil.Date) {
	for _, each := range all {
		day = slices.MaxFunc([]civil.Date{day, each.Day}, civil.Date.Compare)
	}
	return day
}

// Rows sums up theirs.
func (all Snapshots) Rows() (rows int64) {
	for _, each := range all {
		rows += each.Rows
	}
	return rows
}

// Sizes keeps only the count of rows in each branch, by which a small snapshot is still held when the table is filled anew.
func (all Snapshots) Sizes() (sizes Snapshots) {
	for _, each := range all {
		sizes = append(sizes, Snapshot{Branch: each.Branch, Rows: each.Rows})
	}
	return sizes
}

// Outdates reports whether a file can no longer bear on the tables. A history takes every day.
func (s State) Outdates(file landing.Placement) bool {
	return s.History == nil && s.Snapshots.Outdates(file)
}

// HasSnapshotsOf reports whether the tables of both have the same ones.
func (s State) HasSnapshotsOf(other State) bool {
	return slices.Equal(s.Snapshots, other.Snapshots) && slices.Equal(s.RecordedDays, other.RecordedDays)
}

// IsSupersededBy reports whether each of its snapshots has a newer one among the others, so that all the stored rows would go anyway.
func (s State) IsSupersededBy(others Snapshots) bool {
	stays := func(own Snapshot) bool { return own.Compare(others.Of(own.Branch)) >= 0 }
	return s.History == nil && !s.Snapshots.Newest().IsZero() && !slices.ContainsFunc(s.Snapshots, stays)
}

// DigestOf identifies a set of generations.
func DigestOf(files []landing.File) uint64 {
	var sum uint64
	for _, file := range files {
		sum += digest(file.Name, file.Generation)
	}
	return sum
}
