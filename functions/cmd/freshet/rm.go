package main

import (
	"context"
	"errors"
	"fmt"

	"cloud.google.com/go/storage"
	"github.com/spf13/cobra"
)

func (a *app) rmCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rm OBJECT",
		Short: "Delete a landed object",
		Long: `Delete a landed object. Its rows stay in the lake, except in mirror mode,
where they go at the next merge or sweep, unless that holds the deletion for taking most rows away.`,
		Example: "  freshet rm sales_2026-09.tsv",
		Args:    cobra.ExactArgs(1),
		RunE:    a.inSession(writes, a.rm),
	}
}

func (a *app) rm(ctx context.Context, s *session, args []string) error {
	name, err := objectName(s.Config, args[0])
	if err != nil {
		return err
	}
	err = s.Storage.Bucket(s.Config.Bucket).Object(name).Delete(ctx)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return fmt.Errorf("gs://%s has no object %q; give its whole name, folders included", s.Config.Bucket, name)
	} else if err != nil {
		return fmt.Errorf("delete %q: %w", name, err)
	}
	if a.json {
		return printJSON(a, map[string]string{"deleted": name})
	}
	a.printf("Deleted %s", name)
	return nil
}
