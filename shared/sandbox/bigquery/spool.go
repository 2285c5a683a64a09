package bigquery

import (
	"bufio"
	"io"
	"iter"
	"os"
)

// spoolStride is the number of rows between the offsets that a spool remembers.
const spoolStride = 1000

// spool keeps a result's rows in a file, one to a line. The file has no name, so it goes with the spool.
type spool struct {
	file       *os.File
	writer     *bufio.Writer
	rows, size int64
	offsets    []int64
}

func newSpool(dir string, rows []wireRow) (*spool, error) {
	file, err := os.CreateTemp(dir, "result-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Where an open file cannot be removed, the next start does it.
	s := &spool{file: file, writer: bufio.NewWriterSize(file, 64<<10)}
	for _, row := range rows {
		if err := s.add(row); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *spool) add(row wireRow) error {
	if s.rows%spoolStride == 0 {
		s.offsets = append(s.offsets, s.size)
	}
	n, err := s.writer.Write(append(row, '\n'))
	s.rows, s.size = s.rows+1, s.size+int64(n)
	return err
}

func (s *spool) from(start int64) iter.Seq2[wireRow, error] {
	return func(yield func(wireRow, error) bool) {
		if start >= s.rows {
			return
		}
		offset := s.offsets[start/spoolStride]
		lines := bufio.NewReaderSize(io.NewSectionReader(s.file, offset, s.size-offset), 64<<10)
		for i := start - start%spoolStride; i < s.rows; i++ {
			row, err := lines.ReadBytes('\n')
			if (i >= start || err != nil) && !yield(row, err) {
				return
			}
		}
	}
}
