package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/retention"
	"github.com/sluice/sluice/internal/store"
)

const (
	sweepInterval    = 2 * time.Second
	baselineInterval = time.Second
	lateSlotInterval = 500 * time.Millisecond
	sweepTimeout     = time.Minute
	looksUntilLost   = 3
	// Expired events stay in the list for this long, so that one can see what became of them.
	expiredKept   = time.Hour
	deletesAtOnce = 5000
)

// sweep does what no commit calls for, because its cause lies outside the database or is time itself.
type sweep struct {
	Config
	// leads says whether this process does the chores that are for one only. Temporal allows a namespace ten lists a second.
	leads   func() bool
	reviver *reviver
	// lapsedLooks counts the looks in a row that have found a lease expired.
	lapsedLooks map[store.LapsedLease]int
}

// run gives each chore a goroutine, so that those which wait for Temporal hold up no other: a deadline must alert also while that is down.
func (s *sweep) run(ctx context.Context) {
	var chores sync.WaitGroup
	defer chores.Wait()
	every := func(interval time.Duration, chore func(context.Context) error) {
		chores.Go(func() { repeat(ctx, s.Log, interval, chore) })
	}
	every(baselineInterval, s.Engine.WatchBaselines)
	every(sweepInterval, s.ifLeading(s.reviver.restartStopped))
	every(sweepInterval, s.ifLeading(s.reviver.callRoll))
	every(sweepInterval, s.loseLapsed)
	every(sweepInterval, s.unpark)
	every(sweepInterval, s.Engine.ReviewPools)
	every(lateSlotInterval, s.ifLeading(s.Engine.StartLateSlots))
	every(time.Minute, s.deleteExpiredEvents)
	every(retention.Interval, retention.Sweeper{DB: s.DB, Now: s.Engine.Now}.Sweep)
}

// repeat does a chore now, and then at an interval until ctx ends.
func repeat(ctx context.Context, log *slog.Logger, interval time.Duration, chore func(context.Context) error) {
	for tick := time.Tick(interval); ctx.Err() == nil; {
		bounded, cancel := context.WithTimeout(ctx, sweepTimeout)
		err := chore(bounded)
		if cancel(); err != nil && ctx.Err() == nil {
			log.Warn("the sweep failed and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

// loseLapsed ends the leases that were found expired some looks ago, and still
// are. After an outage of the database all have expired, and a worker that holds
// a result needs a moment to say so.
func (s *sweep) loseLapsed(ctx context.Context) error {
	lapsed, err := s.DB.Session(ctx).LapsedLeases()
	looks := map[store.LapsedLease]int{}
	for _, lease := range lapsed {
		if looks[lease] = s.lapsedLooks[lease] + 1; looks[lease] >= looksUntilLost {
			err = errors.Join(err, s.Engine.Lose(ctx, lease))
		}
	}
	s.lapsedLooks = looks
	return err
}

func (s *sweep) ifLeading(chore func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if !s.leads() {
			return nil
		}
		return chore(ctx)
	}
}

// unpark fills room on connections that no node's end has announced: a cap was
// raised, or the node that was given the room was killed before it took it.
func (s *sweep) unpark(ctx context.Context) error {
	connections, err := s.DB.Session(ctx).AwaitedConnections()
	for _, name := range connections {
		err = errors.Join(err, s.Engine.Unpark(ctx, name))
	}
	return err
}

func (s *sweep) deleteExpiredEvents(ctx context.Context) error {
	for {
		n, err := s.DB.Session(ctx).DeleteExpiredEvents(time.Now().Add(-expiredKept), deletesAtOnce)
		if err != nil || n < deletesAtOnce {
			return err
		}
	}
}
