package engine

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

// The limits on backfills.
const (
	MaxBackfillSlots = 20_000
	MaxTrialSlots    = 50
	MaxConcurrency   = 500
)

// BackfillRequest asks for a backfill. Of the embedded fields, the caller sets
// those that a person chooses.
type BackfillRequest struct {
	store.Backfill
	// Version is the number of the version to run; zero for the published one.
	Version int
	Preview bool
	// Permit is asked about each flow downstream.
	Permit Permit
}

// PlannedBackfill is a backfill with its slots, in order.
type PlannedBackfill struct {
	store.Backfill
	Flow  string
	Slots []slot.Slot
	// Followers are the backfills of the flows downstream.
	Followers []PlannedBackfill
}

// StartBackfill creates a backfill. A preview is not stored, and a repeat of a
// request id gives the first, without slots.
func (tx *Tx) StartBackfill(req BackfillRequest) (PlannedBackfill, error) {
	f, err := tx.HoldFlow(req.FlowID)
	if err != nil {
		return PlannedBackfill{}, err
	}
	b := PlannedBackfill{Backfill: req.Backfill, Flow: f.Name}
	if !req.Preview {
		if first, err := tx.BackfillByRequestID(f.ID, b.RequestID); err != nil {
			return b, err
		} else if first != nil {
			return PlannedBackfill{Backfill: *first}, tx.checkRepeat(first, req)
		}
		if err := f.mayRun(b.Kind); err != nil {
			return b, err
		}
	}
	if b.VersionID, err = f.versionFor(b.Kind, req.Version, b.CreatedBy); err != nil {
		return b, err
	}
	if b.Slots, err = tx.planBackfill(&b.Backfill); err == nil && !req.Preview {
		err = tx.storeBackfill(&b)
	}
	if err == nil && b.Downstream {
		b.Followers, err = tx.backfillDownstream(&b.Backfill, req.Permit, req.Preview)
	}
	return b, err
}

func (tx *Tx) storeBackfill(b *PlannedBackfill) (err error) {
	planned := make([]time.Time, len(b.Slots))
	for i, s := range b.Slots {
		planned[i] = s.PlannedTime
	}
	b.State, b.Reason = state.Running, "Starting."
	if b.ID, err = tx.InsertBackfill(&b.Backfill, planned); err != nil {
		return err
	}
	return tx.put(BackfillRings, Ref{b.ID, b.Flow})
}

// checkRepeat refuses a request that has the id of one for other work. How that work is paced may differ.
func (tx *Tx) checkRepeat(first *store.Backfill, again BackfillRequest) error {
	version, err := tx.Version(first.VersionID)
	if err != nil {
		return err
	}
	def, err := tx.Definition(first.VersionID)
	if err != nil {
		return err
	}
	params, err := checkParams(def, again.Params)
	if err == nil && params.Equal(first.Params) && cmp.Or(again.Version, version.Number) == version.Number &&
		first.FirstDate == again.FirstDate && first.LastDate == again.LastDate && slices.Equal(first.Selection, again.Selection) &&
		first.Downstream == again.Downstream {
		return nil
	}
	return fault.Conflict.Errorf("the request_id %q belongs to backfill %d, of other slots, nodes, params or version: give this one an id of its own", first.RequestID, first.ID)
}

// planBackfill checks and completes a request, and returns its slots.
func (tx *Tx) planBackfill(b *store.Backfill) ([]slot.Slot, error) {
	b.Concurrency, b.CreatedAt = cmp.Or(b.Concurrency, 1), tx.now
	switch {
	case b.Concurrency > MaxConcurrency:
		return nil, fault.Invalid.Errorf("the concurrency is %d, and the limit is %d", b.Concurrency, MaxConcurrency)
	case len(b.RequestID) > MaxEventID:
		return nil, fault.Invalid.Errorf("the request_id has %d bytes, and the limit is %d", len(b.RequestID), MaxEventID)
	case b.FirstDate.Compare(b.LastDate) > 0:
		return nil, fault.Invalid.Errorf("from (%s) is after to (%s): swap them, and use the order desc to go backwards", b.FirstDate, b.LastDate)
	}
	def, err := tx.Definition(b.VersionID)
	if err != nil {
		return nil, err
	}
	if err := checkSelection(def, b.Selection); err != nil {
		return nil, err
	}
	if b.Params, err = checkParams(def, b.Params); err != nil {
		return nil, err
	}
	if b.Descending && def.DependsOnItself() {
		return nil, fault.Invalid.Errorf("flow %s depends on its own earlier slots, so the order cannot be desc", def.Name)
	}
	slots, err := tx.backfillSlots(b, def)
	if b.Total = len(slots); b.Total == 0 && err == nil {
		err = fault.Invalid.Errorf("no slot has a bizdate from %s to %s", b.FirstDate, b.LastDate)
	}
	return slots, err
}

