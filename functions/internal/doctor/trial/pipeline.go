package trial

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"text/template"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/functions/merge"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

//go:embed freshet.yaml
var configurationText string

var configuration = template.Must(template.New("").Parse(configurationText))

// pipeline has one source, whose files land in the work bucket. No event announces them, so the deployed functions never hear of it.
type pipeline struct {
	*merge.Merger
	client warehouse.Client
}

func (s scratch) pipeline(check Check) (*pipeline, error) {
	env, own := *s.env, s.env.Config
	env.WorkFolder = folder + "/" + s.id + "/"
	var text strings.Builder
	err := configuration.Execute(&text, struct {
		Config                 *config.Config
		Name, Prefix, Settings string
	}{own, s.id + "_" + strings.ReplaceAll(check.Name, "-", "_"), env.WorkFolder + "landed/" + check.Name + "/", check.settings})
	if err == nil {
		env.Config, err = config.Parse("the trial's configuration", []byte(text.String()), config.Options{})
	}
	if err != nil {
		return nil, cloud.Permanentf("%w", err)
	}
	env.Config.Bucket, env.Config.WorkBucket, env.Config.Datasets.Work = own.WorkBucket, own.WorkBucket, own.Datasets.Work
	return &pipeline{merge.New(&env, env.Config.SourceList()[0]), warehouse.New(&env)}, nil
}

// maxTries is how often a step is taken before a transient error ends its check.
const maxTries = 3

// persist does for a step what redelivery does for a function.
func persist(ctx context.Context, step func() error) error {
	backoff := gax.Backoff{Initial: time.Second, Max: 15 * time.Second, Multiplier: 5}
	for tries := 1; ; tries++ {
		err := step()
		if !cloud.Transient(err) || tries == maxTries || gax.Sleep(ctx, backoff.Pause()) != nil {
			return err
		}
	}
}

// step is one part of a check.
type step func(context.Context, *pipeline) error

// file has a name under the source's prefix.
type file struct {
	name  string
	lines []string
}

// land uploads files, and merges them in one batch.
func land(files ...file) step {
	return func(ctx context.Context, p *pipeline) error {
		for _, f := range files {
			writer := p.Env.Storage.Bucket(p.Env.Config.Bucket).Object(p.Source.Prefix + f.name).NewWriter(ctx)
			text := strings.Join(f.lines, "\n") + "\n"
			writer.ChunkSize = len(text) + 1
			_, err := io.WriteString(writer, text)
			if err := errors.Join(err, writer.Close()); err != nil {
				return fmt.Errorf("upload %s: %w", writer.Name, err)
			}
		}
		return persist(ctx, func() error { return p.Sync(ctx) })
	}
}

// expect compares some columns of the lake table with rows of values, which spaces separate. Their order does not count.
func expect(columns string, rows ...string) step { return expectIn("", columns, rows...) }

// expectIn is expect for the table whose name adds the suffix.
func expectIn(suffix, columns string, rows ...string) step {
	return func(ctx context.Context, p *pipeline) error {
		got, err := p.rows(ctx, p.Source.LakeID.WithSuffix(suffix), strings.Fields(columns))
		if err != nil {
			return err
		}
		return same("the rows of "+columns, fmt.Sprintf("%q", got), fmt.Sprintf("%q", slices.Sorted(slices.Values(rows))))
	}
}

func same[T comparable](what string, got, want T) error {
	if got != want {
		return mismatch{what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want)}
	}
	return nil
}

// rows reads a table without a job, so that no SQL of the trial's own can hide a fault or add one.
func (p *pipeline) rows(ctx context.Context, id schema.TableID, columns []string) (rows []string, err error) {
	for found := p.client.Browse(ctx, id); ; {
		row := map[string]bigquery.Value{}
		if err := found.Next(&row); errors.Is(err, iterator.Done) {
			return slices.Sorted(slices.Values(rows)), nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", id, err)
		}
		var cells []string
		for _, column := range columns {
			cells = append(cells, strings.TrimPrefix(show(row[column]), p.Source.Prefix))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
}

// show writes a value as the made-up files do.
func show(value bigquery.Value) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case *big.Rat:
		return strings.TrimSuffix(strings.TrimRight(v.FloatString(bigquery.BigNumericScaleDigits), "0"), ".")
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case civil.Time:
		return bigquery.CivilTimeString(v)
	case civil.DateTime:
		return bigquery.CivilDateTimeString(v)
	}
	return fmt.Sprint(value)
}
