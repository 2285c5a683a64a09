// Package landing decides what each object in the landing bucket is to a source.
package landing

import (
	"fmt"
	"hash/fnv"
	"path"
	"strings"

	"cloud.google.com/go/civil"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/internal/pathtemplate"
)

// Verdict is what an object's name makes it.
type Verdict int

// The verdicts.
const (
	Foreign    Verdict = iota // outside the prefix, or not matched
	SystemFile                // left behind by a writer; holds no data
	Misplaced                 // meant for the source, but at a wrong path
	Admitted
)

// Placement is a verdict with what follows from it.
type Placement struct {
	Verdict Verdict
	// Day is the date that the name gives, whatever the verdict.
	Day civil.Date
	// Folder is the start of the name up to the end of that date. Without a date, it is the prefix.
	Folder string
	// Branch is what varies before the date, if anything does.
	Branch string
	// Time tells the folders of one day apart, if their names go on with a time.
	Time string
	// Completes says that the object is one that complete_when names.
	Completes bool
	// Excluded says that exclude passes it over.
	Excluded bool
	// Reason gives the cause and the way out for an object that is not admitted.
	Reason string
}

// Place judges an object's name for one source of the pipeline. An object that another source
// admits is never misplaced, so prefixes may nest.
func Place(cfg *config.Config, source *config.Source, name string) Placement {
	placement := place(source, name)
	if placement.Verdict != Misplaced {
		return placement
	}
	for _, other := range cfg.SourceList() {
		if place(other, name).Verdict == Admitted {
			placement.Verdict, placement.Reason = Foreign, "it belongs to source "+other.Name
			break
		}
	}
	return placement
}

func place(source *config.Source, name string) Placement {
	relative, under := strings.CutPrefix(name, source.Prefix)
	if !under {
		return Placement{Reason: "it is outside the prefix " + source.Prefix}
	}
	template := source.Template()
	match := template.Match(relative)
	p := Placement{Verdict: Admitted, Day: match.Day, Folder: source.Prefix + match.Stem, Branch: match.Branch, Time: match.Time}
	switch {
	case source.Completes(path.Base(relative)):
		p.Verdict, p.Completes, p.Reason = SystemFile, true, "it says that a folder is complete"
	case isSystemFile(relative, source.Path != ""):
		p.Verdict, p.Reason = SystemFile, "it is a marker or a temporary file"
	case source.Match != "" && !Matches(source.Match, relative):
		p.Verdict, p.Reason = Foreign, "its name does not match "+source.Match
	case source.Exclude != "" && Matches(source.Exclude, relative):
		p.Verdict, p.Excluded, p.Reason = Foreign, true, "its name matches exclude: "+source.Exclude
	case match.Misfit != "":
		p.Verdict, p.Reason = Misplaced, template.Advice(source.Prefix, relative, match)
	}
	return p
}

// HoldsData reports whether a member of a zip archive is to be read, by its name there.
func HoldsData(source *config.Source, member string) bool {
	excluded := source.Exclude != "" && Matches(source.Exclude, member)
	return !excluded && !strings.HasSuffix(member, "/") && !isSystemFile(path.Clean(member), false)
}

// Matches applies a pattern without a slash to the file's own name, and any other to its whole
// path below the prefix.
func Matches(pattern, relative string) bool {
	if !strings.Contains(pattern, "/") {
		relative = path.Base(relative)
	}
	return doublestar.MatchUnvalidated(pattern, relative)
}

// isSystemFile goes by what Hadoop passes over. With keys, a folder that holds a value is never such a one.
func isSystemFile(relative string, withKeys bool) bool {
	folders, file := path.Split(relative)
	for folder := range strings.SplitSeq(folders, "/") {
		holdsValue := withKeys && (strings.Contains(folder, "=") || folder == pathtemplate.HiveNull)
		if (strings.HasPrefix(folder, "_") || strings.HasPrefix(folder, ".")) && !holdsValue {
			return true
		}
	}
	return file == "" || file[0] == '.' || strings.HasSuffix(file, "_$folder$") ||
		file[0] == '_' && !strings.Contains(file, ".") // _SUCCESS, _metadata, _committed_123
}

// flatShards bounds the size of a ledger shard where there are no folders to shard by.
const flatShards = 16

// Shard names the part of the ledger that records an admitted object.
func Shard(name string, day civil.Date) string {
	if !day.IsZero() {
		return "dt=" + day.String()
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return fmt.Sprintf("flat-%02d", hash.Sum32()%flatShards)
}
