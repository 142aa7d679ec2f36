package catalog

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

func TestWritersInTheDraftAreRecommendedUnlessUpstreamOrInACycle(t *testing.T) {
	t.Parallel()
	u := harness.Shared(t)
	flow := u.Save(fmt.Sprintf(`nodes:
  far: {writes: [%[1]s]}
  near: {after: [far]}
  reader: {after: [near], reads: [%[1]s], writes: [%[1]s]}
  below: {after: [reader], writes: [%[1]s]}
  beside: {trigger: {}, writes: [%[1]s]}
`, harness.Name("ods.t")))
	assert.Equal(t, []string{"reader < " + flow + ".beside"}, advice(t, u, flow))
}

func TestApplyingAllRecommendationsClosesNoCycle(t *testing.T) {
	t.Parallel()
	u := harness.Shared(t)
	flow := u.Save(fmt.Sprintf("nodes:\n  a: {reads: [%s], writes: [%s]}\n  b: {reads: [%[2]s], writes: [%[1]s]}\n", harness.Name("s.x"), harness.Name("s.y")))
	require.Len(t, advice(t, u, flow), 2)
	applied, err := u.API.ApplyRecommendations(t.Context(), flow, client.RecommendationFilter{})
	require.NoError(t, err)
	assert.Len(t, applied.Items, 1)
	assert.Empty(t, advice(t, u, flow))
	_, err = u.API.ApplyRecommendations(t.Context(), flow, client.RecommendationFilter{Node: "b"})
	harness.Refused(t, err, http.StatusConflict, "no such recommendation")
}

func TestAWriterThatIsAwaitedThroughOtherNodesOrFlowsIsLeftOut(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("ods.t")
	writer := succeed(u, "nodes: {first: {}, load: {after: [first], writes: [%s]}, last: {after: [load]}}", table)
	middle := u.Publish("nodes: {wait: {dependency: {flow: " + writer + "}}, done: {after: [wait]}, aside: {}}")
	for upstream, awaited := range map[string]bool{
		writer: true, writer + ", node: load": true, writer + ", node: last": true, writer + ", node: first": false,
		middle: true, middle + ", node: done": true, middle + ", node: aside": false,
	} {
		dependant := u.Save(fmt.Sprintf("nodes: {wait: {dependency: {flow: %s}}, read: {after: [wait], reads: [%s]}}", upstream, table))
		subscriber := u.Save(fmt.Sprintf("subscribe: {to: [{flow: %s}]}\nnodes: {read: {reads: [%s]}}", upstream, table))
		assert.Equal(t, awaited, advice(t, u, dependant) == nil, "dependency on %s", upstream)
		assert.Equal(t, awaited, advice(t, u, subscriber) == nil, "subscription to %s", upstream)
	}

	aside := u.Save(fmt.Sprintf("nodes: {wait: {dependency: {flow: %s, node: load}}, read: {reads: [%s]}}", writer, table))
	applied, err := u.API.ApplyRecommendations(t.Context(), aside, client.RecommendationFilter{UpstreamFlow: writer})
	require.NoError(t, err)
	assert.Contains(t, applied.Draft, "read: {after: [wait], reads:", "the dependency node that is there is used")
}

func TestAWriterWhoseFlowWaitsForTheReaderIsLeftOut(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("ods.t")
	reader := succeed(u, "nodes: {read: {reads: [%s]}}", table)
	writer := succeed(u, "nodes: {load: {writes: [%s]}}", table)
	require.Len(t, advice(t, u, reader), 1)
	u.PublishAs(writer, fmt.Sprintf("nodes: {load: {writes: [%s]}, wait: {dependency: {flow: %s}}}", table, reader))
	assert.Empty(t, advice(t, u, reader))
}

func TestOnlyAWriterThatIsStillPublishedIsRecommended(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("ods.t")
	writing := fmt.Sprintf("nodes: {load: {writes: [%s]}}", table)
	writer, reader := succeed(u, "%s", writing), u.Save(fmt.Sprintf("nodes: {read: {reads: [%s]}}", table))
	for name, retire := range map[string]func(){
		"the node is dropped":    func() { u.PublishAs(writer, "nodes: {other: {}}") },
		"it writes another":      func() { u.PublishAs(writer, "nodes: {load: {writes: [ods.another]}}") },
		"the flow is taken down": func() { printed(t, u, "flow", "unpublish", writer) },
	} {
		u.PublishAs(writer, writing)
		require.Equal(t, []string{"read < " + writer + ".load"}, advice(t, u, reader))
		retire()
		assert.Empty(t, advice(t, u, reader), name)
		assert.True(t, dataset(t, u, table).Writers[0].Retired, name)
	}
}

func TestTablesOnDifferentConnectionsDoNotMeet(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("ods.t")
	here, there := declare(t, u, "postgres://localhost/a"), declare(t, u, "postgres://localhost/b")
	flow := u.Save(fmt.Sprintf(`nodes:
  here: {sql: {connection: %[2]s, script: truncate %[1]s}}
  there: {sql: {connection: %[3]s, script: truncate %[1]s}}
  anywhere: {writes: [%[1]s]}
  read: {check: {connection: %[2]s, query: select count(*) as n from %[1]s, expect: n > 0}}
`, table, here, there))
	assert.Equal(t, []string{"read < " + flow + ".here", "read < " + flow + ".anywhere"}, advice(t, u, flow))
}

