package across

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

func TestEachWindowWaitsForItsOwnSlotsAndNoOthers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fields string
		hour   int
		needs  []client.Text
	}{
		"same_day by default": {"", 8, []client.Text{at(2, 0), at(2, 8), at(2, 16)}},
		"same_slot":           {", over: same_slot", 8, []client.Text{at(2, 8)}},
		"previous_slot":       {", over: previous_slot", 0, []client.Text{at(1, 16)}},
		"latest, at a slot":   {", over: latest", 8, []client.Text{at(2, 8)}},
		"latest, between":     {", over: latest", 12, []client.Text{at(2, 8)}},
		"bizdates":            {", over: {from: -1d, to: -1d}", 8, []client.Text{at(1, 0), at(1, 8), at(1, 16)}},
	} {
		t.Run(name, func(t *testing.T) {
			u := begin(t)
			upstream := u.Publish(thriceDaily + gateOnly)
			id := u.liveAt(u.Publish("bizdate_shift: 0d\n"+cron("0 */4 * * *")+waitFor(upstream, c.fields)), at(2, c.hour)).ID
			for _, planned := range c.needs {
				u.waits(id, fmt.Sprintf("Waiting for %s: %s has not run", upstream, planned))
				u.succeedAt(upstream, planned)
			}
			u.Await(id, client.Success)
		})
	}
}

func TestARangeOfBizdatesIncludesBothEndsAndTheReasonListsFive(t *testing.T) {
	u := begin(t)
	upstream := u.Publish(gateOnly)
	id := u.Live(u.Publish(waitFor(upstream, ", over: {from: -6d, to: 0d}")), may(8)).ID
	u.waits(id, ": 2024-05-02 has not run", "2024-05-06 has not run, and 2 more")
	u.fill(upstream, 3, 7)
	u.obey(u.waits(id, ": 2024-05-02 has not run, 2024-05-08 has not run;"))
	u.obey(u.waits(id, ": 2024-05-08 has not run;"))
	u.Await(id, client.Success)
}

func TestNeedAnyIsMetByOneSlotThoughOthersFailed(t *testing.T) {
	u, s := begin(t), newStage(t)
	upstream := u.Publish(thriceDaily + s.nodes("up"))
	id := u.Live(u.Publish(waitFor(upstream, ", need: any")), may(1)).ID
	mend := s.fail("up")
	u.liveAt(upstream, at(1, 0))
	u.waits(id, "is FAIL")
	mend()
	u.liveAt(upstream, at(1, 16))
	u.Await(id, client.Success)
}

func TestADependencyOnANodeIgnoresTheRestOfItsFlow(t *testing.T) {
	u := begin(t)
	upstream := u.Publish("nodes: {load: {trigger: {}}, rest: {trigger: {}}, last: {trigger: {}}}\n")
	id := u.Live(u.Publish(waitFor(upstream, ", node: load")), may(1)).ID
	u.Live(upstream, may(1))
	u.Send(upstream+".rest", may(1), "FAIL")
	u.waits(id, upstream+".load", "is RUNNING")
	u.Send(upstream+".load", may(1), "SUCCESS")
	u.Await(id, client.Success)
}

func TestTheCommandInTheReasonMendsTheUpstream(t *testing.T) {
	t.Parallel()
	const sibling = "  other: {trigger: {}}\n"
	for name, c := range map[string]struct {
		schedule, more, fields, says string
		run                          bool
	}{
		"a missing day":                 {says: "2024-05-01 has not run"},
		"missing slots":                 {schedule: thriceDaily, says: "T16:00:00Z has not run"},
		"one missing slot":              {schedule: thriceDaily, fields: ", over: same_slot", says: "has not run"},
		"a failed flow":                 {run: true, says: "2024-05-01 is FAIL"},
		"a cancelled node":              {run: true, more: "  last: {after: [work]}\n", fields: ", node: last", says: "is CANCELLED"},
		"a skipped node":                {run: true, more: "  last: {if: 1 > 2}\n", fields: ", node: last", says: "is SKIPPED"},
		"a failed node, beside another": {run: true, more: sibling, fields: ", node: work", says: "is FAIL"},
		"a cancelled one, likewise":     {run: true, more: sibling + "  last: {after: [work]}\n", fields: ", node: last", says: "is CANCELLED"},
	} {
		t.Run(name, func(t *testing.T) {
			u, s := begin(t), newStage(t)
			upstream := u.Publish(c.schedule + s.nodes("up") + c.more)
			if c.run {
				mend := s.fail("up")
				u.AwaitNode(u.Live(upstream, may(1)).ID, "work", client.Fail)
				mend()
			}
			id := u.Live(u.Publish(waitFor(upstream, c.fields)), may(1)).ID
			u.obey(u.waits(id, c.says))
			u.Await(id, client.Success)
		})
	}
}

