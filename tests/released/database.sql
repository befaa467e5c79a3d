-- The database that the stored output describes. Its library tables are copies, so that they never change.
CREATE EXTENSION pg_stat_statements;
CREATE FUNCTION ago(span interval) RETURNS timestamptz LANGUAGE sql AS 'SELECT now() - span';
CREATE FUNCTION utc_ago(span interval) RETURNS timestamp LANGUAGE sql
  AS $$SELECT (now() - span) AT TIME ZONE 'UTC'$$;

CREATE TABLE jobs (
  id bigserial PRIMARY KEY, run_at timestamptz DEFAULT now(), status text DEFAULT 'pending', payload jsonb);
CREATE INDEX ON jobs (run_at) WHERE status = 'pending';
INSERT INTO jobs (run_at) SELECT ago('1 min') FROM generate_series(1, 10);
INSERT INTO jobs (run_at) VALUES (ago('-1 day'));

CREATE TABLE app_outbox (
  event_id bigserial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(), event_type text, payload jsonb,
  processed_at timestamptz);
CREATE INDEX ON app_outbox (created_at) WHERE processed_at IS NULL;
INSERT INTO app_outbox (processed_at) VALUES (NULL), (NULL), (now());

CREATE TABLE work_items (id serial PRIMARY KEY, lane text, state text, next_try_at timestamptz, body text);
INSERT INTO work_items (lane, state, next_try_at) VALUES
  ('fast', 'new', ago('1 hour')), ('fast', 'new', now()), ('fast', 'busy', now()), ('slow', 'new', ago('-1 day')),
  ('slow', 'broken', now()), ('slow', 'done', now());

CREATE UNLOGGED TABLE pending_notifications (created_at timestamptz DEFAULT now(), payload text);
INSERT INTO pending_notifications DEFAULT VALUES;

CREATE TABLE orders (id bigserial PRIMARY KEY);
CREATE FUNCTION order_placed() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN PERFORM pg_notify('orders', NEW.id::text); RETURN NULL; END $$;
CREATE TRIGGER order_placed AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION order_placed();

CREATE SCHEMA procrastinate;
SET search_path = procrastinate, public;
CREATE TYPE job_status AS ENUM ('todo', 'doing', 'succeeded', 'failed', 'cancelled', 'aborting', 'aborted');
CREATE TYPE event_type AS ENUM ('deferred', 'started', 'deferred_for_retry', 'scheduled', 'retried');
CREATE TABLE procrastinate_jobs (
  id bigint PRIMARY KEY, queue_name varchar(128), status job_status, scheduled_at timestamptz, attempts int,
  lock text, priority int DEFAULT 0, task_name varchar(128), queueing_lock text, abort_requested bool, args jsonb);
CREATE INDEX ON procrastinate_jobs (priority DESC, id) WHERE status = 'todo';
CREATE INDEX ON procrastinate_jobs (id, lock) WHERE status IN ('todo', 'doing');
CREATE TABLE procrastinate_events (job_id bigint, type event_type, at timestamptz);
CREATE INDEX ON procrastinate_events (job_id);

INSERT INTO procrastinate_jobs VALUES
  (1, 'emails', 'todo', NULL, 0, NULL, 10),
  (2, 'emails', 'todo', ago('1 min'), 1, NULL, 0),
  (3, 'emails', 'todo', ago('1 day'), 0, NULL, 0),  -- deferred just now, for a time long past
  (4, 'emails', 'todo', ago('-1 day'), 0, 'later', 0),
  (5, 'emails', 'todo', ago('-1 day'), 1, NULL, 0),
  (6, 'emails', 'doing', NULL, 0, 'taken', 0),
  (7, 'emails', 'failed', NULL, 1, 'free', 9),
  (8, 'emails', 'succeeded', NULL, 1, NULL, 0),
  (9, 'held', 'todo', NULL, 0, 'taken', 9),
  (10, 'held', 'todo', NULL, 0, 'later', 0),
  (11, 'held', 'todo', NULL, 0, 'free', 0),
  (12, 'reports', 'todo', NULL, 0, 'free', 1);
