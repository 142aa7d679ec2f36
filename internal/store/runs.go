package store

import (
	"time"

	"github.com/sluice/sluice/client"
)

// InsertRun records the start of an instance's present run.
func (s Session) InsertRun(i *Instance, cause, startedBy string, now time.Time) error {
	return s.exec(`insert into runs (instance_id, run, version_id, cause, started_by, created_at) values ($1, $2, $3, $4, $5, $6)`,
		i.ID, i.Run, i.VersionID, cause, startedBy, now)
}

// EndRun records how an instance's present run ended.
func (s Session) EndRun(i *Instance) error {
	return s.exec(`update runs set state = $3, reason = $4, ended_at = $5 where instance_id = $1 and run = $2`,
		i.ID, i.Run, i.State, i.Reason, i.EndedAt)
}

// Runs returns an instance's runs, oldest first.
func (s Session) Runs(instanceID int64) ([]client.Run, error) {
	return s.many[client.Run](`select r.run, v.number as version, r.cause, r.started_by, coalesce(r.state, i.state) as state,
			coalesce(r.reason, i.reason) as reason, r.created_at, r.ended_at
		from runs r join instances i on i.id = r.instance_id join versions v on v.id = r.version_id
		where r.instance_id = $1 order by r.run`, instanceID)
}

// Pardon returns the reason of an instance's previous run, if that was set to success and no node has failed since; else nil.
func (s Session) Pardon(i *Instance) (*string, error) {
	return s.optional[string](`select reason from runs r where instance_id = $1 and run = $2 and state = 'SUCCESS' and reason <> ''
		and not exists (select from nodes where instance_id = $1 and state = 'FAIL' and ended_at >= r.ended_at)`, i.ID, i.Run-1)
}
