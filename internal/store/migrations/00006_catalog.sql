-- +goose Up

create table dataset_uses (
    dataset     text not null, -- schema.table
    folded      text not null, -- the same, with no case and no quotes
    connection  text not null,
    flow_id     integer not null references flows on delete cascade,
    node        text not null,
    writes      boolean not null,
    instance_id bigint not null,
    bizdate     date not null,
    at          timestamptz not null,
    primary key (dataset, connection, flow_id, node, writes)
);
create index on dataset_uses (folded, writes);
create index on dataset_uses (flow_id);

-- What the nodes of a numbered version read and write, declared or parsed. A
-- node's success copies its rows to dataset_uses.
create table version_uses (
    version_id bigint not null references versions on delete cascade,
    node       text not null,
    dataset    text not null,
    folded     text not null,
    connection text not null,
    writes     boolean not null,
    flow_id    integer not null,
    newest     boolean not null default true, -- keeps a flow's history out of the indexes below
    primary key (version_id, node, dataset, connection, writes)
);
create index on version_uses (folded, writes) where newest;
create index on version_uses (flow_id) where newest;

-- What jobs in other systems have reported of themselves.
create table outside_uses (
    dataset    text not null,
    folded     text not null,
    connection text not null,
    namespace  text not null,
    job        text not null,
    writes     boolean not null,
    at         timestamptz not null,
    primary key (dataset, connection, namespace, job, writes)
);
create index on outside_uses (folded, writes);
create index on outside_uses (namespace, job);

-- What the events of an OpenLineage run have said so far. Each sender has their own view of a run.
create table outside_runs (
    user_id       bigint not null references users,
    namespace     text not null,
    job           text not null,
    run_id        text not null,
    nominal_end   timestamptz,
    nominal_start timestamptz,
    first_event   timestamptz not null,
    reads         text[] not null,
    writes        text[] not null,
    end_type      text not null, -- empty until an event has ended it
    end_message   text not null,
    ended_at      timestamptz,
    seen_at       timestamptz not null,
    primary key (user_id, namespace, job, run_id),
    check ((end_type = '') = (ended_at is null))
);
create index on outside_runs (seen_at);

-- The attempts whose end has yet to reach the OpenLineage collector.
create table exports (
    attempt_id bigint primary key references attempts on delete cascade,
    start_sent boolean not null default false,
    ended      boolean not null default false
);
