package engine

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/vars"
	"github.com/sluice/sluice/lineage"
)

// endNode ends a node that has no attempt under way, and passes the news downstream.
func (in *Instance) endNode(n *store.Node, end state.State, reason string) error {
	if err := in.rest(n, end, reason); err != nil {
		return err
	}
	if n.TriggerID != "" && in.Kind == state.Live && n.StartedAt != nil {
		in.endedTriggers = append(in.endedTriggers, n.Name)
	}
	if end.Failed() {
		return in.tx.CancelPending(in.ID, in.def.Descendants(n.Name), cancelledBy(n), in.tx.now)
	}
	if end == state.Success && in.Kind != state.Trial && in.Kind != state.Empty {
		if err := lineage.Record(in.tx.Session, &in.Instance, in.def.Node(n.Name), in.tx.now); err != nil {
			return err
		}
	}
	return in.release(n)
}

func cancelledBy(upstream *store.Node) string {
	if upstream.State == state.Fail {
		return fmt.Sprintf("The upstream node %s failed.", upstream.Name)
	}
	return upstream.Reason
}

// release counts a node as met for its children. Each child looks at the rest
// of its upstream once, when the last has ended, so a wide join stays linear.
func (in *Instance) release(n *store.Node) error {
	children := in.def.Children(n.Name)
	if len(children) == 0 {
		return nil
	}
	ready, err := in.tx.MeetUpstream(in.ID, children)
	if err != nil {
		return err
	}
	return each(ready, func(child *store.Node) (err error) {
		upstream := []state.State{n.State}
		if after := in.def.Node(child.Name).After; len(after) > 1 {
			if upstream, err = in.tx.StatesOf(in.ID, after); err != nil {
				return err
			}
		}
		return in.startOrSkip(child, upstream)
	})
}

func (in *Instance) verdict(name string, upstream []state.State) state.Verdict {
	return state.Decide(upstream, in.def.Node(name).Join == flow.JoinAny)
}

func (in *Instance) startOrSkip(n *store.Node, upstream []state.State) error {
	if in.verdict(n.Name, upstream) == state.Skip {
		return in.endNode(n, state.Skipped, "An upstream node was skipped.")
	}
	return in.start(n)
}

// survey judges every pending node afresh. It is the one step that reads the
// whole graph, and runs when a run begins or a person reopens part of it.
func (in *Instance) survey() error {
	rows, err := in.tx.Nodes(in.ID)
	if err != nil {
		return err
	}
	nodes := byName(rows)
	type candidate struct {
		node     *store.Node
		upstream []state.State
	}
	var ready []candidate
	for _, def := range in.def.Order() {
		n := nodes[def.Name]
		if n.State != state.Pending && !n.Excluded {
			continue
		}
		upstream, unmet, failed := inspect(def.After, nodes)
		switch {
		case n.Excluded:
			err = in.judgeExcluded(n, upstream)
		case failed != nil:
			err = in.rest(n, state.Cancelled, cancelledBy(failed))
		case unmet == 0:
			ready = append(ready, candidate{n, upstream})
		case unmet != n.Unmet:
			n.Unmet = unmet
			err = in.tx.SaveUnmet(n)
		}
		if err != nil {
			return err
		}
	}
	// Only now are all the counts right that a node's end will lower.
	return each(ready, func(c *candidate) error { return in.startOrSkip(c.node, c.upstream) })
}

// judgeExcluded works out whether a whole run would skip a node that this one leaves out, so that
// the conditions above the chosen nodes still hold. One that lacks a value to go by rules nothing out.
func (in *Instance) judgeExcluded(n *store.Node, upstream []state.State) error {
	ruledOut := in.verdict(n.Name, upstream) == state.Skip
	if def := in.def.Node(n.Name); def.If != nil && !ruledOut {
		values, err := in.conditionVariables(def, 1)
		if err != nil {
			return err
		}
		holds, undecided := def.If.Eval(values)
		ruledOut = !holds && undecided == nil
	}
	if ruledOut == n.RuledOut {
		return nil
	}
	n.RuledOut = ruledOut
	return in.tx.SaveRuledOut(n)
}

// inspect returns the states of a node's upstream, how many it still waits for, and one that has failed.
func inspect(after []string, nodes map[string]*store.Node) (upstream []state.State, unmet int, failed *store.Node) {
	for _, name := range after {
		parent := nodes[name]
		upstream = append(upstream, parent.Standing())
		if parent.State.Failed() {
			failed = parent
		} else if !parent.State.Ended() {
			unmet++
		}
	}
	return upstream, unmet, failed
}

// reopen makes the matching nodes pending again, and starts what can start.
// One that a worker holds goes on undisturbed, and is reopened when it ends.
func (in *Instance) reopen(match func(*store.Node) bool) error {
	nodes, err := in.tx.Nodes(in.ID)
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(n store.Node) bool { return n.Excluded || n.State == state.Pending || !match(&n) })
	err = each(nodes, func(n *store.Node) error {
		if n.Phase.Claimed() || unsettled(n) {
			n.Redo = true
			return in.tx.SaveNode(n)
		}
		return in.reset(n)
	})
	if err != nil {
		return err
	}
	in.Alerted, in.changed = false, true
	if in.StartedAt == nil {
		return in.begin()
	}
	return in.survey()
}

// reset makes a node that no worker holds pending.
func (in *Instance) reset(n *store.Node) error {
	if err := in.closeAttempt(n, state.Cancelled, "An upstream node is run again.", nil); err != nil {
		return err
	}
	if n.State.Ended() {
		n.OpenedAt = in.tx.now
	}
	n.Outputs, n.Failures, n.Redo = vars.Literals{}, 0, false
	n.SlowAt, n.StartedAt, n.EndedAt = nil, nil, nil
	return in.enter(n, state.Idle, "")
}

// andBelow matches a node and its descendants.
func (in *Instance) andBelow(name string) func(*store.Node) bool {
	below := setOf(in.def.Descendants(name))
	return func(n *store.Node) bool { return n.Name == name || below[n.Name] }
}
