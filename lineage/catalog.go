// Package lineage keeps the catalog: which nodes and outside jobs read and
// write which tables, when they last did, and for which bizdate. From that it
// tells what lies above and below a table, and what a draft should wait for.
// It reads the store and writes the catalog's tables, and checks no rights.
package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
)

// Record notes the reads and writes of a node that has just succeeded.
func Record(s store.Session, i *store.Instance, n *flow.Node, now time.Time) error {
	if len(n.Reads)+len(n.Writes)+len(n.Connections()) == 0 {
		return nil
	}
	return s.RecordAccesses(i, n.Name, now)
}

// Dataset returns the writers and readers of a table that has been used. A
// name without a connection stands for that table on any connection.
func Dataset(s store.Session, name string) (client.Dataset, error) {
	wanted, names, err := ask(s, name)
	if err != nil {
		return client.Dataset{}, err
	}
	e, err := names.readEntries(s, []store.Access{wanted}, true, false)
	if err != nil {
		return client.Dataset{}, err
	}
	d := e.describe(wanted)
	switch {
	case len(d.Writers)+len(d.Readers) > 0:
		return d, nil
	case len(d.ExpectedWriters)+len(d.ExpectedReaders) > 0:
		return d, fault.NotFound.Errorf("no node has read or written %s yet, trials aside: `sluice lineage` shows the published nodes that will", d.Name)
	}
	return d, fault.NotFound.Errorf("no node has read or written %s yet; trials do not count", d.Name)
}

// Search lists the tables whose name contains some text.
func Search(s store.Session, text string, p store.Page[string]) ([]client.Dataset, error) {
	found, err := s.DatasetNames(text, p)
	if err != nil {
		return nil, err
	}
	names, err := readNaming(s)
	if err != nil {
		return nil, err
	}
	tables := make([]store.Access, len(found))
	for i, name := range found {
		tables[i].Dataset = name
	}
	e, err := names.readEntries(s, tables, true, false)
	datasets := make([]client.Dataset, len(tables))
	for i, table := range tables {
		datasets[i] = e.describe(table)
	}
	return datasets, err
}

// entries is what the catalog holds on some tables, by their folded names.
type entries struct {
	naming
	recorded map[string][]store.DatasetUse
	current  map[string][]store.ActorAccess
}

func (n naming) readEntries(s store.Session, tables []store.Access, writes ...bool) (entries, error) {
	datasets := foldedNames(tables)
	recorded, err := s.RecordedUses(datasets, writes...)
	if err != nil {
		return entries{}, err
	}
	current, err := s.CurrentUses(datasets, writes...)
	return entries{n, groupBy(recorded, store.DatasetUse.Folded), groupBy(current, store.ActorAccess.Folded)}, err
}

func (e entries) describe(table store.Access) client.Dataset {
	d := client.Dataset{Name: nameOf(table), Freshness: e.freshness(table)}
	d.Writers, d.ExpectedWriters = e.users(table, true)
	d.Readers, d.ExpectedReaders = e.users(table, false)
	return d
}

// users returns those that have written a table, or else read it, and the published nodes that have yet to.
// Each is listed once, though it may both declare the table and name it in its SQL.
func (e entries) users(table store.Access, writes bool) (recorded, expected []client.DatasetUse) {
	matches := func(u store.ActorAccess) bool { return u.Writes == writes && e.meets(u.Access, table) }
	recorded, listed := []client.DatasetUse{}, map[store.Actor]int{}
	for _, u := range e.recorded[table.Folded()] {
		if !matches(u.ActorAccess) {
			continue
		}
		i, again := listed[u.Actor]
		if !again {
			i, listed[u.Actor] = len(recorded), len(recorded)
			recorded = append(recorded, showUse(u.ActorAccess))
			recorded[i].At, recorded[i].Retired = u.At, true
		}
		shown := &recorded[i]
		shown.Connection = cmp.Or(shown.Connection, u.Connection)
		if u.Bizdate.Compare(shown.Bizdate) > 0 {
			shown.Bizdate, shown.InstanceID = u.Bizdate, u.InstanceID
		}
	}
	current := slices.DeleteFunc(slices.Clone(e.current[table.Folded()]), func(u store.ActorAccess) bool { return !matches(u) })
	for _, u := range slices.CompactFunc(current, func(a, b store.ActorAccess) bool { return a.Actor == b.Actor }) {
		if i, ok := listed[u.Actor]; ok {
			recorded[i].Retired = false
		} else {
			expected = append(expected, showUse(u))
		}
	}
	return recorded, expected
}

func showUse(u store.ActorAccess) client.DatasetUse {
	return client.DatasetUse{Flow: u.Flow, Node: u.Node, Namespace: u.Namespace, Job: u.Job, Connection: u.Connection}
}

func (e entries) freshness(table store.Access) (f client.Freshness) {
	for _, u := range e.recorded[table.Folded()] {
		if !u.Writes || !e.meets(u.Access, table) {
			continue
		}
		if u.At.After(f.WrittenAt) {
			f.WrittenAt = u.At
		}
		if u.Bizdate.Compare(f.Bizdate) > 0 {
			f.Bizdate = u.Bizdate
		}
	}
	return f
}