INSERT INTO procrastinate_events VALUES
  (1, 'deferred', ago('10 min')), (2, 'deferred', ago('1 day')), (2, 'deferred_for_retry', ago('2 min')),
  (3, 'deferred', now()), (3, 'scheduled', ago('1 day')), (6, 'deferred', ago('1 day')),
  (6, 'started', ago('5 min')), (12, 'deferred', now());

CREATE SCHEMA pgboss;
SET search_path = pgboss, public;
CREATE TYPE job_state AS ENUM ('created', 'retry', 'active', 'completed', 'cancelled', 'failed');
CREATE TABLE job (
  name text, state job_state, start_after timestamptz, created_on timestamptz, started_on timestamptz,
  id uuid DEFAULT gen_random_uuid(), singleton_key text, keep_until timestamptz, data jsonb,
  PRIMARY KEY (name, id)) PARTITION BY LIST (name);
CREATE TABLE j0a1b PARTITION OF job FOR VALUES IN ('emails');
CREATE TABLE job_common PARTITION OF job DEFAULT;
CREATE INDEX ON job (name, start_after) INCLUDE (created_on) WHERE state < 'active';
CREATE TABLE archive (LIKE job, archived_on timestamptz);
CREATE TABLE queue (name text PRIMARY KEY, dead_letter text);

INSERT INTO queue VALUES ('emails', 'held'), ('held', 'reports'), ('reports', NULL);
INSERT INTO job VALUES
  ('emails', 'created', ago('10 min'), ago('1 day'), NULL), ('emails', 'created', ago('1 day'), now(), NULL),
  ('emails', 'retry', now(), ago('1 day'), NULL), ('emails', 'created', ago('-1 day'), now(), NULL),
  ('emails', 'retry', ago('-1 day'), now(), NULL), ('emails', 'active', now(), now(), ago('5 min')),
  ('emails', 'failed', now(), now(), NULL), ('emails', 'completed', now(), now(), NULL),
  -- Two dead-letter queues, of which only one has ever been worked.
  ('held', 'created', now(), now(), NULL),
  ('reports', 'created', now(), now(), NULL), ('reports', 'completed', now(), now(), NULL);

CREATE SCHEMA solid_queue;
SET search_path = solid_queue, public;
CREATE TABLE solid_queue_jobs (
  id bigint PRIMARY KEY, queue_name varchar, class_name varchar, active_job_id varchar, concurrency_key varchar,
  finished_at timestamp, arguments text);
CREATE TABLE solid_queue_ready_executions (
  queue_name varchar, created_at timestamp, job_id bigserial PRIMARY KEY, priority int DEFAULT 0);
CREATE INDEX ON solid_queue_ready_executions (priority, job_id);
CREATE INDEX ON solid_queue_ready_executions (queue_name, priority, job_id);
CREATE TABLE solid_queue_scheduled_executions (queue_name varchar, scheduled_at timestamp, job_id bigint);
CREATE TABLE solid_queue_blocked_executions (queue_name varchar, job_id bigint);
CREATE TABLE solid_queue_claimed_executions (job_id bigint, created_at timestamp);
CREATE TABLE solid_queue_failed_executions (job_id bigint, error text);
CREATE TABLE solid_queue_recurring_executions (job_id bigint, run_at timestamp, created_at timestamp);
CREATE TABLE solid_queue_pauses (queue_name varchar);

INSERT INTO solid_queue_jobs VALUES (101, 'emails'), (102, 'emails'), (103, 'emails');
INSERT INTO solid_queue_ready_executions VALUES
  ('emails', utc_ago('10 min')), ('emails', utc_ago('0')), ('emails', utc_ago('0')), ('reports', utc_ago('0')),
  ('paused', utc_ago('1 day'));
INSERT INTO solid_queue_scheduled_executions VALUES
  ('emails', utc_ago('-1 hour')), ('unpromoted', utc_ago('10 min')), ('unpromoted', utc_ago('0'));
INSERT INTO solid_queue_blocked_executions VALUES ('held');
INSERT INTO solid_queue_claimed_executions VALUES (101, utc_ago('5 min'));
INSERT INTO solid_queue_failed_executions VALUES (102);
INSERT INTO solid_queue_pauses VALUES ('paused');

