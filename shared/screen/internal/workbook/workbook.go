// Package workbook is the format xlsx. It writes the rows of one sheet as delimited text, a line for each,
// so that titles, headers and footers are found as they are in CSV.
package workbook

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/xuri/excelize/v2"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/container"
	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/row"
	"github.com/freshet-data/freshet/shared/screen/report"
)

const (
	// maxUnzippedBytes bounds a workbook, whose large parts the library unzips into temporary files. On Cloud Run those take memory.
	maxUnzippedBytes = 256 << 20
	// maxHeldBytes is the size from which a sheet, or the list of texts, goes to such a file.
	maxHeldBytes = 4 << 20
	// maxOtherXMLBytes bounds any other part that the library parses, which takes many times its size.
	maxOtherXMLBytes = 16 << 20
)

// Format reads one sheet of a workbook.
type Format struct{ delimited.Format }

// Read takes a whole file.
func (f Format) Read(file container.Part, w *row.Writer) error {
	return WithSheet(file, w.Row, func(text container.Part) error { return f.Format.Read(text, w) })
}

// WithSheet hands over the text of the sheet that the row's source means.
func WithSheet(file container.Part, r *row.Row, read func(text container.Part) error) error {
	if len(file.Head()) == 0 {
		return read(file)
	}
	b, err := open(file)
	if err != nil {
		return err
	}
	defer b.Close()
	name, err := b.choose(r.Source.Sheet, r.Source.FileColumns(nil).Without(r.Source.FromPath).AsInFiles())
	if err != nil {
		return err
	}
	s, err := b.openSheet(name)
	if err != nil {
		return err
	}
	defer s.values.Close()
	return read(file.With(&text{sheet: s, slashesDates: r.Rules.SwapsISODates()}))
}

// Sheets names those that are visible and hold anything.
func Sheets(file container.Part) ([]string, error) {
	b, err := open(file)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return b.sheetsWith(func([]cell) bool { return true })
}

type book struct {
	*excelize.File
	archive *zip.Reader
	// displays are those of the styles that have been met.
	displays map[int]display
}

func open(file container.Part) (book, error) {
	if found, known := file.Identify(); !known {
		return book{}, report.Refuse("it is no Excel workbook, whatever its name says; if it is text, set format: csv")
	} else if found.Kind != container.Workbook && found.Kind != container.Zip { // Inside gzip, only its name would tell them apart.
		return book{}, report.Refuse("it is %s, not xlsx; %s", found.Kind, found.WayOut)
	}
	stored, err := file.RandomAccess()
	if err != nil {
		return book{}, err
	} else if stored.Size() > maxUnzippedBytes/4 {
		return book{}, tooBig(maxUnzippedBytes/4, "")
	}
	data, err := io.ReadAll(stored)
	if err != nil {
		return book{}, err
	}
	b := book{displays: map[int]display{}}
	if b.archive, err = zip.NewReader(bytes.NewReader(data), int64(len(data))); err != nil {
		return b, damaged(err)
	} else if err := checkSizes(b.archive); err != nil {
		return b, err
	}
	b.File, err = excelize.OpenReader(bytes.NewReader(data), excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxHeldBytes})
	if err != nil && b.File != nil {
		err = errors.Join(err, b.Close())
	}
	return b, damaged(err)
}

func checkSizes(archive *zip.Reader) error {
	var total uint64
	for _, part := range archive.File {
		isParsedWhole := slices.Contains([]string{"xl/workbook.xml", "xl/styles.xml", "xl/calcChain.xml", "xl/theme/theme1.xml"}, part.Name) || strings.HasSuffix(part.Name, ".rels")
		if total += min(part.UncompressedSize64, maxUnzippedBytes+1); total > maxUnzippedBytes {
			return tooBig(maxUnzippedBytes, " once unzipped")
		} else if isParsedWhole && part.UncompressedSize64 > maxOtherXMLBytes {
			return tooBig(maxOtherXMLBytes, " of styles or formulas")
		}
	}
	return nil
}

func tooBig(limit uint64, of string) error {
	return report.Refuse("it is a workbook of more than %s%s; save the sheet as CSV, or split it", humanize.IBytes(limit), of)
}

// damaged explains an error of the library, whose message may quote what it read.
func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return report.Refuse("it is not a readable workbook%s; open it and save it again", private.Withhold(" ("+excerpt.Shorten(cause.Error(), 300)+")", ""))
}

// choose returns the named sheet, the only one that holds anything, or the only one whose header names most of the columns.
func (b book) choose(named string, columns schema.Schema) (string, error) {
	all := b.GetSheetList()
	if named != "" {
		if i := slices.IndexFunc(all, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(named)) }); i >= 0 {
			return all[i], nil
		}
		return "", report.Refuse("it has no sheet %q%s; correct sheet, or rename the sheet", named, private.Withhold(", only "+quoteAll(all), ""))
	}
	filled, err := b.sheetsWith(func([]cell) bool { return true })
	if err != nil || len(filled) == 1 {
		return strings.Join(filled, ""), err
	} else if len(all) == 1 {
		return all[0], nil
	}
	fitting, err := b.sheetsWith(func(cells []cell) bool {
		lacking := columns.Without(func(f schema.Field) bool {
			return slices.ContainsFunc(cells, func(c cell) bool { return schema.Loose(c.value) == schema.Loose(f.Name) })
		})
		return 2*len(lacking) < len(columns)
	})
	if err != nil || len(fitting) == 1 {
		return strings.Join(fitting, ""), err
	}
	return "", report.Refuse("it has several sheets that could be meant%s; name one in sheet", private.Withhold(", "+quoteAll(all), ""))
}

func quoteAll(names []string) string {
	quoted := make([]string, min(len(names), 10))
	for i := range quoted {
		quoted[i] = excerpt.Quote([]byte(names[i]))
	}
	return strings.Join(quoted, ", ")
}

// sheetsWith names the visible sheets that have such a row among their first.
func (b book) sheetsWith(isWanted func([]cell) bool) (names []string, err error) {
	for _, name := range b.GetSheetList() {
		if visible, _ := b.GetSheetVisible(name); !visible || !strings.Contains(b.partOf(name), "worksheets/") { // A chart is a sheet too.
			continue
		}
		s, err := b.openSheet(name)
		if err != nil {
			return nil, err
		}
		first, err := s.firstRows()
		if err := errors.Join(err, s.values.Close()); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(first, func(r sheetRow) bool { return isWanted(r.cells) }) {
			names = append(names, name)
		}
	}
	return names, nil
}
