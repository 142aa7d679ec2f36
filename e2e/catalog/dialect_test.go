package catalog

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

func TestSQLIsCheckedAsItsOwnDatabaseReadsIt(t *testing.T) {
	t.Parallel()
	u, name, db := harness.Shared(t), harness.Name("flow"), harness.Name("db")
	file := fmt.Appendf(nil, `name: %s
params: {x: {type: text, default: "1"}}
nodes:
  a:
    sql:
      connection: %s
      script: select now() - interval '${x}' day
`, name, db)
	connect := func(url string) {
		_, err := u.API.SetConnection(t.Context(), db, client.ConnectionRequest{URL: url})
		require.NoError(t, err)
	}
	_, err := u.API.SaveFlow(t.Context(), name, file)
	require.NoError(t, err, "a draft may come before its connection")

	connect("postgres://localhost/a")
	_, err = u.API.SaveFlow(t.Context(), name, file)
	harness.Refused(t, err, http.StatusUnprocessableEntity, "7:40", "typed literal")
	_, err = u.API.Publish(t.Context(), name, client.PublishRequest{})
	harness.Refused(t, err, http.StatusUnprocessableEntity, "7:40", "typed literal")

	connect("mysql://localhost/a")
	_, err = u.API.Publish(t.Context(), name, client.PublishRequest{})
	require.NoError(t, err)
}
