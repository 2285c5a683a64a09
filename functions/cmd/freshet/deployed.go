package main

import (
	"context"
	"fmt"
	"time"

	"github.com/googleapis/gax-go/v2"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/freshet-data/freshet/shared/event"
	"github.com/freshet-data/freshet/shared/ledger"
)

// describeTime covers a cold start of the Merge function.
const describeTime = time.Minute

// checkDeployed refuses to write with settings that the running functions do not share. It asks
// Merge each time, because a record from before the last deployment would prove nothing.
func (a *app) checkDeployed(ctx context.Context, s *session) error {
	_, before, err := ledger.Deployed(ctx, s.Env)
	if err == nil {
		err = event.Trigger{Describe: true}.Publish(ctx, s.Env)
	}
	deployed, generation := "", before
	for deadline := time.Now().Add(describeTime); err == nil && generation == before; {
		if time.Now().After(deadline) {
			err = fmt.Errorf("the Merge function did not answer within %s", describeTime)
			break
		}
		err = gax.Sleep(ctx, 250*time.Millisecond)
		if err == nil {
			deployed, generation, err = ledger.Deployed(ctx, s.Env)
		}
	}
	if err != nil {
		return fmt.Errorf("compare with the deployed configuration: %w; `freshet doctor --cloud` checks the deployment", err)
	}
	if local := ledger.Describe(s.Config); local != deployed {
		return usagef("%s differs from the deployed configuration; deploy it first, or check out the deployed one\n%s",
			a.configPath, diff.Diff("deployed", []byte(deployed), a.configPath, []byte(local)))
	}
	return nil
}
