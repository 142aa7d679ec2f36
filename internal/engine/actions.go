package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// Act does an action to the instance, if its state allows it. With latest, a
// rerun moves to the newest version.
func (in *Instance) Act(action state.Action, latest bool, by string) error {
	if err := state.Instance.Allow(in.State, action); err != nil {
		return fault.Conflict.Errorf("instance %d %w", in.ID, err)
	}
	switch action {
	case state.Rerun:
		return in.apply(in.rerun(latest, by))
	case state.Restore:
		return in.apply(in.runAgain("restore", by, func(n *store.Node) bool { return n.State.Failed() }))
	case state.SetSuccess:
		return in.apply(in.endAs(state.Success, fmt.Sprintf("Set to success by %s, after: %s", by, in.Reason)))
	case state.Pause:
		in.Suspended, in.changed = true, true
		return in.apply(in.eachIn(in.suspendNode, state.Dispatched, state.Parked, state.Held))
	case state.Resume:
		return in.apply(in.resume())
	default:
		return in.apply(in.kill(by))
	}
}

func setByHand(by string) string { return fmt.Sprintf("Set to success by %s.", by) }

// runAgain reopens the matching nodes, in a new run if the instance has ended.
func (in *Instance) runAgain(cause, by string, match func(*store.Node) bool) error {
	if err := in.revive(cause, by); err != nil {
		return err
	}
	return in.reopen(match)
}

// revive gives the instance a new run, if it has ended.
func (in *Instance) revive(cause, by string) error {
	if err := in.Flow.mayRunVersion(in.Kind, in.VersionID); err != nil || !in.State.Ended() {
		return err
	}
	return in.newRun(cause, by)
}

func (in *Instance) rerun(latest bool, by string) error {
	if latest {
		if err := in.moveToLatest(by); err != nil {
			return err
		}
	}
	return in.runAgain("rerun", by, everyNode)
}

func everyNode(*store.Node) bool { return true }

func (in *Instance) moveToLatest(by string) error {
	versionID, err := in.Flow.versionFor(in.Kind, 0, by)
	if err != nil || versionID == in.VersionID {
		return err
	}
	if in.def, err = in.tx.Definition(versionID); err != nil {
		return err
	}
	if err := checkSelection(in.def, in.Selection); err != nil {
		return err
	}
	// A param that the new version has dropped is no mistake, but one that no longer fits is.
	if in.Params, err = checkParams(in.def, declaredOnly(in.def.Params, in.Params)); err != nil {
		return err
	}
	in.VersionID = versionID
	if err := in.tx.SaveVersion(&in.Instance); err != nil {
		return err
	}
	if err := in.tx.DeleteNodes(in.ID); err != nil {
		return err
	}
	return in.insertNodes()
}

func (in *Instance) resume() error {
	in.Suspended, in.changed = false, true
	if err := in.eachIn(in.start, state.Suspended); err != nil {
		return err
	}
	return in.begin()
}

// kill aborts the instance. If that has been done, it gives up on the attempts that wait for a worker to settle them.
func (in *Instance) kill(by string) error {
	if !in.aborted() {
		return in.abort(killedBy(by))
	}
	return in.eachIn(func(n *store.Node) error { return in.cancelNode(n, in.AbortReason+"; "+lostReason) }, state.Dispatched, state.Parked)
}

func killedBy(who string) string { return "Killed by " + who }

// abort ends every node that can be ended at once, and tells workers to stop the rest. An attempt
// between two workers waits for the next to learn what came of it.
func (in *Instance) abort(reason string) error {
	if in.aborted() {
		return nil
	}
	in.AbortReason, in.changed = reason, true
	if err := in.setHeldBack(""); err != nil {
		return err
	}
	nodes, err := in.tx.ActiveNodes(in.ID)
	if err != nil {
		return err
	}
	err = each(nodes, func(n *store.Node) error {
		if !n.Phase.Claimed() && !unsettled(n) {
			return in.cancelNode(n, reason+".")
		}
		if err := in.tx.StopAttempt(*n.AttemptID); err != nil {
			return err
		}
		switch {
		case n.Phase.Claimed():
			return in.enterClaimed(n)
		case n.Phase == state.Suspended || n.Phase == state.Held:
			in.Admitted = true // it will start no work, so it waits for no turn
			return in.dispatch(n)
		default:
			return nil
		}
	})
	if err != nil {
		return err
	}
	return in.tx.CancelPending(in.ID, namesOf(in.def.Nodes), reason+".", in.tx.now)
}

