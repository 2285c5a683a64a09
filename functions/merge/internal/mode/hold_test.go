package mode_test

import (
	"fmt"
	"testing"

	"github.com/freshet-data/freshet/functions/merge/internal/plan"
	"github.com/freshet-data/freshet/functions/merge/internal/plan/plantest"
	"github.com/freshet-data/freshet/shared/ledger"
)

var (
	many      = plantest.Rows(100, 0)
	blank     = plantest.Filled("aa-")
	renamed   = plantest.Renamed("w")
	sameBytes = plantest.Bytes(7)
)

func bothNames(s *ledger.Screened) { s.Unknown = []string{"w"} }

// forgetUsual leaves the records as an earlier release did.
func forgetUsual(w *plantest.World) {
	w.Pages, w.State.Unprofiled = ledger.Pages{}, true
	for _, record := range w.Shards.All() {
		record.Versions[0].Taught = 0
	}
}

// week merges a full file on each of the first seven days.
func week(w *plantest.World) {
	for day := 1; day <= 7; day++ {
		w.Merge(fmt.Sprint(day, "/a"), many)
	}
}

// holdCase is what happens to a source, the steps of the call that follows, and what is held then.
type holdCase struct {
	name, settings string
	given          func(*plantest.World)
	steps, held    string
}

func checkHolds(t *testing.T, cases []holdCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			w := plantest.Running(t, c.settings)
			c.given(w)
			if w.Expect(c.steps); w.Held() != c.held {
				t.Errorf("it holds %q, want %q", w.Held(), c.held)
			}
			w.Goal = plan.BacklogOnly
			w.Expect("") // A sweep then has nothing to do, and runs no query.
		})
	}
}

