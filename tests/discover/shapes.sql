-- Hand-made queues in many styles, and tables that only look like one. Each case is loaded into a schema of its name.
-- `expect` gives how it is found and the right counts, in which scheduled includes retrying. They are model-labelled.

-- case debezium_outbox
-- expect: none ready=0 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
-- Read from the WAL, so kept rows are no backlog.
CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype varchar(255) NOT NULL, aggregateid varchar(255) NOT NULL, type varchar(255) NOT NULL, payload jsonb NOT NULL);
INSERT INTO outbox SELECT gen_random_uuid(), 'order', g, 'created', '{}' FROM generate_series(1, 4) g;

-- case odd_jobs
-- expect: watched ready=4 scheduled=2 running=1 failed=1 oldest_ready_seconds=3600
-- status has no default; waiting jobs are 'queued' or 'retry' (src/OddJobs/Types.hs). The table's name is the user's choice.
CREATE TABLE jobs (id serial PRIMARY KEY, created_at timestamptz NOT NULL DEFAULT now(), updated_at timestamptz NOT NULL DEFAULT now(),
  run_at timestamptz NOT NULL DEFAULT now(), status text NOT NULL, payload jsonb NOT NULL, last_error jsonb, attempts int NOT NULL DEFAULT 0,
  locked_at timestamptz, locked_by text);
CREATE INDEX ON jobs (status);
CREATE INDEX ON jobs (run_at);
INSERT INTO jobs (status, run_at, payload, locked_at, locked_by)
SELECT s, due, '{}', CASE s WHEN 'locked' THEN now() END, CASE s WHEN 'locked' THEN 'w' END FROM (VALUES
  ('queued', now() - interval '3600 s', 3), ('retry', now() - interval '60 s', 1), ('queued', now() + interval '3600 s', 2), ('locked', now() - interval '4000 s', 1),
  ('failed', now() - interval '9000 s', 1)) v(s, due, n), generate_series(1, n);

-- case outbox_dead_and_backoff
-- expect: watched ready=3 scheduled=2 running=1 failed=1 oldest_ready_seconds=20
-- A healthy outbox with back-off and one dead letter. That DEAD rows keep processed_at NULL is inferred.
CREATE TABLE outbox_events (event_id uuid PRIMARY KEY, event_type varchar(32) NOT NULL, payload text NOT NULL, created_at timestamptz NOT NULL,
  status varchar(16) NOT NULL CHECK (status IN ('PENDING', 'PROCESSING', 'RETRY_WAIT', 'COMPLETED', 'DEAD')), attempt_count int NOT NULL DEFAULT 0,
  next_attempt_at timestamptz NOT NULL, last_error varchar(1000), claimed_by varchar(100), lease_until timestamptz, processed_at timestamptz);
CREATE INDEX ON outbox_events (status, next_attempt_at, created_at);
INSERT INTO outbox_events (event_id, event_type, payload, status, created_at, next_attempt_at, processed_at)
SELECT gen_random_uuid(), 't', '', s, at, due, CASE s WHEN 'COMPLETED' THEN now() END FROM (VALUES
  ('PENDING', now() - interval '20 s', now() - interval '20 s', 3), ('RETRY_WAIT', now() - interval '900 s', now() + interval '3600 s', 2),
  ('PROCESSING', now() - interval '30 s', now() - interval '30 s', 1), ('DEAD', now() - interval '604800 s', now() - interval '600000 s', 1),
  ('COMPLETED', now() - interval '9000 s', now() - interval '9000 s', 4)) v(s, at, due, n), generate_series(1, n);

-- case plain_jobs_running_failed
-- expect: watched ready=3 scheduled=2 running=1 failed=1 oldest_ready_seconds=600
-- The documented plain shape, with running and failed statuses.
CREATE TABLE jobs (id text PRIMARY KEY, job_type text NOT NULL, status text NOT NULL DEFAULT 'pending', priority text NOT NULL DEFAULT 'medium', payload jsonb,
  run_at timestamp DEFAULT now(), started_at timestamp, completed_at timestamp, retry_count int DEFAULT 0, error_log text, created_at timestamp DEFAULT now());
CREATE INDEX ON jobs (status);
INSERT INTO jobs (id, job_type, status, run_at) SELECT gen_random_uuid(), 'mail', s, due FROM (VALUES
  ('pending', now() - interval '600 s', 3), ('pending', now() + interval '3600 s', 2), ('running', now() - interval '900 s', 1), ('failed', now() - interval '9000 s', 1),
  ('completed', now() - interval '9000 s', 4)) v(s, due, n), generate_series(1, n);

-- case plain_outbox_id
-- expect: watched ready=3 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
-- A plain outbox whose key is id, not event_id.
CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), event_type varchar(255) NOT NULL, payload jsonb NOT NULL,
  created_at timestamptz DEFAULT now(), processed_at timestamptz);
INSERT INTO outbox (event_type, payload, created_at, processed_at) SELECT 't', '{}', at, done FROM (VALUES
  (now() - interval '600 s', NULL::timestamptz, 3), (now() - interval '9000 s', now(), 4)) v(at, done, n), generate_series(1, n);

