package store

import "time"

// maxRunTables bounds the reads, and the writes, that are kept of one run.
const maxRunTables = 10_000

// RunKey identifies a run of an outside job, as one sender reports it.
type RunKey struct {
	UserID    int64
	Namespace string
	Job       string
	RunID     string
}

// OutsideRun is what the OpenLineage events of a run have said so far.
type OutsideRun struct {
	RunKey
	NominalEnd    *time.Time
	NominalStart  *time.Time
	FirstEvent    time.Time
	Reads, Writes Names
	// EndType is that of the last event that ended the run, or empty.
	EndType    string
	EndMessage string
	EndedAt    *time.Time
	SeenAt     time.Time
}

// MergeRun adds what one event says to its run, and returns the whole. The first nominal times stay.
func (s Session) MergeRun(r OutsideRun) (OutsideRun, error) {
	return s.one[OutsideRun](`insert into outside_runs as r (user_id, namespace, job, run_id, nominal_end, nominal_start, first_event,
			reads, writes, end_type, end_message, ended_at, seen_at)
		values ($1, $2, $3, $4, $5, $6, $7, (coalesce($8::text[], '{}'))[:$14], (coalesce($9::text[], '{}'))[:$14], $10, $11, $12, $13)
		on conflict (user_id, namespace, job, run_id) do update set
			nominal_end = coalesce(r.nominal_end, $5), nominal_start = coalesce(r.nominal_start, $6), first_event = least(r.first_event, $7),
			reads = array(select distinct unnest(r.reads || excluded.reads) order by 1 limit $14),
			writes = array(select distinct unnest(r.writes || excluded.writes) order by 1 limit $14),
			end_type = case when $10 = '' then r.end_type else $10 end, end_message = case when $10 = '' then r.end_message else $11 end,
			ended_at = coalesce($12, r.ended_at), seen_at = $13
		returning *`, r.UserID, r.Namespace, r.Job, r.RunID, r.NominalEnd, r.NominalStart, r.FirstEvent,
		r.Reads, r.Writes, r.EndType, r.EndMessage, r.EndedAt, r.SeenAt, maxRunTables)
}

// LockRun holds a run until the transaction ends, and returns it. It comes before the lock on a flow.
func (s Session) LockRun(k RunKey) (OutsideRun, error) {
	return s.one[OutsideRun](`select * from outside_runs where (user_id, namespace, job, run_id) = ($1, $2, $3, $4) for update`,
		k.UserID, k.Namespace, k.Job, k.RunID)
}

// ForgetRuns deletes up to limit of the runs that have had no event since a time.
func (s Session) ForgetRuns(since time.Time, limit int) error {
	return s.exec(`delete from outside_runs where ctid = any(array(
		select ctid from outside_runs where seen_at < $1 order by seen_at limit $2 for update skip locked))`, since, limit)
}

// JobVersion is a version that takes an outside job's runs as events.
type JobVersion struct {
	FlowID    int64
	VersionID int64
	Published bool
}

// VersionsOfJob returns the versions that name a job and are published or have
// an unfinished live instance, by flow, with the published one last.
func (s Session) VersionsOfJob(namespace, job string) ([]JobVersion, error) {
	return s.many[JobVersion](`select v.flow_id, v.id as version_id, v.id is not distinct from f.version_id as published
		from versions v join flows f on f.id = v.flow_id
		where v.uses @> array[$1::text] and (v.id = f.version_id or exists (
			select from instances i where i.flow_id = f.id and i.ended_at is null and i.version_id = v.id and i.kind = 'live'))
		order by v.flow_id, published, v.id`, UseOfJob(namespace, job))
}

// UnfinishedOn reports whether a slot's live instance is unfinished, and on a given version.
func (s Session) UnfinishedOn(v JobVersion, planned time.Time) (bool, error) {
	return s.one[bool](`select exists (select from instances
		where flow_id = $1 and planned_time = $2 and kind = 'live' and version_id = $3 and (ended_at is null) is true)`, v.FlowID, planned, v.VersionID)
}
