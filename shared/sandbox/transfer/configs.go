package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	dts "google.golang.org/api/bigquerydatatransfer/v1"
)

const (
	datasetCopy = "cross_region_copy"
	// callerEmail owns a configuration that names no service account.
	callerEmail = "user@example.com"
)

// DatasetCopy describes a configuration that runs only on request.
type DatasetCopy struct {
	// Project and Location are those of the destination dataset, where the configuration lives.
	Project, Location string
	// DisplayName identifies the configuration within its project and location.
	DisplayName                  string
	SourceProject, SourceDataset string
	DestinationDataset           string
	Overwrite                    bool
	ServiceAccount               string
}

// copyParams are the parameters of the dataset copy data source.
type copyParams struct {
	SourceProject string `json:"source_project_id"`
	SourceDataset string `json:"source_dataset_id"`
	// Overwrite is true or "true".
	Overwrite json.RawMessage `json:"overwrite_destination_table,omitempty"`
}

func (p copyParams) overwrites() bool { return strings.Trim(string(p.Overwrite), `"`) == "true" }

func readParams(encoded []byte) (params copyParams, err error) {
	if json.Unmarshal(encoded, &params) != nil || params.SourceProject == "" || params.SourceDataset == "" {
		err = invalidArgument.errorf("A dataset copy needs the parameters source_project_id and source_dataset_id.")
	}
	return params, err
}

// EnsureConfig creates a configuration, or brings the one with that display name in line, and
// returns its resource name. The destination dataset must exist.
func (s *Server) EnsureConfig(ctx context.Context, want DatasetCopy) (name string, err error) {
	params, err := json.Marshal(copyParams{want.SourceProject, want.SourceDataset, fmt.Appendf(nil, `"%t"`, want.Overwrite)})
	if err != nil {
		return "", err
	}
	resource := dts.TransferConfig{
		DisplayName: want.DisplayName, DataSourceId: datasetCopy, DestinationDatasetId: want.DestinationDataset, Params: params,
		ScheduleOptions: &dts.ScheduleOptions{DisableAutoScheduling: true},
		OwnerInfo:       &dts.UserInfo{Email: cmp.Or(want.ServiceAccount, callerEmail)},
	}
	err = s.update(ctx, func() error {
		target := &config{}
		for _, c := range s.state.Configs {
			if c.isIn(want.Project, want.Location) && c.Resource.DisplayName == want.DisplayName {
				target = c
			}
		}
		if err := s.put(ctx, target, want.Project, want.Location, resource); err != nil {
			return err
		}
		name = target.Resource.Name
		return nil
	})
	return name, err
}

// place returns the project and location in a configuration's name.
func (c *config) place() (project, location string) {
	parts := strings.Split(c.Resource.Name, "/")
	return parts[1], parts[3]
}

// isIn matches any location if none is given.
func (c *config) isIn(project, location string) bool {
	ownProject, ownLocation := c.place()
	return ownProject == project && (location == "" || strings.EqualFold(ownLocation, location))
}

// put checks a resource and stores it in c, which is new if it has none yet.
func (s *Server) put(ctx context.Context, c *config, project, location string, resource dts.TransferConfig) error {
	_, err := readParams(resource.Params)
	switch {
	case resource.DataSourceId != datasetCopy:
		return unsupported("the data source " + resource.DataSourceId)
	case resource.NotificationPubsubTopic != "":
		return unsupported("run notifications")
	case err != nil:
		return err
	case resource.DisplayName == "":
		return invalidArgument.errorf("A transfer configuration needs a display name.")
	case resource.ScheduleOptionsV2 != nil && (resource.ScheduleOptions != nil || resource.Schedule != ""):
		return invalidArgument.errorf("scheduleOptionsV2 cannot be used together with schedule or scheduleOptions.")
	}
	dataset, _, err := s.opts.Warehouse.Dataset(ctx, project, resource.DestinationDatasetId)
	if err != nil {
		return notFound.errorf("%v", err)
	}
	resource.DatasetRegion = strings.ToLower(dataset.Location)
	if location != "" && !strings.EqualFold(location, dataset.Location) {
		return invalidArgument.errorf("Cannot create a transfer in %s when destination dataset is located in %s", location, resource.DatasetRegion)
	}
	if old := c.Resource; old != nil {
		resource.Name, resource.State, resource.UpdateTime = old.Name, old.State, old.UpdateTime
		if reflect.DeepEqual(*old, resource) {
			return nil
		}
		if old.DestinationDatasetId != resource.DestinationDatasetId {
			c.Copied = nil
		}
	} else {
		resource.Name = fmt.Sprintf("projects/%s/locations/%s/transferConfigs/%s", project, resource.DatasetRegion, newID())
		resource.State, s.state.Configs = "", append(s.state.Configs, c)
	}
	resource.UpdateTime = timestamp(s.opts.Now())
	c.Resource, s.unsaved = &resource, true
	return nil
}