-- case prisma_jobs
-- expect: candidate ready=3 scheduled=2 running=1 failed=1 oldest_ready_seconds=600
-- Meanings inferred from the columns: a job has failed once attempts reach maxAttempts.
CREATE TABLE jobs (id text PRIMARY KEY, queue text NOT NULL, payload jsonb NOT NULL, "runAt" timestamp(3) NOT NULL DEFAULT now(), attempts int NOT NULL DEFAULT 0,
  "maxAttempts" int NOT NULL, "lastError" text, "lockedAt" timestamp(3), "createdAt" timestamp(3) NOT NULL DEFAULT now(), "updatedAt" timestamp(3) NOT NULL DEFAULT now());
INSERT INTO jobs SELECT gen_random_uuid(), 'mail', '{}', due, a, 3, NULL, taken FROM (VALUES
  (now() - interval '600 s', 0, NULL::timestamptz, 3), (now() + interval '3600 s', 0, NULL, 2), (now() - interval '900 s', 1, now(), 1),
  (now() - interval '86400 s', 3, NULL, 1)) v(due, a, taken, n), generate_series(1, n);

-- case webhook_dedup_table
-- expect: none ready=0 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
-- No queue: a record of webhooks seen, to drop duplicates. The one unprocessed row (a failed handler) is our assumption.
CREATE TABLE webhook_events (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), event_id varchar(255) NOT NULL UNIQUE, event_type varchar(100) NOT NULL,
  payload jsonb NOT NULL, signature varchar(255) NOT NULL, processed bool NOT NULL DEFAULT false, processed_at timestamp, created_at timestamp NOT NULL DEFAULT now());
INSERT INTO webhook_events (event_id, event_type, payload, signature, processed, processed_at, created_at)
SELECT g, 't', '{}', '', g > 1, CASE WHEN g > 1 THEN now() END, now() - interval '604800 s' FROM generate_series(1, 5) g;

-- case work_queue
-- expect: candidate ready=5 scheduled=3 running=1 failed=0 oldest_ready_seconds=86400
CREATE TABLE work_queue (id serial PRIMARY KEY, state text NOT NULL DEFAULT 'new', attempts int DEFAULT 0, next_try_at timestamptz NOT NULL DEFAULT now(),
  locked_at timestamptz, finished_at timestamptz, lane text, task text, last_error text, payload jsonb);
INSERT INTO work_queue (state, next_try_at, locked_at, finished_at, lane, task)
SELECT s, due, CASE WHEN s <> 'new' THEN now() END, CASE s WHEN 'done' THEN now() END, 'default', 'mail' FROM (VALUES
  ('new', now() - interval '86400 s', 5), ('new', now() + interval '86400 s', 3), ('working', now() - interval '90000 s', 1),
  ('done', now() - interval '90000 s', 4)) v(s, due, n), generate_series(1, n);

-- case epoch_milliseconds
-- expect: candidate ready=3 scheduled=2 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE sync_queue (id serial, body text, tries int DEFAULT 0, next_try_ms bigint, created_at_ms bigint NOT NULL,
  acked_at_ms bigint);
INSERT INTO sync_queue (created_at_ms, next_try_ms, acked_at_ms) SELECT ms(ago(600)), NULL, NULL FROM generate_series(1, 3);
INSERT INTO sync_queue (created_at_ms, next_try_ms, acked_at_ms) SELECT ms(ago(9000)), ms(ago(-3600)), NULL FROM generate_series(1, 2);
INSERT INTO sync_queue (created_at_ms, next_try_ms, acked_at_ms) SELECT ms(ago(9000)), NULL, ms(now()) FROM generate_series(1, 4);

-- case epoch_seconds_and_dead_letters
-- expect: candidate ready=3 scheduled=2 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE mail_jobs (id serial, payload text, attempts int, claimed_at int, visible_at int NOT NULL);
CREATE TABLE mail_jobs_dead (id int, payload text);
INSERT INTO mail_jobs_dead VALUES (1);
INSERT INTO mail_jobs (visible_at, claimed_at) SELECT ms(ago(600)) / 1000, NULL FROM generate_series(1, 3);
INSERT INTO mail_jobs (visible_at, claimed_at) SELECT ms(ago(-3600)) / 1000, NULL FROM generate_series(1, 2);
INSERT INTO mail_jobs (visible_at, claimed_at) SELECT ms(ago(9000)) / 1000, ms(now()) / 1000;

-- case pascal_case
-- expect: watched ready=3 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE "OutboxMessages" ("Id" uuid, "Content" text, "OccurredOnUtc" timestamptz NOT NULL, "ProcessedOnUtc" timestamptz);
INSERT INTO "OutboxMessages" ("OccurredOnUtc", "ProcessedOnUtc") SELECT ago(600), NULL FROM generate_series(1, 3);
INSERT INTO "OutboxMessages" ("OccurredOnUtc", "ProcessedOnUtc") SELECT ago(9000), now() FROM generate_series(1, 4);

-- case lease
-- expect: watched ready=3 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE outbox (id uuid, payload jsonb, created_at timestamptz NOT NULL, published_at timestamptz, lease_until timestamptz);
INSERT INTO outbox (created_at, published_at, lease_until) SELECT ago(600), NULL, ago(5) FROM generate_series(1, 3);
INSERT INTO outbox (created_at, published_at, lease_until) SELECT ago(9000), NULL, ago(-3600);
INSERT INTO outbox (created_at, published_at, lease_until) SELECT ago(9000), now(), ago(-3600) FROM generate_series(1, 4);

