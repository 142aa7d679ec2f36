package store

import (
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/sluice/sluice/internal/slot"
)

// The catalog is three tables: version_uses says what published nodes do,
// dataset_uses what nodes have done, and outside_uses what other systems report.

// Access is a reading or a writing of a dataset.
type Access struct {
	// Dataset is schema.table.
	Dataset    string
	Connection string
	Writes     bool
	// Reported says that a job in another system has spelled the name, as its database does.
	Reported bool
}

// Folded is the dataset's name with no case and no quotes. The catalog is searched by it, so
// an answer may hold other spellings, and its reader tells which of them are the same table.
func (a Access) Folded() string { return strings.ToLower(strings.ReplaceAll(a.Dataset, `"`, "")) }

// NodeAccess is an access that a node makes.
type NodeAccess struct {
	Node string
	Access
}

// InsertVersionUses notes what the nodes of a flow's newest version read and write.
func (s Session) InsertVersionUses(flowID, versionID int64, uses []NodeAccess) error {
	var nodes, datasets, connections Names
	var writes pq.BoolArray
	for _, u := range uses {
		nodes, datasets = append(nodes, u.Node), append(datasets, u.Dataset)
		connections, writes = append(connections, u.Connection), append(writes, u.Writes)
	}
	return s.exec(`with older as (update version_uses set newest = false where flow_id = $1 and newest)
		insert into version_uses (flow_id, version_id, node, dataset, connection, writes, folded)
		select $1, $2, * from unnest($3::text[], $4::text[], $5::text[], $6::boolean[], $7::text[])`,
		flowID, versionID, nodes, datasets, connections, writes, column(uses, NodeAccess.Folded))
}

// RecordAccesses notes that a node of an instance has made the accesses of its
// version. The bizdate never goes back, so a backfill of old days keeps it.
func (s Session) RecordAccesses(i *Instance, node string, now time.Time) error {
	return s.exec(`insert into dataset_uses as d (dataset, connection, writes, folded, flow_id, node, instance_id, bizdate, at)
		select dataset, connection, writes, folded, flow_id, node, $3, $4, $5 from version_uses where version_id = $1 and node = $2 order by 1, 2, 3
		on conflict (dataset, connection, flow_id, node, writes) do update set at = greatest(d.at, $5),
			bizdate = greatest(d.bizdate, $4), instance_id = case when $4 >= d.bizdate then $3 else d.instance_id end`,
		i.VersionID, node, i.ID, i.Bizdate, now)
}

// RecordOutsideAccesses notes accesses by a job in another system, unless later ones are known.
func (s Session) RecordOutsideAccesses(accesses []Access, namespace, job string, at time.Time) error {
	var datasets, connections Names
	var writes pq.BoolArray
	for _, a := range accesses {
		datasets, connections, writes = append(datasets, a.Dataset), append(connections, a.Connection), append(writes, a.Writes)
	}
	return s.exec(`insert into outside_uses as o (dataset, connection, writes, folded, namespace, job, at)
		select distinct *, $4::text, $5::text, $6::timestamptz from unnest($1::text[], $2::text[], $3::boolean[], $7::text[]) order by 1, 2, 3
		on conflict (dataset, connection, namespace, job, writes) do update set at = $6 where o.at < $6`,
		datasets, connections, writes, namespace, job, at, column(accesses, Access.Folded))
}

// Actor is a flow's node, or else an outside job.
type Actor struct {
	FlowID                     int64
	Flow, Node, Namespace, Job string
}

// ActorAccess is an access, and who makes it.
type ActorAccess struct {
	Actor
	Access
}

// DatasetUse is an access that has been recorded, and the last time that it was.
type DatasetUse struct {
	ActorAccess
	InstanceID int64
	Bizdate    slot.Date
	At         time.Time
}