func TestWhichFilesAreHeld(t *testing.T) {
	const regions = "path: 'region=*/dt={dt}/*', key: id"
	afterWeek := func(shorts string, contents ...plantest.Content) func(*plantest.World) {
		return func(w *plantest.World) { week(w); w.Upload(shorts, contents...) }
	}
	checkHolds(t, []holdCase{
		{"tomorrow", keyed, func(w *plantest.World) { w.Upload("10/a") }, "merge 10/a", ""},
		{"after tomorrow", keyed, func(w *plantest.World) { w.Upload("11/a 9/a") }, "merge 11/a:held 9/a", "future_day 11/a:1"},
		{"a future day outranks nothing without a key", appending, func(w *plantest.World) { w.Upload("dt=2062-01-01/a") }, "merge dt=2062-01-01/a", ""},

		{"a renamed column", appending, afterWeek("8/a 9/a", renamed), "merge 9/a:held 8/a:held", "renamed_column 8/a:2"},
		{"a longer array is no new name", appending, afterWeek("8/a", plantest.Renamed("items[]")), "merge 8/a", ""},
		{"one that is blank as well", keyed, afterWeek("8/a", many, renamed), "merge 8/a:held", "renamed_column 8/a:1"},
		{"in a late file", keyed, func(w *plantest.World) { w.Merge("1/a 9/a"); w.Upload("2/a", renamed) }, "merge 2/a:held", "renamed_column 2/a:1"},
		{"before any other", keyed, func(w *plantest.World) { w.Merge("9/a"); w.Upload("2/a", renamed) }, "merge 2/a", ""},
		{"pending together", keyed, func(w *plantest.World) { w.Upload("9/a", renamed); w.Upload("8/a") }, "merge 9/a:held 8/a", "renamed_column 9/a:1"},
		{"after a file that had both names", keyed, func(w *plantest.World) {
			week(w)
			w.Merge("8/a", bothNames)
			w.Upload("9/a", renamed)
		}, "merge 9/a:held", "renamed_column 9/a:1"},
		{"beside a field that every file has", keyed, func(w *plantest.World) { w.Merge("7/a 8/a", bothNames); w.Upload("9/a", renamed) }, "merge 9/a", ""},
		{"beside a column that is no longer declared", keyed, func(w *plantest.World) {
			w.Merge("8/a")
			w.Upload("9/a", plantest.Renamed("day"))
		}, "merge 9/a", ""},
		{"in a table that was filled without learning the usual", keyed, func(w *plantest.World) {
			week(w)
			forgetUsual(w)
			w.Upload("8/a", many, blank)
		}, "Study, schema, merge 8/a:held", "blank_column 8/a:1"},
		{"whose files have gone", keyed, func(w *plantest.World) {
			w.Merge("7/a")
			forgetUsual(w)
			w.Delete("7/a")
			w.Upload("8/a", renamed)
		}, "Study, schema, merge 8/a:held", "renamed_column 8/a:1"},
		{"allowed", keyed + ", allow: [renamed_column]", afterWeek("8/a", renamed), "merge 8/a", ""},
		{"after one whose rows were all filtered", keyed + ", where: id > 0", func(w *plantest.World) {
			w.Merge("7/a")
			w.Counts["8/a"] = ledger.Counted{}
			w.Merge("8/a", renamed)
			w.Upload("9/a", renamed)
		}, "CountRows, merge 9/a:held", "renamed_column 9/a:1"},
		{"in another branch", regions, func(w *plantest.World) {
			w.Merge("region=a/dt=2026-10-01/a")
			w.Upload("region=b/dt=2026-10-02/a", renamed)
		}, "merge region=b/dt=2026-10-02/a", ""},
		{"its folder goes with it", keyed + ", complete_when: _SUCCESS", func(w *plantest.World) {
			w.Merge("1/a 1/_SUCCESS")
			w.Upload("2/a 2/_SUCCESS")
			w.Upload("2/b", renamed)
		}, "merge 2/a:held 2/b:held", "renamed_column 2/:2"},

		{"a blank column", keyed, afterWeek("8/a", many, blank), "merge 8/a:held", "blank_column 8/a:1"},
		{"in 19 rows", keyed, afterWeek("8/a", plantest.Rows(19, 0), blank), "merge 8/a", ""},
		{"after six deliveries", keyed, func(w *plantest.World) { w.Merge("1/a 2/a 3/a 4/a 5/a 6/a"); w.Upload("8/a", many, blank) }, "merge 8/a", ""},
		{"that one file of each day leaves blank", keyed, func(w *plantest.World) {
			w.Merge("1/z", many, blank)
			w.Merge("2/a 2/b 2/c 2/d 2/e 2/f 2/g")
			w.Upload("2/z", many, blank)
		}, "merge 2/z", ""},
		{"in deletes", keyed + ", delete_when: day IS NULL", func(w *plantest.World) {
			afterWeek("8/a", many, blank)(w)
			w.Counts["8/a"] = ledger.Counted{Passing: 100, Live: 19}
		}, "CountRows, merge 8/a", ""},
		{"in rows that pass where", keyed + ", where: id > 0", afterWeek("8/a", many, blank), "CountRows, merge 8/a:held", "blank_column 8/a:1"},
		{"beside filtered rows that have it", keyed + ", where: id > 0", func(w *plantest.World) {
			afterWeek("8/a", many)(w)
			w.Counts["8/a"] = ledger.Counted{Passing: 20, Live: 20, Fill: "aa-"}
		}, "CountRows, merge 8/a:held", "blank_column 8/a:1"},
		{"beside deletes that have it", keyed + ", delete_when: day IS NULL", func(w *plantest.World) {
			afterWeek("8/a", many, plantest.Filled("aas"))(w)
			w.Counts["8/a"] = ledger.Counted{Passing: 100, Live: 99, Fill: "aa-"}
		}, "CountRows, merge 8/a:held", "blank_column 8/a:1"},
		{"in a feed of mostly deletes", keyed + ", delete_when: day IS NULL", func(w *plantest.World) {
			for day := 1; day <= 7; day++ {
				w.Counts[fmt.Sprint(day, "/a")] = ledger.Counted{Passing: 100, Live: 30, Fill: "aaa"}
				w.Merge(fmt.Sprint(day, "/a"), many, plantest.Filled("ass"))
			}
			w.Upload("8/a", many, blank)
		}, "CountRows, merge 8/a:held", "blank_column 8/a:1"},
		{"after a few deletes", keyed + ", delete_when: day IS NULL", func(w *plantest.World) {
			week(w)
			w.Merge("8/a", blank)
			w.Upload("9/a", many, blank)
		}, "CountRows, merge 9/a:held", "blank_column 9/a:1"},

		{"a repeat", appending, func(w *plantest.World) { w.Merge("9/a", sameBytes); w.Upload("9/b 8/b", sameBytes) }, "merge 9/b:held 8/b", "repeated_file 9/b:1"},
		{"both pending", appending, func(w *plantest.World) { w.Upload("9/a 9/b#2", sameBytes) }, "merge 9/a 9/b#2:held", "repeated_file 9/b:1"},
		{"both in one folder", appending + ", complete_when: _SUCCESS", func(w *plantest.World) { w.Upload("9/a 9/b#2 9/_SUCCESS#3", sameBytes) },
			"merge 9/a:held 9/b#2:held", "repeated_file 9/:2"},
		{"under its own name", appending, func(w *plantest.World) { w.Merge("9/a", sameBytes); w.Upload("9/a#2", sameBytes) }, "merge 9/a#2", ""},
		{"without days", appending + ", layout: flat", func(w *plantest.World) { w.Merge("a", sameBytes); w.Upload("b", sameBytes) }, "merge b:held", "repeated_file b:1"},
		{"allow_identical", appending + ", allow_identical: true", func(w *plantest.World) { w.Upload("9/a 9/b", sameBytes) }, "merge 9/a 9/b", ""},

		{"a folder that was written again", appending, func(w *plantest.World) {
			w.Merge("9/a 9/b")
			w.Delete("9/a")
			w.Delete("9/b")
			w.Upload("9/c 8/c")
		}, "merge 9/c:held 8/c", "rewritten_folder 9/c:1"},
		{"that has one of its files", appending, func(w *plantest.World) { w.Merge("9/a 9/b"); w.Delete("9/a"); w.Upload("9/c") }, "merge 9/c", ""},
	})
}