-- case codes_in_a_comment
-- expect: candidate ready=3 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE export_tasks (id serial, status smallint NOT NULL DEFAULT 10, params jsonb, retry_count int, created_at timestamptz);
COMMENT ON COLUMN export_tasks.status IS '10 = queued, 20 = in progress, 30 = failed, 40 = done';
INSERT INTO export_tasks (status, created_at) SELECT 10, ago(600) FROM generate_series(1, 3);
INSERT INTO export_tasks (status, created_at) SELECT 20, ago(9000);
INSERT INTO export_tasks (status, created_at) SELECT 30, ago(9000);
INSERT INTO export_tasks (status, created_at) SELECT 40, ago(9000) FROM generate_series(1, 4);

-- case codes_by_their_marks
-- expect: candidate ready=3 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE render_queue (id serial, state int NOT NULL, data jsonb, created_at timestamptz, locked_at timestamptz, sent_at timestamptz);
INSERT INTO render_queue (state, created_at, locked_at, sent_at) SELECT 0, ago(600), NULL, NULL FROM generate_series(1, 3);
INSERT INTO render_queue (state, created_at, locked_at, sent_at) SELECT 1, ago(9000), now(), NULL;
INSERT INTO render_queue (state, created_at, locked_at, sent_at) SELECT 9, ago(9000), NULL, NULL;
INSERT INTO render_queue (state, created_at, locked_at, sent_at) SELECT 5, ago(9000), ago(9000), now() FROM generate_series(1, 4);

-- case number_as_a_flag
-- expect: candidate ready=3 scheduled=2 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE jobs (id serial, queue char(32), data text, delay_until timestamptz, locked smallint NOT NULL DEFAULT '0');
INSERT INTO jobs (delay_until, locked) SELECT ago(600), 0 FROM generate_series(1, 3);
INSERT INTO jobs (delay_until, locked) SELECT ago(-3600), 0 FROM generate_series(1, 2);
INSERT INTO jobs (delay_until, locked) SELECT ago(9000), 1;

-- case soft_deletes
-- expect: candidate ready=3 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE push_queue (id serial, payload jsonb, is_sent bool NOT NULL, inserted_at timestamptz, deleted_at timestamptz);
INSERT INTO push_queue (is_sent, inserted_at, deleted_at) SELECT false, ago(600), NULL FROM generate_series(1, 3);
INSERT INTO push_queue (is_sent, inserted_at, deleted_at) SELECT true, ago(9000), NULL FROM generate_series(1, 4);
INSERT INTO push_queue (is_sent, inserted_at, deleted_at) SELECT false, ago(9000), now() FROM generate_series(1, 4);

-- case failed_is_retried
-- expect: watched ready=3 scheduled=2 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, payload jsonb, attempts int, next_attempt_at timestamptz NOT NULL,
  status text CHECK (status IN ('pending', 'failed', 'dead', 'sent')));
CREATE INDEX ON outbox (next_attempt_at) WHERE status IN ('pending', 'failed');
INSERT INTO outbox (status, next_attempt_at) SELECT 'failed', ago(600) FROM generate_series(1, 3);
INSERT INTO outbox (status, next_attempt_at) SELECT 'pending', ago(-3600) FROM generate_series(1, 2);
INSERT INTO outbox (status, next_attempt_at) SELECT 'dead', ago(9000);
INSERT INTO outbox (status, next_attempt_at) SELECT 'sent', ago(9000) FROM generate_series(1, 4);

-- case limit_in_an_index
-- expect: watched ready=3 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE event_outbox (id serial, payload jsonb, attempts int NOT NULL, created_at timestamptz, published bool NOT NULL);
CREATE INDEX ON event_outbox (created_at) WHERE NOT published AND attempts < 5;
INSERT INTO event_outbox (published, attempts, created_at) SELECT false, 1, ago(600) FROM generate_series(1, 3);
INSERT INTO event_outbox (published, attempts, created_at) SELECT false, 5, ago(9000);
INSERT INTO event_outbox (published, attempts, created_at) SELECT true, 5, ago(9000) FROM generate_series(1, 4);

-- case known_only_by_its_claim
-- expect: candidate ready=3 scheduled=2 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE auftraege (id serial, faellig timestamptz NOT NULL, erledigt timestamptz);
SELECT id FROM auftraege a WHERE a.erledigt IS NULL AND faellig <= now() LIMIT 1 FOR UPDATE SKIP LOCKED;
INSERT INTO auftraege (faellig, erledigt) SELECT ago(600), NULL FROM generate_series(1, 3);
INSERT INTO auftraege (faellig, erledigt) SELECT ago(-3600), NULL FROM generate_series(1, 2);
INSERT INTO auftraege (faellig, erledigt) SELECT ago(9000), now() FROM generate_series(1, 4);

-- case no_time
-- expect: candidate ready=3 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE index_queue (id serial, payload jsonb);
INSERT INTO index_queue (payload) SELECT NULL FROM generate_series(1, 3);

