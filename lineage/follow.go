package lineage

import (
	"slices"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/store"
)

// maxSteps is the most nodes and jobs that an answer holds in one direction.
const maxSteps = 5000

// Follow returns what feeds a table and what it feeds, by the published versions and the outside jobs.
func Follow(s store.Session, name string, q client.LineageQuery) (client.Lineage, error) {
	root, names, err := ask(s, name)
	if err != nil {
		return client.Lineage{}, err
	}
	up, down := names.newWalk(s, root, client.Up), names.newWalk(s, root, client.Down)
	for _, w := range []*walk{up, down} {
		if q.Direction == "" || q.Direction == w.direction {
			if err := w.run(q.Depth); err != nil {
				return client.Lineage{}, err
			}
		}
	}
	l := client.Lineage{Dataset: nameOf(root), Upstream: up.steps, Downstream: down.steps, Truncated: up.truncated || down.truncated}
	if len(l.Upstream)+len(l.Downstream) == 0 {
		if err := names.checkKnown(s, root); err != nil {
			return l, err
		}
	}
	l.Freshness, err = names.freshnessOf(s, slices.Concat(up.tables, down.tables))
	return l, err
}

func (n naming) checkKnown(s store.Session, table store.Access) error {
	e, err := n.readEntries(s, []store.Access{table}, true, false)
	if d := e.describe(table); err == nil && len(d.Writers)+len(d.Readers)+len(d.ExpectedWriters)+len(d.ExpectedReaders) == 0 {
		return fault.NotFound.Errorf("the catalog has no dataset %s: `sluice dataset list --search TEXT` finds those that it has", d.Name)
	}
	return err
}

func (n naming) freshnessOf(s store.Session, tables []store.Access) (map[string]client.Freshness, error) {
	writes, err := s.RecordedWrites(foldedNames(tables))
	e := entries{naming: n, recorded: groupBy(writes, store.DatasetUse.Folded)}
	all := map[string]client.Freshness{}
	for _, table := range tables {
		if f := e.freshness(table); !f.WrittenAt.IsZero() {
			all[nameOf(table)] = f
		}
	}
	return all, err
}

// walk goes from tables to actors to tables, a whole level at a time, and visits each once.
type walk struct {
	naming
	db        store.Session
	direction client.Direction

	tables    []store.Access // in the order that they were reached
	reached   map[string]bool
	steps     []client.LineageStep
	stepOf    map[store.Actor]int
	truncated bool
}

func (n naming) newWalk(s store.Session, root store.Access, direction client.Direction) *walk {
	return &walk{
		naming: n, db: s, direction: direction, tables: []store.Access{root}, reached: map[string]bool{nameOf(root): true},
		steps: []client.LineageStep{}, stepOf: map[store.Actor]int{},
	}
}

func (w *walk) run(maxDepth int) error {
	for depth, done := 1, 0; done < len(w.tables) && !w.truncated && (maxDepth == 0 || depth <= maxDepth); depth++ {
		level := w.tables[done:]
		done = len(w.tables)
		actors, err := w.enter(level, depth)
		if err != nil {
			return err
		}
		if err := w.leave(actors); err != nil {
			return err
		}
	}
	return nil
}

// sides returns a step's tables that face the root, and those that lead on.
func (w *walk) sides(a store.Actor) (near, far *[]string) {
	step := &w.steps[w.stepOf[a]]
	if w.direction == client.Up {
		return &step.Writes, &step.Reads
	}
	return &step.Reads, &step.Writes
}

// enter finds the actors next to some tables, and returns those that are new.
func (w *walk) enter(level []store.Access, depth int) (actors []store.Actor, err error) {
	uses, err := w.db.CurrentUses(foldedNames(level), w.direction == client.Up)
	tables := groupBy(level, store.Access.Folded)
	for _, u := range uses {
		for _, table := range tables[u.Folded()] {
			if !w.meets(u.Access, table) {
				continue
			}
			if _, known := w.stepOf[u.Actor]; !known {
				if w.truncated = len(w.steps) == maxSteps; w.truncated {
					return actors, nil
				}
				w.stepOf[u.Actor], actors = len(w.steps), append(actors, u.Actor)
				w.steps = append(w.steps, client.LineageStep{Flow: u.Flow, Node: u.Node, Namespace: u.Namespace, Job: u.Job, Depth: depth})
			}
			if near, _ := w.sides(u.Actor); !slices.Contains(*near, nameOf(table)) {
				*near = append(*near, nameOf(table))
			}
		}
	}
	return actors, err
}

// leave finds the tables on the other side of some actors.
func (w *walk) leave(actors []store.Actor) error {
	uses, err := w.db.CurrentUsesBy(actors, w.direction == client.Down)
	for _, u := range uses {
		table := u.Access
		if w.meets(table, w.tables[0]) && w.tables[0].Connection == "" {
			table = w.tables[0]
		}
		name := nameOf(table)
		_, far := w.sides(u.Actor)
		*far = append(*far, name)
		if !w.reached[name] {
			w.reached[name], w.tables = true, append(w.tables, table)
		}
	}
	for _, a := range actors {
		_, far := w.sides(a)
		slices.Sort(*far)
		*far = slices.Compact(*far)
	}
	return err
}
