// Package worker builds the Temporal worker, registers what it runs, and
// connects the outbox to Temporal, the alert channels and the OpenLineage collector.
package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	temporal "go.temporal.io/sdk/client"

	"github.com/sluice/sluice/internal/alert"
	"github.com/sluice/sluice/internal/control"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/outbox"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/vault"
	"github.com/sluice/sluice/lineage/openlineage"
)

// Config holds what a worker needs.
type Config struct {
	Temporal temporal.Client
	DB       *store.DB
	Engine   *engine.Engine
	Control  *control.Service
	Outbox   *outbox.Outbox
	Vault    *vault.Vault
	Alerts   *alert.Sender
	Log      *slog.Logger
	// URL returns the server's address, for the links in alerts.
	URL func() string
	// Pools are those whose nodes this process executes. With none it is no
	// Temporal worker, and only delivers the outbox and sweeps.
	Pools []string
	// Alone says that there is no other worker to share nodes with.
	Alone bool
	// MaxNodes is how many nodes execute at once.
	MaxNodes int
	// Drain is how long executing nodes get to end by themselves when the worker stops.
	Drain time.Duration
	// ShellUser is the OS user of shell nodes; empty for the worker's own.
	ShellUser string
	// OpenLineage returns where attempts are sent, or nil.
	OpenLineage func() *openlineage.Collector
	// Failed, unless nil, is told if the Temporal worker stops by itself.
	Failed func(error)
}

// Start starts the worker, the outbox and the sweep. The function that it returns
// stops them, once executing nodes have ended, or Drain or its context has.
func Start(c Config) (stop func(context.Context) error, err error) {
	bell := doorbell{c.Temporal}
	ctx, cancel := context.WithCancel(context.Background())
	var background sync.WaitGroup
	stopNodes := func(context.Context) error { return nil }
	awaitLull, leads := func(time.Time) {}, func() bool { return false }
	if len(c.Pools) > 0 {
		nodes, err := startNodes(c, bell)
		if err != nil {
			cancel()
			return nil, err
		}
		stopNodes, awaitLull, leads = nodes.stop, nodes.runner.AwaitLull, nodes.leads.Load
	}

	engine.InstanceRings.Handle(c.Outbox, bell.ringInstance)
	engine.LateRings.Handle(c.Outbox, func(ctx context.Context, r engine.LateRing) error {
		awaitLull(r.By)
		return bell.ringInstance(ctx, r.Ring)
	})
	engine.ScheduleRings.Handle(c.Outbox, bell.ringSchedule)
	engine.BackfillRings.Handle(c.Outbox, bell.ringBackfill)
	c.Engine.HandleOwn()
	engine.Notices.Handle(c.Outbox, notifier{c}.notify)
	engine.Exports.Handle(c.Outbox, c.export)

	background.Go(func() { c.Outbox.Run(ctx) })
	background.Go(func() { (&sweep{Config: c, leads: leads, reviver: newReviver(c.DB, bell)}).run(ctx) })
	return func(hurry context.Context) error {
		err := stopNodes(hurry)
		cancel()
		background.Wait()
		return err
	}, nil
}
