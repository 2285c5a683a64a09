package ledger

import (
	"slices"
	"time"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Status is what became of a generation.
type Status string

// The statuses.
const (
	Merged     Status = "merged"
	Refused    Status = "refused"
	Superseded Status = "superseded" // replaced or deleted before its turn
	Held       Status = "held"       // screened and kept, until someone answers or the hold no longer applies
	Adopted    Status = "adopted"    // already in the table when Freshet took it over
	Retracted  Status = "retracted"  // taken back, and never to be loaded
)

// Version is a generation that is done.
type Version struct {
	Generation int64     `json:"generation"`
	Uploaded   time.Time `json:"uploaded"`
	Status     Status    `json:"fate"`
	Batch      int64     `json:"batch"`
	// At is the time of that batch. It is zero in what format version 1 wrote.
	At    time.Time `json:"at,omitzero"`
	JobID string    `json:"job_id,omitempty"`
	Rows  int64     `json:"rows,omitempty"`
	// LetGo counts those that had expired or were erased when it was read.
	LetGo int64 `json:"let_go,omitempty"`
	// Content tells its bytes from those of other files. It is zero if they are not known.
	Content uint64 `json:"content,omitempty"`
	// Taught is set if its profile is part of what is usual.
	Taught Likeness `json:"taught,omitempty"`
	// OpenErrors counts its unresolved error records.
	OpenErrors int64 `json:"open_errors,omitempty"`
	// RejectedLines is the screen's digest of their lines.
	RejectedLines uint64   `json:"rejected_lines,omitempty"`
	Reasons       []string `json:"reasons,omitempty"`
	Unknown       []string `json:"unknown,omitempty"`
	Absent        []string `json:"absent,omitempty"`
	Replay        int      `json:"replay,omitempty"`
	Counts        Counts   `json:"counts,omitzero"`
	// Region is where its rows lie in a table with a key.
	Region schema.Region `json:"partitions,omitzero"`
	// Fingerprint is that of the configuration that read it.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Discounted says why it did not count as a delivery of new data.
	Discounted string `json:"discounted,omitempty"`
	// IsUnread says that its day had expired, so that its rows were not even counted.
	IsUnread bool `json:"unread,omitempty"`
	// Reread is the last batch that wrote its rows again, for a repair or a refill.
	Reread int64 `json:"reread,omitempty"`
	// Due says why format version 1 was about to merge it again. Nothing else sets it.
	Due string `json:"reload,omitempty"`
	// Misread is what the Source table must leave out. It is nil if the screen has not judged that.
	Misread *report.Misreading `json:"misread,omitempty"`
}

// Object identifies the version of the named object.
func (v Version) Object(name string) landing.Object {
	return landing.Object{Name: name, Generation: v.Generation, Uploaded: v.Uploaded}
}

// Stands reports whether the generation is neither refused, held nor retracted.
func (v Version) Stands() bool {
	return v.Status != Refused && v.Status != Held && v.Status != Retracted
}

// HadRows reports whether it had any that were not rejected.
func (v Version) HadRows() bool { return v.Rows+v.LetGo > 0 }

// IsCounted reports whether Counts say what became of its rows.
func (v Version) IsCounted() bool {
	return v.Status != Adopted && v.Status != Held && v.Status != Retracted && !v.IsUnread
}

// Record is what is known of one object name.
type Record struct {
	// Versions holds the generations that are done, oldest first.
	Versions []Version `json:"versions,omitempty"`
	// Stored lists the generations whose rows may be in a table without a key, and Region says where.
	Stored []int64       `json:"holds,omitempty"`
	Region schema.Region `json:"partitions,omitzero"`
	// Forgot says that generations with rows have been dropped from Versions, to keep it short.
	Forgot bool `json:"forgot,omitempty"`
	// Branch is that of the object's name, if its path has branches.
	Branch string `json:"branch,omitempty"`
	// Missing is when a mirror first found the object gone from a folder that may be in mid-rewrite.
	Missing time.Time `json:"missing,omitzero"`
	// Deleted says that a mirror has let the object's rows go.
	Deleted bool `json:"deleted,omitempty"`
}

// keptVersions bounds the record of an object that is overwritten all the time.
const keptVersions = 20

// Version finds a generation.
func (r Record) Version(generation int64) (Version, bool) {
	i := slices.IndexFunc(r.Versions, func(v Version) bool { return v.Generation == generation })
	if i < 0 {
		return Version{}, false
	}
	return r.Versions[i], true
}

// Current returns the newest generation that stands.
func (r Record) Current() (Version, bool) {
	for _, v := range slices.Backward(r.Versions) {
		if v.Stands() {
			return v, true
		}
	}
	return Version{}, false
}

// HasOpenErrors reports whether any of its generations has unresolved error records.
func (r Record) HasOpenErrors() bool {
	return slices.ContainsFunc(r.Versions, func(v Version) bool { return v.OpenErrors > 0 })
}

// With returns the record with a version added or replaced.
func (r Record) With(version Version) Record {
	if version.Status == Retracted {
		version.Misread = &report.Misreading{File: report.IsRetracted}
	}
	r.Versions = append(r.Without(version.Generation).Versions, version)
	slices.SortFunc(r.Versions, func(a, b Version) int { return a.Object("").Compare(b.Object("")) })
	current, _ := r.Current()
	surplus := len(r.Versions) - keptVersions
	r.Versions = slices.DeleteFunc(r.Versions, func(v Version) bool {
		surplus--
		needed := v.OpenErrors > 0 || v.Status == Retracted || v.Status == Held || v.Generation == current.Generation || v.Generation == version.Generation
		if surplus < 0 || needed {
			return false
		}
		r.Forgot = r.Forgot || v.Status == Merged && v.Rows > 0
		return true
	})
	return r
}

// Without returns the record as if it had never known a generation.
func (r Record) Without(generation int64) Record {
	r.Versions = slices.DeleteFunc(slices.Clone(r.Versions), func(v Version) bool { return v.Generation == generation })
	return r
}
