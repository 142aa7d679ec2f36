-- Gives a database a long past, of which no workflow knows.
--
-- The flow "pattern" is copied :flows times, each with :days daily instances up to today's. One in a hundred has
-- failed, and a fifth of today's wait for their event. flow_1 has been idle for most of that time. The flow "frequent"
-- has :slots more, ten minutes apart, of which the older 60% are three backfills. Each instance has had ten events.
set session_replication_role = replica; -- no checks of foreign keys
set synchronous_commit = off;
set work_mem = '256MB';

delete from retention;

insert into flows (name, owner_id, description, collaborators, draft, draft_definition, next_slot)
select 'flow_' || n, owner_id, description, case n when 1 then '{guest}' else collaborators end,
    replace(draft, 'pattern', 'flow_' || n), replace(draft_definition, '"pattern"', '"flow_' || n || '"'), now() + interval '1 day'
from flows, generate_series(1, :flows) n where name = 'pattern';

insert into versions (flow_id, number, source, definition, timezone, cron, uses, created_by, created_at)
select id, 1, draft, draft_definition, 'UTC', '0 0 * * *', array['trigger:' || name || '.ready'], 'admin', now() from flows where name like 'flow\_%';

update flows f set version_id = v.id from versions v where v.flow_id = f.id and f.name like 'flow\_%';

insert into backfills (flow_id, version_id, kind, first_date, last_date, concurrency, descending, keep_going, params, request_id,
    downstream, total, state, reason, created_by, created_at, ended_at)
select id, version_id, 'backfill', current_date, current_date, 1, false, true, '{}', part::text, false, :slots / 5, 'SUCCESS', '', 'owner', now(), now()
from flows, generate_series(2, 4) part where name = 'frequent';

create temporary table past as
select 1000 + row_number() over (order by at, flow_id) as id, *, (at at time zone 'UTC')::date - 1 as bizdate,
    case when state <> 'RUNNING' then at + (60 + (flow_id + ago) % 97) * interval '1 second' end as ended_at
from (
    select id as flow_id, name, version_id, name || '.ready' as trigger_id, null::bigint as backfill_id, ago,
        date_trunc('day', now(), 'UTC') - ago * interval '24 hours' as at
    from flows, generate_series(0, :days - 1) ago where name like 'flow\_%' and (name <> 'flow_1' or ago > :days * 0.9)
    union all
    select f.id, name, f.version_id, 'feed', b.id, ago, date_trunc('hour', now(), 'UTC') - (ago + 1) * interval '10 minutes'
    from flows f cross join generate_series(0, :slots - 1) ago left join backfills b on b.flow_id = f.id and b.request_id = (ago * 5 / :slots)::text
    where name = 'frequent'
) slots, lateral (
    select case when ago = 0 and flow_id % 5 = 0 then 'RUNNING' when (flow_id + 7 * ago) % 100 = 1 then 'FAIL' else 'SUCCESS' end as state
) outcome order by at, flow_id;

insert into instances (id, flow_id, version_id, kind, backfill_id, planned_time, biz_time, bizdate, params, subscribed, workflow_id,
    created_at, state, reason, run, started_at, ended_at)
select id, flow_id, version_id, case when backfill_id is null then 'live' else 'backfill' end, backfill_id, at, at - interval '1 day', bizdate,
    '{}', false, name || '/' || ago, at, state,
    case state when 'FAIL' then 'Node build failed: exit status 1.' when 'RUNNING' then 'Node ready: Waiting for an event.' else '' end, 1, at, ended_at
from past;
select setval('instances_id_seq', max(id)) from past;

insert into runs (instance_id, run, version_id, cause, started_by, state, reason, created_at, ended_at)
select id, 1, version_id, 'schedule', '', nullif(state, 'RUNNING'), '', at, ended_at from past;

insert into nodes (instance_id, name, trigger_id, excluded, unmet, opened_at, state, phase, started_at, ended_at)
select id, n.name, n.trigger_id, false, (n.state = 'PENDING')::int, at, n.state, case n.state when 'RUNNING' then 60 else 0 end, at, ended_at
from past p, lateral (values
    ('build', '', case p.state when 'RUNNING' then 'PENDING' else p.state end),
    ('ready', p.trigger_id, case p.state when 'RUNNING' then 'RUNNING' else 'SUCCESS' end)) n (name, trigger_id, state);

insert into attempts (instance_id, node, number, run, state, started_at, ended_at)
select id, 'build', 1, 1, state, at, ended_at from past where ended_at is not null;

insert into events (flow_id, trigger_id, mode, planned_time, bizdate, timezone, seq, status, message, outputs, event_id, sender, state,
    instance_id, attempt, received_at, expires_at)
select flow_id, trigger_id, 'live', at, bizdate, 'UTC', seq, case seq when 10 then 'SUCCESS' else 'RUNNING' end, '', '{}', '', 'owner', 'consumed',
    id, 1, ended_at, ended_at
from (select *, generate_series(1, 10) as seq from past where ended_at is not null) sent;

insert into alerts (flow_id, kind, instance_id, node, reason, log_tail, created_at)
select flow_id, 'fail', id, 'build', 'Node build failed: exit status 1.', '', ended_at from past where state = 'FAIL';

insert into audit (at, actor, action, flow_id, flow, target)
select at, 'owner', 'run', flow_id, name, 'instance ' || id from past where ago % 5 = 0;

insert into dataset_uses (dataset, folded, connection, flow_id, node, writes, instance_id, bizdate, at)
select name || '.t' || n, name || '.t' || n, '', id, 'build', true, 0, current_date, now() from flows, generate_series(1, 50) n where name like 'flow\_%';