-- case odd_words
-- expect: watched ready=3 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE jobs (id serial, run_at timestamptz, status text DEFAULT E'it''s {}\\; "new"', payload jsonb);
INSERT INTO jobs (run_at) SELECT ago(600) FROM generate_series(1, 3);

-- case business
-- expect: none ready=0 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE tasks (id serial, title text, description text, status text DEFAULT 'todo', due_at timestamptz, completed_at timestamptz);
CREATE TABLE jobs (id serial, title text, status text DEFAULT 'draft', created_at timestamptz, published_at timestamptz);
CREATE TABLE payments (id serial, amount int, processed_at timestamptz, status text CHECK (status IN ('pending', 'processing', 'failed')));
CREATE TABLE users (id serial, password text, failed_attempts int, locked_at timestamptz, created_at timestamptz);
CREATE TABLE notifications (id serial, body text, is_read bool, created_at timestamptz, sent_at timestamptz);
CREATE TABLE support_queues (id serial, name text, description text, created_at timestamptz);
CREATE TABLE cron_jobs (id serial, cron text, args jsonb, next_run_at timestamptz, last_run_at timestamptz);
CREATE TABLE shedlock (name text, lock_until timestamptz, locked_at timestamptz, locked_by text);

-- case delay_after_adding
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE print_queue (id serial, payload text, added_at timestamptz NOT NULL, delay int NOT NULL DEFAULT 0);
INSERT INTO print_queue (added_at, delay) VALUES (ago(900), 300), (ago(10), 3600);

-- case expiry_is_the_claim
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE resize_queue (id serial, data bytea, created int NOT NULL, expires int NOT NULL DEFAULT 0);
INSERT INTO resize_queue (created, expires) VALUES (ms(ago(600)) / 1000, 0), (ms(ago(9000)) / 1000, ms(ago(-3600)) / 1000);

-- case retries_count_down
-- expect: candidate ready=2 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE export_queue (id serial, args jsonb, retries int NOT NULL, available_at timestamptz NOT NULL);
INSERT INTO export_queue (retries, available_at) VALUES (4, ago(600)), (4, ago(20)), (0, ago(9000));

-- case limit_only_in_the_workers_code
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, payload jsonb, tries int NOT NULL DEFAULT 0, created_at timestamptz NOT NULL, sent_at timestamptz);
INSERT INTO outbox (tries, created_at, sent_at) VALUES (0, ago(600), NULL), (5, ago(9000), NULL), (1, ago(700), now());

-- case backlog_that_is_still_tried
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, payload jsonb, tries int NOT NULL DEFAULT 0, created_at timestamptz NOT NULL, sent_at timestamptz);
INSERT INTO outbox (tries, created_at, sent_at) VALUES (5, ago(600), NULL), (5, ago(500), NULL), (1, ago(9000), ago(9000));

-- case bare_codes
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE sms_queue (id serial, body text, status smallint NOT NULL, created_at timestamptz NOT NULL);
INSERT INTO sms_queue (status, created_at) VALUES (0, ago(600)), (1, ago(900)), (1, ago(900)), (2, ago(900));

-- case errored_is_due_again
-- expect: candidate ready=1 scheduled=1 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE scan_jobs (id serial, state text DEFAULT 'queued', num_failures int NOT NULL DEFAULT 0, earliest_start timestamptz NOT NULL);
INSERT INTO scan_jobs (state, num_failures, earliest_start)
VALUES ('queued', 0, ago(600)), ('errored', 1, ago(-3600)), ('processing', 0, ago(900)), ('failed', 3, ago(900));

-- case names_that_we_do_not_know
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, payload jsonb, angelegt timestamptz NOT NULL, verschickt timestamptz, worker_name text NOT NULL DEFAULT '');
INSERT INTO outbox (angelegt, verschickt, worker_name) VALUES (ago(600), NULL, ''), (ago(900), NULL, 'a'), (ago(900), now(), 'a');

-- case only_failures_wait
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE hook_deliveries (id serial, status text NOT NULL, tries int, retry_at timestamptz);
INSERT INTO hook_deliveries (status, tries, retry_at) VALUES ('error', 1, ago(600)), ('error', 2, ago(-3600)), ('ok', 1, NULL);

-- case receipt_hides_a_row
-- expect: candidate ready=2 scheduled=1 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE messages (id serial, body text, visible_after timestamptz NOT NULL, receive_count int NOT NULL DEFAULT 0, pop_receipt uuid);
INSERT INTO messages (visible_after, receive_count, pop_receipt)
VALUES (ago(600), 0, NULL), (ago(60), 1, gen_random_uuid()), (ago(-3600), 1, gen_random_uuid()), (ago(-3600), 0, NULL);

-- case calls_that_are_deleted
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE shop_tasks (id serial, task_name text, kwargs jsonb, run_after timestamptz NOT NULL);
INSERT INTO shop_tasks (run_after) VALUES (ago(600)), (ago(-3600));

-- case sent_time_among_others
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, payload text, luotu timestamptz NOT NULL, virhe timestamptz, lahetetty timestamptz);
INSERT INTO outbox (luotu, virhe, lahetetty)
VALUES (ago(9000), NULL, now()), (ago(8000), now(), now()), (ago(600), NULL, NULL), (ago(60), NULL, NULL);

