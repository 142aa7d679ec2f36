package store

import (
	"time"

	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/vars"
)

// Instance is one flow, in one version, for one planned time.
type Instance struct {
	ID          int64
	FlowID      int64
	VersionID   int64
	Kind        state.Kind
	PlannedTime time.Time
	BizTime     time.Time
	Bizdate     slot.Date
	Params      vars.Literals
	BackfillID  *int64
	Selection   Names
	Subscribed  bool
	WorkflowID  string
	CreatedAt   time.Time
	Progress
}

// Progress is the part of an instance that changes as it runs.
type Progress struct {
	State         state.State
	Reason        string
	Run           int
	Suspended     bool
	Released      bool
	HeldBack      string
	AbortReason   string
	Admitted      bool
	Alerted       bool
	Tickets       int
	WorkflowRunID string
	StartedAt     *time.Time
	EndedAt       *time.Time
}

// InsertInstance adds an instance, whose WorkflowID gets its id appended. It
// returns ErrNotFound if the instance is live and its slot has had one.
func (s Session) InsertInstance(i Instance) (Instance, error) {
	return s.one[Instance](`insert into instances (id, flow_id, version_id, kind, planned_time, biz_time, bizdate, params,
			backfill_id, selection, workflow_id, created_at, subscribed, state)
		select id, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10::text || id, $11, $12, 'WAIT_SCHEDULE' from nextval('instances_id_seq') id
		where not exists (select from removed_instances where flow_id = $1::integer and planned_time = $4 and kind = 'live' and kind = $3)
		on conflict (flow_id, planned_time) where kind = 'live' do nothing returning *`,
		i.FlowID, i.VersionID, i.Kind, i.PlannedTime, i.BizTime, i.Bizdate, i.Params, i.BackfillID, i.Selection, i.WorkflowID, i.CreatedAt, i.Subscribed)
}

// Instance returns an instance by id.
func (s Session) Instance(id int64) (Instance, error) {
	return s.one[Instance](`select * from instances where id = $1`, id)
}

// InstanceWithFlow returns an instance and its flow, in one round trip.
func (s Session) InstanceWithFlow(id int64) (Instance, Flow, error) {
	row, err := s.one[struct {
		Instance
		Flow Flow `db:"flow"`
	}](selectInstanceWithFlow, id)
	return row.Instance, row.Flow, err
}

var selectInstanceWithFlow = `select i.*, ` + nested[Flow]("flow") + ` from instances i, lateral (` + selectFlow + ` where f.id = i.flow_id) flow where i.id = $1`

// NodeInContext is InstanceWithFlow with one of the instance's nodes as well.
func (s Session) NodeInContext(id int64, name string) (Instance, Flow, Node, error) {
	row, err := s.one[struct {
		Instance
		Flow Flow `db:"flow"`
		Node Node `db:"node"`
	}](selectNodeInContext, id, name)
	return row.Instance, row.Flow, row.Node, err
}

var selectNodeInContext = `select i.*, ` + nested[Node]("node") + ` from (` + selectInstanceWithFlow + `) i, nodes node where node.instance_id = $1 and node.name = $2`

// InstanceDue is an instance with the earliest time at which one of its nodes is due, if any is.
type InstanceDue struct {
	Instance
	Due *time.Time
}

// InstanceDue returns an instance by id.
func (s Session) InstanceDue(id int64) (InstanceDue, error) {
	return s.one[InstanceDue](`select *, (select min(due_at) from nodes where instance_id = $1) as due from instances where id = $1`, id)
}

// LiveInstanceID returns the id of a slot's live instance.
func (s Session) LiveInstanceID(flowID int64, planned time.Time) (int64, error) {
	return s.one[int64](`select id from instances where flow_id = $1 and planned_time = $2 and kind = 'live'`, flowID, planned)
}

// SaveProgress writes an instance's progress.
func (s Session) SaveProgress(id int64, p Progress) error {
	return s.exec(`update instances set state = $2, reason = $3, run = $4, suspended = $5, abort_reason = $6, admitted = $7,
		alerted = $8, tickets = $9, workflow_run_id = $10, started_at = $11, ended_at = $12, held_back = $13, released = $14 where id = $1`,
		id, p.State, p.Reason, p.Run, p.Suspended, p.AbortReason, p.Admitted, p.Alerted, p.Tickets, p.WorkflowRunID, p.StartedAt, p.EndedAt, p.HeldBack, p.Released)
}

