-- Run by psql at the first start: an example queue, and a role that may watch it.
CREATE EXTENSION pg_stat_statements;

CREATE TABLE jobs (
    id bigserial PRIMARY KEY,
    run_at timestamptz DEFAULT now(),
    status text DEFAULT 'pending',
    payload jsonb
);
CREATE INDEX ON jobs (run_at) WHERE status = 'pending';

\set password `printenv MONITOR_PASSWORD`
CREATE ROLE monitor LOGIN PASSWORD :'password' IN ROLE pg_monitor;
GRANT SELECT ON jobs TO monitor;
