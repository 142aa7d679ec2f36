package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// SlotChange says that one of a flow's slots may stand otherwise now. With no
// bizdate, it says that the flow's slots themselves may have changed.
type SlotChange struct {
	FlowID      int64      `json:"flow_id"`
	Bizdate     *slot.Date `json:"bizdate,omitempty"`
	PlannedTime time.Time  `json:"planned_time,omitzero"`
	BackfillID  *int64     `json:"backfill_id,omitempty"`
	// Success says that the instance has succeeded, or that a node of it which is waited for may have.
	Success bool `json:"success,omitempty"`
}

// Offer asks a subscriber whether an upstream slot completes one of its own.
type Offer struct {
	FlowID      int64     `json:"flow_id"`
	Bizdate     slot.Date `json:"bizdate"`
	PlannedTime time.Time `json:"planned_time"`
}

// Spread passes a change on to all that wait for the slot or subscribe to it.
// Each then gets a transaction of its own, so none holds two flows.
func (e *Engine) Spread(ctx context.Context, change SlotChange) error {
	return e.Transact(ctx, func(tx *Tx) error {
		waiters, err := tx.waitersOf(change)
		if err != nil {
			return err
		}
		if err := tx.recheck(waiters); err != nil || !change.Success {
			return err
		}
		subscribers, err := tx.subscribersOf(change.FlowID)
		if err != nil {
			return err
		}
		return each(subscribers, func(s *subscriber) error {
			if wanted, err := tx.startsSubscriber(change, s.flowID); !wanted || err != nil {
				return IgnoreGone(err)
			}
			return tx.put(Offers, Offer{s.flowID, *change.Bizdate, change.PlannedTime})
		})
	})
}

func (tx *Tx) waitersOf(change SlotChange) ([]store.Waiter, error) {
	if change.Bizdate == nil {
		return tx.waitersAtAndBelow(change.FlowID)
	}
	f, err := tx.Flow(change.FlowID)
	if err != nil {
		return nil, IgnoreGone(err)
	}
	def, err := tx.Current(&f)
	if err != nil {
		return nil, err
	}
	slots, err := tx.Slots(def)
	if err != nil && fault.KindOf(err) == 0 {
		return nil, err
	}
	slots.Start = slot.Date{}
	if _, stray := slots.ByTime(change.PlannedTime); stray != nil || err != nil { // it may count for any slot of its bizdate
		return tx.Waiters(change.FlowID, change.Bizdate, nil)
	}
	return tx.Waiters(change.FlowID, change.Bizdate, &change.PlannedTime)
}

// waitersAtAndBelow returns all that wait for a flow, or for a subscriber below it, whose days follow from its own.
func (tx *Tx) waitersAtAndBelow(flowID int64) ([]store.Waiter, error) {
	waiters, err := tx.Waiters(flowID, nil, nil)
	if err != nil {
		return nil, err
	}
	links, err := tx.LinksBelow(flowID)
	if err != nil {
		return nil, err
	}
	seen := map[int64]bool{}
	err = each(links, func(link *store.Link) error {
		def, err := tx.Definition(link.VersionID)
		if err != nil || def.Subscribe == nil || seen[link.FlowID] {
			return err
		}
		more, err := tx.Waiters(link.FlowID, nil, nil)
		seen[link.FlowID], waiters = true, append(waiters, more...)
		return err
	})
	return waiters, err
}

func (tx *Tx) recheck(waiters []store.Waiter) error {
	return each(waiters, func(w *store.Waiter) error { return tx.put(Rechecks, *w) })
}

type subscriber struct {
	flowID int64
	per    flow.Per
}

func (tx *Tx) subscribersOf(flowID int64) ([]subscriber, error) {
	links, err := tx.LinksTo(flowID)
	if err != nil {
		return nil, err
	}
	var found []subscriber
	for _, link := range links {
		def, err := tx.Definition(link.VersionID)
		if err != nil {
			return nil, err
		}
		if def.Subscribe != nil && slices.Contains(def.Subscribe.To, flow.Upstream{Flow: link.Upstream, Node: link.UpstreamNode}) {
			found = append(found, subscriber{link.FlowID, def.Subscribe.Per})
		}
	}
	return slices.Compact(found), nil
}

// startsSubscriber keeps a backfill of history from setting off every subscriber by surprise.
func (tx *Tx) startsSubscriber(change SlotChange, subscriberID int64) (bool, error) {
	if change.BackfillID == nil {
		return true, nil
	}
	b, err := tx.Backfill(*change.BackfillID)
	if err != nil || b.Downstream { // then it has a backfill of its own
		return false, err
	}
	since, err := tx.FirstPublished(subscriberID)
	return !change.PlannedTime.Before(since), err
}

// Subscribe creates a subscriber's live instance, if all its upstream has succeeded for the slot.
func (e *Engine) Subscribe(ctx context.Context, offer Offer) error {
	return e.Transact(ctx, func(tx *Tx) error {
		f, err := tx.loadFlow(tx.ShareFlow(offer.FlowID))
		if err != nil || f.VersionID == 0 {
			return IgnoreGone(err)
		}
		def, err := tx.Definition(f.VersionID)
		if err != nil || def.Subscribe == nil {
			return err
		}
		at, err := tx.subscribedSlot(def, offer)
		if err == nil {
			err = f.startSubscribed(def, at)
		}
		if fault.KindOf(err) == fault.Invalid || errors.Is(err, errSlotTaken) { // it has no such slot, or has started it
			return nil
		}
		return err
	})
}

func (tx *Tx) subscribedSlot(def *flow.Definition, offer Offer) (slot.Slot, error) {
	slots, err := tx.Slots(def)
	if err != nil {
		return slot.Slot{}, err
	}
	if def.Subscribe.Per == flow.PerSlot {
		return moment{planned: offer.PlannedTime}.slot(slots)
	}
	return moment{bizdate: offer.Bizdate}.slot(slots)
}

func (f *Flow) startSubscribed(def *flow.Definition, at slot.Slot) error {
	needs, err := f.tx.Subscription(def, at)
	if err != nil || slices.ContainsFunc(needs, func(need record.Need) bool { return !need.Met() }) {
		return err
	}
	if err := f.lockSlot(at.PlannedTime); err != nil {
		return err
	}
	if taken, err := f.tx.HasSubscribedBackfill(f.ID, at.PlannedTime); taken || err != nil {
		return err
	}
	_, err = f.launch(store.Instance{VersionID: f.VersionID, Kind: state.Live, Subscribed: true}, at, "subscription", System)
	return err
}

// Recheck has a waiter look at its upstream again.
func (e *Engine) Recheck(ctx context.Context, w store.Waiter) error {
	return e.Transact(ctx, func(tx *Tx) error {
		if w.Node != "" {
			in, n, err := tx.holdNode(w.InstanceID, w.Node)
			if err != nil || n.Phase != state.Awaiting {
				return IgnoreGone(err)
			}
			return in.apply(in.await(n))
		}
		in, err := tx.HoldInstance(w.InstanceID)
		if err != nil {
			return IgnoreGone(err)
		}
		if in.State.Ended() {
			return in.rerunIfOwed()
		}
		return in.apply(in.begin())
	})
}