func TestAWindowWithNoSlotFailsAtOnce(t *testing.T) {
	u := begin(t)
	calendar := harness.Name("calendar")
	must(u.API.SetCalendar(t.Context(), calendar, []byte("date,open\n2024-05-01,no\n")))(t)
	bank := u.Publish("schedule: {cron: '0 2 * * *', end: 2024-12-31, calendar: " + calendar + "}\n" + gateOnly)
	for fields, bizdate := range map[string]client.Text{"": may(1), ", over: {from: -1d, to: 0d}": may(5), ", over: same_slot": may(2)} {
		failed := u.Await(u.Live(u.Publish(waitFor(bank, fields)), bizdate).ID, client.Fail)
		assert.Contains(t, failed.Reason, bank+" has no slot")
	}
}

func TestASubscriberHasTheHolidaysOfTheFlowsAboveIt(t *testing.T) {
	const friday, saturday, sunday, monday = 3, 4, 5, 6
	u := begin(t)
	bank := u.Publish("bizdate_shift: 0d\n" + cron("0 2 * * 1-5") + gateOnly)
	mart := u.Publish(subscribeTo(bank) + gateOnly)
	report := u.Publish(subscribeTo(mart) + gateOnly)
	u.cli("backfill", bank, "--from", string(may(friday)), "--to", string(may(monday)), "--downstream", "--wait", "--timeout", "1m")
	assert.Equal(t, []client.Text{may(friday), may(monday)}, bizdates(u.started(report, 2)))

	u.succeed(u.Publish(waitFor(report, ", over: latest")), may(sunday))
	u.succeed(u.Publish(waitFor(report, ", over: previous_slot")), may(monday))
	u.succeed(u.Publish(waitFor(report, ", over: {from: -3d, to: 0d}")), may(monday))
	sameDay := u.Publish(waitFor(report, ""))
	assert.Contains(t, u.Await(u.Live(sameDay, may(saturday)).ID, client.Fail).Reason, report+" has no slot")
	u.succeed(report, may(sunday))
	u.succeed(sameDay, may(sunday))

	nextSunday := u.Live(u.Publish(waitFor(mart, ", over: latest")), may(sunday+7))
	u.waits(nextSunday.ID, string(may(friday+7))+" has not run")
	u.succeed(bank, may(friday+7))
	u.Await(nextSunday.ID, client.Success)

	byHand := u.Live(nextSunday.Flow, may(sunday+14))
	u.waits(byHand.ID, string(may(friday+14))+" has not run")
	u.succeed(mart, may(saturday+14))
	u.Await(byHand.ID, client.Success)

	dropped := u.Live(sameDay, may(monday+7))
	u.waits(dropped.ID, "has not run")
	u.PublishAs(bank, "bizdate_shift: 0d\n"+cron("0 2 * * 2-5")+gateOnly)
	u.Await(dropped.ID, client.Fail)
}

func TestAWaitFollowsAChangeToItsUpstreamsCalendar(t *testing.T) {
	u := begin(t)
	calendar := harness.Name("calendar")
	must(u.API.SetCalendar(t.Context(), calendar, []byte("date,open\n2024-05-01,yes\n")))(t)
	bank := u.Publish("schedule: {end: 2024-12-31, calendar: " + calendar + "}\n" + gateOnly)
	u.succeed(bank, may(2))
	id := u.Live(u.Publish(waitFor(bank, ", over: {from: -1d, to: 0d}")), may(2)).ID
	u.waits(id, "2024-05-01 has not run")
	must(u.API.SetCalendar(t.Context(), calendar, []byte("date,open\n2024-05-01,no\n")))(t)
	u.Await(id, client.Success)
}

func TestADependencyStillMatchesAfterItsUpstreamHasMoved(t *testing.T) {
	u := begin(t)
	upstream := u.Publish(cron("0 1 * * *") + gateOnly)
	u.succeed(upstream, may(1))
	sameDay, latest := u.Publish(cron("0 3 * * *")+waitFor(upstream, "")), u.Publish(cron("0 3 * * *")+waitFor(upstream, ", over: latest"))
	waiting := []client.Instance{u.Live(sameDay, may(2)), u.Live(latest, may(2))}

	u.PublishAs(upstream, cron("30 1 * * *")+gateOnly)
	u.succeed(sameDay, may(1))
	u.succeed(latest, may(1))
	u.settle()
	u.succeed(upstream, may(2))
	for _, in := range waiting {
		u.Await(in.ID, client.Success)
	}
}

