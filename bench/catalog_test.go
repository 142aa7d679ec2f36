package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

const (
	catalogLayers = 10
	tablesPerFlow = 10
)

// BenchmarkCatalog asks a catalog of 5,000 flows and 50,000 tables, all published
// through the API. The flows lie in ten layers, and each reads the tables of two
// in the layer above. Those of the first and the last layer have run, and each of
// the others depends on a flow above it. The whole last layer reads dim.days.
func BenchmarkCatalog(b *testing.B) {
	u, width := start(b), size(500, 30)
	for layer := range catalogLayers {
		publishLayer(b, u, layer, width)
	}
	// The draft reads the tables of twenty flows, and waits for one of them through eight others.
	const sources = 20
	var draft strings.Builder
	fmt.Fprintf(&draft, "nodes:\n  wait: {dependency: {flow: %s}}\n", layered(catalogLayers-2, 0))
	for i := range sources {
		fmt.Fprintf(&draft, "  n%d: {after: [wait], reads: [%s]}\n", i, layeredTables(0, i))
	}
	reader := u.Save(draft.String())

	impact := func(table string) func() (int, error) {
		return func() (int, error) {
			l, err := u.API.Lineage(b.Context(), table, client.LineageQuery{Direction: client.Down})
			return len(l.Downstream), err
		}
	}
	timeQuery(b, "recommend", (sources-1)*tablesPerFlow, func() (int, error) {
		page, err := u.API.Recommendations(b.Context(), reader, client.Paging{Limit: client.MaxLimit})
		return len(page.Items), err
	})
	timeQuery(b, "deep-impact", catalogLayers*(catalogLayers+1)/2-1, impact(layered(0, 0)+".t0"))
	timeQuery(b, "wide-impact", width, impact("dim.days"))
}

func layered(layer, i int) string { return fmt.Sprintf("f%d_%d", layer, i) }

func layeredTables(layer, i int) string {
	names := make([]string, tablesPerFlow)
	for t := range names {
		names[t] = fmt.Sprintf("%s.t%d", layered(layer, i), t)
	}
	return strings.Join(names, ", ")
}

func publishLayer(b *testing.B, u *harness.User, layer, width int) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(4)
	instances, runs := make([]client.Instance, width), layer == 0 || layer == catalogLayers-1
	for i := range width {
		name, reads, wait := layered(layer, i), "", ""
		if layer > 0 {
			reads = layeredTables(layer-1, i) + ", " + layeredTables(layer-1, (i+1)%width)
		}
		if !runs {
			wait = fmt.Sprintf(", after: [wait]}\n  wait: {dependency: {flow: %s}", layered(layer-1, i))
		}
		if layer == catalogLayers-1 {
			reads += ", dim.days"
		}
		file := fmt.Sprintf("nodes:\n  build: {reads: [%s], writes: [%s]%s}\n", reads, layeredTables(layer, i), wait)
		group.Go(func() error {
			err := publish(b, u, name, file)
			if err == nil && runs {
				instances[i], err = u.API.Run(b.Context(), name, client.RunRequest{Mode: "live", Bizdate: "2024-05-01"})
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
	for _, in := range instances {
		if runs {
			u.Await(in.ID, client.Success)
		}
	}
}

// timeQuery reports the median time of a query, and checks how many items it finds.
func timeQuery(b *testing.B, name string, want int, query func() (int, error)) {
	b.Helper()
	times := make([]time.Duration, 21)
	for i := range times {
		began := time.Now()
		found, err := query()
		times[i] = time.Since(began)
		require.NoError(b, err)
		require.Equal(b, want, found, name)
	}
	b.ReportMetric(milliseconds(median(times)), name+"-p50-ms")
}
