package config

import (
	"fmt"
	"slices"
)

// Change is one thing that new settings do to a source.
type Change struct {
	// Stopper is the key that changed, if stored rows are wrong under the new settings. The source then stops until it is rebuilt.
	Stopper string
	// Description gives the reason if the source stops, and otherwise says what Merge will do.
	Description string
}

// Changes lists those that stop the source first.
type Changes []Change

// Stopping returns the reasons for which the source stops.
func (cs Changes) Stopping() []string {
	var reasons []string
	for _, c := range cs {
		if c.Stopper != "" {
			reasons = append(reasons, c.Description)
		}
	}
	return reasons
}

func stop(setting, format string, args ...any) Change {
	return Change{setting, fmt.Sprintf(format, args...)}
}

// Diff says what happens to a source whose table was filled under one configuration when it gets another.
// Merge, which has only the stored Basis, calls Basis.Diff as this does. Neither compares the table's columns.
func Diff(before, after *Source) Changes {
	changes := before.Basis().Diff(before.LakeColumns(nil).Paths(), after)
	if before.LakeID != after.LakeID {
		changes = append(changes, stop("table", "the lake table changed from %s to %s", before.LakeID, after.LakeID))
	}
	if before.Fingerprint() != after.Fingerprint() {
		changes = append(changes, Change{Description: "screen pending files again; rows that are merged stay as they are until a reload or a rebuild"})
	}
	if keys := changedSettings(changesFiles, before, after); len(keys) > 0 {
		changes = append(changes, Change{Description: describeOtherFiles(after, keys)})
	}
	if len(changedSettings(changesHistory, before, after)) > 0 {
		changes = append(changes, Change{Description: describeHistory(before, after)})
	}
	if before.Keep != after.Keep {
		changes = append(changes, Change{Description: describeKeep(before, after)})
	}
	return changes
}

func describeOtherFiles(after *Source, keys []string) string {
	description := "merge the files that it now takes, old ones too"
	if after.Mode.Promise().Deletion != RowsGo {
		return description
	}
	if slices.Contains(keys, "exclude") {
		description += ", and delete the rows of those that it now excludes"
	}
	if keys[0] != "exclude" {
		description += "; it stops until it is rebuilt if the new " + keys[0] + " leaves out a merged file that is still in the bucket"
	}
	return description
}

func describeHistory(before, after *Source) string {
	switch {
	case !before.KeepHistory && before.InParts():
		return "create its history from its table of changes"
	case !before.KeepHistory:
		return "create its history, and read every landed file again to fill it"
	case !after.KeepHistory:
		return "stop keeping its history; that table stays as it is"
	}
	return "work its history out again"
}
