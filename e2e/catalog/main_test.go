// Package catalog tests lineage through the built binary: the catalog, recommendations and the drawings.
package catalog

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// pastDay is a bizdate whose slot has come, whenever the tests run.
const pastDay client.Text = "2024-05-01"

// succeed publishes a flow and runs it once.
func succeed(u *harness.User, file string, args ...any) (flow string) {
	flow = u.Publish(fmt.Sprintf(file, args...))
	u.Await(u.Live(flow, pastDay).ID, client.Success)
	return flow
}

// declare makes a connection that no test's node is to run on.
func declare(t *testing.T, u *harness.User, url string) string {
	t.Helper()
	name := harness.Name("db")
	_, err := u.API.SetConnection(t.Context(), name, client.ConnectionRequest{URL: url})
	require.NoError(t, err)
	return name
}

func dataset(t *testing.T, u *harness.User, name string) client.Dataset {
	t.Helper()
	d, err := u.API.Dataset(t.Context(), name)
	require.NoError(t, err)
	return d
}

// advice gives each of a draft's recommendations as "reader < flow.writer".
func advice(t *testing.T, u *harness.User, flow string) (lines []string) {
	t.Helper()
	page, err := u.API.Recommendations(t.Context(), flow, client.Paging{})
	require.NoError(t, err)
	for _, r := range page.Items {
		lines = append(lines, r.Node+" < "+r.UpstreamFlow+"."+r.UpstreamNode)
	}
	return lines
}

// printed runs a command that must succeed.
func printed(t *testing.T, u *harness.User, args ...string) string {
	t.Helper()
	out := u.CLI(args...)
	require.Zero(t, out.Code, out.Stderr)
	return out.Stdout
}
