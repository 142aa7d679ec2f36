package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lib/pq"

	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/vars"
)

// Stream identifies the events of one trigger for one slot, which are numbered and consumed in order.
type Stream struct {
	FlowID      int64
	TriggerID   string
	Mode        state.Kind
	PlannedTime time.Time
}

// Event is a report from an outside system.
type Event struct {
	Stream
	ID         int64
	Bizdate    slot.Date
	Timezone   string
	Seq        int
	Status     state.State
	Message    string
	Outputs    vars.Literals
	EventID    string
	Sender     string
	State      state.EventState
	Refusal    string
	InstanceID *int64
	Attempt    int
	ReceivedAt time.Time
	ExpiresAt  time.Time
}

const inStream = `trigger_id = $1 and mode = $2 and planned_time = $3`

func (k Stream) args(more ...any) []any {
	return append([]any{k.TriggerID, k.Mode, k.PlannedTime}, more...)
}

// expired holds for a pending event e that is past its time, unless a node
// that still needs it has needed it since before then.
func expired(now string) string {
	return `(e.state = 'pending' and e.expires_at <= ` + now + ` and not exists (
		select from instances i join nodes n on n.instance_id = i.id
		where i.flow_id = e.flow_id and i.planned_time = e.planned_time and i.kind = e.mode
			and n.trigger_id = e.trigger_id and n.trigger_id <> '' and n.ended_at is null and n.opened_at < e.expires_at))`
}

// selectEvents reads events with the state that they have at a time.
func selectEvents(now string) string {
	return `select e.id, e.flow_id, e.trigger_id, e.mode, e.planned_time, e.bizdate, e.timezone, coalesce(e.seq, 0) as seq, e.status, e.message, e.outputs,
		e.event_id, e.sender, e.refusal, e.instance_id, e.attempt, e.received_at, e.expires_at,
		case when ` + expired(now) + ` then 'expired' else e.state end as state from events e`
}

func lastSeq(triggerID, mode, planned string) string {
	stream := fmt.Sprintf(`trigger_id = %s and mode = %s and planned_time = %s`, triggerID, mode, planned)
	return `greatest((select seq from events where ` + stream + ` and seq > 0 order by seq desc limit 1), (select seq from spent_seqs where ` + stream + `), 0)`
}

func idBySenderID(triggerID, mode, planned, eventID string) string {
	return fmt.Sprintf(`(select id from events where trigger_id = %s and mode = %s and planned_time = %s and event_id = %s
		and event_id <> '' and state <> 'refused')`, triggerID, mode, planned, eventID)
}

// Event returns an event by id.
func (s Session) Event(id int64, now time.Time) (Event, error) {
	return s.one[Event](selectEvents("$2")+` where e.id = $1`, id, now)
}

// EventBySenderID returns the event of a stream that its sender gave this id, or nil.
func (s Session) EventBySenderID(k Stream, eventID string, now time.Time) (*Event, error) {
	return s.optional[Event](selectEvents("$5")+` where e.id = `+idBySenderID("$1", "$2", "$3", "$4"), k.args(eventID, now)...)
}

// LastSeq returns the number of a stream's last event, deleted or not, or zero.
func (s Session) LastSeq(k Stream) (int, error) {
	return s.one[int](`select `+lastSeq("$1", "$2", "$3"), k.args()...)
}

// CountPending counts a stream's pending events.
func (s Session) CountPending(k Stream, now time.Time) (int, error) {
	return s.one[int](`select count(*) from events e where `+inStream+` and state = 'pending' and not `+expired("$4"), k.args(now)...)
}

// ConsumeEvents gives a node's attempt up to limit of its stream's pending
// events, in order, stopping after the first terminal one. An event that had
// expired when the node was opened is passed over.
func (s Session) ConsumeEvents(k Stream, n *Node, limit int) ([]Event, error) {
	events, err := s.many[Event](`with next as (
			select id, seq, status from events where `+inStream+` and flow_id = $4 and state = 'pending' and expires_at > $5 order by seq limit $6)
		update events set state = 'consumed', instance_id = $7, attempt = $8
		where id = any(array(select id from next where seq <= coalesce((select min(seq) from next where status <> 'RUNNING'), seq)))
		returning *`, k.args(k.FlowID, n.OpenedAt, limit, n.InstanceID, n.Attempt)...)
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, err
}