func TestHowAHoldEnds(t *testing.T) {
	heldThen := func(then func(*plantest.World)) func(*plantest.World) {
		return func(w *plantest.World) {
			week(w)
			w.Merge("8/a", many, renamed)
			then(w)
		}
	}
	checkHolds(t, []holdCase{
		{"other files go on", keyed, heldThen(func(w *plantest.World) { w.Upload("9/a") }), "merge 9/a", "renamed_column 8/a:1"},
		{"accepted", keyed, heldThen((*plantest.World).Accept), "Refile 8/a:lifted, merge 8/a, schema", ""},
		{"accepted, it is the new normal", keyed, heldThen(func(w *plantest.World) {
			w.Accept()
			w.Merge("9/a", many, renamed)
		}), "", ""},
		{"the new name is declared", keyed, heldThen(func(w *plantest.World) {
			w.Configure("columns: [{name: id, type: INT64}, {name: day, type: DATE}, {name: v, type: STRING, from: [v, w]}], key: id")
			w.Land("8/a")
		}), "Refile 8/a:returned, Renew 8/a, merge 8/a, schema", ""},
		{"another setting changes", keyed, heldThen(func(w *plantest.World) { w.Configure(keyed + ", null_markers: [NA]") }),
			"Refile 8/a:returned, Renew 8/a, merge 8/a:held, schema", "renamed_column 8/a:1"},
		{"a corrected file's fault is not the new normal", keyed, heldThen(func(w *plantest.World) {
			w.Merge("8/a#2", many)
			w.Upload("9/a", many, renamed)
		}), "merge 9/a:held", "renamed_column 9/a:1"},
		{"a later file has both names", keyed, heldThen(func(w *plantest.World) {
			w.Merge("8/b", bothNames)
			w.Goal = plan.BacklogOnly
		}), "", "renamed_column 8/a:1"},
		{"corrected", appending, heldThen(func(w *plantest.World) { w.Upload("8/a#2") }), "merge 8/a#2, Refile 8/a:dropped, merge 8/a:superseded, schema", ""},
		{"corrected, with a key", keyed, heldThen(func(w *plantest.World) { w.Upload("8/a#2") }), "merge 8/a#2, CountStanding, Refile 8/a:dropped, merge 8/a:superseded, schema", ""},
		{"overwritten by other keys", keyed, heldThen(func(w *plantest.World) { w.Standing = 1; w.Upload("8/a#2") }),
			"merge 8/a#2, CountStanding, Refile 8/a:held, schema", "renamed_column 8/a:1"},
		{"deleted, it is kept", appending, heldThen(func(w *plantest.World) { w.Delete("8/a"); w.Goal = plan.BacklogOnly }), "", "renamed_column 8/a:1"},
		{"a repeat that is deleted", appending, func(w *plantest.World) {
			w.Merge("9/a 9/b#2", sameBytes)
			w.Delete("9/b")
			w.Goal = plan.BacklogOnly
		}, "Refile 9/b#2:dropped, merge 9/b#2:superseded, schema", ""},
		{"the first of two in a folder is deleted", appending + ", complete_when: _SUCCESS", func(w *plantest.World) {
			w.Merge("9/a 9/b#2 9/_SUCCESS#3", sameBytes)
			w.Delete("9/a")
			w.Goal = plan.BacklogOnly
		}, "Refile 9/a:dropped, merge 9/a:superseded, Refile 9/b#2:lifted, merge 9/b#2, schema", ""},
		{"a good file beside a repeat is deleted", appending + ", complete_when: _SUCCESS", func(w *plantest.World) {
			w.Upload("9/c")
			w.Merge("9/a 9/b#2 9/_SUCCESS#3", sameBytes)
			w.Delete("9/c")
			w.Goal = plan.BacklogOnly
		}, "", "repeated_file 9/:3"},
		{"a mistyped prefix is put right", keyed, heldThen(func(w *plantest.World) {
			w.Delete("8/a")
			w.Configure(keyed + ", prefix: typo/")
			w.Run()
			w.Configure(keyed)
			w.Goal = plan.BacklogOnly
		}), "schema", "renamed_column 8/a:1"},
		{"its day comes after it was deleted", keyed, func(w *plantest.World) {
			w.Merge("11/a")
			w.Delete("11/a")
			w.Now, w.Goal = w.Now.AddDate(0, 0, 1), plan.BacklogOnly
		}, "Refile 11/a:held, schema", "future_day 11/a:1"},
		{"its day comes", keyed, func(w *plantest.World) {
			w.Merge("11/a")
			w.Now, w.Goal = w.Now.AddDate(0, 0, 1), plan.BacklogOnly
		}, "Refile 11/a:lifted, merge 11/a, schema", ""},
	})
}

