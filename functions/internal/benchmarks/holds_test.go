package benchmarks

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/ledger"
)

// delivery is one day of a real feed: a header, and then its rows.
type delivery struct {
	day   string
	lines [][]string
}

func (d delivery) name(base string) string { return "raw/dt=" + d.day + "/" + base }

func (d delivery) text() string {
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(d.lines) // A buffer takes everything.
	return text.String()
}

// edited returns the delivery with other cells.
func (d delivery) edited(edit func(lines [][]string) [][]string) delivery {
	lines := make([][]string, len(d.lines))
	for i := range lines {
		lines[i] = slices.Clone(d.lines[i])
	}
	return delivery{d.day, edit(lines)}
}

// italyFeed is one of the two daily feeds of Italy's Dipartimento della Protezione Civile.
type italyFeed struct {
	folder, key string
	days        []delivery
}

func italyFeeds(b *testing.B) map[string]*italyFeed {
	dir := b.TempDir()
	if out, err := exec.CommandContext(b.Context(), "tar", "-xf", pipelinetest.PublicData(b, "italy-daily/daily.tar.xz"), "-C", dir).CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	feeds := map[string]*italyFeed{"regional": {folder: "dati-regioni", key: "[data, denominazione_regione]"}, "national": {folder: "dati-andamento-nazionale", key: "[data]"}}
	for _, feed := range feeds {
		paths, _ := filepath.Glob(filepath.Join(dir, feed.folder, "*-20??????.csv"))
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			day, badDay := time.Parse("20060102.csv", path[strings.LastIndexByte(path, '-')+1:])
			lines, badCSV := csv.NewReader(bytes.NewReader(content)).ReadAll()
			if badDay != nil || badCSV != nil {
				b.Fatal(path, badDay, badCSV)
			}
			feed.days = append(feed.days, delivery{day.Format(time.DateOnly), lines})
		}
	}
	return feeds
}

// start declares every column of the newest file.
func (f *italyFeed) start(b *testing.B, settings string) *pipelinetest.Pipeline {
	var columns []string
	for _, name := range f.days[len(f.days)-1].lines[0] {
		kind := "STRING"
		if name == "totale_casi" {
			kind = "INT64"
		}
		columns = append(columns, fmt.Sprintf("{name: %s, type: %s}", name, kind))
	}
	return pipelinetest.New(b, fmt.Sprintf("sources: {s: {prefix: raw/, format: csv, trim: true, %s, columns: [%s]}}", settings, strings.Join(columns, ", ")), pipelinetest.Options{})
}

func mergerOf(p *pipelinetest.Pipeline) *merge.Merger {
	return merge.New(p.Env(), p.Env().Config.Sources["s"])
}

func heldFiles(b *testing.B, p *pipelinetest.Pipeline) map[config.Safeguard]int {
	state, err := ledger.Open(p.Env(), "s").State(b.Context())
	p.Must(err)
	files := map[config.Safeguard]int{}
	for _, hold := range state.Holds.ByKind() {
		files[hold.Kind] = hold.Files
	}
	return files
}

// BenchmarkFalseAlarms delivers each real feed in order of day. It accepts every hold on the day that it is raised, and counts those days.
func BenchmarkFalseAlarms(b *testing.B) {
	for name, feed := range italyFeeds(b) {
		b.Run(name, func(b *testing.B) {
			p, holds, rows := feed.start(b, "key: "+feed.key), 0, 0
			for _, d := range feed.days {
				p.Put(d.name("a.csv"), d.text())
				if rows += len(d.lines) - 1; len(heldFiles(b, p)) > 0 {
					b.Logf("%s is held: %v", d.day, heldFiles(b, p))
					p.Must(mergerOf(p).Accept(b.Context()))
					holds++
				}
			}
			p.Expect("SELECT COUNT(*) FROM lake.s", fmt.Sprint(rows))
			b.ReportMetric(float64(holds), "holds")
		})
	}
}

// fault delivers a day wrongly. The column is one that the day has values in, and no part of its key.
type fault struct {
	kind    config.Safeguard
	deliver func(p *pipelinetest.Pipeline, d delivery, column int)
}

