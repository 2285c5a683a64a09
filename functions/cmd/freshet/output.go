package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// output is a stream that remembers its first failed write, so that no command can end well without its output.
type output struct {
	to io.Writer
	// pulse is nil unless it shares a terminal with the stream.
	pulse *pulse
	mutex sync.Mutex
	err   error
}

func (o *output) Write(data []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	defer o.pulse.makeWayFor(data)()
	n, err := o.to.Write(data)
	o.err = cmp.Or(o.err, err)
	return n, err
}

func (o *output) failure() error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.err
}

func (o *output) isTerminal() bool {
	file, isFile := o.to.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// isAtTerminal reports whether someone is there to be asked.
func (a *app) isAtTerminal() bool {
	in, isFile := a.stdin.(*os.File)
	return isFile && term.IsTerminal(int(in.Fd())) && a.stderr.isTerminal()
}

func actsOnTerminal(r rune) bool {
	return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// printableJSON escapes what a terminal would act on and JSON leaves as it is. The values stay the same.
func printableJSON(text []byte) []byte {
	var out []byte
	for _, r := range string(text) {
		if actsOnTerminal(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// printable escapes what a terminal would act on, apart from line breaks.
func printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if actsOnTerminal(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// notef writes a line to standard error.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, printable(fmt.Sprintf(format, args...)))
}

// printf writes a line of the result.
func (a *app) printf(format string, args ...any) {
	fmt.Fprintln(a.stdout, printable(fmt.Sprintf(format, args...)))
}

func printJSON[T any](a *app, result T) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	_, err := a.stdout.Write(printableJSON(text.Bytes()))
	return err
}

// heading is a column of a printed table.
type heading struct {
	title   string
	numeric bool
}

// headings takes titles, of which those that start with # are aligned right.
func headings(titles ...string) []heading {
	list := make([]heading, len(titles))
	for i, title := range titles {
		list[i].title, list[i].numeric = strings.CutPrefix(title, "#")
	}
	return list
}

func (a *app) printTable(columns []heading, rows [][]string) {
	writer := table.NewWriter()
	style := table.StyleDefault
	style.Options, style.Format.Header = table.OptionsNoBordersAndSeparators, text.FormatDefault
	style.Box.PaddingLeft, style.Box.PaddingRight = "", "  "
	writer.SetStyle(style)
	writer.SuppressTrailingSpaces()
	oneLine := func(cell string) string { return strings.ReplaceAll(printable(cell), "\n", `\n`) }

	var header table.Row
	var configs []table.ColumnConfig
	for i, column := range columns {
		header = append(header, oneLine(column.title))
		if column.numeric {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	writer.AppendHeader(header)
	writer.SetColumnConfigs(configs)
	for _, cells := range rows {
		row := make(table.Row, len(cells))
		for i, cell := range cells {
			row[i] = oneLine(cell)
		}
		writer.AppendRow(row)
	}
	fmt.Fprintln(a.stdout, writer.Render())
}

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// formatTime formats a time in the pipeline's zone.
func (s *session) formatTime(t time.Time) string {
	return t.In(s.Config.Timezone.Location()).Format("2006-01-02 15:04:05 MST")
}

// groupsOf gathers the items that have the same key, in the order of each group's first.
func groupsOf[T any](items []T, key func(T) string) (groups [][]T) {
	positions := map[string]int{}
	for _, item := range items {
		i, isKnown := positions[key(item)]
		if !isKnown {
			i, positions[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
