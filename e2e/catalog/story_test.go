package catalog

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
	"github.com/sluice/sluice/internal/dbtest"
)

const (
	loadingFlow = "nodes:\n  loaded: {trigger: {}, writes: [%s]}\n"
	readingFlow = `nodes:
  # Counts what has arrived.
  count:
    sql:
      connection: %s
      script: select count(*) from %s
`
)

func TestATriggerThatWroteATableIsRecommendedAndThenWaitedFor(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(testing.TB) string{"postgres": dbtest.Postgres, "mysql": dbtest.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, address := harness.Shared(t), database(t)
			db, schema, spelled := u.Connect(address), "intern_new", "Intern_New.ODS_TRIGGER"
			if name == "mysql" { // where a test's user has one database
				parsed, err := url.Parse(address)
				require.NoError(t, err)
				schema = parsed.Path[1:]
				spelled = "`" + schema + "`.`ods_trigger`"
			}
			setUp := u.Save(fmt.Sprintf("nodes: {make: {sql: {connection: %s, transaction: false, script: 'create schema if not exists %s; create table %[2]s.ods_trigger (id int)'}}}", db, schema))
			u.Await(u.Run(setUp, client.RunRequest{Mode: "trial"}).ID, client.Success)
			table, earlier, later := schema+".ods_trigger", harness.Day(-2), harness.Day(-1)
			loader, reader := u.Publish(fmt.Sprintf(loadingFlow, table)), u.Save(fmt.Sprintf(readingFlow, db, spelled))

			failed := u.Live(loader, earlier)
			u.Send(loader+".loaded", earlier, "FAIL")
			u.Await(failed.ID, client.Fail)
			_, err := u.API.Dataset(t.Context(), table)
			harness.Refused(t, err, http.StatusNotFound, table)
			require.Empty(t, advice(t, u, reader), "a failed trigger records nothing")

			u.Act(failed.ID, "rerun")
			u.Send(loader+".loaded", earlier, "SUCCESS")
			u.Await(failed.ID, client.Success)
			page, err := u.API.Recommendations(t.Context(), reader, client.Paging{})
			require.NoError(t, err)
			wait := "wait_" + loader + "_loaded"
			require.Equal(t, []client.Recommendation{{
				Node: "count", Dataset: table, UpstreamFlow: loader, UpstreamNode: "loaded",
				After: wait, Dependency: &client.Wait{Flow: loader, Node: "loaded"},
			}}, page.Items)

			assert.Contains(t, printed(t, u, "flow", "recommend", reader, "--apply"), loader+".loaded")
			assert.Contains(t, printed(t, u, "flow", "show", reader, "--draft"), "  # Counts what has arrived.\n  count:\n    after: ["+wait+"]\n")
			assert.Equal(t, "Nothing to recommend.\n", printed(t, u, "flow", "recommend", reader))

			printed(t, u, "flow", "publish", reader)
			waiting := u.AwaitNode(u.Live(reader, later).ID, wait, client.Running)
			assert.Equal(t, client.Pending, waiting.Nodes["count"].State)
			u.Live(loader, later)
			u.Send(loader+".loaded", later, "SUCCESS")
			u.Await(waiting.ID, client.Success)
			readers := dataset(t, u, table).Readers
			require.Len(t, readers, 1)
			assert.Equal(t, []string{reader, "count", db}, []string{readers[0].Flow, readers[0].Node, readers[0].Connection})
		})
	}
}
