package scaffold

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/screen"
	"github.com/freshet-data/freshet/shared/screen/guess"
	"github.com/freshet-data/freshet/shared/screen/report"
)

// Sample is a file to draft a source from.
type Sample struct {
	// Tree is set if the file is known to be part of a feed.
	Tree *Tree

	file  *os.File
	size  int64
	given config.Reading
}

// CheckSettings checks those that are given for a sample, which may be empty.
func CheckSettings(delimiter, encoding string) error {
	_, err := config.Reading{Format: config.CSV, Delimiter: delimiter, Encoding: encoding}.Resolve()
	return err
}

// OpenSample opens a file or, of a folder, one of its files.
func OpenSample(path, delimiter, encoding string) (*Sample, error) {
	s := &Sample{given: config.Reading{Delimiter: delimiter, Encoding: encoding}}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		s.Tree, err = readTree(path)
		if err != nil {
			return nil, err
		}
		path = filepath.Join(path, s.Tree.Sample)
		info, err = os.Stat(path)
	}
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s cannot be read more than once; save it as a file", path)
	}
	s.size = info.Size()
	s.file, err = os.Open(path)
	return s, err
}

func readTree(root string) (*Tree, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	tree, hasData := NewTree(names, "")
	if err == nil && !hasData {
		err = fmt.Errorf("the folder %s holds no data file; name one that does", root)
	}
	return &tree, err
}

// Close closes the file.
func (s *Sample) Close() error { return s.file.Close() }

var extensions = regexp.MustCompile(`(?i)(\.\w+)?(\.(gz|zstd?|bz2|zip))?$`)

// Draft proposes a source under which the sample loads.
func (s *Sample) Draft() (Draft, error) {
	reading, columns, err := guess.Propose(guess.Sample{Name: s.file.Name(), Content: s.file, Size: s.size}, s.given)
	if err != nil && reading.Format != config.Parquet && reading.Format != config.Avro {
		err = fmt.Errorf("%w (see --delimiter and --encoding)", err)
	}
	if err != nil {
		return Draft{}, fmt.Errorf("cannot infer columns from %s: %w", s.file.Name(), err)
	}
	name := extensions.ReplaceAllString(filepath.Base(s.file.Name()), "")
	d := Draft{Source: config.Source{Name: name, Layout: config.Hive, Reading: reading, Columns: config.Columns{Fields: columns}}}
	trial := d.Source
	trial.Reading, err = reading.Resolve()
	if err != nil {
		return d, err
	}
	keys := newKeyFinder(columns)
	_, _ = s.screen(&trial, landing.File{}, keys) // Prove reports what is wrong, and the rows before it still suggest keys.
	d.Keys = keys.candidates()
	if s.Tree != nil {
		s.Tree.Apply(&d.Source)
	}
	return d, nil
}

// Prove screens the sample as Ingest would. Its error is a *report.Refusal if no row would load.
func (s *Sample) Prove(cfg *config.Config, source *config.Source) (report.Summary, error) {
	var file landing.File
	if s.Tree != nil {
		file.Name = source.Prefix + s.Tree.Sample
		file.Placement = landing.Place(cfg, source, file.Name)
	}
	return s.screen(source, file, io.Discard)
}

// Misplaced lists the files of the tree that the source would not take for their names.
func (s *Sample) Misplaced(cfg *config.Config, source *config.Source) []landing.File {
	var files []landing.File
	if s.Tree == nil {
		return nil
	}
	for _, name := range s.Tree.Names {
		if placement := landing.Place(cfg, source, source.Prefix+name); placement.Verdict == landing.Misplaced {
			files = append(files, landing.File{Object: landing.Object{Name: name}, Placement: placement})
		}
	}
	return files
}

func (s *Sample) screen(source *config.Source, file landing.File, rows io.Writer) (report.Summary, error) {
	job := screen.Job{Source: source, Object: landing.Object{Name: file.Name, Size: s.size}, Day: file.Day, Rows: rows, Rejects: io.Discard}
	return job.Run(io.NewSectionReader(s.file, 0, s.size))
}
