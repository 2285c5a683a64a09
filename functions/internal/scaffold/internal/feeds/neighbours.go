package feeds

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/landing"
)

// This file judges feeds whose names differ in words: as copies of another, as parts of one, or as tables of their own.

var copyWord = regexp.MustCompile(`(?i)^(latest|current|last|newest|copy|backup|bak|old|tmp)$`)

func (f Feed) isDated() bool { return strings.Contains(f.pattern(), dateMark) }

// isCopyOf reports whether it has the columns and the name of a feed, but with a word such as latest added or the date left out.
func (f Feed) isCopyOf(other Feed) bool {
	if recurs := f.isDated() && len(f.Objects) > 1; recurs || f.pattern() == other.pattern() || f.Envelope != "" || !other.isKnown() || !f.isLike(other.Content) {
		return false
	}
	own, theirs := wordsOf(f.pattern()), wordsOf(other.pattern())
	rest := slices.DeleteFunc(slices.Clone(own), func(token string) bool { return copyWord.MatchString(token) && !slices.Contains(theirs, token) })
	isMarked, lacksDate := len(rest) < len(own), !f.isDated() && other.isDated() && len(f.Objects) == 1 && len(other.Objects) > 1
	isNamedAlike := !slices.ContainsFunc(rest, func(token string) bool { return !slices.Contains(theirs, token) })
	return (isMarked || lacksDate) && isNamedAlike
}

var copyNumber = regexp.MustCompile(` ?\(\d+\)| - Copy| copy`)

// isSecondCopy reports whether it is another object packed, or a day's file as a browser names it when it is saved again.
func isSecondCopy(name string, all []landing.Object) bool {
	first := packing.ReplaceAllString(name, "")
	if first == name && strings.ContainsAny(name, " (") && DateInName.MatchString(name) {
		first = copyNumber.ReplaceAllString(name, "")
	}
	if first == name {
		return false
	}
	_, exists := Find(all, first)
	return exists
}

// joinNeighbours takes the feeds of each kind of folder in turn.
func joinNeighbours(all []Feed) (joined []Feed) {
	for _, neighbours := range groupBy(all, func(f Feed) string { return folderPattern(f.pattern()) }) {
		recurs := slices.ContainsFunc(neighbours, func(f Feed) bool { return len(f.Objects) > 1 || strings.Contains(path.Base(f.pattern()), dateMark) })
		isOneFolder := len(groupBy(neighbours, func(f Feed) string { return path.Dir(f.pattern()) })) == 1
		if areAlike(neighbours) && isOneFolder && (!recurs || neighbours[0].Envelope != "") {
			joined = append(joined, join(neighbours))
			continue
		}
		slices.SortStableFunc(neighbours, func(a, b Feed) int { return len(b.Objects) - len(a.Objects) })
		first := len(joined)
		for _, feed := range neighbours {
			if i := slices.IndexFunc(joined[first:], feed.isOddFileOf); i >= 0 {
				joined[first+i] = join([]Feed{joined[first+i], feed})
			} else {
				joined = append(joined, feed)
			}
		}
	}
	return joined
}

// isOddFileOf reports whether it is one file with the columns and the first word of a feed, as sales_feb.csv is beside sales_jan.csv.
func (f Feed) isOddFileOf(other Feed) bool {
	own, theirs := wordsOf(path.Base(f.pattern())), wordsOf(path.Base(other.pattern()))
	return len(f.Objects) == 1 && f.equals(other.Content) && path.Dir(f.pattern()) == path.Dir(other.pattern()) &&
		len(own) > 0 && len(theirs) > 0 && own[0] == theirs[0] && !slices.Equal(wordsOf(loosePattern(f.pattern())), wordsOf(loosePattern(other.pattern())))
}

// Folder is the start that all its names share, up to the first level that is part of a layout.
func (f Feed) Folder() string {
	folder, _ := SplitPrefix(f.Objects[0].Name)
	for !strings.HasPrefix(f.Objects[len(f.Objects)-1].Name, folder) {
		folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
	}
	return folder
}

// SplitPrefix cuts an object's name before the first level that looks like part of a layout.
func SplitPrefix(name string) (prefix, rest string) {
	for rest = name; ; {
		folder, deeper, isFolder := strings.Cut(rest, "/")
		if at := SplitDate.FindStringIndex(rest); !isFolder || at != nil && at[0] == 0 || varies(folder) {
			return prefix, rest
		}
		prefix, rest = prefix+folder+"/", deeper
	}
}

func varies(folder string) bool {
	return strings.Contains(folder, "=") || DateInName.MatchString(folder) || uuid.MatchString(folder) || strings.Trim(folder, "0123456789") == ""
}

// Names gives each feed one from the words that tell it from the others. It is empty for a feed that has no such word.
func Names(all []Feed) []string {
	words, folders := make([][]string, len(all)), make([]string, len(all))
	for i, feed := range all {
		words[i], folders[i] = wordsOf(feed.pattern()), feed.Folder()
		for _, pattern := range feed.patterns[1:] {
			words[i] = slices.DeleteFunc(words[i], func(token string) bool { return !slices.Contains(wordsOf(pattern), token) })
		}
	}
	names := make([]string, len(all))
	for i, folder := range folders {
		var neighbours [][]string
		for j, other := range folders {
			if j != i && strings.HasPrefix(other, folder) {
				neighbours = append(neighbours, words[j])
			}
		}
		if names[i] = path.Base("/" + folder); len(neighbours) > 0 || folder == "" {
			above := min(len(words[i]), len(wordsOf(folder)))
			names[i] = strings.Join(distinctive(words[i][above:], above, neighbours), "_")
		}
	}
	return names
}

// distinctive drops the first words that all neighbours have in the same places, counted from an offset, and words that come twice.
func distinctive(own []string, offset int, neighbours [][]string) (kept []string) {
	for ; len(own) > 1 && len(neighbours) > 0; own, offset = own[1:], offset+1 {
		if slices.ContainsFunc(neighbours, func(theirs []string) bool { return len(theirs) <= offset+1 || theirs[offset] != own[0] }) {
			break
		}
	}
	for _, token := range own {
		if !slices.Contains(kept, token) && (len(kept) == 0 || len(token) > len("eu") && !fileWord.MatchString(token)) {
			kept = append(kept, token)
		}
	}
	return kept
}

var fileWord = regexp.MustCompile(`(?i)^(data|export|dump|file|output|\d+)$`)