func (tx *Tx) backfillSlots(b *store.Backfill, def *flow.Definition) ([]slot.Slot, error) {
	schedule, err := tx.Slots(def)
	if err != nil {
		return nil, err
	}
	schedule.Start = slot.Date{} // history from before the schedule began is what a backfill is for
	limit, limitText := MaxBackfillSlots, "20,000 slots, the limit for a backfill"
	if b.Kind == state.Trial {
		limit, limitText = MaxTrialSlots, "50 slots, the limit for trials"
	}
	var slots []slot.Slot
	for s := range schedule.Range(b.FirstDate, b.LastDate) {
		if slots = append(slots, s); len(slots) > limit {
			return nil, fault.Invalid.Errorf("the bizdates of flow %s from %s to %s have more than %s: take a shorter range", def.Name, b.FirstDate, b.LastDate, limitText)
		}
	}
	if b.Descending {
		slices.Reverse(slots)
	}
	return slots, nil
}

func checkSelection(def *flow.Definition, selection []string) error {
	for _, name := range selection {
		if def.Node(name) == nil {
			return fault.Invalid.Errorf("this version of flow %s has no node %q", def.Name, name)
		}
	}
	return nil
}

// Backfill is a backfill whose flow a transaction holds alone.
type Backfill struct {
	store.Backfill
	Flow *Flow
	tx   *Tx
}

// HoldBackfill locks a backfill's flow and loads it.
func (tx *Tx) HoldBackfill(id int64) (*Backfill, error) {
	row, err := tx.Backfill(id)
	if err != nil {
		return nil, err
	}
	f, err := tx.HoldFlow(row.FlowID)
	if err != nil {
		return nil, err
	}
	row, err = tx.Backfill(id)
	return &Backfill{row, f, tx}, err
}

// Cancel kills the backfill's unfinished instances, and starts no more.
func (b *Backfill) Cancel(by string) error {
	if b.State != state.Running {
		return b.wrongState("cancel")
	}
	members, err := b.tx.UnfinishedInBackfill(b.ID)
	if err != nil {
		return err
	}
	err = each(members, func(m *store.BackfillMember) error {
		in, err := b.Flow.instance(m.ID)
		if err != nil {
			return err
		}
		return in.apply(in.abort(killedBy(by)))
	})
	if err != nil {
		return err
	}
	return b.become(state.Cancelled, "Cancelled by "+by+".")
}

// Resume restores the backfill's failed instances, as many at once as it allows, and goes on.
func (b *Backfill) Resume() error {
	if !b.State.Failed() {
		return b.wrongState("resume")
	}
	if err := b.Flow.mayRunVersion(b.Kind, b.VersionID); err != nil {
		return err
	}
	if err := b.tx.RequeueFailed(b.ID); err != nil {
		return err
	}
	return b.become(state.Running, "Resuming.")
}

func (b *Backfill) wrongState(action string) error {
	allowed := "none"
	if b.State == state.Running {
		allowed = "cancel"
	} else if b.State.Failed() {
		allowed = "resume"
	}
	return fault.Conflict.Errorf("backfill %d is %s, which does not allow %s; allowed actions: %s", b.ID, b.State, action, allowed)
}

// become is save, for a change that the backfill's workflow has yet to hear of.
func (b *Backfill) become(s state.State, reason string) error {
	if err := b.save(s, reason); err != nil {
		return err
	}
	return b.tx.put(BackfillRings, Ref{b.ID, b.Flow.Name})
}

func (b *Backfill) save(s state.State, reason string) error {
	if s != b.State && b.Downstream {
		followers, err := b.tx.FollowersOf(&b.Backfill)
		if err != nil {
			return err
		}
		if err := each(followers, func(f *store.Follower) error { return b.tx.put(BackfillRings, Ref(*f)) }); err != nil {
			return err
		}
	}
	b.State, b.Reason, b.EndedAt = s, reason, nil
	if s != state.Running {
		b.EndedAt = new(b.tx.now)
	}
	return b.tx.SaveBackfill(&b.Backfill)
}
