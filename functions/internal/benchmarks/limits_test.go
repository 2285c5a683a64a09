package benchmarks

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/ledger"
)

// BenchmarkCostlyInputs has the deployed server screen the kinds of input that cost most for their size,
// each at two sizes. Where the work is linear, ten times the input takes at most ten times as long.
func BenchmarkCostlyInputs(b *testing.B) {
	server := build(b, "../../cmd/server")
	for _, c := range []struct {
		name  string
		size  int
		input func(size int) (settings, content string)
	}{
		{"stray-quotes", 10_000, func(rows int) (string, string) {
			return "format: csv, columns: [{name: id, type: INT64}, {name: a, type: STRING}, {name: b, type: STRING}]",
				"id,a,b\n" + strings.Repeat("1,a\",\"b\n", rows)
		}},
		{"nested-wkt", 10_000, func(depth int) (string, string) {
			return "columns: [{name: g, type: GEOGRAPHY}]",
				`{"g":"` + strings.Repeat("GEOMETRYCOLLECTION(", depth) + "POINT(1 1)" + strings.Repeat(")", depth) + `"}`
		}},
		{"gzipped-bad-lines", 1_000_000, func(lines int) (string, string) {
			return "columns: [{name: id, type: INT64}]", gzipped(b, strings.Repeat("x\n", lines))
		}},
		{"parquet-value-mib", 30, func(mib int) (string, string) {
			return "format: parquet, columns: [{name: text, type: STRING}]", parquetOfOneValue(b, mib<<20)
		}},
		{"columns", 900, oneWideRow},
	} {
		b.Run(c.name, func(b *testing.B) {
			screen := func(size int) (seconds, mib float64) {
				settings, content := c.input(size)
				p := pipelinetest.New(b, "sources: {t: {prefix: raw/, "+settings+"}}", pipelinetest.Options{Unrouted: true})
				took, resident := serveOne(b, server, p, p.PutQuietly(folder(daysAgo(0))+"input", content))
				pending, err := ledger.Open(p.Env(), "t").Pending(b.Context(), 0)
				must(b, err)
				if len(pending) != 1 {
					b.Fatalf("the input was not screened: %s", p.Log())
				}
				return took.Seconds(), resident
			}
			small, smallMemory := screen(c.size)
			large, largeMemory := screen(10 * c.size)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(small, "s")
			b.ReportMetric(large/small, "x-time-at-10x")
			b.ReportMetric(smallMemory, "MiB")
			b.ReportMetric(largeMemory, "MiB-at-10x")
		})
	}
}

func gzipped(b *testing.B, text string) string {
	var file bytes.Buffer
	writer := gzip.NewWriter(&file)
	_, err := writer.Write([]byte(text))
	must(b, err)
	must(b, writer.Close())
	return file.String()
}

func parquetOfOneValue(b *testing.B, length int) string {
	type row struct {
		Text string `parquet:"text,zstd"`
	}
	var file bytes.Buffer
	must(b, parquet.Write(&file, []row{{strings.Repeat("x", length)}}, parquet.SkipPageBounds("text"), parquet.DataPageStatistics(false)))
	return file.String()
}

func oneWideRow(columns int) (settings, content string) {
	declared, cells := make([]string, columns), make([]string, columns)
	for i := range columns {
		declared[i], cells[i] = fmt.Sprintf("{name: c%d, type: INT64}", i), fmt.Sprintf(`"c%d":%d`, i, i)
	}
	return "columns: [" + strings.Join(declared, ", ") + "]", "{" + strings.Join(cells, ",") + "}"
}