CREATE SCHEMA river;
SET search_path = river, public;
CREATE TYPE river_job_state AS ENUM (
  'available', 'cancelled', 'completed', 'discarded', 'pending', 'retryable', 'running', 'scheduled');
CREATE TABLE river_job (
  queue text, state river_job_state, scheduled_at timestamptz, attempt smallint, attempted_at timestamptz,
  id bigserial PRIMARY KEY, priority smallint DEFAULT 1, kind text, finalized_at timestamptz,
  attempted_by text[], unique_key bytea, unique_states bit(8), args jsonb);
CREATE INDEX ON river_job (state, queue, priority, scheduled_at, id);
CREATE FUNCTION in_states(bitmask bit(8), state river_job_state) RETURNS bool LANGUAGE sql IMMUTABLE
  AS $$ SELECT CASE state WHEN 'running' THEN get_bit(bitmask, 1) ELSE 0 END = 1; $$;
CREATE UNIQUE INDEX ON river_job (unique_key) WHERE in_states(unique_states, state);
CREATE TABLE river_queue (name text PRIMARY KEY, paused_at timestamptz);

INSERT INTO river_queue VALUES ('emails', NULL), ('paused', now());
INSERT INTO river_job VALUES
  ('emails', 'available', ago('10 min'), 0, NULL), ('emails', 'available', now(), 0, NULL),
  ('emails', 'available', now(), 1, NULL), ('emails', 'scheduled', ago('-1 day'), 0, NULL),
  ('emails', 'retryable', ago('-1 day'), 1, NULL), ('emails', 'running', ago('1 day'), 1, ago('5 min')),
  ('emails', 'discarded', now(), 3, NULL), ('emails', 'completed', now(), 1, NULL),
  ('reports', 'available', now(), 0, NULL), ('held', 'pending', now(), 0, NULL),
  ('paused', 'available', ago('1 day'), 0, NULL),
  ('soon', 'available', ago('-1 day'), 0, NULL), ('soon', 'available', ago('-1 day'), 1, NULL),
  ('unpromoted', 'scheduled', ago('10 min'), 0, NULL), ('unpromoted', 'retryable', now(), 1, NULL);

CREATE SCHEMA graphile_worker;
SET search_path = graphile_worker, public;
CREATE TABLE _private_jobs (
  task_id int, run_at timestamptz, attempts smallint, locked_at timestamptz, job_queue_id int,
  id serial PRIMARY KEY, max_attempts smallint DEFAULT 3, priority smallint DEFAULT 0, locked_by text, key text,
  revision int, flags jsonb, payload json,
  is_available bool GENERATED ALWAYS AS (locked_at IS NULL AND attempts < max_attempts) STORED);
CREATE INDEX ON _private_jobs (priority, run_at) INCLUDE (id, task_id, job_queue_id) WHERE is_available;
CREATE TABLE _private_tasks (id int PRIMARY KEY, identifier text);
CREATE TABLE _private_job_queues (id int PRIMARY KEY, locked_at timestamptz);
CREATE VIEW jobs AS SELECT * FROM _private_jobs;
ALTER TABLE _private_jobs ENABLE ROW LEVEL SECURITY;
ALTER TABLE _private_tasks ENABLE ROW LEVEL SECURITY;

INSERT INTO _private_tasks VALUES (1, 'emails'), (2, 'reports'), (3, 'held');
INSERT INTO _private_job_queues VALUES (1, now()), (2, NULL);
INSERT INTO _private_jobs VALUES
  (1, ago('10 min'), 0, NULL, NULL), (1, now(), 0, NULL, 2), (1, now(), 2, NULL, NULL),
  (1, ago('-1 day'), 0, NULL, 1), (1, ago('-1 day'), 1, NULL, NULL),
  (1, ago('1 day'), 3, ago('5 min'), 1), (1, ago('-1 day'), 3, NULL, NULL),
  (2, now(), 0, NULL, NULL), (3, ago('1 day'), 0, NULL, 1);
