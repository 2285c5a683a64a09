package transfer

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	dts "google.golang.org/api/bigquerydatatransfer/v1"
)

// The states of a run.
const (
	pending   = "PENDING"
	running   = "RUNNING"
	succeeded = "SUCCEEDED"
	failed    = "FAILED"
)

type run struct {
	Resource *dts.TransferRun       `json:"resource"`
	Logs     []*dts.TransferMessage `json:"logs,omitempty"`
	// Ready is when the run was requested, or when the run before it ended if that is later.
	Ready time.Time `json:"ready"`
}

// advance lets each configuration's runs take their turns, one at a time, up to now.
func (s *Server) advance(ctx context.Context) {
	now := s.opts.Now()
	for _, c := range s.state.Configs {
		var free time.Time
		for _, r := range c.Runs {
			if r.Resource.State == pending {
				if free.After(r.Ready) {
					r.Ready = free
				}
				r.Resource.StartTime = timestamp(r.Ready)
				s.setState(c, r, running, r.Ready)
			}
			if r.Resource.State != running {
				continue
			}
			free = r.Ready.Add(s.opts.RunLatency)
			if s.opts.RunLatency > 0 && now.Before(free) {
				break
			}
			s.finish(ctx, c, r, free)
		}
	}
}

func (s *Server) setState(c *config, r *run, state string, at time.Time) {
	r.Resource.State, r.Resource.UpdateTime, c.Resource.State = state, timestamp(at), state
	s.unsaved = true
}

func (s *Server) finish(ctx context.Context, c *config, r *run, at time.Time) {
	job := &copyJob{warehouse: s.opts.Warehouse, config: c, run: r, at: at}
	var err error
	if s.opts.FailRun != nil {
		err = s.opts.FailRun(r.Resource)
	}
	if err == nil {
		err = job.copyDataset(ctx)
	}
	r.Resource.EndTime = timestamp(at)
	if err == nil {
		s.setState(c, r, succeeded, at)
		return
	}
	job.log("ERROR", "%v", err)
	r.Resource.ErrorStatus = &dts.Status{Code: codeOf(err, invalidArgument).number, Message: err.Error()}
	s.setState(c, r, failed, at)
}

func (s *Server) startManualRuns(r *http.Request) (*dts.StartManualTransferRunsResponse, error) {
	if !strings.HasSuffix(r.PathValue("config"), ":startManualRuns") {
		return nil, unsupported(r.Method + " " + r.URL.Path)
	}
	var request dts.StartManualTransferRunsRequest
	c, err := s.findConfig(r)
	if err := cmp.Or(err, readBody(r, &request)); err != nil {
		return nil, err
	}
	now := s.opts.Now()
	switch runTime, err := time.Parse(time.RFC3339, request.RequestedRunTime); {
	case request.RequestedTimeRange != nil:
		return nil, unsupported("requestedTimeRange")
	case err != nil || runTime.After(now):
		return nil, invalidArgument.errorf("requestedRunTime must be set, and may not be in the future.")
	case c.Resource.Disabled:
		return nil, failedPrecondition.errorf("Cannot start a run of a disabled transfer configuration.")
	}
	started := &dts.TransferRun{
		Name: c.Resource.Name + "/runs/" + newID(), State: pending,
		DataSourceId: datasetCopy, DestinationDatasetId: c.Resource.DestinationDatasetId, Params: c.Resource.Params,
		RunTime: request.RequestedRunTime, ScheduleTime: timestamp(now), UpdateTime: timestamp(now),
	}
	c.Runs, s.unsaved = append(c.Runs, &run{Resource: started, Ready: now}), true
	return &dts.StartManualTransferRunsResponse{Runs: []*dts.TransferRun{started}}, nil
}

func (s *Server) listRuns(r *http.Request) (*dts.ListTransferRunsResponse, error) {
	c, err := s.findConfig(r)
	if err != nil {
		return nil, err
	}
	page, token, err := paginate(s, r, c.Runs, true, func(candidate *run) bool {
		return allows(r, "states", candidate.Resource.State, datatransferpb.TransferState_value)
	})
	reply := &dts.ListTransferRunsResponse{NextPageToken: token}
	for _, listed := range page {
		reply.TransferRuns = append(reply.TransferRuns, listed.Resource)
	}
	return reply, err
}

func (s *Server) findRun(r *http.Request) (*run, error) {
	c, err := s.findConfig(r)
	if err != nil {
		return nil, err
	}
	name := c.Resource.Name + "/runs/" + r.PathValue("run")
	if at := slices.IndexFunc(c.Runs, func(candidate *run) bool { return candidate.Resource.Name == name }); at >= 0 {
		return c.Runs[at], nil
	}
	return nil, notFound.errorf("Requested entity was not found: %s", name)
}

func (s *Server) getRun(r *http.Request) (*dts.TransferRun, error) {
	found, err := s.findRun(r)
	if err != nil {
		return nil, err
	}
	return found.Resource, nil
}

func (s *Server) listLogs(r *http.Request) (*dts.ListTransferLogsResponse, error) {
	found, err := s.findRun(r)
	if err != nil {
		return nil, err
	}
	page, token, err := paginate(s, r, found.Logs, false, func(message *dts.TransferMessage) bool {
		return allows(r, "messageTypes", message.Severity, datatransferpb.TransferMessage_MessageSeverity_value)
	})
	return &dts.ListTransferLogsResponse{TransferMessages: page, NextPageToken: token}, err
}