func TestWhichSnapshotsAreHeld(t *testing.T) {
	after := func(first int64, next func(*plantest.World)) func(*plantest.World) {
		return func(w *plantest.World) { w.Merge("1/a", plantest.Rows(first, 0)); next(w) }
	}
	comes := func(good, rejected int64) func(*plantest.World) {
		return func(w *plantest.World) { w.Upload("2/a", plantest.Rows(good, rejected)) }
	}
	checkHolds(t, []holdCase{
		{"half", latest, after(20, comes(10, 0)), "merge 2/a", ""},
		{"under half", latest, after(20, comes(9, 0)), "merge 2/a:held", "shrink 2/:1"},
		{"of a small table", latest, after(19, comes(1, 0)), "merge 2/a", ""},
		{"empty", latest, after(1, comes(0, 0)), "merge 2/a:held", "shrink 2/:1"},
		{"a stated share rules at any size", latest + ", min_snapshot_share: 0.8", after(4, comes(3, 0)), "merge 2/a:held", "shrink 2/:1"},
		{"and in place of the half", latest + ", min_snapshot_share: 0.1", after(100, comes(10, 0)), "merge 2/a", ""},
		{"emptied by where", latest + ", where: id > 0", after(10, func(w *plantest.World) {
			w.Upload("2/a")
			w.Counts["2/a"] = ledger.Counted{}
		}), "CountRows, merge 2/a:held", "shrink 2/:1"},
		{"a rejected row", latest, after(10, comes(10, 1)), "merge 2/a:held", "rejected_rows 2/:1"},
		{"as many as were accepted", latest, after(10, func(w *plantest.World) {
			w.Merge("2/a", plantest.Rows(10, 2))
			w.Accept()
			w.Run()
			w.Upload("3/a", plantest.Rows(10, 2))
			w.Upload("4/a", plantest.Rows(10, 3))
		}), "merge 4/a:held 3/a", "rejected_rows 4/:1"},
		{"with max_bad_share", latest + ", max_bad_share: 0.5", after(10, comes(10, 1)), "merge 2/a", ""},
		{"days that are pending together", latest, after(1, func(w *plantest.World) {
			w.Upload("2/a", many)
			w.Upload("3/a")
		}), "merge 3/a:held 2/a", "shrink 3/:1"},
		{"a mistyped year", latest, func(w *plantest.World) { w.Merge("dt=2062-01-01/a"); w.Upload("9/a") }, "merge 9/a", "future_day dt=2062-01-01/:1"},
		{"a later day ends it", latest, after(100, func(w *plantest.World) { w.Merge("2/a"); w.Upload("3/a", many) }), "merge 3/a 2/a:superseded", ""},
		{"accepted", latest, after(100, func(w *plantest.World) { w.Merge("2/a 3/a"); w.Accept() }), "merge 3/a 2/a:superseded", ""},
		{"changed since it was accepted", latest, after(100, func(w *plantest.World) {
			w.Merge("2/a")
			w.Accept()
			w.Upload("2/b")
		}), "Refile 2/a:held, merge 2/b:held", "shrink 2/:2"},
	})
}

