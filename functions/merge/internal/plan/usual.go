package plan

import (
	"cmp"
	"slices"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/merge/internal/hold"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// This file learns what is usual from the deliveries that pass, and looks it up for the next.

// usualReach is how many days back earlier deliveries are looked for. It has room for seven monthly ones.
const usualReach = 250

// Lessons are what some deliveries add to the usual.
type Lessons struct {
	Pages ledger.Pages
	// Taught goes by the id of each file.
	Taught map[string]ledger.Likeness
}

// NewLessons returns none.
func NewLessons() Lessons { return Lessons{ledger.Pages{}, map[string]ledger.Likeness{}} }

// pageOf returns where a file's profile is filed.
func (s Setup) pageOf(file landing.File) (page string, day civil.Date) {
	return ledger.PageOf(file.Branch, s.DayOf(file)), s.DayOf(file)
}

// profileOf goes by the live rows, once BigQuery has counted those.
func (f *Facts) profileOf(file ledger.BatchFile) ledger.Profile {
	fill := cmp.Or(f.CountOf(file).Fill, file.Fill)
	if fill == "" || f.CountOf(file).Live == 0 {
		return ledger.Profile{}
	}
	if f.levels[fill] == nil {
		f.levels[fill] = fill.Levels(f.Source)
	}
	return ledger.ProfileOf(f.levels[fill], file.Unknown)
}

// taught returns what either ledger says that the generation has added to the usual.
func (f *Facts) taught(at ledger.Place, generation int64) ledger.Likeness {
	own, _ := f.Shards.Record(at).Version(generation)
	lake, _ := f.LakeShards.Record(at).Version(generation)
	return cmp.Or(own.Taught, lake.Taught)
}

// teaches reports whether a file that passes adds to the usual. One that may have only deletes does not, unless BigQuery has counted its live rows.
func (f *Facts) teaches(file ledger.BatchFile, profile ledger.Profile) bool {
	columns := f.Source.LackedByDeletes()
	mayBeAllDeletes := len(columns) > 0 && f.counted(file.Marker) == nil &&
		!slices.ContainsFunc(columns, func(column string) bool { return profile.Level(column) != report.Never })
	return profile.Files > 0 && !mayBeAllDeletes && f.taught(file.Place(), file.Generation) == 0
}

// Learn adds what a delivery has to teach to the lessons.
func (f *Facts) Learn(lessons Lessons, d Delivery) {
	var profiles []ledger.Profile
	for _, file := range d.Files {
		if profile := f.profileOf(file); f.teaches(file, profile) {
			profiles, lessons.Taught[file.ID()] = append(profiles, profile), profile.Likeness()
		}
	}
	if len(profiles) > 0 {
		page, day := f.pageOf(f.Place(d.Files[0].Object))
		lessons.Pages[page] = lessons.Pages[page].With(day, profiles...)
	}
}

// unlearn takes a retracted generation out of the usual.
func (d *Draft) unlearn(name string, version ledger.Version) {
	if version.Taught == 0 {
		return
	} else if d.Batch.Profiles == nil {
		d.Batch.Profiles = ledger.Pages{}
	}
	page, day := d.pageOf(d.Place(version.Object(name)))
	d.Batch.Profiles[page] = d.Batch.Profiles[page].Without(day, version.Taught)
}

// usual sums up whole days, from the delivery's own back, until they have enough deliveries and one is of an earlier day.
// So a kind of file that comes every day is usual, however many others come between.
func (j *Judge) usual(d Delivery) (usual ledger.Profile) {
	first := j.Place(d.Files[0].Object)
	day, hasEarlierDay := j.DayOf(first), false
	for back := 0; back <= usualReach && (usual.Deliveries < hold.UsualDeliveries || !hasEarlierDay); back++ {
		at := day.AddDays(-back)
		name := ledger.PageOf(first.Branch, at)
		page, known := j.Pages[name]
		if !known {
			j.pages = append(j.pages, name, ledger.PageOf(first.Branch, at.AddDays(-at.Day)))
			break
		}
		profile := page.Profile(at).Plus(j.passed.Pages[name].Profile(at))
		usual, hasEarlierDay = usual.Plus(profile), hasEarlierDay || back > 0 && profile.Deliveries > 0
	}
	return usual
}
