package openlineage

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/fuzztest"
	"github.com/sluice/sluice/internal/vars"
)

func FuzzAnEventThatIsTakenCanBeStored(f *testing.F) {
	f.Add([]byte(`{"eventType": "COMPLETE", "eventTime": "2027-01-02T01:20:07.123456+00:00", "job": {"namespace": "airflow", "name": "a.b"},
		"run": {"runId": "1", "facets": {"nominalTime": {"nominalStartTime": "2027-01-02", "nominalEndTime": null}}},
		"inputs": [{"namespace": "mysql://db:3306", "name": "shop.Orders"}, {"namespace": "bigquery", "name": "p.\"a.b\".c"}],
		"outputs": [{"namespace": "s3://b", "name": "x", "facets": {"symlinks": {"identifiers": [{"namespace": "arn:aws:glue:", "name": "table/a/b", "type": "TABLE"}]}}}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var e Event
		if json.Unmarshal(body, &e) != nil || e.CheckNames() != nil {
			return
		}
		if times, err := e.Read(); err == nil {
			at, _ := times.Best()
			_, err = json.Marshal(at)
			require.NoError(t, err)
		}
		checkTables(t, append(e.Inputs, e.Outputs...))
	})
}

func FuzzATablesNameIsCanonical(f *testing.F) {
	f.Add("mysql://db:3306", "shop.`Or``ders`")
	f.Add("postgres://db:5432", `dw."Ods".Orders`)
	f.Fuzz(func(t *testing.T, namespace, name string) {
		checkTables(t, []Dataset{{Namespace: namespace, Name: strings.ToValidUTF8(name, "?")}})
	})
}

func checkTables(t *testing.T, datasets []Dataset) {
	t.Helper()
	for _, name := range Tables(datasets) {
		table, err := flow.ParseDataset(name, nil)
		require.NoError(t, err)
		require.Equal(t, name, table.String())
		require.Empty(t, table.Connection)
		require.Equal(t, vars.CleanText(name), name)
	}
}

func FuzzNamingTakesLinearTime(f *testing.F) {
	fuzztest.Linear(f, func(name string) { Tables([]Dataset{{Namespace: "bigquery", Name: name}}) },
		fuzztest.Pattern{Open: "a."}, fuzztest.Pattern{Head: `a."`, Open: `""`})
}
