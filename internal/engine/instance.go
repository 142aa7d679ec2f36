package engine

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// Instance is an instance whose slot a transaction holds. Its nodes are read
// and written one by one, as they are touched, so that a step costs the same
// in a flow of any size.
type Instance struct {
	store.Instance
	Flow *Flow

	tx    *Tx
	def   *flow.Definition
	saved store.Progress

	// changed says that there is something to settle.
	changed bool
	// attended says that the workflow is about to read the record anyway.
	attended bool
	// awaited says that it will once an activity has returned, which may take a while.
	awaited bool
	// pressing says that it has something to do: a ticket to dispatch, or a timer to set.
	pressing bool
	// news says that flows which wait for this one should look again.
	news bool
	// rungBy is the trigger node whose event has caused the change.
	rungBy string
	// turnedAway is why the instance was not admitted, once it has asked.
	turnedAway string
	// endedTriggers have just ended, and may have events left over.
	endedTriggers []string
}

// HoldInstance locks an instance's slot and loads it.
func (tx *Tx) HoldInstance(id int64) (*Instance, error) {
	lock, err := tx.LockInstance(id)
	if err != nil {
		return nil, err
	}
	row, flowRow, err := tx.InstanceWithFlow(id)
	if err != nil {
		return nil, err
	}
	return tx.heldInstance(lock, flowRow, row)
}

// heldInstance takes an instance as it was read after its locks were taken.
func (tx *Tx) heldInstance(lock store.FlowLock, flowRow store.Flow, row store.Instance) (*Instance, error) {
	f, err := tx.held(lock, flowRow)
	if err != nil {
		return nil, err
	}
	return f.adopt(row)
}

// instance loads an instance whose slot is held.
func (f *Flow) instance(id int64) (*Instance, error) {
	row, err := f.tx.Instance(id)
	if err != nil {
		return nil, err
	}
	return f.adopt(row)
}

func (f *Flow) adopt(row store.Instance) (*Instance, error) {
	def, err := f.tx.Definition(row.VersionID)
	return &Instance{Instance: row, Flow: f, tx: f.tx, def: def, saved: row.Progress}, err
}

// apply settles the instance after a change, unless that has failed.
func (in *Instance) apply(err error) error {
	if err != nil {
		return err
	}
	return in.settle()
}

// settle derives the instance's state from its nodes, saves it, and tells
// whoever must act on it.
func (in *Instance) settle() error {
	if err := in.dealWithLeftovers(); err != nil {
		return err
	}
	changed := in.changed
	if in.changed, in.turnedAway = false, ""; changed {
		if err := in.summarize(); err != nil {
			return err
		}
	}
	if err := in.reportState(); err != nil {
		return err
	}
	in.news = in.news || in.State != in.saved.State
	if err := in.announce(); err != nil {
		return err
	}
	ring := Ring{InstanceRef: RefOf(in.Flow.Name, &in.Instance), Trigger: in.rungBy, New: in.saved.Run == 0}
	released := in.saved.Admitted && !in.Admitted
	if err := in.save(); err != nil {
		return err
	}
	if changed {
		if err := in.ring(ring); err != nil {
			return err
		}
	}
	if released {
		return in.Flow.admitQueued(in.PlannedTime)
	}
	return nil
}

// ring tells the workflow of a change. If that has only to put it on show, there is no hurry.
func (in *Instance) ring(r Ring) error {
	pressing := in.pressing || in.State == state.WaitSchedule
	switch in.pressing = false; {
	case in.attended:
		return nil
	case pressing:
		return in.tx.put(InstanceRings, r)
	case in.awaited:
		return nil
	default:
		return in.tx.put(LateRings, LateRing{r, in.tx.now.Add(maxRingDelay)})
	}
}

func (in *Instance) save() error {
	if in.Progress == in.saved {
		return nil
	}
	in.saved = in.Progress
	return in.tx.SaveProgress(in.ID, in.Progress)
}

func (in *Instance) summarize() error {
	lead, err := in.tx.LeadNode(in.ID)
	if err != nil {
		return err
	}
	in.Admitted = lead != nil && lead.Phase.Admitted()
	switch begun := in.StartedAt != nil; {
	case lead == nil && (begun || in.aborted()):
		return in.end()
	case in.aborted():
		in.State, in.Reason = state.Killing, fmt.Sprintf("%s; waiting for node %s to stop.", in.AbortReason, lead.Name)
	case in.Suspended:
		in.State, in.Reason = state.Suspend, "Suspended: no node starts until it is resumed."
	case in.HeldBack != "":
		in.State, in.Reason = state.WaitSchedule, in.HeldBack
	case !begun && in.early():
		in.State, in.Reason = state.WaitSchedule, fmt.Sprintf("Waiting for its planned time, %s.", in.clock(in.PlannedTime))
	case !begun:
		in.State, in.Reason = state.WaitSchedule, "Waiting for its workflow to start."
	case lead.Phase == state.Held:
		in.State, in.Reason = state.Queued, lead.Reason
	default:
		in.State, in.Reason = state.Running, fmt.Sprintf("Node %s: %s", lead.Name, lead.Reason)
	}
	return nil
}

// end ends an instance that has nothing left to run.
func (in *Instance) end() error {
	if in.aborted() {
		return in.endAs(state.Fail, in.AbortReason+".")
	}
	failed, err := in.tx.FailedNode(in.ID)
	if err != nil {
		return err
	}
	if failed == nil {
		return in.endAs(state.Success, "")
	}
	switch pardon, err := in.tx.Pardon(&in.Instance); {
	case err != nil:
		return err
	case pardon != nil: // or a sender's correction would undo a person's decision
		return in.endAs(state.Success, *pardon)
	case failed.State == state.Fail:
		return in.endAs(state.Fail, fmt.Sprintf("Node %s failed: %s", failed.Name, failed.Reason))
	default:
		return in.endAs(state.Fail, fmt.Sprintf("Node %s did not run: %s", failed.Name, failed.Reason))
	}
}

func (in *Instance) endAs(end state.State, reason string) error {
	in.State, in.Reason, in.EndedAt, in.news = end, reason, new(in.tx.now), true
	in.Suspended, in.WorkflowRunID = false, ""
	if err := in.tx.EndRun(&in.Instance); err != nil {
		return err
	}
	if err := in.passOnReruns(); err != nil {
		return err
	}
	if end == state.Success {
		if err := in.alert(flow.AlertSuccess, "", "The instance succeeded.", ""); err != nil {
			return err
		}
	}
	if in.BackfillID == nil {
		return nil
	}
	return in.tx.put(BackfillRings, Ref{*in.BackfillID, in.Flow.Name})
}

// early reports whether the instance must still wait for its planned time.
func (in *Instance) early() bool { return tooEarly(&in.Instance, in.tx.now) }

func tooEarly(i *store.Instance, now time.Time) bool {
	return (i.Kind == state.Live || i.Kind == state.Backfill) && !i.Subscribed && i.PlannedTime.After(now)
}

// clock writes a time for people, in the flow's zone.
func (in *Instance) clock(t time.Time) string { return t.In(in.def.Zone()).Format(time.RFC3339) }
