package operate

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

func bizdates(slots []client.Slot) (days []string) {
	for _, s := range slots {
		days = append(days, s.Bizdate.String())
	}
	return days
}

func TestAPreviewListsTheSlotsAndStartsNothing(t *testing.T) {
	r := shared(t)
	flow := r.Await(r.start(single).ID, client.Success).Flow
	preview := r.backfill(flow, client.BackfillRequest{From: day1, To: day3, Order: "desc", Preview: true})
	require.Equal(t, []string{day3, day2, day1}, bizdates(preview.Slots))
	assert.Equal(t, client.Success, preview.Slots[2].State)
	assert.Empty(t, must(r.API.Backfills(r.ctx, flow, client.Paging{}))(t).Items)
	assert.Len(t, r.Instances(flow), 1)
}

func TestABackfillRunsInItsOrderAlsoBeforeTheScheduleStarts(t *testing.T) {
	t.Parallel()
	for order, want := range map[string][]string{"asc": {day1, day2, day3}, "desc": {day3, day2, day1}} {
		t.Run(order, func(t *testing.T) {
			r := shared(t)
			flow := r.publish("schedule: {cron: '0 2 * * *', start: 2099-01-01}\n" + gated)
			b := r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day3, Order: order}).ID, client.Success)
			assert.Equal(t, want, r.daysRun())
			assert.Equal(t, []int{3, 3, 0}, []int{b.Total, b.Succeeded, b.Failed})
			assert.Len(t, must(r.API.Instances(r.ctx, client.InstanceFilter{Backfill: b.ID, Kind: "backfill"}, client.Paging{}))(t).Items, 3)
		})
	}
}

func TestABackfillKeepsItsConcurrencyFilledAndNamesTheBlockedSlot(t *testing.T) {
	r := shared(t)
	release1, release2, release3 := r.hold(day1), r.hold(day2), r.hold(day3)
	flow := r.publish(single)
	id := r.backfill(flow, client.BackfillRequest{From: day1, To: day4, Concurrency: 2}).ID
	r.awaitSteps(2)
	assert.Len(t, r.Instances(flow), 2)

	release2()
	r.awaitSteps(3)
	assert.Len(t, r.Instances(flow), 3)
	assert.Contains(t, must(r.API.Backfill(r.ctx, id))(t).Reason, day1)
	release1()
	release3()
	r.awaitBackfill(id, client.Success)
}

func TestABackfillOfSomeNodesReusesTheOutputsOfTheOthers(t *testing.T) {
	r := shared(t)
	flow := r.Await(r.start(`
nodes:
  a:
    outputs: {rows: {type: int, default: -1}}
    shell: STEP; echo rows=42 >> "$SLUICE_OUTPUT"
  b: {after: [a], shell: STEP; echo "saw $rows"}
  c: {after: [b], shell: STEP}`).ID, client.Success).Flow

	r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day2, Nodes: []string{"b"}}).ID, client.Success)
	assert.Equal(t, []string{"a", "b", "c", "b", "c", "b", "c"}, r.nodesRun())
	instances := r.Instances(flow)
	assert.Contains(t, r.Log(instances[1].ID, "b"), "saw 42")
	assert.Contains(t, r.Log(instances[0].ID, "b"), "saw -1", "a slot that never ran has the default")
	r.assertNodes(r.Instance(instances[0].ID), states{"a": client.Skipped, "b": client.Success, "c": client.Success})
}

func TestABackfillOfSomeNodesKeepsToTheConditionsOfTheOthers(t *testing.T) {
	r := shared(t)
	flow := r.Publish(`
nodes:
  load: {}
  first_day: {if: bizdate == '` + day1 + `'}
  below: {after: [first_day]}
  close_books: {after: [load, below]}
  usual: {if: bizdate != '` + day1 + `'}
  report: {after: [load, below, usual], join: any}`)
	r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day2, Nodes: []string{"load"}}).ID, client.Success)
	instances := r.Instances(flow)
	assert.Equal(t, client.Success, r.Instance(instances[1].ID).Nodes["close_books"].State)
	second := r.Instance(instances[0].ID)
	assert.Equal(t, client.Skipped, second.Nodes["close_books"].State)
	assert.Contains(t, second.Nodes["below"].Reason, "skipped by a condition")
	assert.Equal(t, client.Success, second.Nodes["report"].State)
}

