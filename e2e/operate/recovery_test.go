package operate

import (
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

func TestRestoreRunsOnlyWhatDidNotSucceedAndKeepsOutputs(t *testing.T) {
	r := shared(t)
	mend := r.spoil("b")
	id := r.start(`
nodes:
  a:
    outputs: {rows: {type: int}}
    shell: STEP; echo "rows=4$attempt" >> "$SLUICE_OUTPUT"
  b: {after: [a], shell: STEP}
  c: {after: [b], shell: STEP; echo "saw $rows"}`).ID
	r.Await(id, client.Fail)
	mend()

	assert.Equal(t, 2, r.Act(id, "restore").Run)
	in := r.Await(id, client.Success)
	assert.Equal(t, []string{"a", "b", "b", "c"}, r.nodesRun())
	assert.Contains(t, r.Log(id, "c"), "saw 41")
	require.Len(t, in.Runs, 2)
	assert.ElementsMatch(t, []client.State{client.Fail, client.Success}, []client.State{in.Runs[0].State, in.Runs[1].State})
}

func TestRerunRunsEveryNodeAndKeepsEachAttemptsLog(t *testing.T) {
	r := shared(t)
	mend := r.spoil("b")
	id := r.Await(r.start(chain).ID, client.Fail).ID
	mend()
	r.Act(id, "rerun")
	r.Await(id, client.Success)
	assert.Equal(t, []string{"a", "b", "a", "b", "c"}, r.nodesRun())

	attempts := r.attempts(id, "b")
	require.Len(t, attempts, 2)
	assert.Equal(t, client.Fail, attempts[0].State)
	assert.Equal(t, 2, attempts[1].Run)
	first := must(r.API.Log(r.ctx, id, "b", client.LogOptions{Attempt: 1}))(t)
	defer first.Close()
	assert.Contains(t, string(must(io.ReadAll(first))(t)), "attempt 1 of b\nno such table\n")
	assert.Equal(t, "attempt 2 of b\n", r.Log(id, "b"))
}

func TestFollowingALogEndsWithItsAttempt(t *testing.T) {
	r := shared(t)
	release := r.hold("a")
	id := r.start("nodes: {a: {shell: STEP; echo done}}").ID
	r.awaitSteps(1)
	log := must(r.API.Log(r.ctx, id, "a", client.LogOptions{Follow: true}))(t)
	defer log.Close()

	start := make([]byte, len("attempt 1 of a\n"))
	must(io.ReadFull(log, start))(t)
	release()
	assert.Equal(t, "attempt 1 of a\ndone\n", string(start)+string(must(io.ReadAll(log))(t)))
}

func TestRestoreAndRerunStayOnTheirVersionUnlessAskedForTheLatest(t *testing.T) {
	r := shared(t)
	mend := r.spoil("a")
	in := r.Await(r.start("nodes: {a: {shell: STEP; echo one}}").ID, client.Fail)
	mend()
	r.PublishAs(in.Flow, "nodes: {a: {shell: echo two}, added: {after: [a]}}")

	for _, action := range []client.Action{"restore", "rerun"} {
		r.Act(in.ID, action)
		assert.Equal(t, 1, r.Await(in.ID, client.Success).Version, action)
		assert.Contains(t, r.Log(in.ID, "a"), "one", action)
	}

	must(r.API.Act(r.ctx, in.ID, "rerun", client.ActionRequest{Latest: true}))(t)
	in = r.Await(in.ID, client.Success)
	assert.Equal(t, 2, in.Version)
	assert.Equal(t, "two\n", r.Log(in.ID, "a"))
	r.assertNodes(in, states{"a": client.Success, "added": client.Success})
	assert.Len(t, r.attempts(in.ID, "a"), 4, "the attempts on version 1 are kept")
}

func TestSetSuccessOnAnInstanceRunsNothing(t *testing.T) {
	r := shared(t)
	r.spoil("a")
	in := r.Act(r.Await(r.start(chain).ID, client.Fail).ID, "set-success")
	assert.Equal(t, client.Success, in.State)
	assert.Contains(t, in.Reason, "admin")
	assert.Equal(t, client.Success, r.slotState(in))
	assert.Equal(t, []string{"a"}, r.nodesRun())
}

func TestACorrectionDoesNotUndoAnInstancesSetSuccess(t *testing.T) {
	r := shared(t)
	in := r.start(`
nodes:
  ready: {trigger: {rerun_on_event: true}}
  broken: {shell: exit 1}
  b: {after: [ready], shell: STEP}
  below_both: {after: [ready, broken], shell: STEP}`)
	correct := func(want client.State) client.Instance {
		r.Send(in.Flow+".ready", day1, "SUCCESS")
		return r.Await(in.ID, want)
	}
	r.Act(correct(client.Fail).ID, "set-success")
	correct(client.Success)
	assert.Contains(t, correct(client.Success).Reason, "Set to success by admin")
	assert.Equal(t, []string{"b", "b", "b"}, r.nodesRun())
	r.spoil("b")
	correct(client.Fail)
}

func TestSetSuccessOnAFailedNodeLetsItsDescendantsGoOnInAnEndedInstance(t *testing.T) {
	r := shared(t)
	r.spoil("a")
	id := r.Await(r.start(chain).ID, client.Fail).ID
	assert.Equal(t, client.Success, r.actOnNode(id, "a", "set-success").Nodes["a"].State)
	r.Await(id, client.Success)
	assert.Equal(t, []string{"a", "b", "c"}, r.nodesRun())
	assert.Contains(t, r.Log(id, "a"), "Set to success by admin")
}

func TestRetryingANodeLeavesItsRunningSiblingAlone(t *testing.T) {
	r := shared(t)
	release, mend := r.hold("a"), r.spoil("b")
	id := r.start("nodes: {a: {shell: STEP}, b: {shell: STEP}, c: {after: [b], shell: STEP}}").ID
	r.awaitSteps(2)
	r.AwaitNode(id, "b", client.Fail)
	mend()

	r.actOnNode(id, "b", "retry")
	r.assertNodes(r.AwaitNode(id, "c", client.Success), states{"a": client.Running, "b": client.Success, "c": client.Success})
	release()
	assert.Equal(t, 1, r.Await(id, client.Success).Run)
	assert.ElementsMatch(t, []string{"a", "b", "b", "c"}, r.nodesRun())
}

func TestRetryingASuccessfulNodeRunsItsDescendantsAgainWithoutOverlap(t *testing.T) {
	r := shared(t)
	release := r.hold("c")
	id := r.start(chain).ID
	r.awaitSteps(3)

	r.actOnNode(id, "b", "retry")
	r.AwaitNode(id, "b", client.Success)
	assert.Equal(t, []string{"a", "b", "c", "b"}, r.nodesRun())
	release()
	r.Await(id, client.Success)
	assert.Equal(t, []string{"a", "b", "c", "b", "c"}, r.nodesRun())
}

func TestPeopleWhoRetryAGateAtOnceRunItsDescendantsOnce(t *testing.T) {
	r := shared(t)
	id := r.Await(r.start("nodes: {gate: {}, a: {after: [gate], shell: STEP}}").ID, client.Success).ID
	release := r.hold("a")
	var people sync.WaitGroup
	for range 4 {
		people.Go(func() { _, _ = r.API.ActOnNode(r.ctx, id, "gate", "retry") }) // all but one are refused
	}
	people.Wait()
	release()
	r.Await(id, client.Success)
	assert.Equal(t, []string{"a", "a"}, r.nodesRun())
}

func TestPeopleWhoActAtOnceCauseOneRun(t *testing.T) {
	t.Parallel()
	for _, action := range []client.Action{"rerun", "restore"} {
		t.Run(string(action), func(t *testing.T) {
			r := shared(t)
			mend := r.spoil("a")
			id := r.Await(r.start(single).ID, client.Fail).ID
			mend()
			release := r.hold("a")

			errs := make([]error, 8)
			var people sync.WaitGroup
			for i := range errs {
				people.Go(func() { errs[i] = r.try(id, action) })
			}
			people.Wait()
			release()

			refused := 0
			for _, err := range errs {
				if err != nil {
					harness.Refused(t, err, http.StatusConflict, "allowed actions: suspend, kill")
					refused++
				}
			}
			assert.Equal(t, len(errs)-1, refused)
			assert.Equal(t, 2, r.Await(id, client.Success).Run)
			assert.Equal(t, []string{"a", "a"}, r.nodesRun())
		})
	}
}
