package sourcetable

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/phrase"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Omission is a file or a column that the table leaves out, because it could not show the lake's values.
type Omission struct{ Name, Why string }

// selection decides what the table reads. A column that most files misread is left out.
// Any other misreading costs only its file, so that one odd file takes no column from a query.
type selection struct {
	source *config.Source
	// columns are the declared and added ones that the table shows.
	columns schema.Schema
	omitted []Omission
	gzip    bool
	// misread is by the name of the file.
	misread map[string]report.Misreading
}

func newSelection(source *config.Source, added schema.Schema, counts ledger.MisreadCounts) selection {
	s := selection{source: source}
	byPosition := source.Format.HasCells() && !source.HasHeader()
	for _, f := range source.FileColumns(added).Without(source.FromPath) {
		switch misread := counts.Columns[f.Name]; {
		case !f.Stored(), !byPosition && len(shown(schema.Schema{f}.AsInFiles())) == 0:
		case !byPosition && 2*misread.Files > counts.Judged-counts.Whole:
			s.omitted = append(s.omitted, Omission{f.Name, "in most files it " + misread.Why.Explain()})
		default:
			s.columns = append(s.columns, f)
		}
	}
	return s
}

// whyUnreadable says why no table of these columns could read an admitted file, or is empty.
func (s selection) whyUnreadable(name string) string {
	m := s.misread[name]
	switch {
	case m.File != "":
		return m.File.Explain()
	case otherwiseCompressed(name):
		return report.OddCompression.Explain()
	case strings.Contains(name, "//"):
		return "BigQuery cannot address a name with //"
	case m.BadRows > s.source.SourceBadRecords, m.BadRows > 0 && s.source.Format == config.Parquet:
		return "it has " + phrase.Counted(m.BadRows, "bad row") + ", on which a query could fail"
	}
	for _, column := range slices.Sorted(maps.Keys(m.Columns)) {
		if s.columns.Index(column) >= 0 {
			return "its column " + column + " " + m.Columns[column].Explain()
		}
	}
	return ""
}

// whyLeftOut is whyUnreadable for a table that has its compression.
func (s selection) whyLeftOut(name string) string {
	switch why := s.whyUnreadable(name); {
	case why != "" || s.gzipped(name) == s.gzip:
		return why
	case s.gzip:
		return "a table has one compression, and this one reads gzip files"
	}
	return "a table has one compression, and this one reads files that are not compressed"
}

// gzipped goes by the name. Parquet's compression lies inside its files.
func (s selection) gzipped(name string) bool {
	return strings.HasSuffix(name, ".gz") && s.source.Format != config.Parquet
}

func (s selection) isCandidate(file landing.File) bool {
	return file.Verdict == landing.Admitted && s.whyUnreadable(file.Name) == ""
}

func (s selection) reads(file landing.File) bool {
	return file.Verdict == landing.Admitted && s.whyLeftOut(file.Name) == ""
}

// leftOut lists the admitted files that a table with these URIs does not read.
func (s selection) leftOut(listings landing.Listings, uris patterns) []Omission {
	var omitted []Omission
	for _, file := range listings.All().With(landing.Admitted) {
		why := s.whyLeftOut(file.Name)
		if why == "" && strings.Contains(file.Name, "*") && !uris.cover(file.Name) {
			why = "BigQuery would take the * in its name for a wildcard"
		}
		if why != "" {
			omitted = append(omitted, Omission{file.Name, why})
		}
	}
	return omitted
}

// Knowing returns the table for a caller that has the source's state, which spares reading it to find that nothing differs.
func (t Table) Knowing(state ledger.State) Table {
	t.state = &state
	return t
}

// lakeState describes the lake table, as a rebuild's ledger has only some of the files.
func (t Table) lakeState(ctx context.Context) (state ledger.State, err error) {
	if t.state != nil {
		state = *t.state
	} else {
		state, err = t.book.State(ctx)
	}
	return state.Lake(), err
}

// misreadings looks the listed files up in the ledger, and before a write also among those that wait.
func (t Table) misreadings(ctx context.Context, state ledger.State, listings landing.Listings) (found map[string]report.Misreading, err error) {
	files := listings.All().With(landing.Admitted)
	found = map[string]report.Misreading{}
	var waiting []ledger.Marker
	if t.writing && len(files) > 0 { // Markers come first, since a file moves from them to the ledger.
		if waiting, err = t.waiting(ctx, files); err != nil {
			return nil, err
		}
	}
	if state.Misread.Odd > 0 {
		if found, err = t.book.Ledger(state.Epoch).Misreadings(ctx, files); err != nil {
			return nil, err
		}
	}
	for _, file := range waiting {
		found[file.Name] = file.Misread
	}
	return found, nil
}

func (t Table) waiting(ctx context.Context, files []landing.File) ([]ledger.Marker, error) {
	markers, err := t.book.MarkerKeys(ctx, 0)
	if err != nil || len(markers) == 0 {
		return nil, err
	}
	listed := map[string]bool{}
	for _, file := range files {
		listed[ledger.MarkerKey(file, 0)] = true
	}
	return t.book.ReadMarkers(ctx, slices.DeleteFunc(markers, func(marker string) bool { return !listed[marker] }))
}

// Explain says what the table leaves out of one admitted file. It is empty if that is nothing, or the source can have no table.
func (t Table) Explain(ctx context.Context, name string, m report.Misreading) (string, error) {
	stored, err := t.warehouse.Table(ctx, t.source.SourceID)
	if err != nil || isForeign(stored) {
		return "", err
	}
	s, _, err := t.selection(ctx)
	if err != nil || t.unreadable(s) != "" {
		return "", err
	}
	s.misread, s.gzip = map[string]report.Misreading{name: m}, isGzip(stored) || stored == nil && s.gzipped(name)
	return s.explain(name), nil
}

// Remark is Explain from the ledger alone, which does not know the table's compression.
func Remark(source *config.Source, columns schema.Schema, counts ledger.MisreadCounts, file ledger.Screened) string {
	s := newSelection(source, columns, counts)
	if (Table{parts: &parts{source: source}}).unreadable(s) != "" {
		return ""
	}
	s.misread, s.gzip = map[string]report.Misreading{file.Name: file.Misread}, s.gzipped(file.Name)
	return s.explain(file.Name)
}

func (s selection) explain(name string) string {
	if why := s.whyLeftOut(name); why != "" {
		return fmt.Sprintf("the Source table leaves out %q, because %s", name, why)
	}
	if len(s.omitted) > 0 {
		return fmt.Sprintf("the Source table leaves out column %s, because %s", s.omitted[0].Name, s.omitted[0].Why)
	}
	return ""
}

func (t Table) selection(ctx context.Context) (selection, ledger.State, error) {
	added, err := t.book.Added(ctx)
	if err != nil {
		return selection{}, ledger.State{}, err
	}
	state, err := t.lakeState(ctx)
	return newSelection(t.source, added, state.Misread), state, err
}
