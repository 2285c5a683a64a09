package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
	"github.com/freshet-data/freshet/shared/parallel"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/warehouse"
)

const day = 24 * time.Hour

func days(d config.Duration) int { return int(d.Std() / day) }

type datasetID struct{ project, name string }

func sourceOf(cfg *config.Config, backup *config.Backup) datasetID {
	return datasetID{cfg.Project, backup.From}
}

func destinationOf(backup *config.Backup) datasetID {
	return datasetID{backup.To.Project, backup.To.Dataset}
}

func idOf(dataset backuplog.DatasetStorage) datasetID {
	return datasetID{dataset.Project, dataset.Dataset}
}

func (id datasetID) String() string { return id.project + "." + id.name }

func (id datasetID) table(name string) schema.TableID {
	return schema.TableID{Project: id.project, Dataset: id.name, Table: name}
}

// nameCopy formats a table at a destination, whose dataset may have the source's name in another project.
func nameCopy(cfg *config.Config, id schema.TableID) string {
	if id.Project == cfg.Project {
		return id.String()
	}
	return id.Project + "." + id.String()
}

// describe returns the dataset's settings without any bytes, or nil if it does not exist.
func (id datasetID) describe(ctx context.Context, client *bigquery.Client) (*backuplog.DatasetStorage, error) {
	found, err := client.DatasetInProject(id.project, id.name).Metadata(ctx)
	if cloud.StatusCode(err) == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("look up dataset %s: %w", id, err)
	}
	dataset := &backuplog.DatasetStorage{
		Project: id.project, Dataset: id.name, Location: found.Location, Created: found.CreationTime.UTC(),
		Billing: config.Logical, TimeTravelDays: int(cmp.Or(found.MaxTimeTravel, config.LongestTimeTravel) / day),
	}
	if found.StorageBillingModel == bigquery.PhysicalStorageBillingModel {
		dataset.Billing = config.Physical
	}
	return dataset, nil
}

// readTables reads the metadata of every table, which costs no query. A missing dataset has none.
func (id datasetID) readTables(ctx context.Context, client *bigquery.Client, tables warehouse.Client) (map[string]backuplog.TableState, error) {
	var names []string
	for listing := client.DatasetInProject(id.project, id.name).Tables(ctx); ; {
		table, err := listing.Next()
		if errors.Is(err, iterator.Done) || cloud.StatusCode(err) == http.StatusNotFound {
			break
		} else if err != nil {
			return nil, fmt.Errorf("list the tables of %s: %w", id, err)
		}
		names = append(names, table.TableID)
	}
	var mutex sync.Mutex
	states := map[string]backuplog.TableState{}
	err := parallel.Each(ctx, names, func(ctx context.Context, _ int, name string) error {
		table, err := tables.Table(ctx, id.table(name))
		if table == nil {
			return err
		}
		digest := sha256.New()
		writeColumns(digest, table.Schema)
		mutex.Lock()
		defer mutex.Unlock()
		states[name] = backuplog.TableState{
			Type: string(table.Type), Created: table.CreationTime.UTC(), Modified: table.LastModifiedTime.UTC(), Rows: table.NumRows,
			Columns: fmt.Sprintf("%x", digest.Sum(nil)[:8]), Partitioning: warehouse.PartitioningOf(table), Tagged: len(warehouse.PolicyTags(table)) > 0,
		}
		return nil
	})
	return states, err
}

func writeColumns(w io.Writer, columns bigquery.Schema) {
	for _, column := range columns {
		fmt.Fprintf(w, "%q %s %t (", strings.ToLower(column.Name), column.Type, column.Repeated)
		writeColumns(w, column.Schema)
		fmt.Fprint(w, ")")
	}
}
