package engine

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// slotsPerStep bounds how long a backfill holds its flow, and with it the flow's events.
const slotsPerStep = 25

// BackfillStep is a backfill workflow's question: what is there to start?
type BackfillStep struct {
	BackfillID int64 `json:"backfill_id"`
	// After is the last instance that it has started.
	After int64 `json:"after"`
}

// BackfillPlan is the answer to a BackfillStep.
type BackfillPlan struct {
	Start []InstanceRef `json:"start,omitempty"`
	// More says to ask again without waiting.
	More bool `json:"more,omitzero"`
	Ending
}

// AdvanceBackfill creates or restores as many instances as a backfill has room
// for, and returns those whose workflow has yet to be started.
func (tx *Tx) AdvanceBackfill(step BackfillStep) (BackfillPlan, error) {
	b, err := tx.HoldBackfill(step.BackfillID)
	if err != nil {
		return BackfillPlan{Ending: deleted}, IgnoreGone(err)
	}
	if b.State == state.Success || b.State == state.Cancelled {
		return BackfillPlan{Ending: endingOf(b.State, b.Reason)}, nil
	}
	var plan BackfillPlan
	members, err := tx.UnfinishedInBackfill(b.ID)
	if err != nil {
		return plan, err
	}
	for _, m := range members {
		if m.Unstarted && m.ID > step.After {
			row, err := tx.Instance(m.ID)
			if err != nil {
				return plan, err
			}
			plan.Start = append(plan.Start, RefOf(b.Flow.Name, &row))
		}
	}
	err = b.advance(members, &plan)
	plan.Ending = endingOf(b.State, b.Reason)
	return plan, err
}

func (b *Backfill) advance(members []store.BackfillMember, plan *BackfillPlan) error {
	if waits, err := b.awaitUpstream(); waits || err != nil {
		return err
	}
	next, err := b.tx.NextQueuedSlot(&b.Backfill)
	if err != nil {
		return err
	}
	queued := next != nil
	var failed *store.Instance
	if !b.KeepGoing || !queued {
		if failed, err = b.tx.FailedInBackfill(b.ID); err != nil {
			return err
		}
	}
	switch idle := len(members) == 0; {
	case idle && failed != nil:
		return b.save(state.Fail, fmt.Sprintf("Instance %d, for %s, failed: %s", failed.ID, failed.Bizdate, failed.Reason))
	case idle && !queued: // also after its last failed instance has been mended by hand
		return b.save(state.Success, "")
	case b.State == state.Fail && idle:
		return b.save(state.Fail, "It stopped at a failure that has since been mended: resume it to go on.")
	case b.State != state.Running:
		return nil
	// One that is being killed may be on the queue, and cannot be restored yet.
	case failed != nil || !queued || slices.ContainsFunc(members, func(m store.BackfillMember) bool { return m.State == state.Killing }):
		return b.save(state.Running, "")
	}
	err = b.fill(b.Concurrency-len(members), plan)
	if fault.KindOf(err) != 0 {
		return b.save(state.Running, sentence("Paused: "+err.Error()))
	} else if err != nil {
		return err
	}
	return b.save(state.Running, "")
}

// awaitUpstream holds back a backfill until those that it is downstream of have succeeded.
func (b *Backfill) awaitUpstream() (waits bool, err error) {
	if len(b.After) == 0 || b.State != state.Running {
		return false, nil
	}
	switch awaited, err := b.tx.AwaitedBackfill(&b.Backfill); {
	case awaited == nil || err != nil:
		return false, err
	case awaited.State == state.Cancelled:
		return true, b.save(state.Cancelled, fmt.Sprintf("Backfill %d, upstream, was cancelled: resume that, then this.", awaited.ID))
	default:
		return true, b.save(state.Running, fmt.Sprintf("Waiting for backfill %d, upstream, which is %s.", awaited.ID, awaited.State))
	}
}

// fill takes up to room slots off the queue. A refusal leaves its slot there.
func (b *Backfill) fill(room int, plan *BackfillPlan) error {
	if err := b.Flow.mayRunVersion(b.Kind, b.VersionID); err != nil {
		return err
	}
	plan.More = room > slotsPerStep
	for range min(room, slotsPerStep) {
		next, err := b.tx.NextQueuedSlot(&b.Backfill)
		if next == nil || err != nil {
			return err
		}
		if next.InstanceID != nil {
			plan.More = true // it may end at once, or need no restoring any more
			err = b.restore(*next.InstanceID)
		} else {
			err = b.createAt(next, plan)
		}
		if err != nil {
			plan.More = false
			return err
		}
		if err := b.tx.DequeueSlot(b.ID, next.PlannedTime); err != nil {
			return err
		}
	}
	return nil
}

func (b *Backfill) restore(id int64) error {
	in, err := b.Flow.instance(id)
	if err != nil || in.State != state.Fail {
		return err
	}
	return in.Act(state.Restore, false, System)
}

// createAt adds an instance, which begins when its workflow does.
func (b *Backfill) createAt(next *store.QueuedSlot, plan *BackfillPlan) error {
	def, err := b.tx.Definition(b.VersionID)
	if err != nil {
		return err
	}
	slots := def.Slots(nil) // the calendar has had its say
	if def.Rhythm() != "" {
		if slots, err = b.tx.Slots(def); err != nil {
			return err
		}
	}
	row := store.Instance{
		VersionID: b.VersionID, Kind: b.Kind, Params: b.Params, BackfillID: &b.ID, Selection: b.Selection,
		Subscribed: b.OriginID != nil && def.Subscribe != nil, // its other upstream may not be there yet
	}
	in, err := b.Flow.create(row, slots.At(next.PlannedTime), fmt.Sprintf("backfill %d", b.ID), b.CreatedBy)
	if err != nil {
		return err
	}
	in.attended = true
	plan.Start = append(plan.Start, RefOf(b.Flow.Name, &in.Instance))
	return in.settle()
}
