package lineage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/sqltext"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/vars"
)

// maxWarnings is as many as anyone reads.
const maxWarnings = 100

// twoTimes differ in every field, so a variable that is the same at both is the same at all.
var twoTimes = [2]time.Time{time.Date(2001, 2, 3, 4, 5, 6, 7e6, time.UTC), time.Date(2112, 11, 24, 19, 38, 47, 56e6, time.UTC)}

// analysis is what a definition's nodes read and write, declared or parsed.
type analysis struct {
	naming
	def      *flow.Definition
	uses     []store.NodeAccess // in the order of the file, each once
	seen     map[store.NodeAccess]bool
	warnings []client.Warning
}

// Publish enters a flow's newest version in the catalog, so that its nodes need no parsing when they end.
func Publish(s store.Session, flowID, versionID int64, def *flow.Definition) error {
	a, err := analyze(s, def)
	if err != nil {
		return err
	}
	return s.InsertVersionUses(flowID, versionID, a.uses)
}

// Warnings lists the statements of a definition whose tables are not all known.
func Warnings(s store.Session, def *flow.Definition) ([]client.Warning, error) {
	a, err := analyze(s, def)
	return a.warnings, err
}

func analyze(s store.Session, def *flow.Definition) (*analysis, error) {
	names, err := readNaming(s)
	a := &analysis{naming: names, def: def, seen: map[store.NodeAccess]bool{}}
	if err != nil {
		return a, err
	}
	for _, n := range def.Nodes {
		a.parsed(n)
		if err := errors.Join(a.declared(n, "reads", n.Reads), a.declared(n, "writes", n.Writes)); err != nil {
			return a, err
		}
	}
	return a, nil
}

func (a *analysis) declared(n *flow.Node, field string, names []string) error {
	for _, name := range names {
		dataset, err := flow.ParseDataset(name, a.origins)
		if err != nil {
			return err
		}
		a.add(n, field, dataset, field == "writes")
	}
	return nil
}

// parsed follows each session that a node has with a database.
func (a *analysis) parsed(n *flow.Node) {
	switch {
	case n.SQL != nil:
		a.session(n, n.SQL.Connection, "sql.script", n.SQL.Script, "")
	case n.Check != nil:
		a.session(n, n.Check.Connection, "check.query", n.Check.Query, "")
	case n.Transfer != nil:
		from, to := n.Transfer.From, n.Transfer.To
		a.session(n, from.Connection, "transfer.from.query", from.Query, "")
		a.session(n, to.Connection, "transfer.to.before", to.Before, to.Table)
	}
}

// session follows a script, and then the load of a table if one is named.
func (a *analysis) session(n *flow.Node, connection, field string, script flow.Script, loaded string) {
	origin := a.origins[connection]
	origin.Dialect = cmp.Or(origin.Dialect, sqltext.Postgres) // a draft may name a connection that is not there yet
	origin.Constant = func(name string) (vars.Value, bool) { return a.constant(n, name) }
	tracer := sqltext.NewTracer(origin)
	a.warn(n, field, tracer.Script(string(script))...)
	if loaded != "" {
		a.warn(n, "transfer.to.table", tracer.Load(loaded)...)
	}
	reads := tracer.Reads()
	for i, t := range slices.Concat(reads, tracer.Writes()) {
		a.add(n, field, flow.Dataset{Connection: connection, Schema: t.Schema, Table: t.Name}, i >= len(reads))
	}
}

// constant returns the value of a variable that is the same in every run of a node.
func (a *analysis) constant(n *flow.Node, name string) (vars.Value, bool) {
	if name == "flow" || name == "node" {
		return vars.Builtins{Flow: a.def.Name, Node: n.Name}.Set()[name], true
	}
	v, ok := n.Vars[name]
	if !ok {
		v, ok = a.def.Vars[name]
	}
	value := v.Value(twoTimes[0])
	return value, ok && value == v.Value(twoTimes[1])
}

func (a *analysis) add(n *flow.Node, field string, d flow.Dataset, writes bool) {
	use := store.NodeAccess{Node: n.Name, Access: accessTo(d, writes)}
	if !fits(use.Node, use.Connection, use.Dataset) {
		a.warn(n, field, sqltext.Problem{Line: 1, Message: fmt.Sprintf("the catalog cannot hold the name %.40q", use.Dataset), Hint: "no database allows such a name"})
	} else if !a.seen[use] {
		a.seen[use], a.uses = true, append(a.uses, use)
	}
}

func (a *analysis) warn(n *flow.Node, field string, problems ...sqltext.Problem) {
	for _, p := range problems[:min(len(problems), maxWarnings-len(a.warnings))] {
		a.warnings = append(a.warnings, client.Warning{Node: n.Name, Field: field, Line: p.Line, Message: p.Message + " (" + p.Hint + ")"})
	}
}