func TestTheCaseOfANameFollowsItsDatabase(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("ods.Заказы")
	my, pg, lower := declare(t, u, "mysql://localhost/a"), declare(t, u, "postgres://localhost/b"), strings.ToLower(table)
	quoted := `"` + strings.Replace(table, ".", `"."`, 1) + `"`
	writer := succeed(u, `nodes:
  my: {writes: ['%[1]s:%[3]s']}
  my_lower: {writes: ['%[1]s:%[4]s']}
  pg: {writes: ['%[2]s:%[3]s']}
  anywhere: {writes: [%[3]s]}
`, my, pg, table, lower)
	writers := func(connection, name string) []string {
		reader := u.Save(fmt.Sprintf("nodes: {read: {sql: {connection: %s, script: 'select * from %s'}}}", connection, name))
		var recommended, listed []string
		for _, line := range advice(t, u, reader) {
			recommended = append(recommended, strings.TrimPrefix(line, "read < "+writer+"."))
		}
		d, _ := u.API.Dataset(t.Context(), connection+":"+name) // one that nothing has used is not found
		for _, w := range d.Writers {
			listed = append(listed, w.Node)
		}
		assert.Equal(t, recommended, listed)
		return listed
	}
	assert.ElementsMatch(t, []string{"my", "anywhere"}, writers(my, table))
	assert.ElementsMatch(t, []string{"my_lower", "anywhere"}, writers(my, lower))
	assert.ElementsMatch(t, []string{"pg", "anywhere"}, writers(pg, lower))
	assert.Empty(t, writers(pg, quoted))
}

func TestAWriterThatRunsLessOftenIsAwaitedInItsLatestSlot(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("dim.t")
	succeed(u, "schedule: {cron: '0 3 * * 4', end: 2024-12-31}\nnodes: {w: {writes: [%s]}}", table)
	readerAt := func(hour int) string {
		flow := u.Save(fmt.Sprintf("schedule: {cron: '0 %d * * *', end: 2024-12-31}\nnodes: {read: {reads: [%s]}}", hour, table))
		printed(t, u, "flow", "recommend", flow, "--apply")
		return flow
	}
	later := readerAt(4)
	printed(t, u, "flow", "publish", later)
	u.Await(u.Live(later, "2024-05-04").ID, client.Success)
	assert.NotContains(t, printed(t, u, "flow", "show", readerAt(2), "--draft"), "latest", "on the writer's day that would be a week old")
}

func TestAWaitForOtherDaysDoesNotHideAWriter(t *testing.T) {
	t.Parallel()
	u, table := harness.Shared(t), harness.Name("dwd.t")
	writer := succeed(u, "nodes: {w: {writes: [%s]}}", table)
	waitingUpTo := func(day string) string {
		return u.Save(fmt.Sprintf("nodes: {wait: {dependency: {flow: %s, over: {from: -1d, to: %s}}}, read: {after: [wait], reads: [%s]}}", writer, day, table))
	}
	assert.Equal(t, []string{"read < " + writer + ".w"}, advice(t, u, waitingUpTo("-1d")))
	assert.Empty(t, advice(t, u, waitingUpTo("0d")))
}

func TestRecommendationsComeInPages(t *testing.T) {
	t.Parallel()
	u := harness.Shared(t)
	flow := u.Save(fmt.Sprintf("nodes: {a: {writes: [%[1]s]}, b: {writes: [%[1]s]}, c: {writes: [%[1]s]}, read: {reads: [%[1]s]}}", harness.Name("ods.t")))
	first, err := u.API.Recommendations(t.Context(), flow, client.Paging{Limit: 2})
	require.NoError(t, err)
	require.Len(t, first.Items, 2)
	last, err := u.API.Recommendations(t.Context(), flow, client.Paging{Limit: 2, Cursor: first.Next})
	require.NoError(t, err)
	require.Len(t, last.Items, 1)
	assert.Equal(t, "c", last.Items[0].After)
	assert.Empty(t, last.Next)
}

func TestLineageIsForEveryoneAndDraftsAreNot(t *testing.T) {
	t.Parallel()
	admin, table := harness.Shared(t), harness.Name("ods.t")
	hire := func(name string) *harness.User {
		created, err := admin.API.CreateUser(t.Context(), client.UserRequest{Name: name})
		require.NoError(t, err)
		return admin.Server.As(t, created.Token)
	}
	colleague := harness.Name("user")
	collaborator, stranger := hire(colleague), hire(harness.Name("user"))
	flow := succeed(admin, "collaborators: [%s]\nnodes: {load: {writes: [%s]}, private: {}}", colleague, table)
	admin.Save(fmt.Sprintf("nodes: {drafted: {reads: [%s]}}", table))

	assert.Contains(t, printed(t, stranger, "lineage", table), flow+".load")
	assert.NotContains(t, printed(t, stranger, "lineage", table), "drafted")
	assert.Equal(t, flow+"\n", printed(t, stranger, "graph", flow))
	assert.Contains(t, printed(t, collaborator, "graph", flow, "--draft"), "private")
	_, err := stranger.API.Graph(t.Context(), flow, true)
	harness.Refused(t, err, http.StatusForbidden)
	_, err = stranger.API.Recommendations(t.Context(), flow, client.Paging{})
	harness.Refused(t, err, http.StatusForbidden)
	assert.Empty(t, advice(t, collaborator, flow))
	_, err = collaborator.API.ApplyRecommendations(t.Context(), flow, client.RecommendationFilter{})
	harness.Refused(t, err, http.StatusForbidden, "only its owner")
}

func TestADraftWithTooManyPairsOfReaderAndWriterIsRefused(t *testing.T) {
	t.Parallel()
	u, file := harness.Shared(t), "nodes:\n"
	for i := range 400 {
		file += fmt.Sprintf("  n%d: {reads: [all.in_one], writes: [all.in_one]}\n", i)
	}
	_, err := u.API.Recommendations(t.Context(), u.Save(file), client.Paging{})
	harness.Refused(t, err, http.StatusUnprocessableEntity, "more than 100000 pairs")
}
