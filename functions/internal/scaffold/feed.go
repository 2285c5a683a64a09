package scaffold

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/feeds"
	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/meaning"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// This file lays out one feed, and chooses the deliveries that stand for it.

type feed struct {
	feeds.Feed
	name string
	// rivals has one name, below its folder, of each other feed that lies there.
	rivals []string

	// layout is a source with only the settings that place its names, and the columns that those fill.
	layout config.Source
	days   []civil.Date
	// sampled are spread over the history of one branch, oldest first. Others are a few files of other branches.
	sampled []delivery
	others  []landing.Object
}

func (f *feed) isShared() bool { return len(f.rivals) > 0 }

// delivery is the files of one day, or one file where names have no day.
type delivery struct {
	files []landing.Object
	// follows is as in meaning.Delivery, and isPartial says that it has more files.
	follows, isPartial bool
}

// The bounds of a feed's sample.
const (
	sampledBytes                     = 8 << 20
	fewestDeliveries, mostDeliveries = 4, 40
	filesOfDelivery                  = 32
	otherBranches                    = 3
)

// anyColumn makes a source valid before its columns are known.
var anyColumn = schema.Schema{{Name: "any_column", Type: schema.String}}

func (s *survey) layOut(f *feed) error {
	f.layout = config.Source{Prefix: s.Prefix + f.Folder(), Layout: config.Hive}
	switch {
	case s.IsLoneFile:
		f.sampled = []delivery{{files: f.Objects}}
		return nil
	case f.Envelope == config.DMS && !strings.Contains(strings.TrimPrefix(f.Objects[len(f.Objects)-1].Name, f.Folder()), "/"): // A full load has no day in its name.
		f.layout.Layout = config.Flat
	default:
		newTree(f).apply(&f.layout)
	}
	trial := Draft{Source: f.layout}
	trial.Source.Columns.Fields = f.layout.Columns.Fields.Union(anyColumn)
	_, source, err := trial.resolve()
	if err != nil {
		return err
	}
	branches := deliveriesOf(f.Objects, func(o landing.Object) ledger.Snapshot {
		match := source.ReadName(s.Prefix + o.Name)
		if day := match.Day; !day.IsZero() || s.Store.HasTimes {
			f.days = append(f.days, cmp.Or(day, civil.DateOf(o.Uploaded)))
		}
		if !source.Dated() {
			match.Time = o.Name
		}
		return ledger.Snapshot{Branch: match.Branch, Day: match.Day, Time: match.Time}
	})
	slices.SortFunc(f.days, civil.Date.Compare)
	f.days, f.sampled = slices.Compact(f.days), spread(branches[0])
	for _, branch := range branches[1:min(len(branches), 1+otherBranches)] {
		f.others = append(f.others, branch[len(branch)-1].files[0])
	}
	return nil
}

// deliveriesOf returns those of each branch in order, the longest branch first.
func deliveriesOf(objects []landing.Object, place func(landing.Object) ledger.Snapshot) (branches [][]delivery) {
	files, byBranch := map[ledger.Snapshot][]landing.Object{}, map[string][]delivery{}
	for _, object := range objects {
		of := place(object)
		files[of] = append(files[of], object)
	}
	for _, of := range slices.SortedFunc(maps.Keys(files), ledger.Snapshot.Compare) {
		byBranch[of.Branch] = append(byBranch[of.Branch], delivery{files: files[of]})
	}
	for _, branch := range slices.Sorted(maps.Keys(byBranch)) {
		branches = append(branches, byBranch[branch])
	}
	slices.SortStableFunc(branches, func(a, b []delivery) int { return len(b) - len(a) })
	return branches
}

// spread picks pairs of neighbours from the first delivery to the last, and fewer the larger they are.
func spread(all []delivery) (picked []delivery) {
	const perFile = 32 << 10 // What a request is worth.
	size := int64(1)
	for _, file := range all[len(all)-1].files[:min(len(all[len(all)-1].files), filesOfDelivery)] {
		size += file.Size + perFile
	}
	pairs := min(max(int(sampledBytes/size), fewestDeliveries), mostDeliveries) / 2
	isPicked := map[int]bool{}
	for pair := range pairs {
		first := pair * max(0, len(all)-2) / (pairs - 1)
		isPicked[first], isPicked[first+1] = true, true
	}
	for i, d := range all {
		if isPicked[i] {
			d.follows, d.isPartial, d.files = isPicked[i-1], len(d.files) > filesOfDelivery, d.files[:min(len(d.files), filesOfDelivery)]
			picked = append(picked, d)
		}
	}
	return picked
}

// samples lists the files that are read, the newest last. Each is named as it lands.
func (s *survey) samples(f *feed) (samples []guess.Sample) {
	for _, object := range f.others {
		samples = append(samples, s.Store.sample(object, s.Prefix+object.Name, meaning.MaxRows/(1+otherBranches)))
	}
	for _, d := range f.sampled {
		samples = append(samples, s.samplesOf(d)...)
	}
	return samples
}

func (s *survey) samplesOf(d delivery) (samples []guess.Sample) {
	for _, object := range d.files {
		if s.IsLoneFile {
			return []guess.Sample{s.Store.sample(object, s.Prefix+"dt=2000-01-01/"+object.Name, 0)}
		}
		samples = append(samples, s.Store.sample(object, s.Prefix+object.Name, meaning.MaxRows/len(d.files)))
	}
	return samples
}

// tablesOf looks for a shared change feed's tables in every sample, and for a workbook's sheets in the newest.
func (s *survey) tablesOf(f *feed) (tables []*table) {
	err := s.layOut(f)
	for _, sample := range slices.Backward(s.samples(f)) {
		found, unreadable := guess.Tables(sample, s.Reading)
		for _, each := range found {
			if each.Envelope.Kind == f.Envelope && !slices.ContainsFunc(tables, func(t *table) bool { return t.Table.Name == each.Name }) {
				tables = append(tables, &table{Table: each, feed: f})
			}
		}
		if err = cmp.Or(err, unreadable); len(tables) > 0 && tables[0].Envelope.Table == "" {
			break
		}
	}
	if len(tables) == 0 {
		return []*table{{feed: f, err: cmp.Or(err, guess.ErrNoFields)}}
	}
	slices.SortStableFunc(tables, func(a, b *table) int { return strings.Compare(a.Envelope.Table, b.Envelope.Table) })
	return tables
}
