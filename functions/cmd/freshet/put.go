package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/googleapis/gax-go/v2/callctx"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/functions/internal/watching"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/mart"
	"github.com/freshet-data/freshet/shared/phrase"
)

type putOptions struct{ noEvent, repeatEvent bool }

func (a *app) putCommand() *cobra.Command {
	var options putOptions
	command := &cobra.Command{
		Use:   "put PATH DEST",
		Short: "Upload a file or a folder, and wait for the pipeline",
		Long: `Upload a file as object DEST, or under it if DEST ends in a slash, or a folder's contents under DEST.
Each object fires its event, and the command returns when the pipeline is idle.`,
		Example: `  freshet put today.ndjson raw/actual_daily/dt=2026-10-11/
  freshet put sales.tsv sales_2026-10.tsv
  freshet put ./history raw/actual_daily/ --no-event`,
		PreRunE: func(*cobra.Command, []string) error {
			if a.cloud && options != (putOptions{}) {
				return usagef("only the sandbox can lose or repeat an event; drop --no-event and --repeat-event, or --cloud")
			} else if options.noEvent && options.repeatEvent {
				return usagef("an event cannot be both lost and repeated; drop --no-event or --repeat-event")
			}
			return nil
		},
		RunE: a.inSession(writes, func(ctx context.Context, s *session, args []string) error {
			return a.put(ctx, s, args[0], args[1], options)
		}),
	}
	command.Flags().BoolVar(&options.noEvent, "no-event", false, "lose the events, leaving the files for a sweep")
	command.Flags().BoolVar(&options.repeatEvent, "repeat-event", false, "deliver each event again once the pipeline is idle")
	return command
}

// upload is a local file and the object that it becomes.
type upload struct {
	path   string
	object landing.Object
}

// objectName accepts a name with or without the landing bucket's gs:// address.
func objectName(cfg *config.Config, name string) (string, error) {
	if address, isURI := strings.CutPrefix(name, "gs://"); isURI {
		bucket, rest, _ := strings.Cut(address, "/")
		if bucket != cfg.Bucket {
			return "", usagef("%s is not in the landing bucket; use gs://%s/, or leave the bucket out", name, cfg.Bucket)
		}
		return rest, nil
	}
	if name == "." {
		return "", nil
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "./"), "/"), nil
}

func listUploads(root, destination string) ([]upload, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, usagef("%w; give a local file or folder to upload", err)
	}
	if !info.IsDir() {
		if destination == "" || strings.HasSuffix(destination, "/") {
			destination += filepath.Base(root)
		}
		return []upload{{root, landing.Object{Name: destination, Size: info.Size()}}}, nil
	}
	if destination != "" && !strings.HasSuffix(destination, "/") {
		destination += "/"
	}
	var found []upload
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.Name() == ".freshet" && entry.IsDir() {
			return fs.SkipDir
		}
		local := filepath.Join(root, path)
		info, err := os.Stat(local)
		if err == nil && !info.IsDir() {
			found = append(found, upload{local, landing.Object{Name: destination + path, Size: info.Size()}})
		}
		return err
	})
	if err == nil && len(found) == 0 {
		err = usagef("the folder %s holds no file to upload", root)
	}
	return found, err
}

func (a *app) put(ctx context.Context, s *session, path, destination string, options putOptions) error {
	destination, err := objectName(s.Config, destination)
	if err != nil {
		return err
	}
	files, err := listUploads(path, destination)
	if err != nil {
		return err
	}
	files = completersLast(s.Config, files)
	watches, err := watching.Start(ctx, s.Env, concerned(s.Config, files))
	if err != nil {
		return err
	}
	if err := a.upload(ctx, s, files, options.noEvent); err != nil {
		return err
	}
	if options.noEvent && !a.json {
		a.printf("Uploaded %s without an event; %s finds what no event announced.", phrase.Counted(len(files), "file"), a.suggest("sync"))
		return nil
	}
	a.explainPassedOver(s.Config, files)

	spinner := a.progress(-1, "merging")
	objects := make([]landing.Object, len(files))
	for i, file := range files {
		objects[i] = file.object
	}
	err = s.await(ctx, watches, objects)
	_ = spinner.Finish() // Drawing is best effort.
	if err != nil {
		return err
	}
	for _, w := range watches {
		if options.noEvent {
			break
		}
		if err := w.Check(ctx, objects); err != nil {
			return err
		}
	}
	verdict := a.report(ctx, s, watches)
	if !options.repeatEvent {
		return verdict
	}
	if err := a.repeatEvents(ctx, s, files); err != nil {
		return err
	}
	return verdict
}

