// Package remaining reads what is left to do before a slot is done, in its own
// flow and in those that it waits for, as one graph of plain data. Baselines
// predict over that graph, and explanations describe it. It only reads the record.
package remaining

import (
	"slices"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// Run is the run that a slot has, or will have.
type Run struct {
	record.SlotState
	Flow store.Flow
	Def  *flow.Definition
	// Instance is nil if the slot has none yet.
	Instance *store.Instance
	// Void says that it is a subscriber's, and will never be, as an upstream has no such slot.
	Void bool
	// Stranded says that it has no instance, and that the schedule or the subscription which would start one has passed it by.
	Stranded bool
}

// Kind is a type of step.
type Kind int

// The kinds of step.
const (
	// Begin is the start of a run that has not begun.
	Begin Kind = iota
	// Node is a node that has neither succeeded nor been skipped.
	Node
	// End is the end of a run, which comes after all its nodes.
	End
	// Opaque is an awaited slot of which only the state is known: it lies past
	// the survey's limit, or has nothing left to do that would end the wait.
	Opaque
)

// Step is something that has yet to happen. Steps form no cycle, and one that
// several others wait for exists once.
type Step struct {
	Kind Kind
	Run  *Run
	// Node and Row are set for a node. With no instance, Row is that of a pending node.
	Node *flow.Node
	Row  store.Node
	// Arrived says that a trigger node will find a SUCCESS when it starts.
	Arrived bool
	// After holds the steps of the same run that come first.
	After []*Step
	// Waits holds what a dependency node or a subscriber still needs of other slots.
	Waits []Wait
}

// Wait is a need that is not met.
type Wait struct {
	record.Need
	// Steps has one step for each of the need's unmet slots, in their order.
	Steps []*Step
	// Problem says why the need cannot be worked out, if it cannot.
	Problem string
}

// Failed reports whether the step will not happen unless somebody acts.
func (s *Step) Failed() bool {
	switch s.Kind {
	case Node:
		return s.Row.State.Failed() || s.Row.State == state.Killing
	case Opaque:
		return s.Run.State.Failed() || s.Run.State == state.Skipped
	default:
		return false
	}
}

// AwaitsEvent reports whether the step is a trigger node whose event has yet to come.
func (s *Step) AwaitsEvent() bool {
	return s.Kind == Node && s.Node.Trigger != nil && !s.Arrived && !s.Failed() &&
		(s.Run.Instance == nil || s.Run.Instance.Kind.TakesEvents())
}

// Subscribed reports whether the run begins when its subscription is met, and not at its planned time.
func (r *Run) Subscribed() bool {
	if r.Instance == nil {
		return r.Def.Subscribe != nil
	}
	return r.Instance.Subscribed && r.Instance.Run == 1
}

// Timed reports whether the run waits for its planned time.
func (r *Run) Timed() bool {
	if r.Instance == nil {
		return r.Def.Subscribe == nil
	}
	return !r.Instance.Subscribed && (r.Instance.Kind == state.Live || r.Instance.Kind == state.Backfill)
}

// HasCron reports whether a definition's slots start by the clock.
func HasCron(def *flow.Definition) bool { return def.Schedule != nil && def.Schedule.Cron != nil }

// settle works out whether a run with no instance will get one, from the waits of its subscription.
func (r *Run) settle(waits []Wait) {
	if r.Def.Subscribe == nil {
		r.Stranded = HasCron(r.Def) && r.Flow.ScheduledUntil != nil && !r.PlannedTime.After(*r.Flow.ScheduledUntil)
		return
	}
	r.Stranded = len(waits) == 0
	for _, w := range waits {
		r.Void = r.Void || len(w.Steps) == 0 || slices.ContainsFunc(w.Steps, func(s *Step) bool { return s.Run.Void })
		r.Stranded = r.Stranded || slices.ContainsFunc(w.Steps, func(s *Step) bool { return s.Run.Stranded })
	}
}
