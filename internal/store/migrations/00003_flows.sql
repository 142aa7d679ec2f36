-- +goose Up

create table flows (
    id               integer generated always as identity primary key,
    name             text not null unique,
    owner_id         bigint not null references users,
    description      text not null,
    collaborators    text[] not null,
    draft            text not null,
    draft_definition text not null,
    version_id       bigint, -- the published version
    max_active       integer not null default 0,
    frozen           boolean not null default false,
    handed_over      boolean not null default false,
    watched          text[] not null default '{}', -- the nodes that flows have come to wait for; empty text is the whole flow
    -- Versions up to this id are an earlier owner's. Of those, only the one that the present owner has published runs.
    inherited_until  bigint not null default 0,
    adopted_id       bigint not null default 0,
    scheduled_until  timestamptz, -- every slot up to here has been started or given up
    next_slot        timestamptz
);

create index on flows (version_id);
create index on flows (next_slot);

create table versions (
    id         bigint generated always as identity primary key,
    flow_id    integer not null references flows on delete cascade,
    number     integer not null check (number >= 0), -- 0: a trial's snapshot of the draft
    source     text not null,
    definition text not null,
    timezone   text not null,
    cron       text not null,
    uses       text[] not null, -- connection:<name>, channel:<name>, calendar:<name>, user:<name>, trigger:<id>
    created_by text not null,
    created_at timestamptz not null
);
create index on versions (flow_id, id);
create index on versions using gin (uses);
create unique index on versions (flow_id, number) where number > 0;

alter table flows add foreign key (version_id) references versions deferrable initially deferred;

-- Ids of the form <flow>.<node> name their flow themselves.
create table pinned_triggers (
    id      text primary key,
    flow_id integer not null references flows on delete cascade
);

-- What published versions subscribe to or depend on in other flows.
create table links (
    flow_id       integer not null references flows on delete cascade,
    upstream_id   integer not null references flows,
    upstream_node text not null,
    primary key (flow_id, upstream_id, upstream_node)
);
create index on links (upstream_id);

-- Flow files that were saved in the editor while they still had problems. A
-- flow's draft is always valid, and a flow that has had no valid one has no row.
create table unfinished_drafts (
    user_id  bigint not null references users on delete cascade,
    flow     text not null,
    source   text not null,
    base     text not null, -- the flow's draft at the time
    saved_at timestamptz not null default now(),
    primary key (user_id, flow)
);
