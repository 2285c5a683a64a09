package container

import (
	"archive/zip"
	"errors"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// maxZipDirectory bounds the list of an archive's members, which is held in memory.
const maxZipDirectory = 16 << 20

var readme = regexp.MustCompile(`(?i)^(readme|licen[cs]e)(\.(txt|md|pdf|html))?$`)

// eachMember reads the data files of a zip archive in their stored order.
func (f *File) eachMember(stored *io.SectionReader, holdsData func(member string) bool, read func(Part) error) error {
	ahead := &readAhead{file: stored, allowance: maxZipDirectory}
	archive, err := zip.NewReader(ahead, stored.Size())
	if errors.Is(err, errLongDirectory) {
		return errLongDirectory
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No member is written anywhere.
		return damaged(Zip, err)
	}
	ahead.allowance = math.MaxInt64
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(m *zip.File) bool { return m.Name == name })
	}
	if f.whole.isWorkbook = has("xl/workbook.xml"); f.whole.isWorkbook {
		return read(f.whole)
	} else if has("[Content_Types].xml") || has("mimetype") {
		return report.Refuse("it is an office document, and no .xlsx workbook; save the sheet as .xlsx or CSV")
	}
	members := slices.DeleteFunc(slices.Clone(archive.File), func(m *zip.File) bool {
		return !holdsData(m.Name) || readme.MatchString(path.Base(m.Name))
	})
	if i := slices.IndexFunc(archive.File, func(m *zip.File) bool { return m.UncompressedSize64 > 0 }); i >= 0 && len(members) == 0 {
		return report.Refuse("all its members, such as %s, are passed over as system files or by exclude; rename them", excerpt.Quote([]byte(archive.File[i].Name)))
	}
	for _, member := range members {
		var label string
		if len(members) > 1 {
			label = excerpt.Shorten(strings.ToValidUTF8(member.Name, "?"), 200)
		}
		err := f.readMember(member, label, read)
		if refusal, isRefused := errors.AsType[*report.Refusal](err); isRefused && label != "" {
			return report.Refuse("in its member %q (exclude: %q would pass over that), %s", label, path.Base(label), refusal.Reason)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readMember(member *zip.File, label string, read func(Part) error) error {
	plain, err := member.Open()
	const encrypted = 1
	if errors.Is(err, zip.ErrAlgorithm) || member.Flags&encrypted != 0 {
		return report.Refuse("it is a zip archive with a password, or with a method other than deflate; zip it again without")
	} else if err != nil {
		return damaged(Zip, err)
	}
	defer plain.Close()
	file := newPart(member.Name, &expansion{plain: plain, kind: Zip, total: &f.expanded})
	file.Member = label
	return f.decompress(file, read)
}

var errLongDirectory = report.Refuse("it is a zip archive whose list of members takes more than %s; split it", humanize.IBytes(maxZipDirectory))

// readAhead turns the many small reads of archive/zip into few requests.
type readAhead struct {
	file  *io.SectionReader
	start int64
	held  []byte
	// allowance is how much more may be read.
	allowance int64
}

func (r *readAhead) ReadAt(buffer []byte, offset int64) (int, error) {
	r.allowance -= int64(len(buffer))
	if r.allowance < 0 {
		return 0, errLongDirectory
	}
	if offset < r.start || offset+int64(len(buffer)) > r.start+int64(len(r.held)) {
		size := max(len(buffer), int(min(4<<20, r.file.Size())))
		r.held = slices.Grow(r.held[:0], size)[:size]
		n, err := r.file.ReadAt(r.held, offset)
		r.start, r.held = offset, r.held[:n]
		if n < len(buffer) {
			return copy(buffer, r.held), err
		}
	}
	return copy(buffer, r.held[offset-r.start:]), nil
}