func TestABackfillSatisfiesItsOwnBizdateAndNotToday(t *testing.T) {
	u, today := begin(t), harness.Day(-1)
	upstream := u.Publish(gateOnly)
	flow := u.Publish(waitFor(upstream, ""))
	now, then := u.Live(flow, today), u.Live(flow, may(1))
	u.fill(upstream, 1, 1)
	u.Await(then.ID, client.Success)
	u.waits(now.ID, string(today)+" has not run")
}

func TestADayBeforeTheUpstreamsStartNeedsAllItsSlotsToo(t *testing.T) {
	u := begin(t)
	upstream := u.Publish("bizdate_shift: 0d\nschedule: {cron: '0 */8 * * *', start: 2024-06-01, end: 2024-12-31}\n" +
		`nodes: {work: {shell: '[[ $planned_time != *T08:* ]]'}}`)
	u.ends(u.backfill(upstream, client.BackfillRequest{From: may(1), To: may(1)}), client.Fail)
	id := u.Live(u.Publish(waitFor(upstream, "")), may(1)).ID
	u.waits(id, "is FAIL", "T16:00:00Z has not run")
}

func TestATrialSatisfiesNothingAndAnEmptyRunDoes(t *testing.T) {
	u := begin(t)
	upstream := u.Publish(gateOnly)
	u.Await(u.Run(upstream, client.RunRequest{Mode: "trial", Bizdate: may(1)}).ID, client.Success)
	flow := u.Publish(waitFor(upstream, ", node: gate"))
	waiting := []client.Instance{u.Live(flow, may(1)), u.Run(flow, client.RunRequest{Mode: "trial", Bizdate: may(1)})}
	for _, in := range waiting {
		u.waits(in.ID, "has not run")
	}
	u.Run(upstream, client.RunRequest{Mode: "empty", Bizdate: may(1)})
	for _, in := range waiting {
		u.Await(in.ID, client.Success)
	}
}

func TestSetSuccessUpstreamReleasesThoseThatWaitForTheFlowOrItsFailedNode(t *testing.T) {
	u := begin(t)
	upstream := u.Publish("nodes: {work: {shell: 'false'}}\n")
	failed := u.Await(u.Live(upstream, may(1)).ID, client.Fail)
	whole, node := u.Live(u.Publish(waitFor(upstream, "")), may(1)), u.Live(u.Publish(waitFor(upstream, ", node: work")), may(1))
	u.waits(whole.ID, "is FAIL")
	u.waits(node.ID, "is FAIL")
	u.Act(failed.ID, "set-success")
	u.Await(whole.ID, client.Success)
	u.Await(node.ID, client.Success)
}

func TestASlotThatIsBeingRerunHasNotSucceeded(t *testing.T) {
	u, s := begin(t), newStage(t)
	upstream := u.Publish(s.nodes("up"))
	done := u.succeed(upstream, may(1))
	release := s.hold("up")
	u.Act(done.ID, "rerun")
	id := u.Live(u.Publish(waitFor(upstream, "")), may(1)).ID
	u.waits(id, "is RUNNING")
	release()
	u.Await(id, client.Success)
}

func TestABackfillOfSomeNodesChangesOnlyThoseNodes(t *testing.T) {
	u, s := begin(t), newStage(t)
	upstream := u.Publish(fmt.Sprintf("nodes: {a: {%s}, b: {%s}}\n", s.shell("a"), s.shell("b")))
	some := func(node string) client.Backfill {
		return u.backfill(upstream, client.BackfillRequest{From: may(1), To: may(1), Nodes: []string{node}})
	}
	waiter := func(fields string) int64 { return u.Live(u.Publish(waitFor(upstream, fields)), may(1)).ID }
	mend := s.fail("b")
	u.Await(u.Live(upstream, may(1)).ID, client.Fail)
	u.ends(some("a"), client.Success)
	whole, onB := waiter(""), waiter(", node: b")
	u.waits(whole, "is FAIL")
	u.waits(onB, "is FAIL")

	mend()
	u.ends(some("b"), client.Success)
	u.Await(whole, client.Success)
	u.Await(onB, client.Success)

	s.fail("b")
	u.ends(some("b"), client.Fail)
	u.Await(waiter(", node: a"), client.Success)
	u.waits(waiter(""), "is FAIL")
}