func (in *Instance) aborted() bool { return in.AbortReason != "" }

// eachIn does f to the nodes that are in one of the phases.
func (in *Instance) eachIn(f func(*store.Node) error, phases ...state.Phase) error {
	nodes, err := in.tx.ActiveNodes(in.ID)
	if err != nil {
		return err
	}
	return each(slices.DeleteFunc(nodes, func(n store.Node) bool { return !slices.Contains(phases, n.Phase) }), f)
}

// ActOnNode does an action to a node, if its state allows it.
func (in *Instance) ActOnNode(name string, action state.Action, by string) error {
	n, err := in.node(name)
	if err != nil {
		return err
	}
	if in.State == state.Killing {
		return fault.Conflict.Errorf("instance %d is KILLING, which allows no action on its nodes; allowed actions: kill", in.ID)
	}
	if err := n.Phase.Subject().Allow(n.State, action); err != nil {
		if !n.State.Ended() {
			err = fmt.Errorf("%w (let it end, or kill the instance)", err)
		}
		return fault.Conflict.Errorf("node %s %w", name, err)
	}
	switch {
	case action == state.Retry:
		if err := in.refuseDoubleRetry(n); err != nil {
			return err
		}
		return in.apply(in.retry(n, "retry "+name, by))
	case n.Phase == state.Listening:
		_, err := in.Send(name, Report{Status: state.Success, Message: setByHand(by), Sender: by})
		return err
	case n.State == state.Fail:
		return in.apply(in.overrule(n, by))
	default:
		return in.apply(in.pass(n, setByHand(by)))
	}
}

// doubleRetry is how close two people's retries are when they mean one.
const doubleRetry = time.Second

// refuseDoubleRetry is for a node that was reopened a moment ago and ended with that, as a gate does.
// Its state cannot turn a second retry away, which would repeat the work that the first has set off.
func (in *Instance) refuseDoubleRetry(n *store.Node) error {
	if !n.OpenedAt.After(in.CreatedAt) || !n.EndedAt.Equal(n.OpenedAt) || in.tx.now.Sub(n.OpenedAt) >= doubleRetry {
		return nil
	}
	below := in.andBelow(n.Name)
	return in.eachIn(func(other *store.Node) error {
		if !below(other) {
			return nil
		}
		return fault.Conflict.Errorf("node %s has just been run again, and node %s is executing for that; allowed actions: retry, in a second", n.Name, other.Name)
	}, state.Executing)
}

func (in *Instance) node(name string) (*store.Node, error) {
	if in.def.Node(name) == nil {
		return nil, fault.NotFound.Errorf("instance %d has no node %q", in.ID, name)
	}
	n, err := in.tx.Node(in.ID, name)
	return &n, err
}

// retry runs an ended node again, then its descendants. It refuses before it writes.
func (in *Instance) retry(n *store.Node, cause, by string) error {
	if n.Excluded {
		return fault.Conflict.Errorf("node %s is not among those that this backfill runs; allowed actions: none", n.Name)
	}
	upstream, err := in.tx.StatesOf(in.ID, in.def.Node(n.Name).After)
	if err != nil {
		return err
	}
	if in.verdict(n.Name, upstream) == state.Cancel {
		return fault.Conflict.Errorf("node %s cannot start, as a node above it has not succeeded; allowed actions: retry or set-success on that node, or restore", n.Name)
	}
	return in.runAgain(cause, by, in.andBelow(n.Name))
}

// overrule makes a failed node succeed, and lets what it had cancelled go on.
func (in *Instance) overrule(n *store.Node, by string) error {
	if err := in.revive("set-success "+n.Name, by); err != nil {
		return err
	}
	if err := in.pass(n, setByHand(by)); err != nil {
		return err
	}
	below := setOf(in.def.Descendants(n.Name))
	return in.reopen(func(other *store.Node) bool { return below[other.Name] })
}
