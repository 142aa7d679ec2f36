package baseline

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/remaining"
	"github.com/sluice/sluice/internal/state"
)

// words writes reasons. One reason serves all who may see the slot, whatever
// their rights upstream, so it quotes no node's reason, message or log.
type words struct {
	Terms
	zone *time.Location
	now  time.Time
}

func (w words) clock(t time.Time) string { return t.In(w.zone).Format(time.RFC3339) }

func (w words) finished(at time.Time) string {
	if at.After(w.Deadline) {
		return fmt.Sprintf("Done at %s, after its deadline, %s.", w.clock(at), w.clock(w.Deadline))
	}
	return fmt.Sprintf("Done at %s, in time for its deadline, %s.", w.clock(at), w.clock(w.Deadline))
}

func (w words) unfinished(outlook state.Outlook, f Forecast, usual History) string {
	var verdict string
	switch {
	case outlook == state.Missed:
		verdict = "Not done by its deadline"
	case f.Failed:
		verdict = "Needs mending before its deadline"
	case outlook == state.Safe:
		verdict = fmt.Sprintf("Predicted for %s, in time for its deadline", w.clock(f.At))
	case f.At.After(w.Deadline):
		verdict = fmt.Sprintf("Predicted for %s, after its deadline", w.clock(f.At))
	default:
		verdict = fmt.Sprintf("Predicted for %s, within the margin of its deadline", w.clock(f.At))
	}
	if f.Blame == nil {
		return fmt.Sprintf("%s, %s.", verdict, w.clock(w.Deadline))
	}
	return fmt.Sprintf("%s, %s: %s.", verdict, w.clock(w.Deadline), w.blame(f.Blame, usual))
}

func (w words) blame(step *remaining.Step, usual History) string {
	run := step.Run
	where := fmt.Sprintf("flow %s (bizdate %s)", run.Flow.Name, run.BizDate)
	if run.InstanceID != 0 {
		where = fmt.Sprintf("flow %s (instance %d, bizdate %s)", run.Flow.Name, run.InstanceID, run.BizDate)
	}
	if step.Node == nil {
		if run.State == "" {
			return where + " has not run"
		}
		return fmt.Sprintf("what it waits for in %s is %s", where, run.State)
	}
	return fmt.Sprintf("node %s of %s %s", step.Node.Name, where, w.standing(step, usual))
}

func (w words) standing(step *remaining.Step, usual History) string {
	run, id := step.Run, step.Node.TriggerID()
	switch {
	case step.Row.State == state.Fail && id != "":
		return "has failed, on the trigger " + id
	case step.Row.State == state.Fail:
		return "has failed"
	case step.Failed():
		return "was cancelled"
	case step.Row.State == state.Suspend:
		return "waits for its instance to be resumed"
	case run.Flow.Frozen && (run.Instance == nil || run.Instance.StartedAt == nil):
		return "has not started, and its flow is frozen"
	case run.Stranded:
		return "has not started, and its slot will not start by itself"
	case step.AwaitsEvent():
		if after, known := usual.Arrives[keyOf(step)]; known {
			return fmt.Sprintf("waits for an event for %s, which usually comes by %s", id, w.clock(run.PlannedTime.Add(after)))
		}
		return "waits for an event for " + id
	case step.Row.State != state.Pending:
		return fmt.Sprintf("is %s", step.Row.State)
	case run.Timed() && run.PlannedTime.After(w.now):
		return "starts no earlier than its planned time, " + w.clock(run.PlannedTime)
	default:
		return "has not started"
	}
}