-- case foreign_enum
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TYPE versand AS ENUM ('OFFEN', 'VERSANDT', 'ABGELEHNT');
CREATE TABLE nachrichten (id serial, inhalt jsonb, status versand NOT NULL, angelegt timestamptz NOT NULL, versandt_am timestamptz);
INSERT INTO nachrichten (status, angelegt, versandt_am)
VALUES ('OFFEN', ago(600), NULL), ('VERSANDT', ago(9000), now()), ('ABGELEHNT', ago(9000), NULL);

-- case foreign_enum_drained
-- expect: candidate ready=0 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE nachrichten (LIKE foreign_enum.nachrichten);
INSERT INTO nachrichten SELECT * FROM foreign_enum.nachrichten WHERE status <> 'OFFEN';

-- case back_off_in_the_workers_code
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE mail_queue (id serial, body text, tries int, last_tried_at timestamptz, created_at timestamptz NOT NULL);
INSERT INTO mail_queue (tries, created_at) VALUES (0, ago(600));

-- case backlog_of_a_program
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE crawl_backlog (id serial, page_url text);
INSERT INTO crawl_backlog DEFAULT VALUES;

-- case backlogs_and_messages_of_people
-- expect: none ready=0 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE backlog (id serial, title text, url text, status text DEFAULT 'todo', created_at timestamptz);
CREATE TABLE sprint_backlog (sprint_id int, story_id int, added_at timestamptz);
CREATE TABLE order_backlog (id serial, quantity int, created_at timestamptz);
CREATE TABLE reading_backlog (user_id int, url text, created_at timestamptz);
CREATE TABLE chat_messages (id serial, body text, extra jsonb, status text DEFAULT 'sent', created_at timestamptz, read_at timestamptz);
CREATE TABLE nachrichten (id serial, inhalt text, status text, angelegt timestamptz NOT NULL, gelesen_am timestamptz);
INSERT INTO nachrichten (status, angelegt, gelesen_am) VALUES ('NEU', now(), NULL), ('GELESEN', ago(900), now());
CREATE TABLE invoice_mails (id serial, receipt_id int, created_at timestamptz);

-- case lease_as_back_off
-- expect: candidate ready=1 scheduled=1 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE work_queue (id serial, status text, attempts int, lease_until timestamptz, created_at timestamptz);
INSERT INTO work_queue VALUES (1, 'new', 0, NULL, ago(600)), (2, 'new', 1, ago(-900), ago(5000)), (3, 'running', 1, ago(-900), ago(700));

-- case claim_that_is_never_cleared
-- expect: candidate ready=1 scheduled=1 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE job_queue (id serial, attempts_left int, run_at timestamptz NOT NULL, claimed_at timestamptz, done_at timestamptz);
INSERT INTO job_queue VALUES (1, 3, ago(600)), (2, 3, ago(20));
UPDATE job_queue SET claimed_at = ago(10) WHERE id = 2;
INSERT INTO job_queue VALUES (3, 2, ago(-900), ago(100)), (4, 0, ago(8000), ago(9000));

-- case failed_with_its_claim
-- expect: candidate ready=1 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE job_queue (id serial, created_at timestamptz, locked_at timestamptz, failed_at timestamptz);
INSERT INTO job_queue VALUES (1, ago(600), NULL, NULL), (2, ago(700), ago(5), NULL), (3, ago(9000), ago(8000), ago(7000));

-- case queued_and_failed_times
-- expect: candidate ready=1 scheduled=1 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE shop_jobs (id serial, enqueued_at timestamptz NOT NULL, due_at timestamptz, failed_at timestamptz);
INSERT INTO shop_jobs VALUES (1, ago(600), NULL, NULL), (2, ago(900), ago(-900), NULL), (3, ago(9000), NULL, ago(8000));

-- case urls_to_fetch
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE links (id serial, queued timestamptz NOT NULL, fetched timestamptz, failed timestamptz, url text);
INSERT INTO links VALUES (1, ago(600), NULL, NULL), (2, ago(900), ago(800), NULL), (3, ago(9000), NULL, ago(8000));

-- case mail_with_retries
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE mails (id serial, added_at timestamptz NOT NULL, retries int, body text);
INSERT INTO mails VALUES (1, ago(600), 0);

-- case only_a_last_attempt
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE build_queue (id serial, attempts int DEFAULT 0, last_attempt timestamptz);
INSERT INTO build_queue VALUES (1, 0, NULL), (2, 1, ago(5000));

-- case delayed_until_an_odd_time
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE send_queue (id serial, status text, created_at timestamptz NOT NULL, horizon timestamptz);
INSERT INTO send_queue VALUES (1, 'pending', ago(600), NULL), (2, 'delayed', ago(5000), ago(-900));

-- case delayed_with_no_time
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE send_queue (id serial, status text, created_at timestamptz NOT NULL);
INSERT INTO send_queue VALUES (1, 'pending', ago(600)), (2, 'scheduled', ago(5000));

-- case failure_only_in_words
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE job_queue (id serial, created_at timestamptz, locked_at timestamptz, done_at timestamptz, status text, last_error text);
INSERT INTO job_queue VALUES (1, ago(600), NULL), (2, ago(700), ago(5));

