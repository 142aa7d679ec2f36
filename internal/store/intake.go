package store

import (
	"time"

	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/vars"
)

// The queries here do for a whole batch of events, of any triggers, in one round trip each.

// StampedFlow is a flow with a text that changes whenever any of it does.
type StampedFlow struct {
	Flow
	Stamp string
}

// A row's xmin is the transaction that last wrote it.
const flowStamp = `f.xmin::text || ' ' || u.xmin::text`

// StampedFlow returns a flow by id.
func (s Session) StampedFlow(id int64) (StampedFlow, error) {
	return s.one[StampedFlow](`select `+flowColumns+`, `+flowStamp+` as stamp from flows f join users u on u.id = f.owner_id where f.id = $1`, id)
}

// Arrival is some events on their way into one live stream.
type Arrival struct {
	Stream
	EventIDs []string
	// Bizdate is set if a sender has named the slot by that alone.
	Bizdate slot.Date
	// Alone says that its flow is to be held alone.
	Alone bool
}

// LockArrivals holds the flow and then the slot of each arrival, in order, and says for
// each whether it does. Unless it may wait, it passes over those that are not free.
func (s Session) LockArrivals(all []Arrival, wait bool) ([]bool, error) {
	query := tryArrivals
	if wait {
		query = lockArrivals
	}
	return s.many[bool](query, column(all, func(a Arrival) int64 { return a.FlowID }),
		column(all, func(a Arrival) time.Time { return a.PlannedTime }), column(all, func(a Arrival) bool { return a.Alone }))
}

var (
	ofArrivals   = ` from ` + rowsOf("t", "flow_id integer", "planned_time timestamptz", "alone boolean") + ` order by n`
	lockArrivals = `select case when alone then pg_advisory_xact_lock(1, flow_id) is not null
		when pg_advisory_xact_lock_shared(1, flow_id) is not null then pg_advisory_xact_lock(` + slotKey + `) is not null end` + ofArrivals
	tryArrivals = `select case when alone then pg_try_advisory_xact_lock(1, flow_id)
		when pg_try_advisory_xact_lock_shared(1, flow_id) then pg_try_advisory_xact_lock(` + slotKey + `) else false end` + ofArrivals
)

// Prospect is what an arrival finds.
type Prospect struct {
	// Stamp is its flow's, and empty if that has been deleted.
	Stamp   string
	LastSeq int
	// Unseen are those of its event ids that the stream does not have.
	Unseen Names
	// InstanceID is the slot's live instance, or zero.
	InstanceID int64
	// Rivalled says that its bizdate has a live instance in another slot.
	Rivalled bool
}

// Prospects returns one for each arrival, in order.
func (s Session) Prospects(all []Arrival) ([]Prospect, error) {
	eventIDs, ends := Names{}, make([]int64, len(all))
	for i, a := range all {
		eventIDs = append(eventIDs, a.EventIDs...)
		ends[i] = int64(len(eventIDs))
	}
	return s.many[Prospect](selectProspects,
		column(all, func(a Arrival) string { return a.TriggerID }), column(all, func(a Arrival) time.Time { return a.PlannedTime }),
		column(all, func(a Arrival) int64 { return a.FlowID }), column(all, func(a Arrival) slot.Date { return a.Bizdate }),
		column(all, func(a Arrival) int64 { return int64(len(a.EventIDs)) }), ends, eventIDs)
}

// The event ids of all arrivals are one array, of which each has a slice.
var selectProspects = `select ` + lastSeq(`t.trigger_id`, `'live'`, `t.planned_time`) + ` as last_seq,
		coalesce((select ` + flowStamp + ` from flows f join users u on u.id = f.owner_id where f.id = t.flow_id), '') as stamp,
		array(select given from unnest(($7::text[])[t.last_id - t.ids + 1 : t.last_id]) given
			where ` + idBySenderID(`t.trigger_id`, `'live'`, `t.planned_time`, `given`) + ` is null) as unseen,
		coalesce((select id from instances where flow_id = t.flow_id and planned_time = t.planned_time and kind = 'live'), 0) as instance_id,
		t.bizdate is not null and (select bool_or(kind = 'live' and planned_time <> t.planned_time) from instances
			where flow_id = t.flow_id and bizdate = t.bizdate) is true as rivalled
	from ` + rowsOf("t", "trigger_id text", "planned_time timestamptz", "flow_id integer", "bizdate date", "ids integer", "last_id integer") + ` order by n`

// Addressee is an instance with its node for some trigger.
type Addressee struct {
	Instance
	Node Node `db:"node"`
}

// Addressees takes the ids of instances with a trigger id for each, and returns those that have such a node.
func (s Session) Addressees(instanceIDs []int64, triggerIDs []string) ([]Addressee, error) {
	return s.many[Addressee](selectAddressees, instanceIDs, triggerIDs)
}

var selectAddressees = `select i.*, ` + nested[Node]("node") + ` from ` + rowsOf("t", "id bigint", "trigger_id text") + `,
	lateral (select * from instances where id = t.id offset 0) i,
	lateral (select * from nodes where instance_id = t.id and trigger_id = t.trigger_id and trigger_id <> '' offset 0) node`

// InsertEvents stores events, and gives them their ids.
func (s Session) InsertEvents(events []*Event) error {
	ids, err := s.many[int64](insertEvents,
		column(events, func(e *Event) string { return e.TriggerID }),
		column(events, func(e *Event) string { return string(e.Mode) }),
		column(events, func(e *Event) time.Time { return e.PlannedTime }),
		column(events, func(e *Event) int64 { return e.FlowID }),
		column(events, func(e *Event) slot.Date { return e.Bizdate }),
		column(events, func(e *Event) string { return e.Timezone }),
		column(events, func(e *Event) int64 { return int64(e.Seq) }),
		column(events, func(e *Event) string { return string(e.Status) }),
		column(events, func(e *Event) string { return e.Message }),
		column(events, func(e *Event) vars.Literals { return e.Outputs }),
		column(events, func(e *Event) string { return e.EventID }),
		column(events, func(e *Event) string { return e.Sender }),
		column(events, func(e *Event) string { return string(e.State) }),
		column(events, func(e *Event) *int64 { return e.InstanceID }),
		column(events, func(e *Event) int64 { return int64(e.Attempt) }),
		column(events, func(e *Event) time.Time { return e.ReceivedAt }),
		column(events, func(e *Event) time.Time { return e.ExpiresAt }))
	for i, id := range ids {
		events[i].ID = id
	}
	return err
}

const eventColumns = `trigger_id, mode, planned_time, flow_id, bizdate, timezone, seq, status, message, outputs,
	event_id, sender, state, instance_id, attempt, received_at, expires_at`

var insertEvents = `insert into events (` + eventColumns + `) select ` + eventColumns + ` from ` + rowsOf("t",
	"trigger_id text", "mode text", "planned_time timestamptz", "flow_id integer", "bizdate date", "timezone text", "seq integer",
	"status text", "message text", "outputs jsonb", "event_id text", "sender text", "state text", "instance_id bigint",
	"attempt integer", "received_at timestamptz", "expires_at timestamptz") + ` order by n returning id`