// The lateral subqueries with "offset 0" keep a prepared plan on the indexes,
// however small the tables were when it was made. The select around the names
// hides their number, or a long list would have the plan compiled at every call.
const (
	nodeActor     = `u.flow_id, f.name as flow, u.node, '' as namespace, '' as job, u.dataset, u.connection, u.writes, false as reported`
	outsideActor  = `0, '', '', u.namespace, u.job, u.dataset, u.connection, u.writes, true`
	flowOfUse     = `, lateral (select name, version_id from flows where id = u.flow_id offset 0) f`
	eachDataset   = ` from unnest((select $1::text[])) wanted (name), lateral (select * from `
	ofThatDataset = ` folded = wanted.name and writes = any($2) offset 0) u`
)

// RecordedUses returns the recorded accesses of the given kinds (true for writing) to datasets with some folded names, latest first.
func (s Session) RecordedUses(datasets []string, writes ...bool) ([]DatasetUse, error) {
	return s.many[DatasetUse](`select `+nodeActor+`, u.instance_id, u.bizdate, u.at`+eachDataset+`dataset_uses where`+ofThatDataset+flowOfUse+`
		union all select `+outsideActor+`, 0, null, u.at`+eachDataset+`outside_uses where`+ofThatDataset+`
		order by at desc, flow, node`, Names(datasets), pq.BoolArray(writes))
}

// RecordedWrites is RecordedUses for writes, in no order, and without who made them.
func (s Session) RecordedWrites(datasets []string) ([]DatasetUse, error) {
	return s.many[DatasetUse](`select dataset, connection, writes, false as reported, bizdate, at`+eachDataset+`dataset_uses where`+ofThatDataset+`
		union all select dataset, connection, writes, true, null, at`+eachDataset+`outside_uses where`+ofThatDataset, Names(datasets), pq.BoolArray{true})
}

// CurrentUses is RecordedUses for what the published versions do, run or not, and the outside jobs.
func (s Session) CurrentUses(datasets []string, writes ...bool) ([]ActorAccess, error) {
	return s.many[ActorAccess](`select `+nodeActor+eachDataset+`version_uses where newest and`+ofThatDataset+flowOfUse+` where f.version_id = u.version_id
		union all select `+outsideActor+eachDataset+`outside_uses where`+ofThatDataset+`
		order by flow, node, namespace, job, dataset, connection`, Names(datasets), pq.BoolArray(writes))
}

// CurrentUsesBy returns what published nodes and outside jobs write, or else read.
func (s Session) CurrentUsesBy(actors []Actor, writes bool) ([]ActorAccess, error) {
	var flowIDs pq.Int64Array
	var nodes, namespaces, jobs Names
	for _, a := range actors {
		if a.Job == "" {
			flowIDs, nodes = append(flowIDs, a.FlowID), append(nodes, a.Node)
		} else {
			namespaces, jobs = append(namespaces, a.Namespace), append(jobs, a.Job)
		}
	}
	return s.many[ActorAccess](`select `+nodeActor+` from unnest($1::integer[], $2::text[]) a (flow_id, node),
			lateral (select name, version_id from flows where id = a.flow_id offset 0) f,
			lateral (select * from version_uses where version_id = f.version_id and node = a.node and writes = $5 offset 0) u
		union all select `+outsideActor+` from unnest($3::text[], $4::text[]) a (namespace, job),
			lateral (select * from outside_uses where namespace = a.namespace and job = a.job and writes = $5 offset 0) u`,
		flowIDs, nodes, namespaces, jobs, writes)
}

// DatasetNames lists the datasets whose name contains search, in any case.
func (s Session) DatasetNames(search string, p Page[string]) ([]string, error) {
	return s.byName[string](`select distinct dataset from (select dataset from dataset_uses union all select dataset from outside_uses
			union all select dataset from version_uses u join flows f on f.version_id = u.version_id where newest) uses`,
		new(filter).and(search != "", `strpos(lower(dataset), lower(?)) > 0`, search), `dataset`, p)
}