-- case failures_up_to_an_unstated_limit
-- expect: candidate ready=2 scheduled=0 running=0 failed=1 oldest_ready_seconds=900
-- No waiting job has been tried, so a job that is to be tried again must be the one that stays 'failed'.
CREATE TABLE mail_jobs (id serial, status text, attempts int DEFAULT 0, created_at timestamptz NOT NULL, body text);
INSERT INTO mail_jobs VALUES (1, 'new', 0, ago(600)), (2, 'failed', 1, ago(900)), (3, 'failed', 3, ago(9000));

-- case early_failures_beside_retries
-- expect: candidate ready=2 scheduled=0 running=0 failed=2 oldest_ready_seconds=600
CREATE TABLE mail_jobs (id serial, status text, attempts int DEFAULT 0, created_at timestamptz NOT NULL, body text);
INSERT INTO mail_jobs VALUES (0, 'new', 0, ago(500)), (1, 'new', 1, ago(600)), (2, 'failed', 1, ago(900)), (3, 'failed', 3, ago(9000));

-- case one_row_that_is_still_tried
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=2000
CREATE TABLE outbox (id serial, created_at timestamptz NOT NULL, retry_count int, processed_at timestamptz);
INSERT INTO outbox VALUES (1, ago(9000), 0, ago(8000)), (2, ago(2000), 14, NULL), (3, ago(600), 0, NULL);

-- case due_time_known_by_its_rows
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE bill_queue (id serial, status text, created_at timestamptz NOT NULL, effective timestamptz NOT NULL);
INSERT INTO bill_queue VALUES (1, 'pending', ago(90000), ago(600)), (2, 'pending', ago(90000), ago(-900));

-- case every_column_optional
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE hero_queue (id serial, arrived_at timestamptz, processed_at timestamptz);
INSERT INTO hero_queue VALUES (1, ago(9000), ago(8000)), (2, ago(600), NULL);

-- case a_sequence_is_no_time
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TYPE state AS ENUM ('enqueued', 'locked', 'dequeued');
CREATE TABLE items (modified_at bigserial, state state DEFAULT 'enqueued', value jsonb);
INSERT INTO items (state) VALUES ('enqueued'), ('dequeued');

-- case due_at_the_dawn_of_time
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE hook_queue (id serial, added_at timestamptz NOT NULL, run_after timestamptz NOT NULL);
INSERT INTO hook_queue VALUES (1, ago(600), '1970-01-02'), (2, ago(900), ago(-900));

-- case a_send_date_that_marks_the_end
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE mails (id serial, scheduled_for timestamptz NOT NULL, send_date timestamptz, retries int, body text);
INSERT INTO mails VALUES (1, ago(9000), ago(8000), 0), (2, ago(600), NULL, 0), (3, ago(-900), NULL, 0);

-- case zero_means_sent
-- expect: candidate ready=1 scheduled=1 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE mail_queue (id serial, status int, created timestamptz NOT NULL, scheduled_time timestamptz, retries int);
INSERT INTO mail_queue VALUES (1, 0, ago(9000), NULL, 0), (2, 0, ago(9000), NULL, 0), (3, 0, ago(9000), NULL, 0),
  (4, 1, ago(5000), NULL, 2), (5, 2, ago(600), NULL, 0), (6, 2, ago(700), ago(-900), 0);

-- case codes_out_of_order
-- expect: candidate ready=1 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE sms_queue (id serial, status int, created_at timestamptz NOT NULL, send_count int);
INSERT INTO sms_queue VALUES (1, 1, ago(600), 0), (2, 2, ago(9000), 1), (3, 2, ago(9000), 1), (4, 3, ago(700), 1), (5, 4, ago(8000), 6);

-- case scheduled_means_taken
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE jobs (id serial, state text DEFAULT 'pending', created_at timestamptz NOT NULL, worker_id int, args jsonb);
INSERT INTO jobs VALUES (1, 'pending', ago(600), NULL), (2, 'scheduled', ago(700), 7);

-- case expired_means_given_up
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, status text DEFAULT 'queued', attempts int DEFAULT 0, created_at timestamptz NOT NULL);
INSERT INTO outbox VALUES (1, 'queued', 0, ago(600)), (2, 'expired', 8, ago(90000));

-- case an_index_for_the_failed
-- expect: watched ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE outbox (id serial, status text DEFAULT 'pending', created_at timestamptz NOT NULL);
CREATE INDEX ON outbox (id) WHERE status = 'pending';
CREATE INDEX ON outbox (id) WHERE status = 'failed';
INSERT INTO outbox VALUES (1, 'pending', ago(600)), (2, 'failed', ago(90000));

-- case a_token_that_moves_the_due_time
-- expect: candidate ready=1 scheduled=1 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE push_queue (id serial, attempts int, available_at timestamptz NOT NULL, lease_token text);
INSERT INTO push_queue VALUES (1, 0, ago(600), NULL), (2, 1, ago(-900), NULL), (3, 1, ago(-900), 'x');

-- case flags_for_everything
-- expect: candidate ready=1 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE event_queue (created_at timestamptz NOT NULL, popped bool, delivered bool, error bool, archived bool, active bool);
INSERT INTO event_queue VALUES (ago(600), 'f', 'f', 'f', 'f', 't'), (ago(700), 't', 'f', 'f', 'f', 't'), (ago(9000), 'f', 'f', 't', 'f', 't'),
  (ago(9000), 'f', 'f', 'f', 't', 't'), (ago(9000), 'f', 'f', 'f', 'f', 'f'), (ago(9000), 'f', 't', 'f', 'f', 't');

