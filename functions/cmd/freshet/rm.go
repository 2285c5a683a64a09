package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/spf13/cobra"

	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/phrase"
)

func (a *app) rmCommand() *cobra.Command {
	var recursive bool
	command := &cobra.Command{
		Use:   "rm OBJECT",
		Short: "Delete a landed object, or a folder in the sandbox",
		Long: `Delete a landed object. Its rows stay in the lake, except in mirror mode,
where they go at the next merge or sweep, unless that holds the deletion for taking most rows away.`,
		Example: "  freshet rm sales_2026-09.tsv\n  freshet rm -r raw/orders/dt=2026-10-11",
		PreRunE: func(*cobra.Command, []string) error {
			if recursive && a.cloud {
				return usagef("-r is for the sandbox, since a rebuild needs the landed files; name one object, or use `gcloud storage rm -r`")
			}
			return nil
		},
		RunE: a.inSession(writes, func(ctx context.Context, s *session, args []string) error {
			name, err := objectName(s.Config, args[0])
			switch {
			case err != nil:
				return err
			case strings.Trim(name, "./") == "": // A script's unset variable must not stand for the whole bucket.
				return usagef("OBJECT names nothing in the bucket; give an object's whole name, or with -r a folder's")
			case recursive:
				return a.rmFolder(ctx, s, name)
			}
			return a.rm(ctx, s, name)
		}),
	}
	command.Flags().BoolVarP(&recursive, "recursive", "r", false, "delete a folder with all that is in it; only in the sandbox")
	return command
}

// removal is the result of rm. Objects is set with -r.
type removal struct {
	Deleted string   `json:"deleted"`
	Objects []string `json:"objects,omitempty"`
}

func (a *app) rm(ctx context.Context, s *session, name string) error {
	err := s.Storage.Bucket(s.Config.Bucket).Object(name).Delete(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return fmt.Errorf("gs://%s has no object %q; give its whole name, folders included, or add -r for a folder in the sandbox", s.Config.Bucket, name)
	} else if err != nil {
		return fmt.Errorf("delete %q: %w", name, err)
	}
	if a.json {
		return printJSON(a, removal{Deleted: name})
	}
	a.printf("Deleted %s", name)
	return nil
}

func (a *app) rmFolder(ctx context.Context, s *session, folder string) error {
	bucket := landing.Open(s.Config, s.Storage)
	objects, err := bucket.All(ctx, folder)
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o landing.Object) bool { return !isWithin(o.Name, folder) })
	if len(objects) == 0 {
		return fmt.Errorf("gs://%s has no folder or object %q; %s shows what it has", s.Config.Bucket, folder, a.suggest("ls"))
	}
	result := removal{folder, make([]string, len(objects))}
	err = parallel.Each(ctx, objects, func(ctx context.Context, i int, o landing.Object) error {
		result.Objects[i] = o.Name
		if err := bucket.Handle.Object(o.Name).Delete(ctx); err != nil && !errors.Is(err, storage.ErrObjectNotExist) {
			return fmt.Errorf("delete %q: %w", o.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	} else if a.json {
		return printJSON(a, result)
	}
	a.printf("Deleted %s under gs://%s/%s", phrase.Counted(len(objects), "object"), s.Config.Bucket, folder)
	return nil
}

// isWithin takes a folder with or without its slash, so that dt=2026-10-1 does not reach dt=2026-10-11.
func isWithin(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}
