package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
)

// maxReruns is the most instances that one rerun may take along.
const maxReruns = 20_000

// Permit refuses to take a flow along, downstream of a rerun or a backfill.
type Permit func(*store.Flow) error

// unheld returns a flow downstream, for reading and for adding rows that nothing else has seen yet.
func (tx *Tx) unheld(id int64, permit Permit) (*Flow, error) {
	row, err := tx.Flow(id)
	if err != nil {
		return nil, err
	}
	f := &Flow{Flow: row, tx: tx}
	if err := permit(&f.Flow); err != nil {
		return nil, err
	}
	return f, f.mayRun(state.Backfill)
}

// RerunDownstream notes that the instances which have used this one's slot, and
// those that have used theirs, are to be rerun: each once, when all that it
// depends on among them have succeeded again. Call it before the rerun itself.
func (in *Instance) RerunDownstream(permit Permit, by string) error {
	if in.Kind == state.Trial {
		return fault.Invalid.Errorf("nothing is downstream of a trial")
	}
	debts, err := in.debts(permit)
	if err != nil {
		return err
	}
	return each(debts, func(debt *store.Rerun) error {
		debt.OriginID, debt.AskedBy = in.ID, by
		return in.tx.OweRerun(*debt)
	})
}

// debts walks down from the instance, into other flows only. A dependency on
// the same flow takes no instance along, but orders those that are taken anyway.
func (in *Instance) debts(permit Permit) ([]store.Rerun, error) {
	var debts []store.Rerun
	taken, permitted := map[int64]bool{in.ID: true}, map[int64]bool{}
	for queue := []store.Instance{in.Instance}; len(queue) > 0; queue = queue[1:] {
		dependants, err := in.tx.dependantsOf(&queue[0])
		if err != nil {
			return nil, err
		}
		for _, d := range dependants {
			own := d.FlowID == queue[0].FlowID
			if !own || d.PlannedTime.After(queue[0].PlannedTime) { // a window of whole days covers slots on both sides
				debts = append(debts, store.Rerun{InstanceID: d.ID, AfterID: queue[0].ID})
			}
			if taken[d.ID] || own {
				continue
			}
			if !permitted[d.FlowID] {
				if _, err := in.tx.unheld(d.FlowID, permit); err != nil {
					return nil, err
				}
			}
			permitted[d.FlowID], taken[d.ID], queue = true, true, append(queue, d)
		}
		if len(taken) > maxReruns {
			return nil, fault.Invalid.Errorf("more than 20,000 instances are downstream, which is the limit: use a backfill")
		}
	}
	return slices.DeleteFunc(debts, func(r store.Rerun) bool {
		return !taken[r.InstanceID] || r.InstanceID == in.ID
	}), nil
}

func (tx *Tx) dependantsOf(i *store.Instance) ([]store.Instance, error) {
	subscribers, err := tx.subscribersOf(i.FlowID)
	if err != nil {
		return nil, err
	}
	per := map[flow.Per][]int64{}
	for _, s := range subscribers {
		per[s.per] = append(per[s.per], s.flowID)
	}
	return tx.Dependants(i, per[flow.PerDay], per[flow.PerSlot])
}

// passOnReruns is for an instance that has just ended.
func (in *Instance) passOnReruns() error {
	if len(in.Flow.Watched) == 0 && len(in.def.Upstreams()) == 0 {
		return nil
	}
	var next []store.Waiter
	askedBy, err := in.tx.DueRerun(in.ID)
	if err == nil && in.State == state.Success {
		next, err = in.tx.ReleaseReruns(in.ID)
	}
	if err != nil {
		return err
	}
	if askedBy != nil { // its turn came while it was running
		next = append(next, store.Waiter{InstanceID: in.ID})
	}
	return in.tx.recheck(next)
}

// rerunIfOwed reruns an ended instance if its turn has come. A frozen flow's waits until it is unfrozen.
func (in *Instance) rerunIfOwed() error {
	askedBy, err := in.tx.DueRerun(in.ID)
	if askedBy == nil || err != nil || in.Flow.mayRunVersion(in.Kind, in.VersionID) != nil {
		return err
	}
	if err := in.tx.ForgetDueReruns(in.ID); err != nil {
		return err
	}
	return in.apply(in.runAgain("rerun upstream", *askedBy, everyNode))
}

// backfillDownstream returns a backfill of the same bizdates for each flow
// below the origin's, in order, and stores them unless it is a preview.
func (tx *Tx) backfillDownstream(origin *store.Backfill, permit Permit, preview bool) ([]PlannedBackfill, error) {
	links, err := tx.LinksBelow(origin.FlowID)
	if err != nil {
		return nil, err
	}
	upstreams := map[int64][]int64{}
	for _, link := range links {
		upstreams[link.FlowID] = append(upstreams[link.FlowID], link.UpstreamID)
	}
	var planned []PlannedBackfill
	// ends holds, per flow, the backfills whose success says that it is done.
	ends := map[int64][]int64{origin.FlowID: {origin.ID}}
	var visit func(flowID int64) error
	visit = func(flowID int64) error {
		if _, done := ends[flowID]; done {
			return nil
		}
		var after []int64
		for _, upstream := range upstreams[flowID] {
			if err := visit(upstream); err != nil {
				return err
			}
			after = append(after, ends[upstream]...)
		}
		slices.Sort(after)
		ends[flowID] = slices.Compact(after)
		b, err := tx.follower(origin, flowID, permit)
		if err != nil || b.Total == 0 {
			return err
		}
		if b.After = ends[flowID]; !preview {
			err = tx.storeBackfill(&b)
		}
		ends[flowID], planned = []int64{b.ID}, append(planned, b)
		return err
	}
	err = each(links, func(link *store.Link) error { return visit(link.FlowID) })
	return planned, err
}

// follower plans the backfill of one flow below an origin. It may have no slots.
func (tx *Tx) follower(origin *store.Backfill, flowID int64, permit Permit) (PlannedBackfill, error) {
	f, err := tx.unheld(flowID, permit)
	if err != nil {
		return PlannedBackfill{}, err
	}
	def, err := tx.Definition(f.VersionID)
	if err != nil {
		return PlannedBackfill{}, err
	}
	b := PlannedBackfill{Backfill: *origin, Flow: f.Name}
	b.ID, b.FlowID, b.VersionID, b.OriginID = 0, f.ID, f.VersionID, &origin.ID
	b.Selection, b.Params, b.RequestID, b.Descending = nil, nil, "", origin.Descending && !def.DependsOnItself()
	if b.Slots, err = tx.backfillSlots(&b.Backfill, def); err != nil {
		return b, err
	}
	occurs, err := tx.Occurrence(def)
	if err != nil {
		return b, err
	}
	b.Slots = slices.DeleteFunc(b.Slots, func(at slot.Slot) bool { return !occurs(at) }) // they would be waited for in vain
	b.Total = len(b.Slots)
	return b, nil
}
