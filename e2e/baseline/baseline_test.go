package baseline

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

// promptly is how long an alert may take on a heavily loaded machine.
const promptly = 20 * time.Second

func TestALateEventTwoFlowsUpstreamAlertsOnceBeforeTheDeadlineAndIsNamed(t *testing.T) {
	t.Parallel()
	u := harness.Shared(t)
	ods := u.Publish(inZone + waiting)
	u.AwaitNode(u.Live(ods, today).ID, "ready", client.Running)
	dwd := u.Publish(inZone + subscriberOf(ods))
	const margin = 10 * time.Minute
	baseline, deadline := dueIn(margin+4*time.Second, margin)
	report := u.Publish(inZone + baseline + dependantOf(dwd, "same_day"))
	in := u.Live(report, today)

	alert := awaitWarning(t, u, report)
	assert.WithinRange(t, alert.CreatedAt, deadline.Add(-margin), deadline.Add(-margin+promptly))
	assert.Contains(t, alert.Reason, "AT_RISK")
	assert.Contains(t, alert.Reason, "waits for an event for "+ods+".ready")

	shown := u.Instance(in.ID).Baseline
	require.NotNil(t, shown)
	assert.Equal(t, client.AtRisk, shown.State)
	assert.WithinDuration(t, deadline, shown.Deadline, 0)
	assert.Equal(t, &client.Blame{Flow: ods, Node: "ready", TriggerID: ods + ".ready"}, shown.Blame)
	for _, args := range [][]string{{"explain", fmt.Sprint(in.ID)}, {"instance", "show", fmt.Sprint(in.ID)}, {"baseline", "list", "--flow", report}} {
		assert.Contains(t, u.CLI(args...).Stdout, "waits for an event for "+ods+".ready", args)
	}

	obey(t, u, root(t, u, in.ID, client.CauseTrigger))
	assert.Equal(t, client.Safe, awaitListed(t, u, report, finished).State)
	assert.Len(t, warnings(u, report), 1)
}

func TestAFailedNodeOnThePathAlertsLongBeforeTheDeadlineThoughTheSlotHasNoInstance(t *testing.T) {
	t.Parallel()
	u, posts := harness.Shared(t), make(chan []byte, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- body
	}))
	t.Cleanup(hook.Close)
	channel := harness.Name("hook")
	_, err := u.API.SetChannel(t.Context(), channel, client.ChannelRequest{Type: "webhook", URL: hook.URL})
	require.NoError(t, err)

	// Its other branch keeps the instance running after the failure.
	ods := u.Publish(inZone + "nodes: {ready: {trigger: {}}, load: {after: [ready], shell: exit 3}, other: {trigger: {}}}")
	in := u.Live(ods, today)
	baseline, _ := dueIn(5*time.Hour, time.Minute)
	report := u.Publish(inZone + baseline + "alerts: [{when: [baseline], to: [" + channel + "]}]\n" + subscriberOf(ods))
	awaitListed(t, u, report, safe)
	u.Send(ods+".ready", today, "SUCCESS")

	alert := awaitWarning(t, u, report)
	assert.WithinDuration(t, *u.Instance(in.ID).Nodes["load"].EndedAt, alert.CreatedAt, promptly)
	assert.Contains(t, alert.Reason, "node load of flow "+ods)
	assert.Nil(t, alert.InstanceID)

	var post struct{ Data map[string]any }
	harness.Until(t, "the webhook", func() (int, bool) { return len(posts), len(posts) > 0 })
	require.NoError(t, json.Unmarshal(<-posts, &post))
	assert.Equal(t, "AT_RISK", post.Data["baseline"])
	assert.Equal(t, fmt.Sprintf("[Sluice] %s may miss its deadline for %s", report, today), post.Data["title"])
}

func TestTheBlameSaysWhatHoldsItsNodeBack(t *testing.T) {
	t.Parallel()
	u := harness.Shared(t)
	baseline, _ := dueIn(5*time.Hour, time.Minute)
	ods := u.Publish(inZone + waiting)
	report := u.Live(u.Publish(inZone+baseline+dependantOf(ods, "same_day")), today)
	reason := func() string { return u.Instance(report.ID).Baseline.Reason }

	_, err := u.API.Freeze(t.Context(), ods)
	require.NoError(t, err)
	assert.Contains(t, reason(), "its flow is frozen")

	_, err = u.API.Unfreeze(t.Context(), ods)
	require.NoError(t, err)
	in := u.Live(ods, today)
	u.Act(in.ID, "suspend")
	assert.Contains(t, reason(), "waits for an event", "a suspended instance takes events")
	u.Send(ods+".ready", today, "SUCCESS")
	assert.Contains(t, reason(), "waits for its instance to be resumed")
}

