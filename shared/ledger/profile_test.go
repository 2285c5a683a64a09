package ledger_test

import (
	"fmt"
	"slices"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/screen/report"
)

func TestAPageForgetsAFileAndStaysBounded(t *testing.T) {
	day := civil.Date{Year: 2026, Month: 10, Day: 9}
	full := ledger.ProfileOf(map[string]report.Level{"v": report.NearlyAlways}, []string{"x"})
	renamed := ledger.ProfileOf(map[string]report.Level{"v": report.Never}, []string{"w", "x"})
	page := ledger.Page{}.Plus(ledger.Page{}.With(day, full, full)).Plus(ledger.Page{}.With(day, renamed))
	if got := page.Profile(day); got.Files != 3 || got.Deliveries != 2 || got.Level("v") != report.Sometimes || fmt.Sprint(got.Unknown, got.Common) != "[w x] [x]" {
		t.Errorf("with both kinds of file the profile is %+v", got)
	}
	page = page.Plus(ledger.Page{}.Without(day, renamed.Likeness()))
	if got := page.Profile(day); got.Files != 2 || got.Level("v") != report.NearlyAlways || !slices.Equal(got.Unknown, full.Unknown) {
		t.Errorf("without the renamed one the profile is %+v", got)
	}
	for i := range 100 {
		page = page.With(day, ledger.ProfileOf(full.Fill, []string{fmt.Sprint(i)}))
	}
	if got := page.Profile(day); got.Files != 102 || len(got.Unknown) != 101 || len(page.Days[day].Groups) > 17 {
		t.Errorf("%d groups hold %d files and %d fields", len(page.Days[day].Groups), got.Files, len(got.Unknown))
	}
}
