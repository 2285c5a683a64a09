package workbook

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/freshet-data/freshet/shared/screen/internal/delimited"
)

// sheet reads rows one by one. The library's stream gives values without their types, and takes broken XML
// for the end of the sheet, so a second decoder keeps pace with it.
type sheet struct {
	book   book
	values *excelize.Rows
	types  *xml.Decoder
	// number is that of the last row that was read.
	number int
}

type sheetRow struct {
	number int
	// cells end at the last one that holds anything.
	cells []cell
}

// storedRow is what the sheet's XML says of a row besides its values.
type storedRow struct {
	Number int `xml:"r,attr"`
	Cells  []struct {
		Name    string    `xml:"r,attr"`
		Type    cellType  `xml:"t,attr"`
		Style   int       `xml:"s,attr"`
		Formula *struct{} `xml:"f"`
	} `xml:"c"`
}

// partOf returns the name of a sheet in the archive, or "" if it has none.
func (b book) partOf(sheetName string) string {
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	data, _ := fs.ReadFile(b.archive, "xl/_rels/workbook.xml.rels") // Without it, no sheet is found.
	_ = xml.Unmarshal(data, &links)
	for _, each := range b.WorkBook.Sheets.Sheet {
		for _, link := range links.All {
			if each.Name != sheetName || link.ID != each.ID {
				continue
			} else if absolute, isAbsolute := strings.CutPrefix(link.Target, "/"); isAbsolute {
				return absolute
			}
			return path.Join("xl", link.Target)
		}
	}
	return ""
}

func (b book) openSheet(name string) (*sheet, error) {
	part, err := b.archive.Open(b.partOf(name)) // It reads from memory, so it needs no closing.
	if err != nil {
		return nil, damaged(err)
	}
	values, err := b.Rows(name)
	return &sheet{book: b, values: values, types: xml.NewDecoder(part)}, damaged(err)
}

// firstRows reads as many as a header may be among.
func (s *sheet) firstRows() (rows []sheetRow, err error) {
	for len(rows) < delimited.HeaderSearch {
		next, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, next)
	}
	return rows, nil
}

// next returns the next row that holds anything, or io.EOF.
func (s *sheet) next() (sheetRow, error) {
	for {
		token, err := s.types.Token()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a part that is cut short.
			return sheetRow{}, err
		} else if err != nil {
			return sheetRow{}, damaged(err)
		}
		if start, isStart := token.(xml.StartElement); isStart && start.Name.Local == "row" {
			cells, err := s.readRow(start)
			if err != nil || len(cells) > 0 {
				return sheetRow{s.number, cells}, damaged(err)
			}
		}
	}
}

var errOutOfOrder = errors.New("its rows or cells are out of order")

func (s *sheet) readRow(start xml.StartElement) ([]cell, error) {
	var stored storedRow
	if err := s.types.DecodeElement(&stored, &start); err != nil {
		return nil, err
	}
	number := cmp.Or(stored.Number, s.number+1)
	if number <= s.number {
		return nil, errOutOfOrder
	}
	for ; s.number < number; s.number++ {
		if !s.values.Next() {
			return nil, cmp.Or(s.values.Error(), errOutOfOrder)
		}
	}
	values, err := s.values.Columns(excelize.Options{RawCellValue: true})
	cells, column := make([]cell, len(values)), 0
	for _, each := range stored.Cells {
		previous := column
		if column++; each.Name != "" {
			column, _, _ = excelize.CellNameToCoordinates(each.Name) // The library has reported a bad name.
		}
		if column <= previous {
			return nil, cmp.Or(err, errOutOfOrder)
		} else if column > len(cells) {
			continue
		}
		c := cell{value: values[column-1], kind: each.Type, shown: s.book.shownAs(each.Style)}
		if each.Formula != nil && c.value == "" && c.kind != formulaText {
			c.value, c.kind = delimited.Uncalculated, errorCell
		}
		cells[column-1] = c
	}
	for len(cells) > 0 && cells[len(cells)-1].value == "" {
		cells = cells[:len(cells)-1]
	}
	return slices.Clip(cells), err
}