// LeftoverStatuses returns the terminal statuses among a stream's unexpired pending events.
func (s Session) LeftoverStatuses(k Stream, now time.Time) ([]state.State, error) {
	return s.many[state.State](`select wanted from unnest('{SUCCESS,FAIL}'::text[]) wanted where exists (
		select from events where `+inStream+` and flow_id = $4 and state = 'pending' and status = wanted and expires_at > $5)`, k.args(k.FlowID, now)...)
}

// PendingEventsOf returns the first terminal events that are pending for an instance's triggers.
func (s Session) PendingEventsOf(i *Instance, triggerIDs []string, now time.Time) ([]Event, error) {
	return s.many[Event](selectEvents("$5")+` where trigger_id = any($1) and mode = $2 and planned_time = $3 and flow_id = $4
		and state = 'pending' and status <> 'RUNNING' and not `+expired("$5")+` order by id limit 100`,
		Names(triggerIDs), i.Kind, i.PlannedTime, i.FlowID, now)
}

// RevokeEvent withdraws a pending event.
func (s Session) RevokeEvent(id int64) error {
	return s.execOne(`update events set state = 'revoked' where id = $1 and state = 'pending'`, id)
}

// StrayEvents returns a trigger's pending live events that a sender gave this id, outside some slots.
func (s Session) StrayEvents(triggerID, sender, eventID string, slots []time.Time, now time.Time) ([]Event, error) {
	return s.many[Event](selectEvents("$5")+` where trigger_id = $1 and mode = 'live' and state = 'pending' and sender = $2 and event_id = $3
		and planned_time <> all($4::timestamptz[])`, triggerID, sender, eventID, pq.Array(slots), now)
}

// EarlyStream is a stream with pending events.
type EarlyStream struct {
	Stream
	Bizdate slot.Date
}

// EarlyStreams returns those of a flow's triggers' live streams that have pending events and no instance.
func (s Session) EarlyStreams(flowID int64, triggerIDs []string, now time.Time) ([]EarlyStream, error) {
	return s.many[EarlyStream](`select distinct flow_id, trigger_id, mode, planned_time, bizdate from events e
		where trigger_id = any($3) and flow_id = $1 and state = 'pending' and mode = 'live' and expires_at > $2 and not exists (
			select from instances where flow_id = $1 and planned_time = e.planned_time and kind = 'live')
		order by planned_time`, flowID, now, Names(triggerIDs))
}

// MoveEvents moves a stream's pending events to the end of another slot's
// stream, and lengthens their life by as much as that slot is later.
func (s Session) MoveEvents(k EarlyStream, to slot.Slot, now time.Time) error {
	return s.exec(`update events e set planned_time = $4, expires_at = expires_at + greatest($4 - planned_time, interval '0'),
			seq = seq + `+lastSeq("$1", "$2", "$4")+`
		where `+inStream+` and bizdate = $5 and state = 'pending' and expires_at > $6 and `+idBySenderID("$1", "$2", "$4", "e.event_id")+` is null`,
		k.args(to.PlannedTime, k.Bizdate, now)...)
}

// DeleteExpiredEvents deletes up to limit of the events that had expired by a time, and says how many.
func (s Session) DeleteExpiredEvents(by time.Time, limit int) (int, error) {
	return s.one[int](`with gone as (
			delete from events where id = any((
				array(select id from events e where attempt = 0 and `+expired("$1")+` order by expires_at limit $2 for update skip locked) ||
				array(select id from events where seq is null and expires_at <= $1 order by expires_at limit $2 for update skip locked))[:$2])
			returning 1)
		select count(*) from gone`, by, limit)
}
