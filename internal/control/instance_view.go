package control

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// zone shows times as a flow's own clocks do.
type zone struct{ *time.Location }

func zoneOf(name string) zone {
	location, err := slot.LoadZone(name)
	if err != nil { // the times are the same in any zone
		location = time.UTC
	}
	return zone{location}
}

func (z zone) at(t time.Time) time.Time { return t.In(z.Location) }

func (z zone) maybe(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(z.at(*t))
}

func showInstance(row store.InstanceView) client.Instance {
	z := zoneOf(row.Timezone)
	shown := client.Instance{
		ID: row.ID, Flow: row.Flow, Version: row.Version, Kind: row.Kind, PlannedTime: z.at(row.PlannedTime), Bizdate: row.Bizdate,
		State: row.State, Reason: row.Reason, Run: row.Run, WorkflowID: row.WorkflowID, Params: row.Params,
		Actions: state.Instance.Actions(row.State), CreatedAt: z.at(row.CreatedAt), StartedAt: z.maybe(row.StartedAt), EndedAt: z.maybe(row.EndedAt),
	}
	if row.BackfillID != nil {
		shown.BackfillID = *row.BackfillID
	}
	return shown
}

// readInstance returns an instance with its nodes, its runs and its unused events.
func (s *Service) readInstance(db store.Session, id int64) (client.Instance, error) {
	row, err := db.InstanceView(id)
	if err != nil {
		return client.Instance{}, err
	}
	shown, z := showInstance(row), zoneOf(row.Timezone)
	def, err := s.engine.Reader(db).Definition(row.VersionID)
	if err != nil {
		return shown, err
	}
	nodes, err := db.Nodes(id)
	if err != nil {
		return shown, err
	}
	shown.Nodes = showNodes(&row.Instance, def, nodes, z)
	if shown.Runs, err = db.Runs(id); err != nil {
		return shown, err
	}
	for i, run := range shown.Runs {
		shown.Runs[i].CreatedAt, shown.Runs[i].EndedAt = z.at(run.CreatedAt), z.maybe(run.EndedAt)
	}
	if row.Run > 1 {
		if shown.Downstream, err = db.RerunsAfter(id); err != nil {
			return shown, err
		}
	}
	triggers := def.TriggerIDs()
	if len(triggers) == 0 || !row.Kind.TakesEvents() {
		return shown, nil
	}
	if row.Kind == state.Live && !row.State.Ended() {
		refusals, err := db.LastRefusals(row.FlowID, s.engine.Now())
		if err != nil {
			return shown, err
		}
		showRefusals(&shown, nodes, refusals, z)
	}
	events, err := db.PendingEventsOf(&row.Instance, triggers, s.engine.Now())
	for _, e := range events {
		shown.PendingEvents = append(shown.PendingEvents, showEvent(e))
	}
	return shown, err
}

// showRefusals adds to the reason of each waiting trigger node the last event that was refused for
// its trigger, whichever slot that named: naming the wrong one is the usual cause.
func showRefusals(in *client.Instance, nodes []store.Node, refusals []store.Event, z zone) {
	last := make(map[string]store.Event, len(refusals))
	for _, e := range refusals {
		last[e.TriggerID] = e
	}
	for _, row := range nodes {
		e, refused := last[row.TriggerID]
		if !refused || row.Phase != state.Listening {
			continue
		}
		n := in.Nodes[row.Name]
		n.Reason = fmt.Sprintf("%s; a %s event from %s was refused at %s: %s",
			strings.TrimSuffix(row.Reason, "."), e.Status, e.Sender, z.at(e.ReceivedAt).Format(time.RFC3339), e.Refusal)
		in.Nodes[row.Name], in.Reason = n, strings.Replace(in.Reason, row.Reason, n.Reason, 1)
	}
}

func showNodes(in *store.Instance, def *flow.Definition, rows []store.Node, z zone) map[string]client.Node {
	shown := make(map[string]client.Node, len(rows))
	for _, row := range rows {
		n := client.Node{
			TriggerID: row.TriggerID, State: row.State, Reason: row.Reason, Attempt: row.Attempt, Outputs: row.Outputs,
			Actions: row.Phase.Subject().Actions(row.State), StartedAt: z.maybe(row.StartedAt), EndedAt: z.maybe(row.EndedAt),
		}
		if row.RuledOut {
			n.Reason = "Not among the nodes that this backfill runs, and skipped by a condition, on this slot's last outputs or their defaults."
		} else if row.Excluded {
			n.Reason = "Not among the nodes that this backfill runs."
		}
		if row.Excluded || in.State == state.Killing {
			n.Actions = []state.Action{}
		}
		shown[row.Name] = n
	}
	for position, d := range def.Order() {
		n := shown[d.Name]
		n.Position, n.Type, n.After = position, string(d.Kind()), d.After
		if n.State == state.Pending {
			n.Reason = pendingReason(d, shown)
		}
		shown[d.Name] = n
	}
	return shown
}

// pendingReason is worked out when it is read: storing it would mean a write for every edge.
func pendingReason(n *flow.Node, nodes map[string]client.Node) string {
	const named = 3
	var awaited []string
	for _, name := range n.After {
		if !nodes[name].State.Ended() {
			awaited = append(awaited, name)
		}
	}
	switch {
	case len(awaited) == 0:
		return "Waiting for the instance to begin."
	case len(awaited) > named:
		return fmt.Sprintf("Waiting for %s and %d more.", strings.Join(awaited[:named], ", "), len(awaited)-named)
	default:
		return fmt.Sprintf("Waiting for %s.", strings.Join(awaited, ", "))
	}
}
