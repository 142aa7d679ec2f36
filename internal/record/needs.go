package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// MaxWindow is the most slots that one dependency may wait for.
const MaxWindow = 20_000

// maxLookBack is how many of a subscriber's slots are passed in search of one that occurs: over five years of days.
const maxLookBack = 2000

// Need is what one slot of a flow needs of an upstream, and how that stands.
type Need struct {
	flow.Upstream
	Window store.Window
	// Any says that one of the slots is enough.
	Any   bool
	Slots []SlotState
	// Excused says that there is nothing to wait for: it is a flow's earliest instance, or a trial, that depends on itself.
	Excused bool
	// Daily says that a bizdate names one of the upstream's slots.
	Daily bool
	// Triggered says that the upstream has a trigger node, and Subscribes that it waits for other flows to start it.
	Triggered, Subscribes bool
}

// Unmet returns the slots that have not succeeded.
func (n Need) Unmet() []SlotState {
	return slices.DeleteFunc(slices.Clone(n.Slots), func(s SlotState) bool { return s.State == state.Success })
}

// Met reports whether the wait is over. A window with no slot is never met.
func (n Need) Met() bool {
	unmet := len(n.Unmet())
	return n.Excused || (unmet < len(n.Slots) && (n.Any || unmet == 0))
}

// Dependency returns what a dependency node needs in an instance of a kind, at a slot.
func (r Reader) Dependency(def *flow.Definition, d *flow.Dependency, kind state.Kind, at slot.Slot) (Need, error) {
	own := d.Flow == def.Name
	if own && kind == state.Trial { // trials leave no state that the next could wait for
		return Need{Upstream: d.Upstream(), Excused: true}, nil
	}
	need, err := r.need(d.Upstream(), d.Over, at)
	if need.Any = d.Need == flow.NeedAny; err != nil || !own {
		return need, err
	}
	earliest, err := r.EarliestSlot(need.Window.UpstreamID)
	if err != nil {
		return need, err
	}
	// What lies before a flow's earliest instance has never run and never need.
	earliest = cmp.Or(earliest, &at.PlannedTime)
	hadSlots := len(need.Slots) > 0
	need.Slots = slices.DeleteFunc(need.Slots, func(s SlotState) bool {
		return !s.PlannedTime.Before(at.PlannedTime) || (s.PlannedTime.Before(*earliest) && s.State == "")
	})
	need.Excused = len(need.Slots) == 0 && (hadSlots || !earliest.Before(at.PlannedTime) || d.Over.Window == flow.PreviousSlot)
	return need, nil
}

// Subscription returns what a subscriber needs at a slot, one need per upstream.
func (r Reader) Subscription(def *flow.Definition, at slot.Slot) ([]Need, error) {
	over := flow.Over{Window: flow.SameDay}
	if def.Subscribe.Per == flow.PerSlot {
		over.Window = flow.SameSlot
	}
	needs := make([]Need, len(def.Subscribe.To))
	for i, upstream := range def.Subscribe.To {
		var err error
		if needs[i], err = r.need(upstream, over, at); err != nil {
			return nil, err
		}
	}
	return needs, nil
}

func (r Reader) need(upstream flow.Upstream, over flow.Over, at slot.Slot) (Need, error) {
	need := Need{Upstream: upstream}
	f, def, err := r.upstream(upstream.Flow)
	if err != nil {
		return need, err
	}
	schedule, err := r.Slots(def)
	if err != nil {
		return need, err
	}
	start := schedule.Start
	schedule.Start = slot.Date{}
	slots, err := windowOf(schedule, over, at, &need.Window)
	if err != nil {
		return need, err
	}
	need.Window.UpstreamID = f.ID
	_, several := schedule.ByDate(need.Window.LastDate)
	need.Daily, need.Triggered, need.Subscribes = several == nil, len(def.TriggerIDs()) > 0, def.Subscribe != nil
	states, err := r.States(f.ID, upstream.Node, schedule, slots)
	if err == nil && need.Subscribes && slices.ContainsFunc(states, neverRan) {
		states, err = r.occurring(&need, def, schedule, over, states)
	}
	// Before its schedule began, a flow has only the days that have been backfilled.
	backfilled := map[slot.Date]bool{}
	for _, s := range states {
		backfilled[s.BizDate] = backfilled[s.BizDate] || (s.State != "" && slot.DateOf(s.PlannedTime).Compare(start) < 0)
	}
	need.Slots = slices.DeleteFunc(states, func(s SlotState) bool { return !backfilled[s.BizDate] && slot.DateOf(s.PlannedTime).Compare(start) < 0 })
	return need, err
}

func neverRan(s SlotState) bool { return s.State == "" }

// occurring leaves out of a subscriber's window the slots that have not run and never will.
// A window that is the last slot before some time moves back past them.
func (r Reader) occurring(need *Need, def *flow.Definition, schedule slot.Schedule, over flow.Over, states []SlotState) ([]SlotState, error) {
	occurs, err := r.Occurrence(def)
	if err != nil {
		return nil, err
	}
	void := func(s SlotState) bool { return neverRan(s) && !occurs(s.Slot) }
	if over.Window != flow.Latest && over.Window != flow.PreviousSlot || !void(states[0]) {
		return slices.DeleteFunc(states, void), nil
	}
	var passed []slot.Slot
	for at, more := states[0].Slot, true; more && len(passed) < maxLookBack; at, more = schedule.Prev(at.PlannedTime) {
		if passed = append(passed, at); occurs(at) {
			break
		}
	}
	slices.Reverse(passed)
	states, err = r.States(need.Window.UpstreamID, need.Node, schedule, passed)
	if states = slices.DeleteFunc(states, void); len(states) == 0 {
		return nil, err
	}
	last := states[len(states)-1:]
	if last[0].State == state.Success {
		narrow(&need.Window, last[0].Slot)
	} else { // somebody may yet run one of those that were passed
		need.Window.FirstDate, need.Window.OnlySlot = last[0].BizDate, nil
	}
	return last, nil
}

// narrow makes a window of one slot.
func narrow(bounds *store.Window, only slot.Slot) {
	bounds.FirstDate, bounds.LastDate, bounds.OnlySlot = only.BizDate, only.BizDate, &only.PlannedTime
}

// windowOf returns the upstream's slots for a slot downstream, and fills in their bounds.
func windowOf(schedule slot.Schedule, over flow.Over, at slot.Slot, bounds *store.Window) (slots []slot.Slot, err error) {
	bounds.FirstDate, bounds.LastDate = over.Days.Around(at.BizDate)
	if over.Window == flow.SameDay || over.Window == "" {
		for s := range schedule.Range(bounds.FirstDate, bounds.LastDate) {
			if slots = append(slots, s); len(slots) > MaxWindow {
				return nil, fault.Invalid.Errorf("the window has more than 20,000 slots, which is the limit")
			}
		}
		return slots, nil
	}
	before := at.PlannedTime
	if over.Window != flow.PreviousSlot {
		before = before.Add(time.Nanosecond)
	}
	only, ok := schedule.Prev(before)
	if !ok || (over.Window == flow.SameSlot && !only.PlannedTime.Equal(at.PlannedTime)) {
		return nil, nil
	}
	narrow(bounds, only)
	return []slot.Slot{only}, nil
}
