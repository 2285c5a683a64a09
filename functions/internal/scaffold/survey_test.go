package scaffold

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
)

// daily has a file for each of three days, under a name with DAY in it. The content gets the day's number.
func (all files) daily(name string, content func(day int) string) files {
	for day := 1; day <= 3; day++ {
		all[strings.ReplaceAll(name, "DAY", fmt.Sprintf("2026-10-%02d", day))] = content(day)
	}
	return all
}

func same(content string) func(int) string { return func(int) string { return content } }

// lines writes a row for each id from first to last.
func lines(header string, first, last int, row func(id int) string) string {
	for id := first; id <= last; id++ {
		header += "\n" + row(id)
	}
	return header + "\n"
}

func TestObjectsAreSortedIntoFeeds(t *testing.T) {
	const ab, cd = "a,b\n1,x\n", "c,d\n1,x\n"
	for name, c := range map[string]struct {
		all  files
		want string
	}{
		"tables in a day's folder":  {files{}.daily("dt=DAY/genre.csv", same(ab)).daily("dt=DAY/media.csv", same(ab)), "genre 3, media 3"},
		"folders of tables":         {files{}.daily("orders/DAY/part-00000.csv", same(ab)).daily("order_items/DAY/part-00000.csv", same(ab)), "order_items 3, orders 3"},
		"one name starts the other": {files{}.daily("db_order_DAY.csv", same(ab)).daily("db_order_items_DAY.csv", same(cd)), "order 3, order_items 3"},
		"a key names the table": {files{}.daily("dt=DAY/table=one/region=eu/a", same(ab)).daily("dt=DAY/table=one/region=us/a", same(ab)).daily("dt=DAY/table=two/region=eu/a", same(cd)),
			"one 6, two 3"},
		"numbered tables":               {files{}.daily("DAY/t01.csv", same(ab)).daily("DAY/t02.csv", same(cd)), "t01 3, t02 3"},
		"numbered parts":                {files{}.daily("DAY/x_1.csv", same(ab)).daily("DAY/x_2.csv", same(ab)), "feed 6"},
		"a new column":                  {files{"x_2026-10-04.csv.gz": "a,b,c\n1,x,y\n"}.daily("x_DAY.csv", same(ab)), "feed 4"},
		"one file a table":              {files{"orders.csv": ab, "users.csv": cd, "sales_jan.csv": "e\n1\n", "sales_feb.csv": "e\n2\n"}, "orders 1, sales 2, users 1"},
		"tables that sound like strays": {files{}.daily("DAY/licenses.csv", same(ab)).daily("DAY/price.csv", same(cd)).daily("DAY/last_price.csv", same(cd)), "last_price 3, licenses 3, price 3"},
		"second copies":                 {files{"x_2026-10-01.csv.gz": ab, "x_2026-10-02 (1).csv": ab}.daily("x_DAY.csv", same(ab)), "feed 3, passed over 2"},
		"strays": {files{"x_latest.csv": ab, "x.csv": ab, "latest/x.csv": ab, "README.md": "", "_SUCCESS": "", "old.xls": "\xd0\xcf\x11\xe0", "none.json": ""}.daily("x_DAY.csv", same(ab)),
			"feed 3, passed over 5, unreadable 2"},
	} {
		d := draft(t, Request{Mode: config.Append}, c.all.write(t))
		var got []string
		for _, each := range d.Drafts {
			got = append(got, fmt.Sprint(each.Source.Name, " ", len(each.Objects)))
		}
		slices.Sort(got)
		for i, others := range [][]Others{d.PassedOver, d.Unreadable} {
			var objects []string
			for _, each := range others {
				objects = append(objects, each.Objects...)
			}
			if len(objects) > 0 {
				got = append(got, fmt.Sprint([]string{"passed over ", "unreadable "}[i], len(objects)))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s, in %s", name, got, c.want, d.text)
		}
	}
}

func TestWhatDeliveriesMean(t *testing.T) {
	const daily = "dt=DAY/a.csv"
	named := func(id int) string { return fmt.Sprint(id, ",n", id) }
	for name, c := range map[string]struct {
		name    string
		content func(day int) string
		want    string
	}{
		"a dump that loses and gains rows": {daily, func(day int) string { return lines("id,name", day, 20+day, named) }, `path: "dt={dt}/a.csv" ... mode: latest ... !key: ... !allow`},
		"a dump that is unchanged":         {daily, same("id,name\n1,a\n2,b\n"), "mode: latest ... allow_identical: true"},
		"a dump with the time of its export": {daily, func(day int) string {
			return lines("id,exported_at", 1, 9, func(id int) string { return fmt.Sprintf("%d,2026-10-0%d 02:00:00", id, day) })
		}, " mode: latest"},
		"events": {daily, func(day int) string { return lines("id,name", 10*day, 10*day+9, named) }, "STRING} mode: append ... partition_by: dt"},
		"a series": {daily, func(day int) string {
			return lines("day,region_code,cases", 1, 21, func(id int) string { return fmt.Sprintf("2026-10-0%d,%d,%d", day, id, id*day) })
		}, "INT64} mode: append ... !key"},
		"deltas": {daily, func(day int) string {
			return lines("id,status,created,updated_at", 5*day, 5*day+7, func(id int) string { return fmt.Sprintf("%d,s%d,2026-01-01,2026-10-0%[2]d 09:00:%02[1]d", id, day) })
		}, "mode: merge ... key: [id] ... order_by: [updated_at]"},
		"a window": {daily, func(day int) string {
			return lines("day,shop_id,n", 2*day, 2*day+39, func(id int) string { return fmt.Sprintf("2026-09-%02d,%d,5", id/2, id%2) })
		}, "mode: merge ... key: [day, shop_id] ... partition_by: day"},
		"purchases of the same customers": {daily, func(day int) string {
			return lines("user_id,country,at", 3*day, 3*day+5, func(id int) string { return fmt.Sprintf("%d,DE,2026-10-0%d 09:00:%02[1]d", id, day) })
		}, "# mode: append"},
		"ids that number the lines": {daily, func(day int) string {
			return lines("id,v", 1, 16>>day, func(id int) string { return fmt.Sprint(id, ",", day) })
		}, "# mode: append"},
		"a window that does not move each day": {daily, func(day int) string {
			return lines("id,booked", 1+2*(day/3), 20+day, func(id int) string { return fmt.Sprintf("%d,2026-09-%02d", 100+id, 1+id/2) })
		}, "mode: merge ... key: [id]"},
		"a dump that happens to lose its least recently changed row": {daily, func(day int) string {
			return lines("id,updated_at", 1+day/3, 9+day, func(id int) string { return fmt.Sprintf("%d,2026-09-%02d", 100+id, id) })
		}, " mode: latest"},
		"the same purchase again": {daily, func(day int) string {
			return lines("customer_id,product", 7*day, 7*day+9, func(id int) string { return fmt.Sprint(id, ",tea") })
		}, "# mode: append"},
		"a row that changes twice in a day": {daily, func(day int) string {
			return lines("id,status,updated_at", 10*day, 10*day+15, func(n int) string { return fmt.Sprintf("%d,s%d,2026-10-0%d 09:00:%02[2]d", n/2, n, day) })
		}, "mode: merge ... key: [id] ... order_by: [updated_at]"},
		"a dump with a time in its name": {"x_DAYT0300.csv", same("id,name\n1,a\n"), `path: "x_{dt}T{time}.csv" ... mode: latest ... !no_marker`},
		"a dump in parts":                {"dt=DAY/000000000000.csv", same("id,name\n1,a\n"), "mode: latest ... allow: [no_marker]"},
	} {
		t.Run(name, func(t *testing.T) {
			d := draft(t, Request{}, files{}.daily(c.name, c.content).write(t))
			d.expectToLoadWhole(t)
			if expectAll(t, d.text, c.want); (len(d.Doubts) > 0) != strings.HasPrefix(c.want, "#") {
				t.Errorf("the doubts are %v", d.Doubts)
			}
		})
	}
}

func TestWhatSeveralFilesOfADayMean(t *testing.T) {
	dump := func(int, int) string { return "id,name\n1,a\n2,b\n" }
	deltas := func(day, piece int) string {
		return lines("id,updated_at", 10*day+5*piece, 10*day+5*piece+7, func(id int) string { return fmt.Sprintf("%d,2026-10-0%d 0%d:00:00", id, day, piece) })
	}
	for _, c := range []struct {
		first, second string
		content       func(day, piece int) string
		want          string
	}{
		{"x_DAYT0000.csv", "x_DAYT1200.csv", dump, `path: "x_{dt}T{time}.csv" ... mode: latest`},
		{"DAY/x_0000.csv", "DAY/x_1200.csv", dump, `path: "{dt}/x_{time}.csv" ... mode: latest`},
		{"dt=DAY/hr=00/x.csv", "dt=DAY/hr=12/x.csv", dump, `path: "dt={dt}/hr={time}/x.csv" ... !name: hr ... mode: latest`},
		{"DAY/x_1.csv", "DAY/x_2.csv", dump, "repeat each other"},
		{"dt=DAY/hr=00/x.csv", "dt=DAY/hr=12/x.csv", deltas, "mode: merge ... key: [id]"},
		{"x_eu_DAY.csv", "x_us_DAY.csv", func(day, _ int) string { return deltas(day/2, day%2) }, `path: "x_{branch}_{dt}.csv" ... key: [branch, id]`},
		{"DAY/x-000000000000.csv", "DAY/x-000000000001.csv", func(day, piece int) string {
			return lines("id,name", 1, 9, func(n int) string { return fmt.Sprint(2*n+(piece+n*day/3)%2, ",a") })
		}, "!{time} ... mode: latest ... no_marker"},
	} {
		all := files{}.daily(c.first, func(day int) string { return c.content(day, 0) }).daily(c.second, func(day int) string { return c.content(day, 1) })
		expectAll(t, draft(t, Request{}, all.write(t)).text, c.want)
	}
}

func TestDailyFiguresStayInDoubtUnlessTheyAreADatabases(t *testing.T) {
	all := files{}.daily("DAY/users.csv", same("id,a\n1,x\n")).daily("DAY/shops.csv", same("id,b\n1,x\n")).
		daily("DAY/sales.csv", func(day int) string { return fmt.Sprint("shop_id,units\n7,", day, "\n") })
	if d := draft(t, Request{}, all.write(t)); d.config.Sources["sales"].Mode != config.Append || len(d.Doubts) != 1 {
		t.Errorf("the doubts are %v, in %s", d.Doubts, d.text)
	}
	for _, name := range []string{"items", "staff", "towns"} {
		all.daily("DAY/"+name+".csv", same("id,"+name+"\n1,x\n"))
	}
	if d := draft(t, Request{}, all.write(t)); d.config.Sources["sales"].Mode != config.Latest || len(d.Doubts) > 0 {
		t.Errorf("the doubts are %v, in %s", d.Doubts, d.text)
	}
}

func TestAFeedThatAnotherSourceTakesIsReported(t *testing.T) {
	all := files{}.daily("dt=DAY/orders.csv", func(day int) string { return fmt.Sprint("id,amount\n", day, ",1\n") })
	first := draft(t, Request{}, all.write(t))
	store, err := LocalStore(all.daily("dt=DAY/refunds.csv", same("id,amount,reason\n1,1,x\n")).write(t))
	if err != nil {
		t.Fatal(err)
	}
	again, err := Survey(Request{Store: store, Prefix: "raw/", Existing: first.config})
	if err != nil || len(again.Unreadable) != 1 || !strings.Contains(again.Unreadable[0].Reason, `set its exclude to "refunds.csv"`) {
		t.Errorf("got %+v, error %v", again, err)
	}
}

func TestSparksOutputIsMirrored(t *testing.T) {
	all := files{"_SUCCESS": ""}.daily("day=DAY/part-00000-246b5a6a-89c6-4f8b-844f-3ab3c6a9e1f8.c000.csv", same("id,v\n1,a\n"))
	expectAll(t, draft(t, Request{}, all.write(t)).text, `path: "day={dt}/*" complete_when: _SUCCESS ... mode: mirror`)
}

func TestTheTablesOfADumpLearnFromEachOther(t *testing.T) {
	all := files{}.daily("DAY/a.tsv", same("id\tv\tday\n1\t\\N\t31/01/2026\n2\t\\N\t01/01/2026\n")).daily("DAY/bees.tsv", same("x\tday\n1\t01/02/2026\n")).
		daily("DAY/empty.tsv", same("p\tq\n")).daily("DAY/stock.tsv", func(day int) string { return fmt.Sprint("id\tlevel\nx\t", day, "\n") })
	d := draft(t, Request{}, all.write(t))
	for _, source := range d.config.SourceList() {
		if source.Mode != config.Latest || !source.AllowIdentical || source.Escape != config.Backslash || len(d.Doubts) > 0 {
			t.Errorf("%s in %s, with %v", source.Name, d.text, d.Doubts)
		}
	}
	expectAll(t, d.text, "defaults: prefix: raw/ ... format: tsv escape: backslash ... {name: x, type: INT64} - {name: day, type: DATE}")
}

func TestEachTableOfAChangeFeedGetsASource(t *testing.T) {
	change := func(table, rest string) string {
		return fmt.Sprintf(`{"action":"I","lsn":"0/1","schema":"public","table":%q,"columns":[{"name":"a","value":1},{"name":"user_id","value":2.50}]%s}`+"\n", table, rest)
	}
	all := files{"cdc/1.json": change("lines", `,"pk":[{"name":"a"},{"name":"user_id"}]`), "cdc/2.json": change("users", "") + change("other", ""),
		"dms/LOAD00000001.csv": "2026-10-01 08:00:00.000000,1,bolt\n", "dms/20261001-090000123.csv": "U,2026-10-01 08:59:00.000000,1,nut\n"}
	d := draft(t, Request{}, all.write(t))
	d.expectToLoadWhole(t)
	expectAll(t, d.text, "table: public.lines} # the files hold a database's changes key: [a, user_id] ... table: public.users} # the files hold a database's changes key: [user_id] ... "+
		"format: csv columns: - {name: column_1, type: INT64} - {name: column_2, type: STRING} envelope: dms")
	if len(d.Doubts) != 2 || d.Doubts[0].Sources[0] != "other" {
		t.Errorf("the doubts are %v", d.Doubts)
	}
}

func TestRunAgainOnlyNewFeedsAreDrafted(t *testing.T) {
	all := files{}.daily("DAY/orders.csv", same("a\n1\n")).daily("DAY/users.csv", same("b\n1\n"))
	first := draft(t, Request{}, all.write(t))
	again := draft(t, Request{Existing: first.config}, all.daily("DAY/items.csv", same("c\n1\n")).write(t))
	if len(again.Drafts) != 1 || again.Drafts[0].Source.Name != "items" || again.Known["orders"] != 3 {
		t.Errorf("got %+v", again.Result)
	}
}

func TestModeAndKeySettleIt(t *testing.T) {
	folder := files{}.daily("DAY/a.csv", same("id,v\n1,a\n")).write(t)
	expectAll(t, draft(t, Request{Mode: config.Merge, Key: []string{"v"}}, folder).text, "mode: merge # as --mode says key: [v]")
	expectAll(t, draft(t, Request{Key: []string{"v"}}, folder, "2026-10-01/a.csv").text, "mode: merge # as --key says key: [v]")
}

// manyObjects has 30 tables in 100,000 objects, and counts the bytes that are read of them.
func manyObjects(read *atomic.Int64) Store {
	content := func(name string) string {
		return lines("id,"+name[:8], 1, 50, func(id int) string { return fmt.Sprint(id, ",", name[12:]) })
	}
	store := Store{read: func(object landing.Object, buffer []byte, offset int64) error {
		read.Add(int64(copy(buffer, content(object.Name)[offset:])))
		return nil
	}}
	for i := range 100_000 {
		name := fmt.Sprintf("tablex%c%c/dt=%s/part-%05d.csv", 'a'+i/3334/26, 'a'+i/3334%26, civil.Date{Year: 2024, Month: 1, Day: 1}.AddDays(i%3334/4), i%3334%4)
		store.Objects = append(store.Objects, landing.Object{Name: name, Size: int64(len(content(name)))})
	}
	return store
}

// BenchmarkSurvey says what share of 100,000 objects is read.
func BenchmarkSurvey(b *testing.B) {
	var read atomic.Int64
	store := manyObjects(&read)
	for b.Loop() {
		if result, err := Survey(Request{Store: store}); err != nil || len(result.Drafts) != 30 {
			b.Fatal(len(result.Drafts), err)
		}
	}
	b.ReportMetric(float64(read.Load())/float64(b.N)/float64(store.Objects[0].Size), "object-reads")
}
