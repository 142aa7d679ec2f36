package worker

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/workflows"
)

const (
	// Temporal's list of workflows may lag this far behind.
	visibilityLag    = time.Minute
	betweenRollCalls = 15 * time.Minute
)

// reviver starts workflows again that are gone while the record still has work for them.
type reviver struct {
	db   *store.DB
	bell doorbell
	// since is how far the stopped runs have been read, and seen holds those that are that recent.
	since        time.Time
	seen         map[string]bool
	nextRollCall time.Time
}

func newReviver(db *store.DB, bell doorbell) *reviver {
	return &reviver{db: db, bell: bell, since: time.Unix(0, 0)}
}

// eachRun visits those of Sluice's workflow runs that meet a condition.
func (r *reviver) eachRun(ctx context.Context, condition string, visit func(*workflow.WorkflowExecutionInfo) error) error {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf(`TaskQueue = '%s' and %s`, workflows.TaskQueue, condition)}
	for {
		page, err := r.bell.temporal.ListWorkflow(ctx, request)
		if err != nil {
			return err
		}
		for _, run := range page.Executions {
			if err := visit(run); err != nil {
				return err
			}
		}
		if request.NextPageToken = page.NextPageToken; len(page.NextPageToken) == 0 {
			return nil
		}
	}
}

// restartStopped rings the workflows that somebody has stopped with work left.
// An instance's next workflow then finds that the last was terminated, and kills it.
func (r *reviver) restartStopped(ctx context.Context) error {
	now, seen := time.Now(), map[string]bool{}
	stopped := fmt.Sprintf(`ExecutionStatus in ('Terminated', 'Canceled') and CloseTime > '%s'`, r.since.UTC().Format(time.RFC3339))
	err := r.eachRun(ctx, stopped, func(run *workflow.WorkflowExecutionInfo) error {
		id := run.GetExecution().GetRunId()
		if seen[id] = true; r.seen[id] {
			return nil
		}
		return engine.IgnoreGone(r.restart(ctx, run))
	})
	if err == nil {
		r.since, r.seen = now.Add(-visibilityLag), seen
	}
	return err
}

func (r *reviver) restart(ctx context.Context, run *workflow.WorkflowExecutionInfo) error {
	id, err := engine.IDOfWorkflow(run.GetExecution().GetWorkflowId())
	if err != nil {
		return nil //nolint:nilerr // somebody else's workflow
	}
	db := r.db.Session(ctx)
	switch run.GetType().GetName() {
	case workflows.InstanceType:
		in, err := db.InstanceView(id)
		if err != nil || in.State.Ended() {
			return err
		}
		return r.bell.ringInstance(ctx, engine.Ring{InstanceRef: engine.RefOf(in.Flow, &in.Instance)})
	case workflows.BackfillType:
		b, err := db.BackfillView(id)
		if err != nil || b.State != state.Running {
			return err
		}
		return r.bell.ringBackfill(ctx, engine.Ref{ID: id, Flow: b.Flow})
	default:
		f, err := db.Flow(id)
		if err != nil || f.VersionID == 0 {
			return err
		}
		return r.bell.ringSchedule(ctx, engine.Ref{ID: id, Flow: f.Name})
	}
}

// callRoll rings the schedules, and the unfinished instances and backfills, that have no running workflow, as
// after a restore or in a new namespace. Ringing one that is only just starting does no harm.
func (r *reviver) callRoll(ctx context.Context) error {
	if time.Now().Before(r.nextRollCall) {
		return nil
	}
	db := r.db.Session(ctx)
	instances, err := db.NamesOfUnfinishedInstances()
	if err != nil {
		return err
	}
	backfills, err := db.NamesOfRunningBackfills()
	if err != nil {
		return err
	}
	scheduled, err := db.ScheduledFlows()
	if err != nil {
		return err
	}
	running := map[string]bool{}
	err = r.eachRun(ctx, `ExecutionStatus = 'Running'`, func(run *workflow.WorkflowExecutionInfo) error {
		running[run.GetExecution().GetWorkflowId()] = true
		return nil
	})
	for _, in := range instances {
		if err == nil && !running[in.WorkflowID] {
			err = r.bell.ringInstance(ctx, engine.Ring{InstanceRef: engine.InstanceRef(in)})
		}
	}
	for _, b := range backfills {
		if ref := engine.Ref(b); err == nil && !running[ref.BackfillWorkflowID()] {
			err = r.bell.ringBackfill(ctx, ref)
		}
	}
	for _, f := range scheduled {
		if ref := (engine.Ref{ID: f.ID, Flow: f.Name}); err == nil && !running[ref.ScheduleWorkflowID()] {
			err = r.bell.ringSchedule(ctx, ref)
		}
	}
	if err == nil {
		r.nextRollCall = time.Now().Add(betweenRollCalls)
	}
	return err
}