func TestADeadlineThatPassesWhileANodeIsBlockedGivesOneAlertAcrossRestarts(t *testing.T) {
	t.Parallel()
	u := harness.Private(t)
	blocked := func(d time.Duration) (string, time.Time) {
		name := u.Publish(inZone + waiting)
		u.AwaitNode(u.Live(name, today).ID, "ready", client.Running)
		baseline, deadline := dueIn(d, 0)
		u.PublishAs(name, inZone+baseline+waiting)
		return name, deadline
	}
	afterRestart, deadline := blocked(20 * time.Second)
	whileDown, passed := blocked(5 * time.Second)
	u.Server.Kill(t)
	harness.Until(t, "the first deadline", func() (time.Time, bool) { return time.Now(), time.Now().After(passed) })
	u.Server.Start(t)
	latest := deadline.Add(promptly)
	if time.Now().After(deadline) {
		latest = time.Now().Add(promptly)
	}
	assert.WithinRange(t, awaitWarning(t, u, afterRestart).CreatedAt, deadline, latest)

	u.Server.Stop(t)
	u.Server.Start(t)
	for _, name := range []string{whileDown, afterRestart} {
		u.Send(name+".ready", today, "SUCCESS")
		assert.Equal(t, client.Missed, awaitListed(t, u, name, finished).State)
		alerts := warnings(u, name)
		require.Len(t, alerts, 1)
		assert.Contains(t, alerts[0].Reason, "MISSED")
		assert.Equal(t, "ready", alerts[0].Node)
		assert.Contains(t, alerts[0].LogTail, source)
	}
}

func TestASlotDoneInTimeRaisesNoAlertAndIsListedAfterWorseOnes(t *testing.T) {
	t.Parallel()
	admin := harness.Shared(t)
	u, _ := newUser(t, admin)
	start := func(baseline string) string {
		name := u.Publish(inZone + baseline + waiting)
		u.Live(name, today)
		return name
	}
	soon, _ := dueIn(12*time.Second, 0)
	done := start(soon)
	u.Send(done+".ready", today, "SUCCESS")
	later, _ := dueIn(time.Hour, 0)
	tight, _ := dueIn(time.Hour, 2*time.Hour)
	missed, open, atRisk := start(soon), start(later), start(tight)
	awaitWarning(t, u, missed) // so the deadline that it shares has been seen to pass
	awaitWarning(t, u, atRisk)
	awaitListed(t, u, open, safe)
	awaitListed(t, u, done, finished)

	assert.Empty(t, warnings(u, done))
	var order []string
	for _, b := range baselines(t, u, client.BaselineFilter{}) {
		order = append(order, b.Flow+" "+string(b.State))
	}
	assert.Equal(t, []string{missed + " MISSED", atRisk + " AT_RISK", open + " SAFE", done + " SAFE"}, order)
	assert.Len(t, baselines(t, u, client.BaselineFilter{State: "at_risk"}), 1)

	_, err := u.API.Baselines(t.Context(), client.BaselineFilter{State: "late"}, client.Paging{})
	harness.Refused(t, err, http.StatusUnprocessableEntity, "late", "AT_RISK")
	stranger, _ := newUser(t, admin)
	assert.Empty(t, baselines(t, stranger, client.BaselineFilter{}))
}

func TestOfAFlowWithoutRightsOnlyNamesAndStatesShow(t *testing.T) {
	t.Parallel()
	admin := harness.Shared(t)
	u, _ := newUser(t, admin)
	ods := admin.Publish(inZone + waiting)
	upstream := admin.AwaitNode(admin.Live(ods, today).ID, "ready", client.Running)
	baseline, _ := dueIn(time.Hour, 0)
	report := u.Publish(inZone + baseline + dependantOf(ods, "same_day"))
	in := u.AwaitNode(u.Live(report, today).ID, "upstream", client.Running)
	const secret = "customer 4711 is insolvent"
	showsNoDetail := func() {
		for _, path := range []string{fmt.Sprintf("instances/%d/explain", in.ID), fmt.Sprintf("instances/%d", in.ID), "baselines", "alerts"} {
			answer := u.HTTP(http.MethodGet, "/api/v1/"+path, "")
			require.Equal(t, http.StatusOK, answer.Status, answer.Body)
			assert.NotRegexp(t, secret+"|airflow|ingestion", answer.Body, path)
		}
	}

	cause := root(t, u, in.ID, client.CauseTrigger)
	assert.Equal(t, []string{ods + ".ready", "admin", ""}, []string{cause.TriggerID, cause.Owner, cause.Command})
	assert.Nil(t, cause.Since)
	showsNoDetail()

	_, err := admin.API.SendEvent(t.Context(), client.EventRequest{TriggerID: ods + ".ready", Bizdate: today, Status: "FAIL", Message: secret})
	require.NoError(t, err)
	assert.Contains(t, awaitWarning(t, u, report).Reason, ods+".ready")
	assert.Equal(t, "ready", root(t, u, in.ID, client.CauseFailed).Node)
	assert.Contains(t, root(t, admin, in.ID, client.CauseFailed).Reason, secret)
	showsNoDetail()

	_, err = u.API.Explain(t.Context(), upstream.ID)
	harness.Refused(t, err, http.StatusForbidden, "no rights")
}

func TestACronSlotIsJudgedFromItsPlannedTime(t *testing.T) {
	t.Parallel()
	u := harness.Shared(t)
	planned := time.Now().Add(8 * time.Second).In(zone)
	baseline, deadline := dueIn(12*time.Second, 0)
	name := u.Publish(inZone + baseline + "schedule: {cron: \"" + planned.Format("5 4 15") + " * * *\"}\n" + waiting)

	assert.WithinRange(t, awaitWarning(t, u, name).CreatedAt, deadline, deadline.Add(promptly))
	listed := awaitListed(t, u, name, func(b client.Baseline) bool { return b.State == client.Missed })
	assert.WithinDuration(t, planned.Truncate(time.Second), listed.PlannedTime, 0)
	assert.Len(t, warnings(u, name), 1)
}
