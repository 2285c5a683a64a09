package bigquery

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"

	bq "google.golang.org/api/bigquery/v2"

	"github.com/freshet-data/freshet/shared/sandbox/bigquery/internal/fault"
)

const (
	defaultLocation    = "US"
	minTimeTravelHours = 48
	maxTimeTravelHours = 168
	maxNameBytes       = 1024
)

var datasetName = regexp.MustCompile(`^\w+$`)

func requestedDataset(r *http.Request) datasetID {
	return datasetID{r.PathValue("projectId"), r.PathValue("datasetId")}
}

// EnsureDataset creates a dataset, or brings the time-travel window and the billing model of an
// existing one in line. A dataset cannot move, so another location is an error.
func (s *Server) EnsureDataset(want *bq.Dataset) error {
	if want.DatasetReference == nil {
		return fault.Invalid.Errorf("Required parameter is missing: datasetReference")
	}
	id := idOfDataset(want.DatasetReference)
	inLine := func(have *bq.Dataset) bool {
		return have != nil && have.Location == datasetLocation(want) &&
			have.MaxTimeTravelHours == timeTravelHours(want) && have.StorageBillingModel == want.StorageBillingModel
	}
	if inLine(s.head.Load().datasets[id]) {
		return nil
	}
	return s.write(context.Background(), func(tx *session) error {
		have := tx.next.datasets[id]
		if have == nil {
			return tx.createDataset(id, *want)
		}
		update := *have
		update.Location = datasetLocation(want)
		update.MaxTimeTravelHours, update.StorageBillingModel = want.MaxTimeTravelHours, want.StorageBillingModel
		return tx.putDataset(id, update)
	})
}

func datasetLocation(d *bq.Dataset) string {
	return canonicalLocation(cmp.Or(d.Location, defaultLocation))
}

func timeTravelHours(d *bq.Dataset) int64 { return cmp.Or(d.MaxTimeTravelHours, maxTimeTravelHours) }

func (tx *session) createDataset(id datasetID, d bq.Dataset) error {
	if !datasetName.MatchString(id.dataset) || len(id.dataset) > maxNameBytes {
		return fault.Invalid.Errorf("Invalid dataset ID %q. Dataset IDs must be alphanumeric (plus underscores) and must be at most %d characters long.", id.dataset, maxNameBytes)
	}
	if tx.next.datasets[id] != nil {
		return fault.Duplicate.Errorf("Already Exists: Dataset %s", id)
	}
	return tx.putDataset(id, d)
}

// putDataset checks a dataset, fills in what the service decides, and stores it.
func (tx *session) putDataset(id datasetID, d bq.Dataset) error {
	d.Location, d.MaxTimeTravelHours = datasetLocation(&d), timeTravelHours(&d)
	old := tx.next.datasets[id]
	switch hours := d.MaxTimeTravelHours; {
	case old != nil && old.Location != d.Location:
		return fault.Invalid.Errorf("Dataset %s is in %s and cannot move to %s. Use another name, or delete it first.", id, old.Location, d.Location)
	case hours < minTimeTravelHours || hours > maxTimeTravelHours || hours%24 != 0:
		return fault.Invalid.Errorf("maxTimeTravelHours must be a multiple of 24 between %d and %d, found %d", minTimeTravelHours, maxTimeTravelHours, hours)
	case !slices.Contains([]string{"", "STORAGE_BILLING_MODEL_UNSPECIFIED", "LOGICAL", "PHYSICAL"}, d.StorageBillingModel):
		return fault.Invalid.Errorf("Invalid value for storageBillingModel: %s is not a valid value", d.StorageBillingModel)
	case d.DefaultPartitionExpirationMs != 0 || d.DefaultCollation != "" || d.IsCaseInsensitive:
		return fault.Unsupported("a dataset with a default partition expiration, a default collation or case-insensitive names")
	}
	if err := checkLabels(d.Labels); err != nil {
		return err
	}
	d.Kind, d.Id, d.Etag = "bigquery#dataset", id.String(), rand.Text()
	d.DatasetReference = &bq.DatasetReference{ProjectId: id.project, DatasetId: id.dataset}
	d.CreationTime, d.LastModifiedTime = tx.next.stamp, tx.next.stamp
	if old != nil {
		d.CreationTime = old.CreationTime
	}
	tx.next.datasets[id] = &d
	return nil
}

func (tx *session) dropDataset(id datasetID, withContents bool) error {
	if _, err := tx.next.dataset(id); err != nil {
		return err
	}
	for _, name := range tx.next.tableNames(id) {
		if !withContents {
			return fault.ResourceInUse.Errorf("Dataset %s is still in use", id)
		}
		if err := tx.dropTable(tx.next.tables[id.table(name)], droppedWithDataset, tx.server.nowMillis()); err != nil {
			return err
		}
	}
	delete(tx.next.datasets, id)
	return nil
}

func (s *Server) getDataset(r *http.Request) (*bq.Dataset, error) {
	return s.head.Load().dataset(requestedDataset(r))
}

func (s *Server) insertDataset(r *http.Request) (*bq.Dataset, error) {
	d, err := readBody[bq.Dataset](r)
	if err != nil {
		return nil, err
	}
	if d.DatasetReference == nil {
		return nil, fault.Invalid.Errorf("Required parameter is missing: datasetReference")
	}
	id := datasetID{r.PathValue("projectId"), d.DatasetReference.DatasetId}
	err = s.write(r.Context(), func(tx *session) error {
		err := tx.createDataset(id, *d)
		d = tx.next.datasets[id]
		return err
	})
	return d, err
}

func (s *Server) patchDataset(r *http.Request) (*bq.Dataset, error) {
	patch, err := readBody[jsonObject](r)
	if err != nil {
		return nil, err
	}
	var d *bq.Dataset
	id := requestedDataset(r)
	err = s.write(r.Context(), func(tx *session) error {
		d, err = tx.next.dataset(id)
		if err != nil {
			return err
		}
		if err := checkETag(r, d.Etag); err != nil {
			return err
		}
		d, err = patched(d, *patch)
		if err != nil {
			return err
		}
		err := tx.putDataset(id, *d)
		d = tx.next.datasets[id]
		return err
	})
	return d, err
}

func (s *Server) deleteDataset(r *http.Request) (*noContent, error) {
	return nil, s.write(r.Context(), func(tx *session) error {
		return tx.dropDataset(requestedDataset(r), isSet(r, "deleteContents"))
	})
}

func (s *Server) listDatasets(r *http.Request) (*bq.DatasetList, error) {
	if r.URL.Query().Get("filter") != "" {
		return nil, fault.Unsupported("a filter in datasets.list")
	}
	head, project := s.head.Load(), r.PathValue("projectId")
	var names []string
	for id := range head.datasets {
		if hidden := id.dataset[0] == '_'; id.project == project && (!hidden || isSet(r, "all")) {
			names = append(names, id.dataset)
		}
	}
	slices.Sort(names)
	names, token, err := pageOfNames(r, names)
	list := &bq.DatasetList{Kind: "bigquery#datasetList", NextPageToken: token}
	for _, name := range names {
		d := head.datasets[datasetID{project, name}]
		list.Datasets = append(list.Datasets, &bq.DatasetListDatasets{
			Kind: d.Kind, Id: d.Id, DatasetReference: d.DatasetReference, FriendlyName: d.FriendlyName, Labels: d.Labels, Location: d.Location,
		})
	}
	return list, err
}
