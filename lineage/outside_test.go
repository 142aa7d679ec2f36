package lineage_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/dbtest"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/lineage"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestAnOutsideJobIsAWriterAndAStepLikeANode(t *testing.T) {
	db, err := store.Open(t.Context(), dbtest.Postgres(t))
	require.NoError(t, err)
	defer db.Close()
	s, noon := db.Session(t.Context()), time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	record := func(at time.Time, writes ...string) int {
		n, err := lineage.RecordOutside(s, lineage.OutsideUse{Namespace: "airflow", Job: "load", Reads: []string{"ods.raw"}, Writes: writes, At: at})
		require.NoError(t, err)
		return n
	}
	assert.Equal(t, 3, record(noon, "ods.orders_20270101", "ods.orders_20270102"))
	assert.Equal(t, 2, record(noon.Add(-time.Hour), "ods.orders_2026-12-31"), "an earlier one, reported late")
	assert.Equal(t, 1, record(noon, "ods."+strings.Repeat("x", 3000), "ods.\"a\x00\""))

	orders, err := lineage.Dataset(s, `ods."orders_*"`)
	require.NoError(t, err)
	require.Len(t, orders.Writers, 1)
	assert.Equal(t, client.DatasetUse{Namespace: "airflow", Job: "load", At: orders.WrittenAt}, orders.Writers[0])
	assert.Equal(t, noon, orders.WrittenAt.UTC())

	impact, err := lineage.Follow(s, "warehouse:ods.raw", client.LineageQuery{Direction: client.Down})
	require.NoError(t, err)
	assert.Equal(t, []client.LineageStep{
		{Namespace: "airflow", Job: "load", Depth: 1, Reads: []string{"warehouse:ods.raw"}, Writes: []string{orders.Name}},
	}, impact.Downstream)
}

func TestAnOutsideJobsCapitalsAreFoundWithoutQuotes(t *testing.T) {
	db, err := store.Open(t.Context(), dbtest.Postgres(t))
	require.NoError(t, err)
	defer db.Close()
	s := db.Session(t.Context())
	require.NoError(t, s.SaveConnection("my", client.ConnectionRequest{URL: "mysql://localhost/shop"}))
	for job, table := range map[string]string{"upper": `shop."Items"`, "lower": "shop.items"} {
		_, err := lineage.RecordOutside(s, lineage.OutsideUse{Namespace: "airflow", Job: job, Writes: []string{table}, At: time.Now()})
		require.NoError(t, err)
	}
	for name, want := range map[string][]string{"shop.Items": {"upper", "lower"}, "my:shop.Items": {"upper"}, "my:shop.items": {"lower"}} {
		d, err := lineage.Dataset(s, name)
		require.NoError(t, err)
		var jobs []string
		for _, w := range d.Writers {
			jobs = append(jobs, w.Job)
		}
		assert.ElementsMatch(t, want, jobs, name)
	}
}
