package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/freshet-data/freshet/shared/backuplog"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/finding"
)

// Starting a run is not idempotent, so only the call that wrote the claim may ask, and only once.
// It must do so within startTime. After claimTime, a claim that led to no run is void.
const (
	startTime = time.Minute
	claimTime = 5 * time.Minute
)

// start claims the next run and asks for it. If another call was quicker, it does neither.
func (c *copier) start(ctx context.Context, transfer string) error {
	previous := c.record.Last
	claim, err := c.prepare(ctx, transfer, previous)
	if err != nil {
		return err
	}
	// The deadline is set first, so that a call that stalls after claiming cannot ask late.
	asking, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	run := &backuplog.Run{Claim: claim, Tick: c.request.Tick.UTC(), Started: c.now().UTC()}
	err = c.update(asking, func(record *backuplog.Record) bool {
		free := record.Active == nil && nameOf(record.Last) == nameOf(previous)
		if free {
			record.Active = run
		}
		return free
	})
	if err != nil || !holds(c.record, claim) {
		c.ended = c.ended || nameOf(c.record.Last) != nameOf(previous)
		return err
	}

	// The service refuses a time in its future, and its clock may be behind.
	requested := timestamppb.New(run.Started.Add(-earliness).Truncate(time.Second))
	reply, err := c.transfers.StartManualTransferRuns(asking, &datatransferpb.StartManualTransferRunsRequest{
		Parent: transfer, Time: &datatransferpb.StartManualTransferRunsRequest_RequestedRunTime{RequestedRunTime: requested},
	})
	if len(reply.GetRuns()) > 0 {
		c.log.Info("copy started", "run", reply.GetRuns()[0].GetName())
		return c.confirm(ctx, claim, reply.GetRuns()[0].GetName())
	}
	err = fmt.Errorf("start a run of %s: %w", c.backup.TransferName(), cmp.Or(err, errors.New("the service named no run")))
	if !cloud.Transient(err) || cloud.RateLimited(err) {
		return errors.Join(err, c.release(ctx, claim))
	}
	// The request may have arrived even so.
	if c.identify(ctx) == nil && (!holds(c.record, claim) || c.record.Active.Name != "") {
		return nil
	}
	return err
}

// prepare notes how things stand before a run.
func (c *copier) prepare(ctx context.Context, transfer string, previous *backuplog.Run) (*backuplog.Claim, error) {
	runs, err := c.listRuns(ctx, transfer)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(runs, active); at >= 0 {
		return nil, postponed{cause: fmt.Sprintf("run %s, which this call did not start, is still active", runs[at].GetName())}
	}
	claim := &backuplog.Claim{ID: rand.Text(), Transfer: transfer, Overwrite: c.backup.Overwrite}
	claim.Source, claim.Destination, err = c.readTables(ctx)
	if err != nil || len(runs) == 0 {
		return claim, err
	}
	newest := runs[len(runs)-1]
	claim.Quiet = newest.GetUpdateTime().AsTime()
	// After someone else's run there is no telling its writes from edits.
	if newest.GetName() == nameOf(previous) {
		for _, table := range previous.Tables {
			if state, exists := claim.Destination[table.Table]; exists && !table.Modified.IsZero() {
				state.Edited = table.Edited || !state.Modified.Equal(table.Modified)
				claim.Destination[table.Table] = state
			}
		}
	}
	return claim, nil
}

func (c *copier) readTables(ctx context.Context) (source, destination map[string]backuplog.TableState, err error) {
	source, err = sourceOf(c.config, c.backup).readTables(ctx, c.bigQuery, c.tables)
	if err == nil {
		destination, err = destinationOf(c.backup).readTables(ctx, c.bigQuery, c.tables)
	}
	return source, destination, err
}

// listRuns returns a configuration's runs, the last updated last. The service promises no order.
func (c *copier) listRuns(ctx context.Context, transfer string) ([]*datatransferpb.TransferRun, error) {
	var runs []*datatransferpb.TransferRun
	for run, err := range c.transfers.ListTransferRuns(ctx, &datatransferpb.ListTransferRunsRequest{Parent: transfer}).All() {
		if cloud.StatusCode(err) == http.StatusNotFound {
			break
		} else if err != nil {
			return nil, fmt.Errorf("list the runs of %s: %w", c.backup.TransferName(), err)
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b *datatransferpb.TransferRun) int {
		return a.GetUpdateTime().AsTime().Compare(b.GetUpdateTime().AsTime())
	})
	return runs, nil
}

func active(run *datatransferpb.TransferRun) bool {
	return !slices.Contains([]datatransferpb.TransferState{
		datatransferpb.TransferState_SUCCEEDED, datatransferpb.TransferState_FAILED, datatransferpb.TransferState_CANCELLED,
	}, run.GetState())
}

func nameOf(run *backuplog.Run) string {
	if run == nil {
		return ""
	}
	return run.Name
}

func holds(record backuplog.Record, claim *backuplog.Claim) bool {
	return record.Active != nil && record.Active.Claim.ID == claim.ID
}

func (c *copier) confirm(ctx context.Context, claim *backuplog.Claim, name string) error {
	return c.update(ctx, func(record *backuplog.Record) bool {
		unnamed := holds(*record, claim) && record.Active.Name == ""
		if unnamed {
			record.Active.Name = name
		}
		return unnamed
	})
}

