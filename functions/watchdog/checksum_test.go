package watchdog_test

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/googleapis/gax-go/v2/callctx"

	"github.com/freshet-data/freshet/functions/internal/pipelinetest"
	"github.com/freshet-data/freshet/shared/sandbox/gcs"
)

// putUnderKey uploads today's file under a customer-managed key. Its event is lost, so it is known only from listings.
func (w *watched) putUnderKey(content string) {
	ctx := callctx.SetHeaders(w.t.Context(), gcs.NoEventHeader, "1")
	writer := w.Env().Storage.Bucket(w.Env().Config.Bucket).Object(w.today("data.ndjson")).NewWriter(ctx)
	writer.KMSKeyName = "projects/p/locations/us/keyRings/r/cryptoKeys/k"
	_, err := io.WriteString(writer, content)
	w.Must(errors.Join(err, writer.Close()))
}

func TestFilesOfEqualSizeUnderAKeyAreNoRepeats(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	for range 3 {
		w.putUnderKey(w.rows(1))
		w.Sweep()
		w.expectStates()
		w.Advance(27 * time.Hour)
	}
	w.putUnderKey(w.rows(1))
	w.expectStates()
}

func TestARepeatUnderAKeyIsFound(t *testing.T) {
	t.Parallel()
	w := watch(t, feed, pipelinetest.Options{})
	same := w.rows(1)
	w.Put(w.today("data.ndjson"), same)
	w.Advance(27 * time.Hour)
	w.putUnderKey(same)
	w.expectText(w.expectStates(feedIsQuiet...).Row(landing).Reason, "it repeats an earlier file")
	w.Sweep()
	w.expectText(w.expectStates(feedIsQuiet...).Row(landing).Reason, "it repeats an earlier file")
}