// completersLast puts an object such as _SUCCESS after the files that it speaks for.
func completersLast(cfg *config.Config, files []upload) []upload {
	var data, completers []upload
	for _, file := range files {
		if slices.ContainsFunc(cfg.SourceList(), func(s *config.Source) bool { return landing.Place(cfg, s, file.object.Name).Completes }) {
			completers = append(completers, file)
		} else {
			data = append(data, file)
		}
	}
	return append(data, completers...)
}

// await waits for the sandbox to be idle or, in Google Cloud, for the ledger to show the objects.
func (s *session) await(ctx context.Context, watches []*watching.Watch, objects []landing.Object) error {
	if s.sandbox != nil {
		return s.sandbox.idle(ctx)
	}
	for _, w := range watches {
		if err := w.Await(ctx, objects); err != nil {
			return err
		}
	}
	return nil
}

// concerned lists the sources that take, or must refuse, any of the files.
func concerned(cfg *config.Config, files []upload) []*config.Source {
	return slices.DeleteFunc(cfg.SourceList(), func(source *config.Source) bool {
		return !slices.ContainsFunc(files, func(file upload) bool {
			placement := landing.Place(cfg, source, file.object.Name)
			return placement.Verdict >= landing.Misplaced || placement.Completes
		})
	})
}

func (a *app) explainPassedOver(cfg *config.Config, files []upload) {
	ignored := slices.DeleteFunc(slices.Clone(files), func(file upload) bool {
		return slices.ContainsFunc(cfg.SourceList(), func(s *config.Source) bool { return landing.Place(cfg, s, file.object.Name).Verdict != landing.Foreign })
	})
	if len(ignored) > 0 {
		a.notef("no source takes %s; %s says why", phrase.Counted(len(ignored), "file"), a.suggest("trace", ignored[0].object.Name))
	}
}

// upload sends the files in order, so that their upload times rank them as their names do.
func (a *app) upload(ctx context.Context, s *session, files []upload, noEvent bool) error {
	if noEvent {
		ctx = callctx.SetHeaders(ctx, noEventHeader, "1")
	}
	var total int64
	for _, file := range files {
		total += file.object.Size
	}
	bar := a.progress(total, "uploading", progressbar.OptionShowBytes(true))
	defer bar.Finish() //nolint:errcheck // Drawing is best effort.
	for i := range files {
		if err := s.uploadFile(ctx, &files[i], bar); err != nil {
			return fmt.Errorf("upload %s as %q: %w", files[i].path, files[i].object.Name, err)
		}
	}
	return nil
}

func (s *session) uploadFile(ctx context.Context, file *upload, bar *progressbar.ProgressBar) error {
	content, err := os.Open(file.path)
	if err != nil {
		return err
	}
	defer content.Close()
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	writer := s.Storage.Bucket(s.Config.Bucket).Object(file.object.Name).NewWriter(ctx)
	writer.ChunkSize = int(min(file.object.Size+1, int64(writer.ChunkSize)))
	if _, err := io.Copy(writer, content); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	file.object = landing.FromAttrs(writer.Attrs())
	_ = bar.Add64(file.object.Size) // Drawing is best effort.
	return nil
}

func (a *app) repeatEvents(ctx context.Context, s *session, files []upload) error {
	watches, err := watching.Start(ctx, s.Env, concerned(s.Config, files))
	for _, file := range files {
		if err == nil {
			err = s.sandbox.announce(ctx, file.object.Name)
		}
	}
	if err == nil {
		err = s.sandbox.idle(ctx)
	}
	jobs := 0
	for _, w := range watches {
		again, resultErr := w.Result(ctx, ledger.Controls{}, a.flags())
		jobs, err = jobs+again.Jobs, errors.Join(err, resultErr)
	}
	step, positionErr := mart.Position(ctx, s.Env)
	if len(watches) > 0 {
		jobs += int(step - watches[0].MartStep)
	}
	err = errors.Join(err, positionErr)
	if err == nil {
		a.notef("delivered %s again, which ran %s", phrase.Counted(len(files), "event"), phrase.Counted(jobs, "job"))
	}
	return err
}