// release gives up a claim that led to no run, which leaves its slot due.
func (c *copier) release(ctx context.Context, claim *backuplog.Claim) error {
	return c.update(ctx, func(record *backuplog.Record) bool {
		unnamed := holds(*record, claim) && record.Active.Name == ""
		if unnamed {
			record.Active = nil
		}
		return unnamed
	})
}

// identify looks for the run of a claim whose start was never confirmed.
func (c *copier) identify(ctx context.Context) error {
	claim := c.record.Active.Claim
	void := c.now().Sub(c.record.Active.Started) > claimTime
	runs, err := c.listRuns(ctx, claim.Transfer)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.GetUpdateTime().AsTime().After(claim.Quiet) && run.GetName() != nameOf(c.record.Last) {
			return c.confirm(ctx, claim, run.GetName())
		}
	}
	if void {
		c.log.Warn("a claim led to no run and is given up", "claimed", c.record.Active.Started)
		return c.release(ctx, claim)
	}
	return nil
}

// follow watches the active run, if any, for up to wait, and concludes it if it ends.
func (c *copier) follow(ctx context.Context, wait time.Duration) error {
	if c.record.Active != nil && c.record.Active.Name == "" {
		previous := nameOf(c.record.Last)
		if err := c.identify(ctx); err != nil {
			return err
		}
		c.ended = c.ended || nameOf(c.record.Last) != previous
	}
	run := c.record.Active
	if run == nil {
		return nil
	} else if run.Name == "" {
		return postponed{cause: fmt.Sprintf("another call has asked for a run, which the service does not list yet; it is asked for again after %s",
			run.Started.Add(claimTime).Format(time.RFC3339))}
	}
	for began := time.Now(); ; {
		found, err := c.transfers.GetTransferRun(ctx, &datatransferpb.GetTransferRunRequest{Name: run.Name})
		switch gone := cloud.StatusCode(err) == http.StatusNotFound; {
		case gone && c.now().Sub(run.Started) > claimTime:
			return c.conclude(ctx, *run, c.now(), "the run or its transfer configuration was deleted")
		case err != nil && !gone:
			return fmt.Errorf("read run %s: %w", run.Name, err)
		case err == nil && !active(found):
			return c.conclude(ctx, *run, cmp.Or(found.GetEndTime(), found.GetUpdateTime()).AsTime(), c.failureOf(ctx, found))
		}
		waited := time.Since(began)
		if waited >= wait {
			return nil
		}
		if err := gax.Sleep(ctx, min(50*time.Millisecond+waited/4, 15*time.Second, wait-waited)); err != nil {
			return err
		}
	}
}

// mostLogLines bounds what a finding quotes from a run's log.
const mostLogLines = 3

// failureOf is the service's own account of a run that did not succeed, and empty for one that did.
func (c *copier) failureOf(ctx context.Context, run *datatransferpb.TransferRun) string {
	if run.GetState() == datatransferpb.TransferState_SUCCEEDED {
		return ""
	}
	account := cmp.Or(run.GetErrorStatus().GetMessage(), "its state is "+run.GetState().String())
	// The status is often a summary, and the log names the table. Without the log, the status will do.
	read := 0
	for line, err := range c.transfers.ListTransferLogs(ctx, &datatransferpb.ListTransferLogsRequest{
		Parent: run.GetName(), MessageTypes: []datatransferpb.TransferMessage_MessageSeverity{datatransferpb.TransferMessage_ERROR},
	}).All() {
		read++
		if err != nil || read > mostLogLines {
			break
		}
		if !strings.Contains(account, line.GetMessageText()) {
			account += "; " + line.GetMessageText()
		}
	}
	return account
}

// conclude verifies a run that has ended, and records it unless another call has.
func (c *copier) conclude(ctx context.Context, run backuplog.Run, ended time.Time, failure string) error {
	claim := run.Claim
	source, destination, err := c.readTables(ctx)
	if err != nil {
		return err
	}
	check := verifier{config: c.config, backup: c.backup, before: claim, source: source, destination: destination, failed: failure != ""}
	check.removing = map[string]bool{}
	for _, each := range c.config.SourceList() {
		if was, covered := claim.Source[each.LakeID.Table]; covered {
			if check.removing[each.Name], err = c.book(each.Name).OrderedRemovalAfter(ctx, was.Modified); err != nil {
				return err
			}
		}
	}
	check.started = run.Started
	if check.shrunk, err = c.shrunkDuring(ctx, claim, destination); err != nil {
		return err
	}
	run.Claim, run.Ended = nil, ended.UTC()
	run.Tables, run.Findings = check.tables()
	if check.failed {
		run.Findings = slices.Insert(run.Findings, 0, withRemedy(c.failure(backuplog.RunFailed, "the transfer run failed: "+failure, ""),
			finding.Remedy{Text: "fix the cause, then run {next}", Next: copyNow(c.backup)}))
	}
	first := false
	err = c.update(ctx, func(record *backuplog.Record) bool {
		if !holds(*record, claim) {
			return false
		}
		record.Active, record.Last, first = nil, &run, true
		if !finding.AnyFailure(run.Findings) {
			record.CopiedAt = run.Started
		}
		return true
	})
	c.ended = err == nil && c.record.Last != nil
	if c.ended && first {
		c.log.Info("copy ended", "run", run.Name, "tables", len(run.Tables), "verified", !finding.AnyFailure(run.Findings))
		logFindings(ctx, c.log, run.Findings)
	}
	return err
}
