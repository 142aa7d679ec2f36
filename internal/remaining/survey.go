package remaining

import (
	"cmp"
	"time"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// A survey follows no further slot once it has read this many runs, or this many nodes and slots' states.
const (
	maxRuns = 500
	maxRows = 50_000
)

// Graph is what is left of one slot.
type Graph struct {
	// End is the slot's own end.
	End *Step
	// Nodes holds the step of every node on the way there.
	Nodes []*Step
}

// OfSlot surveys one of a flow's slots, which need not have an instance.
func OfSlot(r record.Reader, flowID int64, at record.SlotState, now time.Time) (Graph, error) {
	s := survey{Reader: r, now: now, flows: map[int64]store.Flow{}, runs: map[runKey]*openRun{}}
	run, err := s.run(flowID, at)
	if err != nil {
		return Graph{}, err
	}
	end, err := s.end(run)
	return Graph{end, s.nodes}, err
}

// StateOf returns an instance's slot, as that instance alone has it.
func StateOf(in *store.Instance, zone *time.Location) record.SlotState {
	at := slot.Slot{PlannedTime: in.PlannedTime.In(zone), BizTime: in.BizTime.In(zone), BizDate: in.Bizdate}
	return record.SlotState{Slot: at, State: in.State, InstanceID: in.ID}
}

type survey struct {
	record.Reader
	now   time.Time
	flows map[int64]store.Flow
	runs  map[runKey]*openRun
	nodes []*Step
	rows  int
}

type runKey struct{ flowID, planned, instanceID int64 }

// openRun is a run with what it takes to make its steps.
type openRun struct {
	*Run
	rows    map[string]store.Node
	arrived map[string]bool
	// steps holds nil for a step that is being made.
	steps map[stepKey]*Step
}

type stepKey struct {
	kind Kind
	node string
}

// once makes a step the first time that it is asked for. Instances of old
// versions can wait for each other in a circle, which gives nil.
func (r *openRun) once(kind Kind, node string, fill func(*Step) error) (*Step, error) {
	key := stepKey{kind, node}
	if step, seen := r.steps[key]; seen {
		return step, nil
	}
	r.steps[key] = nil
	step := &Step{Kind: kind, Run: r.Run}
	err := fill(step)
	r.steps[key] = step
	return step, err
}

// follow puts a step after another, if there is one.
func (s *Step) follow(before *Step, err error) error {
	if before != nil {
		s.After = append(s.After, before)
	}
	return err
}

func (s *survey) flow(id int64) (f store.Flow, err error) {
	f, known := s.flows[id]
	if !known {
		f, err = s.Flow(id)
		s.flows[id] = f
	}
	return f, err
}

func keyOf(flowID int64, at record.SlotState) runKey {
	return runKey{flowID, at.PlannedTime.Unix(), at.InstanceID}
}

func (s *survey) run(flowID int64, at record.SlotState) (*openRun, error) {
	if run := s.runs[keyOf(flowID, at)]; run != nil {
		return run, nil
	}
	f, err := s.flow(flowID)
	if err != nil {
		return nil, err
	}
	run := &openRun{Run: &Run{SlotState: at, Flow: f}, rows: map[string]store.Node{}, arrived: map[string]bool{}, steps: map[stepKey]*Step{}}
	s.runs[keyOf(flowID, at)] = run
	if at.InstanceID == 0 {
		run.Def, err = s.Current(&f)
	} else {
		err = s.readInstance(run)
	}
	if err != nil {
		return nil, err
	}
	s.rows += len(run.Def.Nodes)
	return run, s.readEvents(run)
}

func (s *survey) readInstance(run *openRun) error {
	in, err := s.Instance(run.InstanceID)
	if err != nil {
		return err
	}
	if run.Def, err = s.Definition(in.VersionID); err != nil {
		return err
	}
	run.Instance, run.SlotState = &in, StateOf(&in, run.Def.Zone())
	rows, err := s.Nodes(in.ID)
	for _, row := range rows {
		run.rows[row.Name] = row
	}
	return err
}

// instance returns the run's instance, or what is known of the one that it will have.
func (r *openRun) instance() *store.Instance {
	return cmp.Or(r.Instance, &store.Instance{FlowID: r.Flow.ID, Kind: state.Live, PlannedTime: r.PlannedTime})
}

func (s *survey) readEvents(run *openRun) error {
	var triggers []string
	for _, n := range run.Def.Nodes {
		if n.Trigger != nil && !run.rows[n.Name].State.Ended() {
			triggers = append(triggers, n.TriggerID())
		}
	}
	if len(triggers) == 0 {
		return nil
	}
	events, err := s.PendingEventsOf(run.instance(), triggers, s.now)
	for _, e := range events {
		run.arrived[e.TriggerID] = run.arrived[e.TriggerID] || e.Status == state.Success
	}
	return err
}

func (s *survey) end(run *openRun) (*Step, error) {
	return run.once(End, "", func(step *Step) error {
		if run.State == state.Success { // perhaps by hand, over nodes that failed
			return nil
		}
		for _, n := range run.Def.Order() {
			if err := step.follow(s.node(run, n)); err != nil {
				return err
			}
		}
		return nil
	})
}

// node returns nil for a node that is done.
func (s *survey) node(run *openRun, n *flow.Node) (*Step, error) {
	row := run.rows[n.Name]
	if row.State == state.Success || row.State == state.Skipped {
		return nil, nil
	}
	return run.once(Node, n.Name, func(step *Step) (err error) {
		row.State = cmp.Or(row.State, state.Pending)
		step.Node, step.Row, step.Arrived = n, row, run.arrived[n.TriggerID()]
		s.nodes = append(s.nodes, step)
		if row.State == state.Pending || row.State == state.Cancelled {
			if err := s.linkUpstream(run, step); err != nil {
				return err
			}
		}
		if n.Dependency != nil && row.State != state.Cancelled {
			need, refusal := s.Dependency(run.Def, n.Dependency, run.instance().Kind, run.Slot)
			step.Waits, err = s.waits([]record.Need{need}, refusal)
		}
		return err
	})
}

func (s *survey) linkUpstream(run *openRun, step *Step) error {
	for _, name := range step.Node.After {
		if err := step.follow(s.node(run, run.Def.Node(name))); err != nil {
			return err
		}
	}
	if in := run.instance(); len(step.After) > 0 || in.StartedAt != nil || in.EndedAt != nil {
		return nil
	}
	return step.follow(s.begin(run))
}

func (s *survey) begin(run *openRun) (*Step, error) {
	return run.once(Begin, "", func(step *Step) (err error) {
		if run.Subscribed() {
			step.Waits, err = s.waits(s.Subscription(run.Def, run.Slot))
		}
		if run.Instance == nil {
			run.settle(step.Waits)
		}
		return err
	})
}

// waits takes the result of asking for some needs.
func (s *survey) waits(needs []record.Need, err error) ([]Wait, error) {
	if fault.KindOf(err) != 0 {
		return []Wait{{Problem: err.Error()}}, nil
	} else if err != nil {
		return nil, err
	}
	var waits []Wait
	for _, need := range needs {
		if s.rows += len(need.Slots); need.Met() {
			continue
		}
		wait := Wait{Need: need}
		for _, at := range need.Unmet() {
			step, err := s.awaited(need, at)
			if err != nil {
				return nil, err
			}
			wait.Steps = append(wait.Steps, step)
		}
		waits = append(waits, wait)
	}
	return waits, nil
}

// awaited returns the step with which one of a need's slots will be met.
func (s *survey) awaited(need record.Need, at record.SlotState) (*Step, error) {
	flowID := need.Window.UpstreamID
	if s.runs[keyOf(flowID, at)] != nil || (len(s.runs) < maxRuns && s.rows < maxRows) {
		if step, err := s.within(flowID, at, need.Node); step != nil || err != nil {
			return step, err
		}
	}
	f, err := s.flow(flowID)
	return &Step{Kind: Opaque, Run: &Run{SlotState: at, Flow: f}}, err
}

// within returns the step of a slot's node, or for "" of its end, or nil if there is no such thing left to do.
func (s *survey) within(flowID int64, at record.SlotState, node string) (*Step, error) {
	run, err := s.run(flowID, at)
	switch {
	case err != nil:
		return nil, err
	case node == "":
		return s.end(run)
	case run.Def.Node(node) == nil:
		return nil, nil
	default:
		return s.node(run, run.Def.Node(node))
	}
}
