package engine

import (
	"cmp"
	"errors"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// addressBook has flows as they were when they last took a letter, by FlowKey.
// That tells which locks the next one needs. An entry is never trusted: its
// stamp is checked once those locks are held, along with what is read anyway.
type addressBook = lru.Cache[string, store.StampedFlow]

func newAddressBook() *addressBook {
	book, _ := lru.New[string, store.StampedFlow](16384) // fails only for a size below 1
	return book
}

// presume returns a trigger's flow from the address book, not yet held, with its stamp; or nil.
func (tx *Tx) presume(triggerID string) (*Flow, string) {
	row, known := tx.engine.addressBook.Get(FlowKey(triggerID))
	if !known {
		return nil, ""
	}
	return &Flow{Flow: row.Flow, tx: tx, alone: row.MaxActive > 0}, row.Stamp
}

// bundle is the parcels that the published schedule has for one mailbox.
type bundle struct {
	store.Arrival
	box     *mailbox
	parcels []*parcel
}

// openMailboxes is [Inbox.open] for many live letters at once, as far as their case is the usual one.
func (tx *Tx) openMailboxes(parcels []*parcel, wait bool) error {
	bundles, err := tx.address(parcels)
	if len(bundles) == 0 || err != nil {
		return err
	}
	// Slots are locked in the same order everywhere.
	slices.SortStableFunc(bundles, func(a, b *bundle) int { return a.PlannedTime.Compare(b.PlannedTime) })
	arrivals := make([]store.Arrival, len(bundles))
	for i, b := range bundles {
		arrivals[i] = b.Arrival
	}
	held, err := tx.LockArrivals(arrivals, wait)
	if err != nil {
		return err
	}
	tx.now = tx.engine.Now()
	prospects, err := tx.Prospects(arrivals)
	if err != nil {
		return err
	}
	instanceIDs := map[*bundle]int64{}
	for i, b := range bundles {
		found := prospects[i]
		b.box.lastSeq, b.box.unseen = found.LastSeq, found.Unseen
		switch {
		case found.Stamp != b.parcels[0].stamp:
			if tx.engine.addressBook.Remove(FlowKey(b.TriggerID)); wait { // and its locks may be the wrong ones
				return store.ErrRetry
			}
		case !held[i] || found.Rivalled:
		case found.InstanceID != 0:
			instanceIDs[b] = found.InstanceID
		default:
			b.open()
		}
	}
	return tx.openWithWaiters(instanceIDs)
}

func (b *bundle) open() {
	for _, p := range b.parcels {
		p.box = b.box
	}
}

// address bundles the parcels that the published schedule has a mailbox for.
func (tx *Tx) address(parcels []*parcel) (bundles []*bundle, err error) {
	type place struct {
		triggerID, stamp string
		planned          int64
	}
	schedules, places := map[int64]slot.Schedule{}, map[place]*bundle{}
	for _, p := range parcels {
		f := p.flow
		if f == nil || f.VersionID == 0 || p.To.Mode != state.Live || p.Allowed(&f.Flow) != nil {
			continue
		}
		def, err := tx.Definition(f.VersionID)
		if errors.Is(err, store.ErrNotFound) { // the flow has been deleted
			continue
		} else if err != nil {
			return nil, err
		}
		slots, known := schedules[f.VersionID]
		if !known {
			if slots, err = tx.Slots(def); fault.KindOf(err) != 0 {
				continue
			} else if err != nil {
				return nil, err
			}
			schedules[f.VersionID] = slots
		}
		at, unread := p.To.When.parse(def.Zone())
		planned, unplanned := at.slot(slots)
		if cmp.Or(unread, unplanned) != nil || def.Trigger(p.TriggerID) == nil {
			continue
		}
		key := place{p.TriggerID, p.stamp, planned.PlannedTime.Unix()}
		b := places[key]
		if b == nil {
			box := f.unreadMailbox(def, p.TriggerID, state.Live, planned)
			b = &bundle{Stream: box.Stream, Alone: f.alone, box: box}
			places[key], bundles = b, append(bundles, b)
		}
		b.parcels = append(b.parcels, p)
		if id := p.Report.eventID(); id != "" {
			b.EventIDs = append(b.EventIDs, id)
		}
		if at.planned.IsZero() {
			b.Bizdate = at.bizdate
		}
	}
	return bundles, nil
}

// openWithWaiters opens mailboxes that have instances, unless one is of a version that sees its slot or its triggers otherwise.
func (tx *Tx) openWithWaiters(instanceIDs map[*bundle]int64) error {
	if len(instanceIDs) == 0 {
		return nil
	}
	var ids []int64
	var triggerIDs []string
	for b, id := range instanceIDs {
		ids, triggerIDs = append(ids, id), append(triggerIDs, b.TriggerID)
	}
	rows, err := tx.Addressees(ids, triggerIDs)
	if err != nil {
		return err
	}
	for b, id := range instanceIDs {
		m := b.box
		i := slices.IndexFunc(rows, func(a store.Addressee) bool { return a.ID == id && a.Node.TriggerID == m.TriggerID })
		if i < 0 || rows[i].Bizdate != m.slot.BizDate {
			continue
		}
		if m.instance, err = m.flow.adopt(rows[i].Instance); err != nil {
			return err
		}
		m.def, m.node, m.waiter = m.instance.def, m.instance.def.Trigger(m.TriggerID), &rows[i].Node
		b.open()
	}
	return nil
}