-- case one_try_that_counts_down
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE job_queue (id serial, created_at timestamptz NOT NULL, tries int DEFAULT 1);
INSERT INTO job_queue VALUES (1, ago(600), 1), (2, ago(9000), 0);

-- case failed_by_its_error
-- expect: candidate ready=1 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE tasks (created_at timestamptz NOT NULL, in_progress bool, done bool, request jsonb, error_info text);
INSERT INTO tasks VALUES (ago(600), 'f', 'f', '{}', NULL), (ago(700), 't', 'f', '{}', NULL), (ago(9000), 'f', 'f', '{}', 'boom');

-- case builds_that_run
-- expect: candidate ready=1 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE builds (status text, created_at timestamptz NOT NULL, start_time timestamptz, end_time timestamptz);
INSERT INTO builds VALUES ('pending', ago(600), NULL, NULL), ('started', ago(700), ago(5), NULL), ('errored', ago(9000), ago(8000), ago(7000));

-- case inbound_webhooks
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE inbound_webhooks (status text, body text, created_at timestamptz NOT NULL);
INSERT INTO inbound_webhooks VALUES ('pending', '', ago(600)), ('processing', '', ago(700));

-- case nothing_but_a_name
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE search_index_queue (item_id int);
INSERT INTO search_index_queue VALUES (1), (2);

-- case a_waiting_room
-- expect: none ready=0 scheduled=0 running=0 failed=0 oldest_ready_seconds=0
CREATE TABLE queue (patient_id int, status text DEFAULT 'waiting', created_at timestamptz NOT NULL, called_at timestamptz);
INSERT INTO queue VALUES (1, 'waiting', ago(600), NULL), (2, 'in_progress', ago(700), ago(5));

-- case a_time_of_failure
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE tasks (created_at timestamptz NOT NULL, lock_time timestamptz, fail_time timestamptz, params text);
INSERT INTO tasks VALUES (ago(600), NULL, NULL), (ago(9000), ago(8000), ago(8000));

-- case the_last_retry_is_still_to_come
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE job_queue (run_at timestamptz NOT NULL, tries int, max_retries int);
INSERT INTO job_queue VALUES (ago(600), 0, 3), (ago(-900), 3, 3);

-- case a_second_word_for_running
-- expect: candidate ready=1 scheduled=0 running=2 failed=0 oldest_ready_seconds=600
CREATE TABLE job_queue (status text, created_at timestamptz NOT NULL, picked_up_at timestamptz);
INSERT INTO job_queue VALUES ('new', ago(600), NULL), ('running', ago(700), ago(5)), ('should-stop', ago(800), ago(9));

-- case an_outbox_that_is_polled_and_emptied
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
-- Its columns are like Debezium's, but nothing in this database is replicated.
CREATE TABLE outbox_events (aggregate_type text, aggregate_id int, payload jsonb, created_at timestamptz NOT NULL);
INSERT INTO outbox_events VALUES ('order', 1, '{}', ago(600));

-- case named_after_its_work
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE content_import (date_added timestamptz NOT NULL, state int, consumer_id text, payload text);
INSERT INTO content_import VALUES (ago(600), 1, NULL), (ago(700), 2, 'a'), (ago(9000), 3, 'a'), (ago(9000), 3, 'a');

-- case a_flag_without_its_time
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE outbox (created_at timestamptz NOT NULL, processed bool DEFAULT false, processed_at timestamptz, retry_count int, max_retries int);
INSERT INTO outbox VALUES (ago(600), false, NULL, 0, 3), (ago(9000), true, NULL, 3, 3), (ago(8000), true, ago(7990), 1, 3);

-- case a_time_without_its_flag
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE outbox (created_at timestamptz NOT NULL, processed bool DEFAULT false, processed_at timestamptz);
INSERT INTO outbox VALUES (ago(60), false, NULL), (ago(600), false, ago(5)), (ago(8000), true, ago(7990));

-- case a_word_for_new_that_means_taken
-- expect: candidate ready=1 scheduled=1 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE jobs (status text, retry_count int, scheduled_at timestamptz NOT NULL, started_at timestamptz);
INSERT INTO jobs VALUES ('scheduled', 0, ago(600), NULL), ('scheduled', 1, ago(-900), ago(80)), ('initialized', 0, ago(700), ago(5));

-- case mail_with_a_flag
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE emails (created timestamptz NOT NULL, content text, is_sent bool NOT NULL);
INSERT INTO emails VALUES (ago(600), '', false), (ago(9000), '', true);

-- case a_flag_that_says_where_to
-- expect: candidate ready=1 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE notifications (created_at timestamptz NOT NULL, message text, sent_to_broker bool NOT NULL DEFAULT false);
INSERT INTO notifications VALUES (ago(600), '', false), (ago(9000), '', true);

-- case jobs_that_add_their_successor
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE scrape_tasks (completed bool, scheduled_for timestamptz NOT NULL, repeat_interval bigint);
CREATE INDEX ON scrape_tasks (scheduled_for) WHERE completed = false;
INSERT INTO scrape_tasks VALUES (false, ago(600), 60), (false, ago(-900), 60), (true, ago(9000), 60);

