package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-data/freshet/functions/internal/scaffold"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/finding"
	"github.com/freshet-data/freshet/shared/landing"
)

// origin is the files that init is given.
type origin struct {
	scaffold.Request
	// bucket is set if the address has named one.
	bucket string
	// next is the command that loads them, and close ends the connection through which they are read.
	next  finding.Command
	close func() error
}

func (a *app) initFromFiles(ctx context.Context, existing []byte, options initOptions) error {
	if _, err := (config.Reading{Format: config.CSV, Delimiter: options.delimiter, Encoding: options.encoding}).Resolve(); err != nil {
		return usageError{err}
	} else if options.mode != "" && !slices.Contains(config.Modes(), config.Mode(options.mode)) {
		return usagef("--mode %q is no mode; write merge, append, mirror or latest", options.mode)
	}
	from, err := a.openOrigin(ctx, existing, options)
	if err != nil {
		return err
	}
	from.Reading, from.Mode, from.Key = config.Reading{Delimiter: options.delimiter, Encoding: options.encoding}, config.Mode(options.mode), options.key
	from.Ask = a.asker()
	if len(existing) > 0 {
		if from.Existing, err = a.parseForInit(existing); err != nil {
			return errors.Join(usageError{err}, from.close())
		}
	}
	result, err := scaffold.Survey(from.Request)
	if err := errors.Join(err, from.close()); err != nil {
		return err
	}
	hasKey := func(d scaffold.Draft) bool { return len(d.Source.Key) > 0 }
	if len(options.key) > 0 && len(result.Drafts) > 0 && !slices.ContainsFunc(result.Drafts, hasKey) {
		return usagef("--key %s fits no source; name columns that a file has, and no --mode but merge or latest", strings.Join(options.key, ","))
	}
	if (options.mode != "" || len(options.key) > 0) && len(result.Drafts) == 0 && len(result.Known) > 0 {
		return usagef("--mode and --key are for new sources, and these files have theirs; set mode and key in %s", a.configPath)
	}
	var cfg *config.Config
	if len(result.Drafts) > 0 {
		if result.Drafts[0].Bucket = from.bucket; len(result.Drafts) == 1 && options.name != "" {
			result.Drafts[0].Source.Name = options.name
		}
		if cfg, err = a.addSources(existing, result.Drafts...); err != nil {
			return err
		}
	}
	return a.reportInit(cfg, from, result)
}

// openOrigin takes a local file or folder, or else an object or folder in a bucket.
func (a *app) openOrigin(ctx context.Context, existing []byte, options initOptions) (origin, error) {
	info, err := os.Stat(options.from)
	if strings.HasPrefix(options.from, "gs://") || errors.Is(err, fs.ErrNotExist) && len(existing) > 0 {
		return a.openBucket(ctx, existing, options)
	} else if err != nil {
		return origin{}, usagef("%w; give --from a file, a folder or a gs:// address", err)
	}
	o := origin{close: func() error { return nil }}
	named := func(name string) {
		o.Name = cmp.Or(options.name, scaffold.SourceName(name), "events")
		o.Prefix = "raw/" + o.Name + "/"
	}
	switch folder, rest := scaffold.SplitPrefix(filepath.ToSlash(options.from)); {
	case info.IsDir():
		absolute, _ := filepath.Abs(options.from) // Without it, the source gets a default name.
		named(filepath.Base(absolute))
		o.Store, err = scaffold.LocalStore(options.from)
		o.next = finding.NewCommand("put", options.from, o.Prefix)
	case strings.Contains(path.Dir(rest), "="): // A local copy of an object, under its own path.
		named(path.Base(folder))
		o.Store, err = scaffold.LocalStore(cmp.Or(folder, "."), rest)
		o.next = finding.NewCommand("put", options.from, o.Prefix+path.Dir(rest)+"/")
	default:
		named(extensions.ReplaceAllString(info.Name(), ""))
		o.Store, err = scaffold.LocalStore(filepath.Dir(options.from), info.Name())
		o.IsLoneFile, o.next = true, finding.NewCommand("put", options.from, todaysFolder(o.Prefix))
	}
	if err != nil {
		return o, usagef("%s cannot be read: %w", options.from, err)
	}
	return o, nil
}

var extensions = regexp.MustCompile(`(?i)(\.\w+)?(\.(gz|zstd?|bz2|xz|zip))?$`)

func (a *app) openBucket(ctx context.Context, existing []byte, options initOptions) (origin, error) {
	s, err := a.openForInit(ctx, existing)
	if err != nil {
		return origin{}, err
	}
	o := origin{close: s.close, next: finding.NewCommand("sync")}
	name, bucket := options.from, landing.Open(s.Config, s.Storage)
	if address, isURI := strings.CutPrefix(name, "gs://"); isURI {
		o.bucket, name, _ = strings.Cut(address, "/")
		bucket.Handle = s.Storage.Bucket(o.bucket)
	}
	if o.Prefix = strings.TrimPrefix(strings.TrimSuffix(name, "/")+"/", "/"); o.Prefix != name {
		var isObject bool
		if _, isObject, err = bucket.Stat(ctx, name, 0); isObject {
			o.Prefix, o.Only = scaffold.SplitPrefix(name)
		}
	}
	if o.Name = cmp.Or(options.name, scaffold.SourceName(path.Base("/"+o.Prefix))); err == nil {
		o.Store, err = scaffold.BucketStore(ctx, bucket, o.Prefix)
	}
	if err == nil && len(o.Store.Objects) == 0 {
		err = usagef("%s is no local file, and gs://%s has no data under that name; check it, and add --cloud if it is in Google Cloud", options.from, cmp.Or(o.bucket, s.Config.Bucket))
	}
	if err != nil {
		return o, errors.Join(err, s.close())
	}
	return o, nil
}

// asker returns nil unless someone is at a terminal.
func (a *app) asker() func(question string, answers []string) int {
	if !a.isAtTerminal() || a.json {
		return nil
	}
	typed := bufio.NewScanner(a.stdin)
	return func(question string, answers []string) int {
		a.notef("%s", question)
		for i, answer := range answers {
			a.notef("  %d  %s", i+1, answer)
		}
		for fmt.Fprint(a.stderr, "Type a number, or Enter to leave it open: "); typed.Scan() && strings.TrimSpace(typed.Text()) != ""; fmt.Fprint(a.stderr, "Type one of the numbers, or Enter: ") {
			if n, err := strconv.Atoi(strings.TrimSpace(typed.Text())); err == nil && n >= 1 && n <= len(answers) {
				return n - 1
			}
		}
		return -1
	}
}
