package store

import (
	"cmp"
	"strconv"
	"time"

	"github.com/lib/pq"
)

// Age says what is old: that which came before Cutoff.
type Age struct{ Cutoff, Now time.Time }

// Removable is a table, with the rule by which its rows may go. It is walked by its key, which grows with
// time, so it needs no index of its own that every insert would pay for.
//
// Its SQL calls the row x and the Age t.
type Removable struct {
	table string
	key   string // x.id if empty
	// born is when the row was made, and rule says that it may go.
	born, rule string
	// counts is how many records the row stands for; one if empty.
	counts string
	batch  int
	// remove takes the rows of a stretch that may go. If it is nil, they are deleted.
	remove func(Session, Removable, stretch) error
}

// stretch is the keys in (after, last], as of an Age.
type stretch struct {
	Age
	after, last int64
}

func (k stretch) args(more ...any) []any {
	return append([]any{k.Cutoff, k.Now, k.after, k.last}, more...)
}

const ageAsT = `(select $1::timestamptz as cutoff, $2::timestamptz as now) t`

func (r Removable) keyColumn() string { return cmp.Or(r.key, `x.id`) }

// inStretch is the condition for the rows that may go, with a stretch's args.
func (r Removable) inStretch() string {
	return r.keyColumn() + ` > $3::bigint and ` + r.keyColumn() + ` <= $4::bigint and ` + r.rule
}

var enoughNewer = `offset ` + strconv.Itoa(recentRuns-1)

// The tables that retention goes through.
var (
	OldLogs = Removable{
		table: `(select distinct attempt_id as id from logs)`, born: `(select started_at from attempts where id = x.id)`, batch: 100,
		rule:   `(select i.ended_at from attempts a join instances i on i.id = a.instance_id where a.id = x.id) < t.cutoff`,
		remove: removeLogs,
	}

	// Pending and refused events expire by themselves. The id of a SUCCESS or FAIL is remembered for as long as
	// its slot can run again, or a sender's repeat would count twice. The last few make the usual arrival time.
	OldEvents = Removable{table: `events`, born: `x.received_at`, batch: 2000,
		rule: `x.state in ('consumed', 'revoked') and x.received_at < t.cutoff and x.expires_at < t.now
		and not exists (select from instances i where i.flow_id = x.flow_id and i.planned_time = x.planned_time and i.kind = x.mode
			and (i.ended_at is null or i.ended_at >= t.cutoff or (x.status <> 'RUNNING' and x.event_id <> '')) offset 0)
		and (x.status <> 'SUCCESS' or x.mode <> 'live' or exists (select distinct e.planned_time from events e
			where e.trigger_id = x.trigger_id and e.mode = 'live' and e.planned_time > x.planned_time and e.seq > 0 and e.flow_id = x.flow_id
				and e.status = 'SUCCESS' and e.state = 'consumed' order by 1 ` + enoughNewer + `))`,
	}

	// A backfill's progress is counted from its instances, so it goes first, and only once all of them may.
	OldBackfills = Removable{table: `backfills`, born: `x.created_at`, batch: 1, remove: removeBackfills,
		counts: `(select count(*) from instances where backfill_id = x.id)`,
		rule: `x.ended_at < t.cutoff
		and not exists (select from backfills b where b.origin_id = coalesce(x.origin_id, x.id) and x.id = any(b.after) and b.state <> 'SUCCESS')
		and not exists (select from instances i where i.backfill_id = x.id and (` + unneeded("i") + `) is not true)`,
	}

	OldInstances = Removable{table: `instances`, born: `x.created_at`, batch: 50, remove: removeInstances,
		rule: unneeded("x") + ` and not exists (select from backfills where id = x.backfill_id)`,
	}

	// Only a flow's newest snapshot is given to new trials, so no other can come to be needed again.
	OldSnapshots = Removable{table: `versions`, born: `x.created_at`, counts: `0`, batch: 100,
		rule: `x.number = 0 and x.created_at < t.cutoff and exists (select from versions where flow_id = x.flow_id and id > x.id)
		and not exists (select from backfills where flow_id = x.flow_id and version_id = x.id)
		and not exists (select from instances i join runs r on r.instance_id = i.id
			where i.flow_id = x.flow_id and i.kind = 'trial' and r.version_id = x.id)`,
	}

	OldAlerts = Removable{table: `alerts`, born: `x.created_at`, batch: 1000,
		rule: `x.created_at < t.cutoff and not exists (select from deliveries where alert_id = x.id and state = 'pending')
		and not exists (select from instances where id = x.instance_id and ended_at is null)`,
	}

	OldAudit = Removable{table: `audit`, born: `x.at`, rule: `x.at < t.cutoff`, batch: 2000}

	// Drafts have no key that grows with time, and are few enough to be read whole.
	OldDrafts = Removable{table: `unfinished_drafts`, key: `x.user_id`, born: `'-infinity'`, rule: `x.saved_at < t.cutoff`, batch: 100}
)

