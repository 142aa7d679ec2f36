package store

import "time"

// recentRuns is how many runs make what is usual.
const recentRuns = 10

// UsualDurations returns the median time that each node took in a flow's recent instances. A skipped node took none.
func (s Session) UsualDurations(flowID int64) (map[string]time.Duration, error) {
	rows, err := s.many[struct {
		Name  string
		Takes time.Duration
	}](`select name, (1e9 * percentile_cont(0.5) within group (order by coalesce(extract(epoch from n.ended_at - n.started_at), 0)))::bigint as takes
		from (select id from instances where flow_id = $1 and kind in ('live', 'backfill') and ended_at is not null
			and exists (select from nodes where instance_id = id and state = 'SUCCESS') order by id desc limit $2) recent
		join nodes n on n.instance_id = recent.id where n.state in ('SUCCESS', 'SKIPPED') and not excluded group by name`, flowID, recentRuns)
	usual := make(map[string]time.Duration, len(rows))
	for _, row := range rows {
		usual[row.Name] = row.Takes
	}
	return usual, err
}

// UsualArrival returns the median time from a slot's planned time to a trigger's first SUCCESS, over
// its recent slots, or nil if it has had none. "is true" keeps it off the flow's index, which is not in order of slot.
func (s Session) UsualArrival(flowID int64, triggerID string) (*time.Duration, error) {
	return s.one[*time.Duration](`select (1e9 * percentile_cont(0.5) within group (order by extract(epoch from received_at - planned_time)))::bigint
		from (select planned_time, min(received_at) as received_at from events
			where trigger_id = $2 and mode = 'live' and seq > 0 and (flow_id = $1) is true and status = 'SUCCESS' and state in ('pending', 'consumed')
			group by planned_time order by planned_time desc limit $3) recent`, flowID, triggerID, recentRuns)
}

// DoneAsOf returns when a slot had succeeded, if at a time its latest whole run had; else nil.
func (s Session) DoneAsOf(flowID int64, planned, at time.Time) (*time.Time, error) {
	return s.optional[time.Time](`select ended_at from (select r.state, r.ended_at from instances i join runs r on r.instance_id = i.id
			where flow_id = $1 and planned_time = $2 and kind <> 'trial' and selection is null and r.created_at <= $3
			order by r.created_at desc, i.id desc, r.run desc limit 1) latest
		where state = 'SUCCESS' and ended_at <= $3`, flowID, planned, at)
}

// Holders returns a flow's executing instances, oldest first.
func (s Session) Holders(flowID int64) ([]Instance, error) {
	return s.many[Instance](`select * from instances where flow_id = $1 and admitted order by id`, flowID)
}
