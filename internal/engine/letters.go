package engine

import (
	"strings"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// Letter is a report on its way in, with room for the answer. Letters that are
// sent together are concurrent, so they may be stored in any order.
//
// Most letters are plain: storing them changes no state, since no node is
// waiting or they only add to its log. Any number of those take one statement.
type Letter struct {
	TriggerID string
	To        Address
	Report    Report
	// Allowed refuses a sender who has no rights on the flow.
	Allowed func(*store.Flow) error

	Receipt Receipt
	// Refusal is the letter's own, and has spoilt nothing for the others.
	Refusal error
}

// Send stores letters, whose triggers all have the same [FlowKey], and lets them take effect.
func (tx *Tx) Send(letters []*Letter) (err error) {
	f, stamp := tx.presume(letters[0].TriggerID)
	if f == nil {
		if f, stamp, err = tx.holdFlowOf(letters[0].TriggerID); err != nil {
			return refuseAll(letters, err)
		}
	}
	parcels := make([]*parcel, len(letters))
	for i, l := range letters {
		parcels[i] = &parcel{Letter: l, flow: f, stamp: stamp}
	}
	rest, err := tx.storePlain(parcels, true)
	if len(rest) == 0 || err != nil {
		return err
	}
	first := rest[0]
	if first.box == nil { // so the flow may be only presumed
		if f, _, err = tx.holdFlowOf(first.TriggerID); err != nil {
			return refuseAll(lettersOf(rest), err)
		}
	}
	// Only the first can use what has been read: it may change its instance.
	inbox := &Inbox{Flow: f, triggerID: first.TriggerID, last: first.box, lastName: first.To}
	for _, p := range rest {
		if p.TriggerID != inbox.triggerID {
			inbox = &Inbox{Flow: f, triggerID: p.TriggerID}
		}
		if p.Refusal = p.Allowed(&f.Flow); p.Refusal == nil {
			p.Receipt, p.Refusal = inbox.Send(p.To, p.Report)
		}
		if p.Refusal != nil && fault.KindOf(p.Refusal) == 0 {
			return p.Refusal
		}
	}
	return nil
}

// refuseAll answers letters whose flow does not exist, and passes on any other error.
func refuseAll(letters []*Letter, err error) error {
	if fault.KindOf(err) != fault.NotFound {
		return err
	}
	for _, l := range letters {
		l.Refusal = noTrigger(l.TriggerID)
	}
	return nil
}

// SendPlain stores the plain ones among letters for any flows, and returns the
// rest for Send. It alone holds several flows, which is safe because it waits
// for no lock: a letter whose flow or slot is not free is among the rest.
func (tx *Tx) SendPlain(letters []*Letter) ([]*Letter, error) {
	parcels := make([]*parcel, len(letters))
	for i, l := range letters {
		f, stamp := tx.presume(l.TriggerID)
		parcels[i] = &parcel{Letter: l, flow: f, stamp: stamp}
	}
	rest, err := tx.storePlain(parcels, false)
	return lettersOf(rest), err
}

// FlowKey is the part of a trigger id that says which flow has it.
func FlowKey(triggerID string) string {
	if dot := strings.IndexByte(triggerID, '.'); dot >= 0 {
		return triggerID[:dot+1]
	}
	return triggerID
}

// parcel is a letter with what is known of where it goes.
type parcel struct {
	*Letter
	// flow is nil if it is not known. It is current as long as its stamp is.
	flow  *Flow
	stamp string
	// box is set if the letter goes where the schedule says, and that slot is held.
	box *mailbox
}

func lettersOf(parcels []*parcel) (letters []*Letter) {
	for _, p := range parcels {
		letters = append(letters, p.Letter)
	}
	return letters
}

// storePlain stores the parcels that are plain, and returns the others untouched.
// It refuses none: whatever is amiss with one is left for [Inbox.Send] to find.
func (tx *Tx) storePlain(parcels []*parcel, wait bool) (rest []*parcel, err error) {
	if err := tx.openMailboxes(parcels, wait); err != nil {
		return nil, err
	}
	var events []*store.Event
	logs := map[int64]string{}
	for _, p := range parcels {
		e, plain := p.box.plain(p.Report)
		if !plain {
			rest = append(rest, p)
			continue
		}
		p.Receipt, p.Refusal = Receipt{Event: e}, nil
		events = append(events, &p.Receipt.Event)
		if e.State == state.EventConsumed {
			logs[*p.box.waiter.AttemptID] += p.box.instance.logText(eventLine(e))
		}
	}
	if len(events) == 0 {
		return rest, nil
	}
	if err := tx.InsertEvents(events); err != nil || len(logs) == 0 {
		return rest, err
	}
	return rest, tx.AppendLogs(logs)
}
