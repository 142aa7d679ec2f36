package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// snapshot is an instance with its nodes.
type snapshot struct {
	store.Instance
	nodes map[string]store.Node
}

func (in snapshot) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s instance for %s is %s:", in.Kind, in.Bizdate, in.State)
	for _, name := range slices.Sorted(maps.Keys(in.nodes)) {
		fmt.Fprintf(&text, " %s=%s", name, in.nodes[name].State)
	}
	return text.String()
}

func (in snapshot) has(match func(store.Node) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(in.nodes)), match)
}

// executes reports whether a worker holds one of the nodes, or may claim one at any moment.
func (in snapshot) executes() bool { return in.has(func(n store.Node) bool { return n.Ticket != nil }) }

func (c *graphCase) snapshots() (all []snapshot) {
	for _, row := range c.w.instances(c.flow) {
		nodes, err := c.w.read.Nodes(row.ID)
		require.NoError(c.w.t, err)
		in := snapshot{row.Instance, map[string]store.Node{}}
		for _, n := range nodes {
			in.nodes[n.Name] = n
		}
		all = append(all, in)
	}
	return all
}

// check follows every step. Now and then the workflows lag, so that steps pile up behind them.
func (c *graphCase) check(t *rapid.T) {
	lag := rapid.IntRange(0, 4).Draw(t, "lag") == 4
	if !lag {
		c.settle()
	}
	c.checkRecord(t)
	if !lag {
		c.checkAttended(t)
	}
}

func (c *graphCase) checkRecord(t *rapid.T) {
	now := c.snapshots()
	for i, in := range now {
		checkInstance(t, in)
		for _, def := range c.nodes {
			c.checkNode(t, in, def)
		}
		if i < len(c.seen) && !c.mayRepeat {
			checkSuccessesStand(t, c.seen[i], in)
		}
	}
	c.checkAdmission(t, now)
	c.seen, c.mayRepeat = now, false
}

func checkInstance(t *rapid.T, in snapshot) {
	if in.State != state.Success {
		require.NotEmpty(t, in.Reason, "no reason: %s", in)
	}
	if unfinished := in.has(func(n store.Node) bool { return !n.State.Ended() }); in.State.Ended() || in.StartedAt != nil {
		require.Equal(t, unfinished, !in.State.Ended(), "an instance ends with its last node: %s", in)
	}
	if in.State == state.Success && in.Reason == "" {
		require.False(t, in.has(func(n store.Node) bool { return n.State.Failed() }), "success hides a failure: %s", in)
	}
	if in.State == state.Suspend || in.State == state.Killing {
		require.False(t, in.has(func(n store.Node) bool { return n.Phase == state.Dispatched }), "a node may still start: %s", in)
	}
}

func (c *graphCase) checkNode(t *rapid.T, in snapshot, def graphNode) {
	n := in.nodes[def.name]
	if n.Excluded {
		require.Equal(t, state.Skipped, n.State, "%s is not in the backfill: %s", n.Name, in)
		require.False(t, def.never && !n.RuledOut && in.has(func(n store.Node) bool { return n.StartedAt != nil }), "%s's condition is passed over: %s", n.Name, in)
		return
	}
	if n.State != state.Pending && n.State != state.Success {
		require.NotEmpty(t, n.Reason, "%s has no reason: %s", n.Name, in)
	}
	require.Equal(t, c.executing(in.ID, n.Name), n.Phase.Claimed(), "%s executes just while a worker has it: %s", n.Name, in)

	above := map[state.State]int{}
	for _, name := range def.after {
		parent := in.nodes[name]
		above[parent.Standing()]++
	}
	met := above[state.Success]+above[state.Skipped] == len(def.after)
	allowed := met && (above[state.Skipped] == 0 || (def.joinAny && above[state.Success] > 0))
	switch {
	case n.State == state.Pending && in.StartedAt != nil:
		require.False(t, met, "%s is pending with nothing to wait for: %s", n.Name, in)
		require.Zero(t, above[state.Fail]+above[state.Cancelled], "%s is pending below a failure: %s", n.Name, in)
	case n.State == state.Skipped:
		require.True(t, met && (def.never || !allowed), "%s is skipped without cause: %s", n.Name, in)
	case n.State == state.Pending, n.State == state.Cancelled:
	case n.Redo, n.State == state.Killing: // it may have started before its upstream was reopened
	default:
		require.True(t, allowed, "%s has started against its upstream: %s", n.Name, in)
		require.False(t, def.never && in.Kind != state.Empty && n.Ticket != nil, "%s executes against its condition: %s", n.Name, in)
	}
}

func checkSuccessesStand(t *rapid.T, before, after snapshot) {
	for name, n := range before.nodes {
		if n.State == state.Success {
			require.Equal(t, n, after.nodes[name], "%s had succeeded, and nobody asked for it to run again: %s", name, after)
		}
	}
}

func (c *graphCase) checkAdmission(t *rapid.T, all []snapshot) {
	executing, inSlot := 0, map[int64]int{}
	for _, in := range all {
		if in.executes() {
			executing++
			if in.Kind != state.Trial {
				inSlot[in.PlannedTime.Unix()]++
			}
		}
	}
	if c.maxActive > 0 {
		require.LessOrEqual(t, executing, c.maxActive, "max_active: %s", all)
	}
	for _, in := range all {
		rivals := inSlot[in.PlannedTime.Unix()]
		require.LessOrEqual(t, rivals, 1, "two instances of one slot execute: %s", all)
		if in.has(func(n store.Node) bool { return n.Phase == state.Held }) {
			full := c.maxActive > 0 && executing == c.maxActive
			require.True(t, !in.executes() && (full || (rivals > 0 && in.Kind != state.Trial)), "an instance queues although there is room: %s", all)
		}
	}
}

// aboutToHear reports whether an instance has an activity that will return as soon as it is looked at.
func (c *graphCase) aboutToHear(in snapshot) bool {
	return slices.ContainsFunc(c.flights, func(f *flight) bool {
		valid := in.nodes[f.ticket.Node].Ticket
		return f.awaited && f.ticket.InstanceID == in.ID && (valid == nil || *valid != f.ticket.Number)
	})
}

// checkAttended checks that the waiting workflows know all that the record holds for them.
func (c *graphCase) checkAttended(t *rapid.T) {
	for _, in := range c.seen {
		wf := c.workflows[in.ID]
		if in.State.Ended() {
			draining := slices.ContainsFunc(c.flights, func(f *flight) bool { return f.ticket.InstanceID == in.ID })
			require.True(t, wf == nil || draining, "the workflow has not heard of the end: %s", in)
			continue
		}
		require.NotNil(t, wf, "no workflow: %s", in)
		if in.State == state.WaitSchedule {
			require.WithinDuration(t, in.PlannedTime, wf.due, 0, "no timer for the planned time: %s", in)
		}
		for _, n := range in.nodes {
			if n.Ticket != nil && !c.aboutToHear(in) {
				require.LessOrEqual(t, *n.Ticket, wf.after, "the workflow has not heard of the ticket of %s: %s", n.Name, in)
			}
			if n.DueAt != nil {
				require.True(t, !wf.due.IsZero() && !wf.due.After(*n.DueAt), "no timer for %s: %s", n.Name, in)
			}
		}
	}
}
