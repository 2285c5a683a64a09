package scaffold

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold/internal/meaning"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
)

// This file compares a table's deliveries: day by day, and also piece by piece, as each hour's folder or each file may be one.

var hourName = regexp.MustCompile(`(?i)^(hour|hr|hh|h)$`)

// hourColumn returns the one that a folder fills with the hour, or "".
func (f *feed) hourColumn() string {
	if i := slices.IndexFunc(f.layout.Columns.Fields, func(c schema.Field) bool { return hourName.MatchString(c.Name) }); i >= 0 {
		return f.layout.Columns.Fields[i].Name
	}
	return ""
}

// pieceOf returns the same for the files of a day that surely belong together.
func (f *feed) pieceOf(source *config.Source, name string) string {
	hour := f.hourColumn()
	belowDay := slices.DeleteFunc(source.Template().Columns(), func(column string) bool {
		return column == hour || slices.Contains(source.Template().BranchParts(), column)
	})
	switch {
	case len(belowDay) > 0:
		return ""
	case hour != "" || sparkPart.MatchString(name):
		return path.Dir(name)
	}
	return name
}

func (s *survey) compare(t *table, source *config.Source) error {
	var days, pieces []*meaning.Delivery
	start := func(all []*meaning.Delivery, follows bool, without ...string) []*meaning.Delivery {
		d := meaning.NewDelivery(meaning.Columns(source, without...), source.FileColumns(nil))
		d.Follows = follows
		return append(all, d)
	}
	timed := t.feed.timedPath()
	for _, sampled := range t.feed.sampled {
		days = start(days, sampled.follows)
		samples := s.samplesOf(sampled)
		for i, sample := range samples {
			if i == 0 || t.feed.pieceOf(source, sample.Name) != t.feed.pieceOf(source, samples[i-1].Name) {
				// Shards of two days share a few rows by chance, so only a time links the days.
				pieces = start(pieces, i > 0 || sampled.follows && t.feed.namesClocks(), t.feed.hourColumn())
			}
			day, piece := days[len(days)-1], pieces[len(pieces)-1]
			summary, err := sample.Screen(source, io.MultiWriter(day, piece), io.Discard)
			if err := t.Proof.add(sample.Name, summary, err); err != nil {
				return err
			}
			isCut := sample.MaxRecords > 0 && summary.Rows >= int64(sample.MaxRecords)
			day.EndFile(isCut || sampled.isPartial)
			piece.EndFile(isCut)
		}
	}
	names := []string{t.Source.Name, strings.Trim(tableName.FindString(path.Base(t.feed.Objects[0].Name)), "_")}
	t.verdict, t.timedPath = meaning.Judge(names, days), when(t.feed.namesClocks(), timed)
	if len(pieces) == len(days) {
		return nil
	}
	switch byPiece := meaning.Judge(names, pieces); {
	case byPiece.Mode == config.Latest && timed != "":
		t.verdict, t.timedPath = byPiece, timed
	case byPiece.Mode == config.Latest:
		t.verdict, t.timedPath = byPiece.Unordered("the files of a day repeat each other, and no time in their names says which is the newest"), ""
	case byPiece.Mode == config.Merge && !byPiece.InDoubt && t.verdict.Mode != config.Latest:
		t.verdict = byPiece
	default:
		t.timedPath = ""
	}
	return nil
}