// unneeded holds for an old instance, called i, of which nothing needs more than what removed_instances keeps.
// Each "offset 0" makes a test a probe for that instance, where the planner might read a whole table for each batch.
func unneeded(i string) string {
	usual := func(i string) string { // as in UsualDurations
		return i + `.kind in ('live', 'backfill') and ` + i + `.ended_at is not null
			and exists (select from nodes where instance_id = ` + i + `.id and state = 'SUCCESS' offset 0)`
	}
	return i + `.ended_at < t.cutoff and (` + i + `.kind = 'trial' or ` + i + `.planned_time < t.cutoff)
		and not exists (select from reruns where ` + i + `.id in (instance_id, after_id, origin_id) offset 0)
		and not exists (select from attempts a join exports on attempt_id = a.id where a.instance_id = ` + i + `.id offset 0)
		and not exists (select from nodes n join events e on e.trigger_id = n.trigger_id where n.instance_id = ` + i + `.id and n.trigger_id <> ''
			and e.mode = ` + i + `.kind and e.planned_time = ` + i + `.planned_time and e.seq > 0 and e.expires_at >= t.now offset 0)
		and not exists (select from baseline_slots b
			where b.flow_id = ` + i + `.flow_id and b.planned_time = ` + i + `.planned_time and b.next_look is not null offset 0)
		and (` + i + `.state = 'SUCCESS' or not exists (select from waits w
			where w.upstream_id = ` + i + `.flow_id and w.open and ` + i + `.bizdate between w.first_date and w.last_date))
		and (not (` + usual(i) + `) or exists (select from instances newer
			where newer.flow_id = ` + i + `.flow_id and newer.id > ` + i + `.id and ` + usual("newer") + ` order by newer.id ` + enoughNewer + `))`
}

// CountRemovable counts the records that may go, up to about limit.
func (s Session) CountRemovable(r Removable, age Age, limit int) (int, error) {
	return s.one[int](`select coalesce(sum(n), 0) from (select `+cmp.Or(r.counts, `1`)+` as n from `+r.table+` x, `+ageAsT+`
		where `+r.rule+` limit $3) some_rows`, age.Cutoff, age.Now, limit)
}

// RemoveBatch removes what may go among the next rows after a key. It returns the
// key to go on after, or nil if no old row is left.
func (s Session) RemoveBatch(r Removable, age Age, after int64) (*int64, error) {
	last, err := s.optional[int64](`select max(key) from (select `+r.keyColumn()+` as key, `+r.born+` < $1::timestamptz as old
		from `+r.table+` x where `+r.keyColumn()+` > $2::bigint order by 1 limit $3) batch having bool_or(old)`, age.Cutoff, after, r.batch)
	if last == nil || err != nil {
		return nil, err
	}
	k := stretch{age, after, *last}
	if r.remove != nil {
		return last, r.remove(s, r, k)
	}
	return last, s.exec(`delete from `+r.table+` x using `+ageAsT+` where `+r.inStretch(), k.args()...)
}

func removeLogs(s Session, r Removable, k stretch) error {
	return s.exec(`with marked as (
			update attempts set log_removed = true where id = any(array(select x.id from `+r.table+` x, `+ageAsT+` where `+r.inStretch()+`)) returning id)
		delete from logs where attempt_id = any(array(select id from marked))`, k.args()...)
}

// heldOf returns the ids in a stretch that may go, and that tryLock could hold. It waits for nobody, and so keeps
// to no order of locks: what is in use stays until the next pass.
func (s Session) heldOf(r Removable, k stretch, tryLock string) (pq.Int64Array, error) {
	held, err := s.many[int64](`select id from (select x.* from `+r.table+` x, `+ageAsT+` where `+r.inStretch()+`
		offset 0 for update of x skip locked) old where `+tryLock, k.args()...)
	if len(held) == 0 || err != nil {
		return nil, err
	}
	// Again, now that they cannot change.
	return s.many[int64](`select x.id from `+r.table+` x, `+ageAsT+` where x.id = any($5) and `+r.inStretch(), k.args(pq.Array(held))...)
}

// removeBackfills shares the flow, which keeps out a resume and holds up no event.
func removeBackfills(s Session, r Removable, k stretch) error {
	ids, err := s.heldOf(r, k, `pg_try_advisory_xact_lock_shared(1, flow_id)`)
	if len(ids) == 0 || err != nil {
		return err
	}
	return s.exec(`delete from backfills where id = any($1)`, ids)
}

func removeInstances(s Session, r Removable, k stretch) error {
	ids, err := s.heldOf(r, k, `pg_try_advisory_xact_lock_shared(1, flow_id) and pg_try_advisory_xact_lock(`+slotKey+`)`)
	if len(ids) == 0 || err != nil {
		return err
	}
	return s.removeInstances(ids)
}
