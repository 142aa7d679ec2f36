package store

import (
	"time"

	"github.com/lib/pq"

	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/vars"
)

// Node is a node of an instance. The schema explains its columns.
type Node struct {
	InstanceID int64
	Name       string
	TriggerID  string
	Excluded   bool
	RuledOut   bool
	Unmet      int
	OpenedAt   time.Time
	State      state.State
	Phase      state.Phase
	Reason     string
	Attempt    int
	AttemptID  *int64
	Failures   int
	Redo       bool
	Ticket     *int
	Pool       string
	QueuedAt   *time.Time
	Losses     int
	ParkedOn   string
	Outputs    vars.Literals
	Deadline   *time.Time
	SlowAt     *time.Time
	WakeAt     *time.Time
	DueAt      *time.Time
	StartedAt  *time.Time
	EndedAt    *time.Time
}

// Standing is the node's state as the nodes below it take it. One that is excluded stands in for what a whole run would have done.
func (n *Node) Standing() state.State {
	if n.Excluded && !n.RuledOut {
		return state.Success
	}
	return n.State
}

// standing is Node.Standing in SQL.
const standing = `case when excluded and not ruled_out then 'SUCCESS' else state end`

// InsertNodes adds nodes to an instance: pending, or skipped if they are excluded.
func (s Session) InsertNodes(instanceID int64, nodes []Node, now time.Time) error {
	return s.exec(`insert into nodes (instance_id, name, trigger_id, excluded, unmet, opened_at, state, ended_at)
		select $5, name, trigger_id, excluded, unmet, $6, case when excluded then 'SKIPPED' else 'PENDING' end, case when excluded then $6::timestamptz end
		from `+newNodes,
		Names(column(nodes, func(n Node) string { return n.Name })), Names(column(nodes, func(n Node) string { return n.TriggerID })),
		pq.BoolArray(column(nodes, func(n Node) bool { return n.Excluded })), pq.Int64Array(column(nodes, func(n Node) int64 { return int64(n.Unmet) })),
		instanceID, now)
}

var newNodes = rowsOf("given", "name text", "trigger_id text", "excluded boolean", "unmet integer")

// DeleteNodes removes an instance's nodes. Their attempts stay.
func (s Session) DeleteNodes(instanceID int64) error {
	return s.exec(`delete from nodes where instance_id = $1`, instanceID)
}

// SaveNode writes a node, apart from its count of unmet upstream.
func (s Session) SaveNode(n *Node) error {
	return s.exec(`update nodes set opened_at = $3, state = $4, phase = $5, reason = $6, attempt = $7, attempt_id = $8, failures = $9,
			redo = $10, ticket = $11, parked_on = $12, outputs = $13, deadline = $14, slow_at = $15, wake_at = $16, started_at = $17, ended_at = $18,
			pool = $19, losses = $20, queued_at = $21
		where instance_id = $1 and name = $2`,
		n.InstanceID, n.Name, n.OpenedAt, n.State, n.Phase, n.Reason, n.Attempt, n.AttemptID, n.Failures,
		n.Redo, n.Ticket, n.ParkedOn, n.Outputs, n.Deadline, n.SlowAt, n.WakeAt, n.StartedAt, n.EndedAt, n.Pool, n.Losses, n.QueuedAt)
}

// SaveUnmet writes a node's count of unmet upstream.
func (s Session) SaveUnmet(n *Node) error {
	return s.exec(`update nodes set unmet = $3 where instance_id = $1 and name = $2`, n.InstanceID, n.Name, n.Unmet)
}

// SaveRuledOut writes whether an excluded node is ruled out.
func (s Session) SaveRuledOut(n *Node) error {
	return s.exec(`update nodes set ruled_out = $3 where instance_id = $1 and name = $2`, n.InstanceID, n.Name, n.RuledOut)
}

