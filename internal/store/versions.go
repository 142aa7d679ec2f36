package store

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/flow"
)

// Use names something outside a flow that one of its versions relies on.
type Use string

// UseOf marks a version that names a connection, a channel, a calendar or a user.
func UseOf(kind flow.ReferenceKind, name string) Use { return Use(string(kind) + ":" + name) }

// UseOfTrigger is the use of a trigger id.
func UseOfTrigger(id string) Use { return Use("trigger:" + id) }

// UseOfJob is a trigger node's use of an OpenLineage job.
func UseOfJob(namespace, name string) Use { return Use(fmt.Sprintf("job:%q %q", namespace, name)) }

// Version is an immutable snapshot of a flow. Number is zero for a trial's.
type Version struct {
	File
	ID        int64
	FlowID    int64
	Number    int
	Timezone  string
	Cron      string
	Uses      Names
	CreatedBy string
	CreatedAt time.Time
}

// InsertVersion adds a version, with the flow's next number if it is numbered, and returns its id.
func (s Session) InsertVersion(v Version, numbered bool) (int64, error) {
	return s.one[int64](`insert into versions (flow_id, number, source, definition, timezone, cron, uses, created_by, created_at)
		select $1, case when $2 then coalesce(max(number), 0) + 1 else 0 end, $3, $4, $5, $6, coalesce($7::text[], '{}'), $8, $9
		from versions where flow_id = $1 and number > 0 returning id`,
		v.FlowID, numbered, v.Source, v.Definition, v.Timezone, v.Cron, v.Uses, v.CreatedBy, v.CreatedAt)
}

// Version returns a version by id.
func (s Session) Version(id int64) (Version, error) {
	return s.one[Version](`select * from versions where id = $1`, id)
}

// NumberedVersion returns a version that was published, by its number.
func (s Session) NumberedVersion(flowID int64, number int) (Version, error) {
	return s.one[Version](`select * from versions where flow_id = $1 and number = $2::bigint and number > 0`, flowID, number)
}

// LastVersionID returns the id of a flow's newest numbered version, or zero.
func (s Session) LastVersionID(flowID int64) (int64, error) {
	return s.one[int64](`select coalesce(max(id), 0) from versions where flow_id = $1 and number > 0`, flowID)
}

// FirstPublished returns when a flow was first published.
func (s Session) FirstPublished(flowID int64) (time.Time, error) {
	return s.one[time.Time](`select created_at from versions where flow_id = $1 and number = 1 and number > 0`, flowID)
}

// NewestVersionID returns the id of a flow's newest version of any kind, or zero.
func (s Session) NewestVersionID(flowID int64) (int64, error) {
	return s.one[int64](`select coalesce(max(id), 0) from versions where flow_id = $1`, flowID)
}

// SnapshotOfDraft returns the id of a flow's newest version, if that is its owner's snapshot of its present draft.
func (s Session) SnapshotOfDraft(flowID int64) (*int64, error) {
	return s.optional[int64](`select v.id from flows f, lateral (select * from versions where flow_id = f.id order by id desc limit 1) v
		where f.id = $1 and v.number = 0 and v.source = f.draft and v.id > f.inherited_until`, flowID)
}

// Versions lists a flow's numbered versions, newest first.
func (s Session) Versions(flowID int64, p Page[int64]) ([]client.Version, error) {
	return s.newestFirst[client.Version](`select number as version, created_by as published_by, created_at as published_at from versions`,
		new(filter).and(true, `flow_id = ? and number > 0`, flowID), `number`, p)
}
