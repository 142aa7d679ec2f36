package control

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/store"
)

const (
	commitTimeout = 30 * time.Second
	// commitLinger is about as long as a commit takes.
	commitLinger = time.Millisecond
)

// intake is a group commit for events: those that arrive during a transaction
// share the next one's locks, reads and fsync. None is answered before its commit.
//
// Letters for all flows go together, in a transaction that waits for no lock
// and changes no state. What that cannot store goes on to its flow's own
// batch, so that a flow which is locked or has much to do holds up no other.
type intake struct {
	engine           *engine.Engine
	together, byFlow *batcher[*letter]
	inFlight         atomic.Int64
}

type letter struct {
	engine.Letter
	job
}

func newIntake(e *engine.Engine) *intake {
	in := &intake{engine: e}
	in.together, in.byFlow = newBatcher(in.commitTogether, commitLinger), newBatcher(in.commitFlow, commitLinger)
	return in
}

func (in *intake) send(ctx context.Context, sent engine.Letter) (engine.Receipt, error) {
	l := &letter{sent, newJob()}
	alone := in.inFlight.Add(1) == 1 && !in.together.busy("")
	defer in.inFlight.Add(-1)
	if alone || in.byFlow.busy(engine.FlowKey(l.TriggerID)) {
		in.toFlow(l)
	} else {
		in.together.add("", l)
	}
	if err := l.wait(ctx); err != nil {
		return engine.Receipt{}, err
	}
	return l.Receipt, l.Refusal
}

func (in *intake) toFlow(l *letter) { in.byFlow.add(engine.FlowKey(l.TriggerID), l) }

func (in *intake) commitTogether(batch []*letter) error {
	var rest []*engine.Letter
	err := in.commit(batch, func(tx *engine.Tx, letters []*engine.Letter) (err error) {
		rest, err = tx.SendPlain(letters)
		return err
	})
	if store.IsUnavailable(err) {
		return err
	}
	for _, l := range batch {
		// Any other error has rolled back, and may be the fault of one flow.
		if err != nil || slices.Contains(rest, &l.Letter) {
			in.toFlow(l)
		} else {
			l.finish(nil)
		}
	}
	return nil
}

func (in *intake) commitFlow(batch []*letter) error {
	if err := in.commit(batch, (*engine.Tx).Send); err != nil {
		return err
	}
	for _, l := range batch {
		l.finish(nil)
	}
	return nil
}

func (in *intake) commit(batch []*letter, send func(*engine.Tx, []*engine.Letter) error) error {
	letters := make([]*engine.Letter, len(batch))
	for i, l := range batch {
		letters[i] = &l.Letter
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	return in.engine.Transact(ctx, func(tx *engine.Tx) error { return send(tx, letters) })
}