var faultsByMode = map[string][]fault{
	"merge": {
		{config.FutureDay, func(p *pipelinetest.Pipeline, d delivery, _ int) {
			p.Put("raw/dt=206"+d.day[3:]+"/a.csv", d.text())
		}},
		{config.BlankColumn, func(p *pipelinetest.Pipeline, d delivery, column int) {
			p.Put(d.name("blank.csv"), d.edited(func(lines [][]string) [][]string {
				for _, row := range lines[1:] {
					row[column] = ""
				}
				return lines
			}).text())
		}},
		{config.RenamedColumn, func(p *pipelinetest.Pipeline, d delivery, column int) {
			p.Put(d.name("renamed.csv"), d.edited(func(lines [][]string) [][]string {
				lines[0][column] += "_v2"
				return lines
			}).text())
		}},
	},
	"append": {
		{config.RepeatedFile, func(p *pipelinetest.Pipeline, d delivery, _ int) {
			p.Put(d.name("a.csv"), d.text())
			p.Put(d.name("a (1).csv"), d.text())
		}},
		{config.RewrittenFolder, func(p *pipelinetest.Pipeline, d delivery, _ int) {
			p.Remove(d.name("a.csv"))
			p.Put(d.name("b.csv"), strings.ReplaceAll(d.text(), "\n", "\r\n"))
		}},
	},
	"latest": {
		{config.Shrink, func(p *pipelinetest.Pipeline, d delivery, _ int) {
			p.Put(d.name("a.csv"), d.edited(func(lines [][]string) [][]string { return lines[:1+(len(lines)-1)/3] }).text())
		}},
		{config.RejectedRows, func(p *pipelinetest.Pipeline, d delivery, _ int) {
			p.Put(d.name("a.csv"), d.edited(func(lines [][]string) [][]string {
				lines = append(lines, slices.Clone(lines[1]))
				lines[1][slices.Index(lines[0], "totale_casi")] = "n/a"
				return lines
			}).text())
		}},
	},
}

// BenchmarkInjectedFaults puts each kind of fault into 100 days of each real feed, and counts how many are held for it.
// The seven days before each are delivered as they were.
func BenchmarkInjectedFaults(b *testing.B) {
	for name, feed := range italyFeeds(b) {
		for mode, faults := range faultsByMode {
			b.Run(name+"/"+mode, func(b *testing.B) {
				settings := map[string]string{"merge": "key: " + feed.key, "append": "mode: append", "latest": "mode: latest, path: 'dt={dt}/a.csv'"}[mode]
				p, random, caught := feed.start(b, settings), rand.New(rand.NewPCG(1, 0)), map[config.Safeguard]int{}
				for n := range 100 {
					at := 7 + n*(len(feed.days)-7)/100
					for _, d := range feed.days[at-7 : at] {
						p.PutQuietly(d.name("a.csv"), d.text())
					}
					p.Must(mergerOf(p).Sync(b.Context()))
					acceptDrift(b, p, feed.days[at-7:at])
					column := filledColumn(random, feed.days[at], feed.key)
					for _, f := range faults {
						before := heldFiles(b, p)[f.kind]
						if f.deliver(p, feed.days[at], column); heldFiles(b, p)[f.kind] > before {
							caught[f.kind]++
						} else if len(feed.days[at].lines) > 2 || f.kind != config.BlankColumn {
							b.Logf("%s is not held for %s in %s", feed.days[at].day, f.kind, feed.days[at].lines[0][column])
						}
					}
				}
				for _, f := range faults {
					b.ReportMetric(float64(caught[f.kind]), string(f.kind))
				}
			})
		}
	}
}

// acceptDrift lets through those of the true days that are held, as their feed has changed.
func acceptDrift(b *testing.B, p *pipelinetest.Pipeline, days []delivery) {
	for _, d := range days {
		day, _ := civil.ParseDate(d.day)
		record, err := ledger.Open(p.Env(), "s").Ledger(0).Record(b.Context(), d.name("a.csv"), day)
		if p.Must(err); record.Newest().Status == ledger.Held {
			b.Logf("%s was held as it is", d.day)
			p.Must(mergerOf(p).Accept(b.Context(), d.name("a.csv")))
		}
	}
}

func filledColumn(random *rand.Rand, d delivery, key string) int {
	var filled []int
	for i, name := range d.lines[0] {
		if !strings.Contains(key, name) && slices.ContainsFunc(d.lines[1:], func(row []string) bool { return strings.TrimSpace(row[i]) != "" }) {
			filled = append(filled, i)
		}
	}
	return filled[random.IntN(len(filled))]
}