func TestABackfillOfSomeNodesTakesNoOutputFromTheBranchThatIsNotTaken(t *testing.T) {
	r := shared(t)
	flow := r.Publish(`
nodes:
  count: {outputs: {n: {type: int}}, shell: echo "n=$attempt" >> "$SLUICE_OUTPUT"}
  left: {after: [count], if: n > 1, outputs: {v: {type: text}}, shell: echo v=left >> "$SLUICE_OUTPUT"}
  right: {after: [count], if: n <= 1, outputs: {v: {type: text}}, shell: echo v=right >> "$SLUICE_OUTPUT"}
  join: {after: [left, right], join: any, shell: echo "saw $v"}`)
	live := r.Await(r.Live(flow, day1).ID, client.Success)
	r.Await(r.Act(live.ID, "rerun").ID, client.Success)
	r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day1, Nodes: []string{"join"}}).ID, client.Success)
	assert.Contains(t, r.Log(r.Instances(flow)[0].ID, "join"), "saw left")
}

func TestABackfillRunsTheVersionAndParamsThatItIsGiven(t *testing.T) {
	r := shared(t)
	flow := r.publish("params: {channel: {type: text, default: web}}\nnodes: {a: {shell: echo one $channel}}")
	r.PublishAs(flow, "nodes: {a: {shell: echo two}}")
	r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day1, Version: 1, Params: text("channel", "app")}).ID, client.Success)
	assert.Equal(t, "one app\n", r.Log(r.Instances(flow)[0].ID, "a"))
}

func TestResumeRestoresFailedSlotsAndGoesOnOnTheSameVersion(t *testing.T) {
	t.Parallel()
	for onFailure, want := range map[string][]string{"stop": {day1, day2, day2, day3}, "continue": {day1, day2, day3, day2}} {
		t.Run(onFailure, func(t *testing.T) {
			r := shared(t)
			mend := r.spoil(day2)
			flow := r.publish(single)
			b := r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day3, OnFailure: onFailure}).ID, client.Fail)
			assert.Equal(t, 1, b.Failed)
			assert.Contains(t, b.Reason, day2)
			_, err := r.API.CancelBackfill(r.ctx, b.ID)
			harness.Refused(t, err, http.StatusConflict, "allowed actions: resume")

			mend()
			r.PublishAs(flow, "nodes: {a: {shell: exit 1}}")
			must(r.API.ResumeBackfill(r.ctx, b.ID))(t)
			assert.Equal(t, 3, r.awaitBackfill(b.ID, client.Success).Succeeded)
			assert.Equal(t, want, r.daysRun())
			assert.Len(t, r.Instances(flow), 3)
		})
	}
}

func TestCancellingOnDayThreeOfFiftyStartsNothingMore(t *testing.T) {
	r := shared(t)
	release := r.hold(day3)
	flow := r.publish(single)
	id := r.backfill(flow, client.BackfillRequest{From: day1, To: "2024-04-19"}).ID
	r.awaitSteps(3)
	_, err := r.API.ResumeBackfill(r.ctx, id)
	harness.Refused(t, err, http.StatusConflict, "allowed actions: cancel")

	assert.Equal(t, client.Cancelled, must(r.API.CancelBackfill(r.ctx, id))(t).State)
	r.Await(r.Instances(flow)[0].ID, client.Fail)
	release()
	r.awaitBackfill(r.backfill(flow, client.BackfillRequest{From: day1, To: day2}).ID, client.Success) // time for a straggler to show
	assert.Equal(t, []string{day1, day2, day3, day1, day2}, r.daysRun())
	b := r.awaitBackfill(id, client.Cancelled)
	assert.Equal(t, []int{50, 2, 1, 0}, []int{b.Total, b.Succeeded, b.Failed, b.Unfinished})
}

