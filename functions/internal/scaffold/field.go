package scaffold

import (
	"cmp"
	"context"
	"io/fs"
	"strings"

	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/landing"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/guess"
)

// FindField types the field that a landed file has under a dotted path. An object is JSON, which takes any members.
func FindField(ctx context.Context, bucket landing.Bucket, source *config.Source, name, path string) (schema.Field, error) {
	const records = 5000
	object, exists, err := bucket.Stat(ctx, name, 0)
	if err != nil || !exists {
		return schema.Field{}, cmp.Or(err, fs.ErrNotExist)
	}
	given := source.Reading
	given.Format, given.Stated = "", config.Stated{}
	if !source.Stated.Delimiter || source.Format == config.XLSX {
		given.Delimiter = ""
	}
	proposal, err := guess.Propose([]guess.Sample{bucketReader(ctx, bucket, "").sample(object, name, records)}, guess.Table{Reading: given, Envelope: source.Envelope})
	if err != nil {
		return schema.Field{}, err
	}
	found, isThere := proposal.Columns.Find(source.ColumnFor(path).Name)
	if !isThere {
		found, isThere = proposal.Columns.AsInFiles().At(strings.Split(path, "."))
	}
	switch {
	case !isThere:
		return found, fs.ErrNotExist
	case found.Type == schema.Record || len(found.From) > 0 && len(found.FromPaths()[0]) > 1:
		return schema.Field{Type: schema.JSON}, nil
	case proposal.Reading.DateFormat != source.DateFormat || proposal.Reading.DecimalSeparator != source.DecimalSeparator || len(found.NullMarkers) > 0 ||
		len(proposal.Reading.NullMarkers) > len(source.NullMarkers): // The type may need a setting that the source lacks.
		found.Type = schema.String
	}
	return found, nil
}
