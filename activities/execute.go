package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/state"
)

const (
	// HeartbeatTimeout is how soon Temporal redelivers Execute after its worker has died.
	HeartbeatTimeout = 10 * time.Second
	// lookInterval is how often Execute looks at a node that another worker holds.
	lookInterval = time.Second

	failureType = "Failed"
)

// Execute sees a ticket through. It has this worker execute the node unless one
// has it already, and returns when the ticket is spent: with nil, or with a
// Failure, which is not retried. So Temporal's retries only ever redeliver; the
// author's retry is the engine's.
//
// The node does not depend on the activity, and goes on if Temporal is away.
func (a *Activities) Execute(ctx context.Context, t engine.Ticket) error {
	heartbeats := time.Tick(HeartbeatTimeout / 3)
	wait := func(until <-chan struct{}, orAfter <-chan time.Time) error {
		for {
			select {
			case <-until:
				return nil
			case <-orAfter:
				return nil
			case <-heartbeats:
				activity.RecordHeartbeat(ctx)
			case <-a.config.Runner.Stopped():
				return redeliver("the worker has stopped")
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	for queued := false; ; {
		if done := a.config.Runner.Done(t); done != nil {
			if err := wait(done, nil); err != nil {
				return err
			}
		}
		switch standing, err := a.config.DB.Session(ctx).TicketStanding(t.InstanceID, t.Node, t.Number); {
		case err != nil || standing.Phase.Claimed():
			if err := wait(nil, time.After(lookInterval)); err != nil {
				return err
			}
		case standing.Phase == state.Dispatched:
			if queued {
				return redeliver("the worker has no room")
			}
			a.config.Runner.Queue(t)
			queued = true
		case standing.Failed:
			return Failure(fmt.Sprintf("the attempt failed: see `sluice log %d %s`", t.InstanceID, t.Node))
		default:
			return nil
		}
	}
}

func redeliver(why string) error {
	return temporal.NewApplicationErrorWithOptions(why, "Redeliver", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

// Failure is how an activity or a workflow shows in Temporal that its work has failed.
func Failure(reason string) error {
	return temporal.NewApplicationErrorWithOptions(reason, failureType,
		temporal.ApplicationErrorOptions{NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign})
}

// Spent reports whether Execute, which has returned err, has seen its ticket through.
func Spent(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return err == nil || (ok && failure.Type() == failureType)
}