func newID() string { return strings.ToLower(rand.Text()) }

func (s *Server) findConfig(r *http.Request) (*config, error) {
	id, _, _ := strings.Cut(r.PathValue("config"), ":")
	for _, c := range s.state.Configs {
		if c.isIn(r.PathValue("project"), r.PathValue("location")) && strings.HasSuffix(c.Resource.Name, "/"+id) {
			return c, nil
		}
	}
	return nil, notFound.errorf("Requested entity was not found: transfer configuration %s", id)
}

func requestedOwner(r *http.Request) *dts.UserInfo {
	return &dts.UserInfo{Email: cmp.Or(r.URL.Query().Get("serviceAccountName"), callerEmail)}
}

// sentConfig is a configuration in a request. Google's clients send its output-only state as a number.
type sentConfig struct {
	dts.TransferConfig
	State json.RawMessage `json:"state"`
}

func (s *Server) createConfig(r *http.Request) (*dts.TransferConfig, error) {
	var sent sentConfig
	if err := readBody(r, &sent); err != nil {
		return nil, err
	}
	sent.OwnerInfo = requestedOwner(r)
	c := &config{}
	err := s.put(r.Context(), c, r.PathValue("project"), r.PathValue("location"), sent.TransferConfig)
	return c.Resource, err
}

func (s *Server) getConfig(r *http.Request) (*dts.TransferConfig, error) {
	c, err := s.findConfig(r)
	if err != nil {
		return nil, err
	}
	return c.Resource, nil
}

func (s *Server) listConfigs(r *http.Request) (*dts.ListTransferConfigsResponse, error) {
	page, token, err := paginate(s, r, s.state.Configs, false, func(c *config) bool {
		return c.isIn(r.PathValue("project"), r.PathValue("location")) && allows(r, "dataSourceIds", c.Resource.DataSourceId, nil)
	})
	reply := &dts.ListTransferConfigsResponse{NextPageToken: token}
	for _, c := range page {
		// Google fills in the owner only for transferConfigs.get.
		listed := *c.Resource
		listed.OwnerInfo, reply.TransferConfigs = nil, append(reply.TransferConfigs, &listed)
	}
	return reply, err
}

func (s *Server) patchConfig(r *http.Request) (*dts.TransferConfig, error) {
	var sent sentConfig
	c, err := s.findConfig(r)
	if err := cmp.Or(err, readBody(r, &sent)); err != nil {
		return nil, err
	}
	resource := *c.Resource
	for field := range strings.SplitSeq(r.URL.Query().Get("updateMask"), ",") {
		switch strings.ToLower(strings.ReplaceAll(field, "_", "")) {
		case "displayname":
			resource.DisplayName = sent.DisplayName
		case "destinationdatasetid":
			resource.DestinationDatasetId = sent.DestinationDatasetId
		case "params":
			resource.Params = sent.Params
		case "disabled":
			resource.Disabled = sent.Disabled
		case "schedule":
			resource.Schedule = sent.Schedule
		case "scheduleoptions":
			resource.ScheduleOptions = sent.ScheduleOptions
		case "scheduleoptionsv2":
			resource.ScheduleOptionsV2 = sent.ScheduleOptionsV2
		case "serviceaccountname":
			resource.OwnerInfo = requestedOwner(r)
		case "":
			return nil, invalidArgument.errorf("updateMask must name the fields to update.")
		default:
			return nil, unsupported("updating " + field)
		}
	}
	project, location := c.place()
	err = s.put(r.Context(), c, project, location, resource)
	return c.Resource, err
}
