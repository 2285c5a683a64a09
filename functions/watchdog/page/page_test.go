package page

import (
	"strings"
	"testing"

	"github.com/freshet-data/freshet/functions/watchdog"
	"github.com/freshet-data/freshet/shared/ledger"
)

func TestADaySaysAllThatIsKnownOfIt(t *testing.T) {
	for want, day := range map[string]watchdog.Day{
		"9 rows read from 2 files; 1 file held":         {Kind: watchdog.HeldDay, Tally: ledger.Tally{Files: 3, Rows: 9, Unloaded: 1, Held: 1}},
		"9 rows read from 1 file; its delivery is held": {Kind: watchdog.HeldDay, Tally: ledger.Tally{Files: 1, Rows: 9}},
		"9 rows read from 1 file; 1 file retracted":     {Kind: watchdog.LoadedDay, Tally: ledger.Tally{Files: 1, Rows: 9, Retracted: 1}},
		"1 file refused":                                         {Kind: watchdog.LoadedDay, Tally: ledger.Tally{Files: 1, Unloaded: 1, Refused: 1}},
		"0 rows read from 1 file, usually 1,200":                 {Kind: watchdog.LowDay, Tally: ledger.Tally{Files: 1}, Usual: 1200},
		"6 rows read from 1 file (2 expired, 3 erased)":          {Kind: watchdog.LoadedDay, Tally: ledger.Tally{Files: 1, Rows: 1, Expired: 2, Erased: 3}},
		"2 files without a row count; 1 file waiting for a mark": {Kind: watchdog.WaitingDay, Tally: ledger.Tally{Files: 2}, Waiting: []string{"1 file waiting for a mark"}},
	} {
		if got := describeDay(day, false); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyFreshetsOwnBackticksBecomeCode(t *testing.T) {
	for message, want := range map[string]string{
		"run `a <b>`, or `c`":         "run <code>a &lt;b&gt;</code>, or <code>c</code>",
		"\"x`y`\" is held; run `a`":   "&#34;x`y`&#34; is held; run <code>a</code>",
		"\"x\\\"`\" and `say \"hi\"`": "&#34;x\\&#34;`&#34; and <code>say &#34;hi&#34;</code>",
	} {
		if got := string(prose(message)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestABackupShowsItsWholeCost(t *testing.T) {
	shown := pageOf(t, watchdog.Row{ID: watchdog.ID{Layer: watchdog.Backup, Name: "copy"}, State: watchdog.Fresh})
	shown.BackupCosts = map[string]*BackupCost{"copy": {TotalUSD: 1510.25, LiveUSD: 31.68, RetainedUSD: 443.52, TransferUSD: 1035.05}}
	shown.Storage.Bars = []bar{{MonthlyUSD: 31.68, Backup: "copy"}, {}}
	var document strings.Builder
	if err := shown.Render(&document); err != nil {
		t.Fatal(err)
	}
	const cost = "<b>$1,510.25 a month</b>: $31.68 for its data, $443.52 for time travel and fail-safe, and $1,035.05 for transfer"
	if n := strings.Count(document.String(), cost); n != 2 {
		t.Errorf("the cost is shown %d times, want once with the backup and once with its dataset", n)
	}
}
