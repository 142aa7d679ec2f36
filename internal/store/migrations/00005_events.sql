-- +goose Up

-- There is no reference to flows, as checking one costs a query for each event. Whoever stores
-- an event holds its flow's lock, and whoever deletes a flow deletes its events.
create table events (
    id           bigint generated always as identity primary key,
    flow_id      integer not null,
    trigger_id   text not null,
    mode         text not null check (mode in ('live', 'trial')),
    planned_time timestamptz not null,
    bizdate      date not null,
    timezone     text not null,
    seq          integer,
    status       text not null check (status in ('RUNNING', 'SUCCESS', 'FAIL')),
    message      text not null,
    outputs      jsonb not null,
    event_id     text not null,
    sender       text not null,
    state        text not null default 'pending' check (state in ('pending', 'consumed', 'revoked', 'refused')),
    refusal      text not null default '',
    instance_id  bigint,
    attempt      integer not null default 0,
    received_at  timestamptz not null,
    expires_at   timestamptz not null,
    check ((state = 'consumed') = (attempt > 0)),
    -- A refused event is kept only to be shown. It has no place in its stream, and does not use up its event_id.
    check ((state = 'refused') = (seq is null))
);
-- Most streams have an event or two, so to the planner any index that begins with a stream is as good as another,
-- and on a long one the wrong choice reads it all. Each has a condition of its own, by which a query picks it.
create unique index events_by_seq on events (trigger_id, mode, planned_time, seq) where seq > 0;
create unique index events_by_sender_id on events (trigger_id, mode, planned_time, event_id) where event_id <> '' and state <> 'refused';
create index on events (trigger_id, mode, planned_time, seq) where state = 'pending';
create index on events (flow_id, id);
create index on events (flow_id, trigger_id, id) where state = 'refused';
-- For the sweep alone. A plan that was made while they were empty would read all of one, for any other query that it fits.
create index on events (expires_at) where state = 'pending' and attempt = 0;
create index on events (expires_at) where seq is null;
-- For lists alone, as on instances.
create index on events (flow_id, trigger_id, id) where id > 0;
create index on events (flow_id, bizdate, id) where id > 0 and state <> 'pending';
create index on events (flow_id, state, id) where id > 0 and state in ('revoked', 'refused');

-- The highest seq among a stream's deleted events, so that no number is given twice.
create table spent_seqs (
    trigger_id   text not null,
    mode         text not null,
    planned_time timestamptz not null,
    flow_id      integer not null references flows on delete cascade,
    seq          integer not null,
    primary key (trigger_id, mode, planned_time)
);
create index on spent_seqs (flow_id);

-- +goose StatementBegin
create function spend_seqs() returns trigger language plpgsql as $$
begin
    insert into spent_seqs (trigger_id, mode, planned_time, flow_id, seq)
    select trigger_id, mode, planned_time, max(flow_id), max(seq) from deleted where seq is not null group by 1, 2, 3 order by 1, 2, 3
    on conflict (trigger_id, mode, planned_time) do update set seq = greatest(spent_seqs.seq, excluded.seq);
    return null;
end $$;
-- +goose StatementEnd

create trigger spend_seqs after delete on events referencing old table as deleted for each statement execute function spend_seqs();
