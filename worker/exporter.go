package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/activities/database"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/sqltext"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/lineage/openlineage"
)

// exportWindow is how long an event is tried. It spans a long weekend.
const exportWindow = 4 * 24 * time.Hour

var errNoCollector = errors.New("no OpenLineage collector is set any more: --openlineage-url names one")

// exporter sends attempts to the OpenLineage collector, which is nil if there is none now.
type exporter struct {
	Config
	collector *openlineage.Collector
}

// export sends what is due of an attempt, its start first. An error has it tried again.
func (c Config) export(ctx context.Context, attemptID int64) error {
	return engine.IgnoreGone(exporter{c, c.OpenLineage()}.sendDue(ctx, attemptID))
}

func (x exporter) sendDue(ctx context.Context, attemptID int64) error {
	// What has been sent is noted even if sending has used ctx up.
	noting, cancel := context.WithTimeout(context.WithoutCancel(ctx), engine.Exports.Timeout+recordTimeout)
	defer cancel()
	db := x.DB.Session(noting)
	row, err := db.Export(attemptID)
	if err != nil {
		return err
	}
	if x.collector == nil { // it may be named again
		if time.Since(row.StartedAt) > exportWindow {
			return db.DeleteExport(attemptID)
		}
		return errNoCollector
	}
	attempt, node, err := x.describe(db, row)
	if err != nil {
		return err
	}
	if !row.StartSent {
		if err := x.post(ctx, attempt.Started(row.StartedAt), row.StartedAt); err != nil {
			return err
		}
		if ended, err := db.SendStart(attemptID); !ended || err != nil {
			return err
		}
		if row, err = db.Export(attemptID); err != nil {
			return err
		}
	}
	if row.EndedAt == nil {
		return nil
	}
	if err := x.post(ctx, attempt.Ended(*row.EndedAt, row.State, row.Reason, language(node)), *row.EndedAt); err != nil {
		return err
	}
	return db.DeleteExport(attemptID)
}

// post returns nil for an event that is dealt with: sent, or given up.
func (x exporter) post(ctx context.Context, e openlineage.Event, happened time.Time) error {
	err := x.collector.Post(ctx, e)
	if errors.Is(err, openlineage.ErrRefused) || (err != nil && time.Since(happened) > exportWindow && !errors.Is(err, context.Canceled)) {
		x.Log.Error("an OpenLineage event is given up", "job", e.Job.Name, "run", e.Run.ID, "type", e.Type, "error", err)
		return nil
	}
	return err
}

func (x exporter) describe(db store.Session, row store.Export) (openlineage.Attempt, *flow.Node, error) {
	a := openlineage.Attempt{
		Namespace: x.collector.Namespace, Flow: row.Flow, Node: row.Node, InstanceID: row.InstanceID,
		InstanceCreatedAt: row.InstanceCreatedAt, Run: row.Run, Number: row.Number, PlannedTime: row.PlannedTime,
	}
	def, err := x.Engine.Reader(db).Definition(row.VersionID)
	if err != nil {
		return a, nil, err
	}
	tables, err := db.ExportedTables(row.VersionID, row.Node)
	if err != nil {
		return a, nil, err
	}
	if a.Inputs, err = x.datasets(tables, false); err != nil {
		return a, nil, err
	}
	a.Outputs, err = x.datasets(tables, true)
	return a, def.Node(row.Node), err
}

// datasets names a node's reads or its writes. A table that is there both with a connection and without is named once.
func (x exporter) datasets(tables []store.ExportedTable, writes bool) (datasets []openlineage.Dataset, _ error) {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t store.ExportedTable) bool { return t.Writes != writes })
	for i, t := range tables {
		if i > 0 && t.Dataset == tables[i-1].Dataset && (t.URL == "" || t.URL == tables[i-1].URL) {
			continue
		}
		table, err := flow.ParseDataset(t.Dataset, nil)
		if err != nil {
			return nil, err
		}
		datasets = append(datasets, x.source(t.URL).Dataset(table))
	}
	return datasets, nil
}

// source returns where a connection's tables are. Those of no known connection are in Sluice's own namespace.
func (x exporter) source(connectionURL string) openlineage.Source {
	address, err := database.ParseURL(connectionURL)
	if err != nil {
		return openlineage.Source{Namespace: x.collector.Namespace}
	}
	host := func(port string) string {
		if strings.HasPrefix(address.Host, "/") { // the standard has no name for a Unix socket
			return "localhost:" + port
		}
		return address.Host
	}
	if address.Dialect == sqltext.MySQL {
		return openlineage.MySQL(host("3306"))
	}
	return openlineage.Postgres(host("5432"), address.Database)
}

func language(n *flow.Node) string {
	switch {
	case n.Kind() == flow.KindShell:
		return "BASH"
	case len(n.Connections()) > 0:
		return "SQL"
	default:
		return "NONE"
	}
}
