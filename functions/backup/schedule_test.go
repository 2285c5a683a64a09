package backup_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/bigquery/datatransfer/apiv1/datatransferpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/freshet-data/freshet/functions/backup"
	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/ledger"
	"github.com/freshet-data/freshet/shared/sandbox/transfer"
)

var midnight = pipelinetest.Start.Truncate(day).Add(day)

func TestCallsAtOnceAndRetriesStartOneRunPerSlot(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	for n := range 3 {
		tick := midnight.AddDate(0, 0, n)
		f.Sandbox.Clock.Set(tick.Add(time.Duration(3-4*n) * time.Second)) // Late at first, then early.
		var calls sync.WaitGroup
		for range 6 {
			calls.Go(func() {
				if status := f.schedule(tick); status != http.StatusOK {
					t.Errorf("status %d", status)
				}
			})
		}
		calls.Wait()
		f.expectRuns(n + 1)
		// This retry is so late that the clock is in the next slot.
		f.Sandbox.Clock.Set(tick.Add(day))
		f.schedule(tick)
		f.expectRuns(n + 1)
	}
	if record := f.record(); record.Active != nil || record.CopiedAt.Sub(midnight.Add(2*day)).Abs() > time.Minute || record.FirstSeen.Sub(midnight).Abs() > time.Minute {
		t.Errorf("the record is %+v", record)
	}
}

func TestNoRunStartsWhileOneIsActive(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{RunLatency: 30 * time.Hour})
	f.expect(f.tick(), backup.Running)
	f.Advance(25 * time.Hour)
	f.expect(f.tick(), backup.Running)
	f.expect(f.now(), backup.Running)
	f.expectRuns(1)

	// Someone queues a run by hand.
	_, err := f.Env().Transfer.StartManualTransferRuns(t.Context(), &datatransferpb.StartManualTransferRunsRequest{
		Parent: f.transferConfig().GetName(), Time: &datatransferpb.StartManualTransferRunsRequest_RequestedRunTime{RequestedRunTime: timestamppb.New(pipelinetest.Start)},
	})
	f.Must(err)
	f.Advance(6 * time.Hour)
	f.expect(f.tick(), backup.Waiting)
	f.expectRuns(2)
	if f.record().CopiedAt.IsZero() {
		t.Error("the first run was not followed up")
	}
	f.Advance(30 * time.Hour)
	f.expect(f.tick(), backup.Running)
	f.expectRuns(3)
}

func TestAStartWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	f.now()
	f.Advance(day)
	f.on(":startManualRuns", func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if err == nil {
			err = response.Body.Close()
		}
		// The listing fails too, so it is left to the retry to find the run.
		f.on("/runs", refuse(http.StatusInternalServerError, "try later"))
		return nil, errors.Join(err, errors.New("connection reset"))
	})
	if status := f.schedule(f.Env().Now()); status != http.StatusServiceUnavailable {
		t.Errorf("status %d does not ask for a retry", status)
	}
	f.intercept.Store(nil)
	f.Advance(time.Hour)
	f.expect(f.tick(), backup.Done)
	f.expectRuns(2)
}

func TestAStartThatNeverArrivedIsRepeatedOnceItCannot(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	f.now()
	f.now()
	f.Advance(day)
	f.on(":startManualRuns", refuse(http.StatusInternalServerError, "try later"))
	if _, err := backup.Run(t.Context(), f.Env(), backup.Request{}); !cloud.Transient(err) {
		t.Errorf("want a transient error, got %v", err)
	}
	f.intercept.Store(nil)
	f.expect(f.tick(), backup.Waiting)
	f.expectRuns(2)
	f.Advance(6 * time.Minute)
	f.expect(f.tick(), backup.Done)
	f.expectRuns(3)
}

func TestARefusedStartLeavesTheSlotDue(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	f.on(":startManualRuns", refuse(http.StatusForbidden, "the caller lacks bigquery.transfers.update"))
	if status := f.schedule(f.Env().Now()); status != http.StatusOK {
		t.Errorf("status %d asks for a retry that cannot succeed", status)
	}
	f.expectFindings(f.record().Findings(), "call_failed main")
	f.intercept.Store(nil)
	f.expect(f.tick(), backup.Done)
}

func TestAPauseHoldsScheduledCopiesOnly(t *testing.T) {
	f := start(t, withBackup(daily), transfer.Options{})
	f.Must(ledger.UpdateControls(t.Context(), f.Env(), func(c *ledger.Controls) { c.Paused[ledger.Everything] = true }))
	f.expect(f.tick(), backup.Waiting)
	f.expect(f.now(), backup.Done)
}
