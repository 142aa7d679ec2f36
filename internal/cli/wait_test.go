package cli

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
)

func instanceIn(state client.State) client.Instance {
	return client.Instance{ID: 17, Bizdate: someDay, State: state, Nodes: map[string]client.Node{"load": {Type: "shell", State: state}}}
}

func TestAWaitRidesOutARestartAndPrintsEachChangeOnce(t *testing.T) {
	running := instanceIn(client.Running)
	server := serveInTurn(t, running, running, running, unavailable, unavailable, instanceIn(client.Success))
	got := server.sluice(t, "run", "orders", "--bizdate", "2027-01-01", "--wait", "--json")
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.Equal(t, "0/1 nodes of instance 17, RUNNING\n"+
		"0/1 the server at "+server.URL+" is away; trying again\n"+
		"1/1 nodes of instance 17, SUCCESS\n", got.stderr)
	var final client.Instance
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &final))
	assert.Equal(t, client.Success, final.State)
}

func TestAWaitsExitCodeSaysHowItEnded(t *testing.T) {
	for _, c := range []struct {
		answer any
		flag   string
		code   int
		says   string
	}{
		{instanceIn(client.Fail), "--json", exitFailed, "sluice log 17 load"},
		{instanceIn(client.Running), "--timeout=0.1s", exitTimeout, "sluice instance wait 17"},
		{unavailable, "--retry-for=0.1s", exitUnreachable, "sluice instance wait 17"},
	} {
		got := serveInTurn(t, c.answer).sluice(t, "instance", "wait", "17", c.flag)
		assert.Equal(t, c.code, got.code)
		assert.Contains(t, got.stderr, c.says)
	}
}

func TestWaitingForAStopSucceedsOnceNothingExecutes(t *testing.T) {
	suspending := instanceIn(client.Running)
	suspending.State = client.Suspend
	for action, states := range map[string][]any{
		"kill":    {instanceIn(client.Killing), instanceIn(client.Killing), instanceIn(client.Fail)},
		"suspend": {suspending, suspending, instanceIn(client.Suspend)},
	} {
		server := serveInTurn(t, states...)
		assert.Equal(t, exitOK, server.sluice(t, "instance", action, "17", "--wait").code)
		assert.Len(t, server.requests(), len(states))
	}
}