// namedNodes is the nodes of instance $1 that $2 names, each found by its key. Most instances
// have few nodes, so a plan that is left to choose reads all of an instance's, at every step.
const namedNodes = `unnest((select $2::text[])) wanted, lateral (select ctid, * from nodes where instance_id = $1 and name = wanted offset 0) named`

// MeetUpstream counts one more upstream node as met for each of the named
// pending nodes, and returns those that wait for no other.
func (s Session) MeetUpstream(instanceID int64, names []string) ([]Node, error) {
	return s.many[Node](`with met as (
			update nodes set unmet = unmet - 1 where ctid = any(array(select ctid from `+namedNodes+` where state = 'PENDING')) returning *)
		select * from met where unmet = 0 order by name`, instanceID, Names(names))
}

// CancelPending cancels those of the named nodes that are pending.
func (s Session) CancelPending(instanceID int64, names []string, reason string, now time.Time) error {
	return s.exec(`update nodes set state = 'CANCELLED', reason = $3, ended_at = $4
		where instance_id = $1 and name = any($2) and state = 'PENDING'`, instanceID, Names(names), reason, now)
}

// Node returns one node.
func (s Session) Node(instanceID int64, name string) (Node, error) {
	return s.one[Node](`select * from nodes where instance_id = $1 and name = $2`, instanceID, name)
}

// Nodes returns all of an instance's nodes.
func (s Session) Nodes(instanceID int64) ([]Node, error) {
	return s.many[Node](`select * from nodes where instance_id = $1`, instanceID)
}

// NodeOutput is what a node has given.
type NodeOutput struct {
	Name     string
	Excluded bool
	Outputs  vars.Literals
}

// NodeOutputs returns those of the named nodes whose standing is a success.
func (s Session) NodeOutputs(instanceID int64, names []string) ([]NodeOutput, error) {
	return s.many[NodeOutput](`select name, excluded, outputs from `+namedNodes+` where `+standing+` = 'SUCCESS'`, instanceID, Names(names))
}

// StatesOf returns the standings that occur among the named nodes.
func (s Session) StatesOf(instanceID int64, names []string) ([]state.State, error) {
	return s.many[state.State](`select distinct `+standing+` from `+namedNodes, instanceID, Names(names))
}

// ActiveNodes returns the nodes that are neither pending nor ended.
func (s Session) ActiveNodes(instanceID int64) ([]Node, error) {
	return s.many[Node](`select * from nodes where instance_id = $1 and phase > 0 order by phase, name`, instanceID)
}

// Lead is the node that speaks for its instance.
type Lead struct {
	Name   string
	Phase  state.Phase
	State  state.State
	Reason string
}

// LeadNode returns the active node with the lowest phase, or nil.
func (s Session) LeadNode(instanceID int64) (*Lead, error) {
	return s.optional[Lead](`select name, phase, state, reason from nodes where instance_id = $1 and phase > 0 order by phase, name limit 1`, instanceID)
}

// FailedNode returns the node that failed first, else one that was cancelled, or nil.
func (s Session) FailedNode(instanceID int64) (*Lead, error) {
	return s.optional[Lead](`select name, phase, state, reason from nodes where instance_id = $1 and state in ('FAIL', 'CANCELLED')
		order by state desc, ended_at, name limit 1`, instanceID)
}

// DueNode returns a node whose time has come, or nil.
func (s Session) DueNode(instanceID int64, now time.Time) (*Node, error) {
	return s.optional[Node](`select * from nodes where instance_id = $1 and due_at <= $2 order by due_at limit 1`, instanceID, now)
}

// ParkedNodes returns up to limit of the nodes that wait for a connection, oldest instance first.
func (s Session) ParkedNodes(connection string, limit int) ([]Node, error) {
	return s.many[Node](`select * from nodes where parked_on = $1 and parked_on <> '' order by instance_id limit $2`, connection, limit)
}

// AwaitedConnections returns the connections that some node waits for.
func (s Session) AwaitedConnections() ([]string, error) {
	return s.many[string](`select distinct parked_on from nodes where parked_on <> ''`)
}
