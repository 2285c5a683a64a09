package lines

import "bytes"

// block is some whole lines.
type block struct {
	data []byte
	// at is where the next line starts. lf and cr are where the next of each is, or the end if there is none.
	at, lf, cr int
	// isPlain says that it is UTF-8 without a BOM.
	isPlain bool
}

// cut returns the next line, which ends in LF, CRLF or a lone CR.
func (b *block) cut(keepsCR bool) (raw []byte, ending string) {
	start := b.at
	if b.lf < start {
		b.lf = b.next('\n')
	}
	if b.cr < start {
		b.cr = b.next('\r')
	}
	end := b.lf
	switch {
	case b.cr < end && !keepsCR && (b.cr+1 < end || end == len(b.data)):
		end, ending = b.cr, "\r"
	case end == len(b.data) && b.data[end-1] == '\r':
		end, ending = end-1, "\r"
	case end == len(b.data):
	case end > start && b.data[end-1] == '\r':
		end, ending = end-1, "\r\n"
	default:
		ending = "\n"
	}
	b.at = end + len(ending)
	return b.data[start:end], ending
}

func (b *block) next(c byte) int {
	if i := bytes.IndexByte(b.data[b.at:], c); i >= 0 {
		return b.at + i
	}
	return len(b.data)
}