// Attend records a workflow run as that of an unfinished instance that has none,
// and returns it, or "" if the instance is not such. It takes the instance's locks by itself.
// "is true" keeps it off the index of all unfinished instances.
func (s Session) Attend(id int64, runID string) (string, error) {
	return s.one[string](`with attended as (
			update instances set workflow_run_id = $2 where id = $1 and workflow_run_id = '' and (ended_at is null) is true
				and (select slot_lock from (`+lockInstance+`) locks) is not null returning workflow_run_id)
		select coalesce(min(workflow_run_id), '') from attended`, id, runID)
}

// SaveVersion writes an instance's version and params.
func (s Session) SaveVersion(i *Instance) error {
	return s.exec(`update instances set version_id = $2, params = $3 where id = $1`, i.ID, i.VersionID, i.Params)
}

// CountUnfinished counts a flow's unfinished instances.
func (s Session) CountUnfinished(flowID int64) (int, error) {
	return s.one[int](`select count(*) from instances where flow_id = $1 and ended_at is null`, flowID)
}

// InstanceName is what an instance's workflow is known by.
type InstanceName struct {
	ID         int64
	WorkflowID string
	Flow       string
	Bizdate    slot.Date
	Kind       state.Kind
}

// NamesOfUnfinishedInstances returns those of all flows.
func (s Session) NamesOfUnfinishedInstances() ([]InstanceName, error) {
	return s.many[InstanceName](`select i.*, f.name as flow from flows f,
		lateral (select id, workflow_id, bizdate, kind from instances where flow_id = f.id and ended_at is null offset 0) i`)
}

// CountAdmitted counts a flow's executing instances.
func (s Session) CountAdmitted(flowID int64) (int, error) {
	return s.one[int](`select count(*) from instances where flow_id = $1 and admitted`, flowID)
}

// AdmittedInSlot returns the id of the instance, trials aside, that executes in a slot, or nil.
func (s Session) AdmittedInSlot(flowID int64, planned time.Time) (*int64, error) {
	return s.optional[int64](`select id from instances where flow_id = $1 and planned_time = $2 and admitted and kind <> 'trial'`, flowID, planned)
}

// NextQueued returns the first in line among a flow's queued instances whose
// slot is free, or nil. With a planned time it looks in that slot alone.
func (s Session) NextQueued(flowID int64, planned *time.Time) (*int64, error) {
	return s.optional[int64](`select id from instances q
		where flow_id = $1 and state = 'QUEUED' and ($2::timestamptz is null or planned_time = $2) and (kind = 'trial' or not exists (
			select from instances where flow_id = $1 and planned_time = q.planned_time and admitted and kind <> 'trial'))
		order by kind <> 'live', planned_time, id limit 1`, flowID, planned)
}

// Listener is an instance that has a node for some trigger.
type Listener struct {
	InstanceID  int64
	PlannedTime time.Time
	Unfinished  bool
	// Open says that the node has not ended.
	Open bool
}

// ListenerFilter selects the instances that an event may be meant for. With
// neither a time nor a date, it selects the unfinished ones.
type ListenerFilter struct {
	FlowID      int64
	Kind        state.Kind
	TriggerID   string
	PlannedTime time.Time
	Bizdate     slot.Date
}

// Listeners returns the matching instances: those whose node waits for an
// event, then those whose node has yet to, each newest first.
func (s Session) Listeners(l ListenerFilter) ([]Listener, error) {
	timed, dated := !l.PlannedTime.IsZero(), !l.Bizdate.IsZero()
	f := new(filter).
		and(true, `i.flow_id = ? and i.kind = ? and n.trigger_id = ? and n.trigger_id <> ''`, l.FlowID, l.Kind, l.TriggerID).
		and(timed, `i.planned_time = ?`, l.PlannedTime).
		and(dated && !timed, `i.bizdate = ?`, l.Bizdate).
		and(!dated && !timed, `i.ended_at is null`)
	return s.filtered[Listener](`select i.id as instance_id, i.planned_time, i.ended_at is null as unfinished, n.ended_at is null as open
		from instances i join nodes n on n.instance_id = i.id`, f, `n.attempt_id is null, n.ended_at is not null, i.id desc`, 1000)
}

// InstanceView is an instance with what a list shows of it.
type InstanceView struct {
	Instance
	Flow     string
	Version  int
	Timezone string
}

const selectInstanceView = `select i.*, f.name as flow, v.number as version, v.timezone
	from instances i join flows f on f.id = i.flow_id join versions v on v.id = i.version_id`

// InstanceView returns one instance.
func (s Session) InstanceView(id int64) (InstanceView, error) {
	return s.one[InstanceView](selectInstanceView+` where i.id = $1`, id)
}
