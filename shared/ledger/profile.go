package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/screen/report"
	"github.com/freshet-data/freshet/shared/store"
)

// Profile is what some files were like. The holds compare a new delivery with those before it.
type Profile struct {
	Files, Deliveries int
	// Fill goes by the dotted path of a column. A column that is not there never had a value.
	Fill map[string]report.Level
	// Unknown names the fields that were ignored in any of the files, and Common those that all of them had.
	Unknown, Common []string
}

// ProfileOf returns that of one file.
func ProfileOf(fill map[string]report.Level, unknown []string) Profile {
	return Profile{Files: 1, Fill: fill, Unknown: unknown, Common: unknown}
}

// Level is how often they filled a column.
func (p Profile) Level(column string) report.Level { return cmp.Or(p.Fill[column], report.Never) }

// Plus returns the profile of both. A column is nearly always filled only if it is in each file.
func (p Profile) Plus(other Profile) Profile {
	if p.Files == 0 {
		return other
	} else if other.Files == 0 {
		return p
	}
	both := Profile{Files: p.Files + other.Files, Deliveries: p.Deliveries + other.Deliveries, Fill: map[string]report.Level{}}
	for _, fill := range []map[string]report.Level{p.Fill, other.Fill} {
		for column := range fill {
			if both.Fill[column] = p.Level(column); both.Fill[column] != other.Level(column) {
				both.Fill[column] = report.Sometimes
			}
		}
	}
	both.Unknown = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Unknown, other.Unknown))))
	both.Unknown = both.Unknown[:min(len(both.Unknown), keptUnknown)]
	both.Common = slices.DeleteFunc(slices.Clone(p.Common), func(field string) bool { return !slices.Contains(other.Common, field) })
	return both
}

// keptUnknown bounds those names, since some producers write a new one in every file.
const keptUnknown = 200

// Likeness is the same for files that have the same profile. It is never zero.
type Likeness uint64

// Likeness returns that of a file's profile.
func (p Profile) Likeness() Likeness {
	sum := digest(fmt.Sprintf("%q", p.Unknown), -1)
	for column, level := range p.Fill {
		sum += digest(column, int64(level))
	}
	return Likeness(sum | 1)
}

// Page holds the profiles of each day of a month, for one branch of a source.
type Page struct {
	// Through is the last batch that was added, which makes adding one again harmless.
	Through int64 `json:"through,omitempty"`
	// Columns names each once. The Fill of a group has a level for each, as far as it goes.
	Columns []string               `json:"columns"`
	Days    map[civil.Date]pageDay `json:"days"`
}

type pageDay struct {
	Deliveries int `json:"deliveries"`
	// Groups keeps unlike files apart, so that one which is retracted can be taken out again.
	Groups []likeFiles `json:"groups"`
}

// keptGroups bounds those of a day. Any further files share one group without a likeness.
const keptGroups = 16

// likeFiles counts files of one profile. In the page of a batch, a negative count takes files out.
type likeFiles struct {
	Likeness Likeness `json:"likeness,omitempty"`
	Files    int      `json:"files"`
	Fill     string   `json:"fill,omitempty"`
	Unknown  []string `json:"unknown,omitempty"`
}

// PageOf names the page that has a day of a branch.
func PageOf(branch string, day civil.Date) string {
	return fmt.Sprintf("%016x/%04d-%02d.json", digest(branch, 0), day.Year, day.Month)
}

// Profile returns that of a day, which is zero if it has had no delivery.
func (p Page) Profile(day civil.Date) (profile Profile) {
	for _, group := range p.Days[day].Groups {
		if group.Files > 0 {
			profile = profile.Plus(p.profileOf(group))
		}
	}
	profile.Deliveries = min(profile.Files, p.Days[day].Deliveries)
	return profile
}

func (p Page) profileOf(group likeFiles) Profile {
	profile := ProfileOf(make(map[string]report.Level, len(group.Fill)), group.Unknown)
	for i := range len(group.Fill) {
		profile.Fill[p.Columns[i]] = report.Level(group.Fill[i])
	}
	profile.Files = group.Files
	return profile
}

// With returns the page with one more delivery, whose files have these profiles.
func (p Page) With(day civil.Date, files ...Profile) Page {
	for _, file := range files {
		p = p.withFiles(day, file.Likeness(), file)
	}
	return p.withDeliveries(day, 1)
}

// Without returns the page with one file fewer.
func (p Page) Without(day civil.Date, likeness Likeness) Page {
	return p.withFiles(day, likeness, Profile{Files: -1})
}

// Plus returns the page with the changes of another.
func (p Page) Plus(changes Page) Page {
	for day, changed := range changes.Days {
		for _, group := range changed.Groups {
			p = p.withFiles(day, group.Likeness, changes.profileOf(group))
		}
		p = p.withDeliveries(day, changed.Deliveries)
	}
	return p
}

func (p Page) withFiles(day civil.Date, likeness Likeness, files Profile) Page {
	stored := p.Days[day]
	find := func(likeness Likeness) int {
		return slices.IndexFunc(stored.Groups, func(group likeFiles) bool { return group.Likeness == likeness })
	}
	if find(likeness) < 0 && files.Files > 0 && len(stored.Groups) >= keptGroups {
		likeness = 0
	}
	stored.Groups = slices.Clone(stored.Groups)
	if i := find(likeness); i >= 0 {
		known := p.profileOf(stored.Groups[i])
		if likeness == 0 {
			files = known.Plus(files)
		} else {
			known.Files += files.Files
			files = known
		}
		stored.Groups = slices.Delete(stored.Groups, i, i+1)
	}
	if files.Files != 0 {
		stored.Groups = append(stored.Groups, likeFiles{likeness, files.Files, p.encode(files), files.Unknown})
	}
	return p.withDay(day, stored)
}

// encode adds the profile's columns to the page, and returns its level for each of the page's.
func (p *Page) encode(profile Profile) string {
	if len(profile.Fill) == 0 {
		return ""
	}
	added := maps.Clone(profile.Fill)
	for _, column := range p.Columns {
		delete(added, column)
	}
	p.Columns = slices.Concat(p.Columns, slices.Sorted(maps.Keys(added)))
	fill := make([]byte, len(p.Columns))
	for i, column := range p.Columns {
		fill[i] = byte(profile.Level(column))
	}
	return string(fill)
}

func (p Page) withDeliveries(day civil.Date, more int) Page {
	stored := p.Days[day]
	stored.Deliveries += more
	return p.withDay(day, stored)
}

func (p Page) withDay(day civil.Date, changed pageDay) Page {
	days := map[civil.Date]pageDay{}
	maps.Copy(days, p.Days)
	days[day], p.Days = changed, days
	return p
}

// Pages are pages by name.
type Pages map[string]Page

func (b Book) profiles() store.Folder { return b.orders.In("profiles") }

// Page reads one, which is empty if it does not exist.
func (b Book) Page(ctx context.Context, name string) (Page, error) {
	page, _, err := store.Read[Page](ctx, b.profiles(), name)
	return page, err
}

// AddProfiles makes a batch's changes to the pages. An instance that stalled and comes late changes nothing.
func (b Book) AddProfiles(ctx context.Context, batch int64, changes Pages) error {
	return parallel.Each(ctx, slices.Collect(maps.Keys(changes)), func(ctx context.Context, _ int, name string) error {
		_, err := store.Update(ctx, b.profiles(), name, func(page *Page) bool {
			if page.Through >= batch {
				return false
			}
			*page = page.Plus(changes[name])
			page.Through = batch
			return true
		})
		return err
	})
}