func TestWhichChangesOfAMirrorAreHeld(t *testing.T) {
	two := func(then func(*plantest.World)) func(*plantest.World) {
		return func(w *plantest.World) {
			w.Merge("1/a", many)
			w.Merge("2/a")
			w.State.Rows, w.Lake().NumRows = new(int64(110)), 110
			then(w)
		}
	}
	checkHolds(t, []holdCase{
		{"a small file goes", mirror, two(func(w *plantest.World) { w.Delete("2/a") }), "merge", ""},
		{"most rows go", mirror, two(func(w *plantest.World) { w.Delete("1/a") }), "merge", "shrink 1/a:1"},
		{"and come under another name", mirror, two(func(w *plantest.World) { w.Delete("1/a"); w.Upload("1/b", many) }), "merge 1/b", ""},
		{"another day comes meanwhile", mirror, two(func(w *plantest.World) {
			w.Delete("1/a")
			w.Run()
			w.Upload("3/a", plantest.Rows(49, 0))
		}), "merge 3/a", "shrink 1/a:1"},
		{"a replacement comes later under another day", mirror, two(func(w *plantest.World) {
			w.Delete("1/a")
			w.Run()
			w.Upload("3/a", plantest.Rows(50, 0))
		}), "merge 3/a", ""},
		{"other days take its place at once", mirror, two(func(w *plantest.World) { w.Delete("1/a"); w.Upload("3/a", plantest.Rows(60, 0)) }), "merge 3/a", ""},
		{"a cut-off overwrite", mirror, two(func(w *plantest.World) { w.Upload("1/a#2 3/a") }), "merge 3/a 1/a#2:held, merge", "shrink 1/a:1"},
		{"the rest of a rewrite comes", mirror, two(func(w *plantest.World) {
			w.Delete("1/a")
			w.Merge("1/b")
			w.Upload("1/c", many)
		}), "Refile 1/b:lifted, merge 1/b 1/c", ""},
		{"accepted", mirror, two(func(w *plantest.World) { w.Merge("1/a#2"); w.Accept() }), "Refile 1/a#2:lifted, merge 1/a#2", ""},
		{"a held file keeps the rows that it replaces", mirror, two(func(w *plantest.World) { w.Delete("2/a"); w.Upload("2/b", renamed) }),
			"merge 2/b:held", "renamed_column 2/b:1"},
	})
}