-- case read_and_still_hidden
-- expect: candidate ready=1 scheduled=1 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE queue (visible_at timestamptz NOT NULL, read_count int NOT NULL DEFAULT 0);
INSERT INTO queue VALUES (ago(600), 0), (ago(-900), 0), (ago(-900), 1);

-- case old_rows_are_not_running
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE queue (status int DEFAULT 0, created_at timestamptz NOT NULL, failure_count int);
INSERT INTO queue VALUES (0, ago(600), 0), (1, ago(900), 0), (1, ago(9000), 0), (2, ago(9000), 5);

-- case later_jobs_were_tried_since
-- expect: candidate ready=2 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE mail_queue (status text DEFAULT 'pending', retries int, created_at timestamptz NOT NULL);
INSERT INTO mail_queue VALUES ('pending', 0, ago(600)), ('pending', 1, ago(300)), ('pending', 6, ago(3000)), ('sent', 1, ago(9000));

-- case portuguese_times
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE midia_pendente (tentativas int, proxima_tentativa timestamptz NOT NULL, criado_em timestamptz NOT NULL);
INSERT INTO midia_pendente VALUES (0, ago(600), ago(600)), (2, ago(-900), ago(4000));

-- case a_start_and_one_more_time
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE tasks (create_time timestamptz, start_time timestamptz, exec_time timestamptz);
INSERT INTO tasks VALUES (ago(600), NULL, NULL), (ago(700), ago(5), NULL), (ago(9000), ago(8990), ago(8980));

-- case failing_is_not_yet_failed
-- expect: candidate ready=2 scheduled=0 running=1 failed=1 oldest_ready_seconds=600
CREATE TABLE push_queue (status text DEFAULT 'ready', created_at timestamptz NOT NULL);
INSERT INTO push_queue VALUES ('failing', ago(600)), ('ready', ago(60)), ('dequeue', ago(700)), ('failed', ago(9000));

-- case no_retry_yet_after_the_first_failure
-- expect: candidate ready=1 scheduled=1 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE sms_queue (status text DEFAULT 'pending', retry_count int, next_retry_at timestamptz, created_at timestamptz NOT NULL);
INSERT INTO sms_queue VALUES ('pending', 0, NULL, ago(600)), ('failed', 0, ago(-900), ago(30)), ('failed', 2, NULL, ago(9000));

-- case blocked_with_an_error
-- expect: candidate ready=1 scheduled=0 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE mail_queue (status text DEFAULT 'queued', last_error text, created_at timestamptz NOT NULL);
INSERT INTO mail_queue VALUES ('queued', NULL, ago(600)), ('blocked', 'no such user', ago(9000)), ('sent', NULL, ago(9000));

-- case a_limit_that_workers_ignore
-- expect: candidate ready=1 scheduled=1 running=0 failed=1 oldest_ready_seconds=600
CREATE TABLE push_queue (status text DEFAULT 'pending', attempts int, max_attempts int DEFAULT 3, run_after timestamptz NOT NULL);
INSERT INTO push_queue VALUES ('pending', 0, 3, ago(600)), ('pending', 5, 3, ago(-900)), ('failed', 8, 3, ago(9000));

-- case a_time_to_run_and_arguments
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE app_jobs (args bytea, run_at timestamptz NOT NULL);
INSERT INTO app_jobs VALUES ('', ago(600)), ('', ago(-900));

-- case a_log_whose_rows_are_leased
-- expect: candidate ready=1 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE event_log (body text, created timestamptz NOT NULL, locked_by text, locked_until timestamptz);
INSERT INTO event_log VALUES ('', ago(600), NULL, NULL), ('', ago(700), 'a', ago(-900));

-- case an_apps_prefix_before_the_name
-- expect: candidate ready=1 scheduled=1 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE shop_scheduledemail (data text, scheduled_timestamp timestamptz NOT NULL);
INSERT INTO shop_scheduledemail VALUES ('', ago(600)), ('', ago(-900));

-- case a_lease_with_no_other_word
-- expect: candidate ready=1 scheduled=1 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE steps (tries int DEFAULT 0, schedule timestamptz NOT NULL, lease timestamptz NOT NULL DEFAULT 'epoch');
INSERT INTO steps VALUES (0, ago(600), 'epoch'), (0, ago(-900), 'epoch'), (1, ago(700), ago(-900));

-- case pending_comes_after_enqueued
-- expect: candidate ready=2 scheduled=0 running=1 failed=0 oldest_ready_seconds=600
CREATE TABLE push_queue (status text NOT NULL, created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL);
INSERT INTO push_queue VALUES ('enqueued', ago(600), ago(600)), ('enqueued', ago(60), ago(60)), ('pending', ago(700), ago(5));

-- case a_token_named_like_a_status
-- expect: candidate ready=2 scheduled=0 running=0 failed=0 oldest_ready_seconds=600
CREATE TABLE push_queue (state_id text NOT NULL DEFAULT '', available_at timestamptz NOT NULL);
INSERT INTO push_queue VALUES ('5ec4e7aa-0000-4000-8000-000000000001', ago(600)), (md5('a'), ago(60));