func TestABackfillResumedWhileItIsBeingCancelledLosesNoSlot(t *testing.T) {
	r := shared(t)
	release := r.hold(day1)
	id := r.backfill(r.publish("nodes: {a: {shell: \"trap '' TERM; STEP; exit $((attempt == 1))\", retry: {count: 1}}}"),
		client.BackfillRequest{From: day1, To: day2}).ID
	r.awaitSteps(1)
	must(r.API.CancelBackfill(r.ctx, id))(t)
	must(r.API.ResumeBackfill(r.ctx, id))(t)
	release()
	assert.Equal(t, 2, r.awaitBackfill(id, client.Success).Succeeded)
}

func TestARepeatedRequestIDGivesTheSameBackfill(t *testing.T) {
	r := shared(t)
	flow, req := r.publish(single), client.BackfillRequest{From: day1, To: day2, RequestID: "march"}
	id := r.backfill(flow, req).ID
	assert.Equal(t, id, r.backfill(flow, req).ID)
	r.awaitBackfill(id, client.Success)
	r.PublishAs(flow, r.file(chain))
	assert.Equal(t, id, r.backfill(flow, req).ID)
	assert.Equal(t, []string{day1, day2}, r.daysRun())
}

func TestARequestIDIsRefusedForAnotherRequest(t *testing.T) {
	r := shared(t)
	flow := r.publish("params: {channel: {type: text, default: web}}\nnodes: {a: {}}")
	first := r.backfill(flow, client.BackfillRequest{From: day1, To: day2, RequestID: "march"})
	r.PublishAs(flow, "nodes: {a: {}}")
	for _, req := range []client.BackfillRequest{
		{From: day1, To: day3},
		{From: day1, To: day2, Nodes: []string{"a"}},
		{From: day1, To: day2, Params: text("channel", "app")},
		{From: day1, To: day2, Version: 2},
	} {
		req.RequestID = "march"
		_, err := r.API.StartBackfill(r.ctx, flow, req)
		harness.Refused(t, err, http.StatusConflict, fmt.Sprint("backfill ", first.ID))
	}
}

func TestABadBackfillIsRefusedWithItsCause(t *testing.T) {
	r := shared(t)
	flow := r.publish(single)
	for cause, req := range map[string]client.BackfillRequest{
		"20,000":    {From: "1970-01-01", To: "2024-10-04"},
		"500":       {From: day1, To: day2, Concurrency: 501},
		"swap them": {From: day2, To: day1},
		"ambiguous": {From: "01/02/2024", To: day1},
		`"typo"`:    {From: day1, To: day2, Nodes: []string{"typo"}},
		"channel":   {From: day1, To: day2, Params: text("channel", "web")},
		"desc":      {From: day1, To: day2, Order: "backwards"},
	} {
		_, err := r.API.StartBackfill(r.ctx, flow, req)
		harness.Refused(t, err, http.StatusUnprocessableEntity, cause)
	}
	_, err := r.API.StartBackfill(r.ctx, flow, client.BackfillRequest{From: day1, To: day2, Version: 7})
	harness.Refused(t, err, http.StatusNotFound, "no version 7")
	assert.Empty(t, r.Instances(flow))
	assert.Equal(t, 20_000, r.backfill(flow, client.BackfillRequest{From: "1970-01-01", To: "2024-10-03", Concurrency: 500, Preview: true}).Total)
}

func TestABackfillCarriesOnAfterACrashThatLosesANode(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Private(t))
	release := r.hold(day2)
	flow := r.publish("nodes: {a: {retry: {count: 1}, shell: echo $$ > DIR/pids; STEP}}")
	id := r.backfill(flow, client.BackfillRequest{From: day1, To: day4}).ID
	r.awaitSteps(2)

	r.Server.Kill(t)
	harness.Until(t, "the script to die with its worker", func() ([]string, bool) {
		alive := r.survivors()
		return alive, len(alive) == 0
	})
	release()
	r.Server.Start(t)

	r.awaitBackfill(id, client.Success)
	assert.Equal(t, []string{day1, day2, day2, day3, day4}, r.daysRun())
	instances := r.Instances(flow)
	require.Len(t, instances, 4)
	assert.Contains(t, r.attempts(instances[2].ID, "a")[0].Reason, "worker lost, outcome unknown")
}
