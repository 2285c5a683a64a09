package sourcetable

import (
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/landing"
)

// maxURIs is BigQuery's limit for one external table.
const maxURIs = 10_000

// patterns are a table's URIs without the bucket: object names with at most one wildcard.
type patterns []string

func matches(pattern, name string) bool {
	head, tail, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == name
	}
	rest, ok := strings.CutPrefix(name, head)
	return ok && strings.HasSuffix(rest, tail)
}

func (ps patterns) cover(name string) bool {
	return slices.ContainsFunc(ps, func(pattern string) bool { return matches(pattern, name) })
}

func otherwiseCompressed(name string) bool {
	return slices.Contains([]string{".zst", ".zstd", ".bz2", ".zip"}, strings.ToLower(path.Ext(name)))
}

// folderPatterns selects a folder's readable files and nothing else, with one wildcard if it can.
func folderPatterns(folder string, files []landing.File, chosen selection) patterns {
	var wanted, others []string
	for _, file := range files {
		if chosen.reads(file) {
			wanted = append(wanted, file.Name)
		} else {
			others = append(others, file.Name)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	if len(wanted) == 1 && wanted[0] == folder && !strings.Contains(folder, "*") { // The day is in the file's own name.
		return wanted
	}
	stem := commonPrefix(wanted[0], wanted[len(wanted)-1])
	for _, pattern := range []string{folder + "*", folder + "*" + path.Ext(wanted[0]), stem + "*"} {
		selects := func(name string) bool { return matches(pattern, name) }
		misses := func(name string) bool { return !selects(name) }
		if strings.Count(pattern, "*") == 1 && !slices.ContainsFunc(others, selects) && !slices.ContainsFunc(wanted, misses) {
			return patterns{pattern}
		}
	}
	// A star in an exact name would be read as a wildcard.
	return slices.DeleteFunc(wanted, func(name string) bool { return strings.Contains(name, "*") })
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return strings.ToValidUTF8(a[:n], "")
}

// revise replaces the patterns of the listed spans with what the listings call for.
// Past BigQuery's limit, the oldest folders are left out.
func (t Table) revise(current patterns, listings []landing.Listing, chosen selection) patterns {
	revised := slices.Clone(current)
	for _, listing := range listings {
		revised = slices.DeleteFunc(revised, listing.Span.Has)
		folders := map[string][]landing.File{}
		for _, file := range listing.Files {
			folders[file.Folder] = append(folders[file.Folder], file)
		}
		for folder, files := range folders {
			revised = append(revised, folderPatterns(folder, files, chosen)...)
		}
	}
	slices.Sort(revised)
	revised = slices.Compact(revised)
	if len(revised) > maxURIs {
		days := map[string]civil.Date{}
		for _, pattern := range revised {
			days[pattern] = landing.Place(t.landing.Config, t.source, pattern).Day
		}
		slices.SortStableFunc(revised, func(a, b string) int { return days[a].Compare(days[b]) })
		revised = slices.Sorted(slices.Values(revised[len(revised)-maxURIs:]))
	}
	return revised
}
