# Found 9 queue tables and no candidates in database app.
# This is a valid config file. It holds no connection details: pass those as you did here.

queues:
  # The job table of graphile_worker, known by its columns revision, flags, key, max_attempts,
  # locked_by, run_at. Counts ready, scheduled, retrying, running, blocked, failed. Also watches the
  # vacuuming of _private_job_queues.
  - table: graphile_worker._private_jobs
    kind: graphile_worker

  # The job table of pg_boss, known by its columns keep_until, singleton_key, state, name. Counts
  # ready, scheduled, retrying, running, blocked, failed.
  - table: pgboss.job
    kind: pg_boss

  # The job table of procrastinate, known by its columns queueing_lock, task_name, queue_name,
  # status. Counts ready, scheduled, retrying, running, blocked, failed. Also watches the vacuuming
  # of procrastinate_events.
  - table: procrastinate.procrastinate_jobs
    kind: procrastinate

  # It has the columns of a plain outbox. Check that this means ready: (processed_at IS NULL) AND
  # (created_at) <= now(). Counts ready, scheduled.
  - table: public.app_outbox
    kind: outbox

  # It has the columns of a plain job queue. Check that this means ready: (status = 'pending') AND
  # (run_at) <= now(). Counts ready, scheduled.
  - table: public.jobs
    kind: jobs

  # Listed in your config. Counts ready, scheduled.
  - table: public.pending_notifications
    kind: staging
    due_at: created_at

  # Listed in your config. Counts ready, scheduled, running, failed.
  - table: public.work_items
    kind: jobs
    pending: state = 'new'
    due_at: next_try_at
    running: state = 'busy'
    failed: state = 'broken'
    queue_column: lane
    expected_peak: {fast: 500}
    max_wait: 90

  # The job table of river, known by its columns finalized_at, attempted_by, kind, queue, state.
  # Counts ready, overdue, scheduled, retrying, running, blocked, failed.
  - table: river.river_job
    kind: river

  # The job table of solid_queue, known by its columns active_job_id, class_name, concurrency_key,
  # queue_name, finished_at. Counts ready, overdue, scheduled, running, blocked, failed. Also
  # watches the vacuuming of solid_queue_ready_executions, solid_queue_claimed_executions,
  # solid_queue_scheduled_executions, solid_queue_blocked_executions.
  - table: solid_queue.solid_queue_jobs
    kind: solid_queue

  # NOT COUNTED: public.not_yet: no such table. Create it, or correct `table` and `database` in the
  # config. A view cannot be watched.
  - table: not_yet
    pending: 'true'

# You connected as a superuser; monitor with a role of its own. These are all the grants that
# pgqueue_monitor needs. To get them as plain SQL:
#   pg-queue-exporter discover ... | sed -n 's/^#> //p'
#> CREATE ROLE pgqueue_monitor LOGIN;  -- then give it a password
#> GRANT pg_monitor TO pgqueue_monitor;
# Row-level security hides the rows of graphile_worker._private_jobs,
# graphile_worker._private_tasks. The next line lifts it for this role on every table, but only for
# the columns that the role may read.
#> ALTER ROLE pgqueue_monitor BYPASSRLS;
#> GRANT USAGE ON SCHEMA graphile_worker TO pgqueue_monitor;
#> GRANT SELECT (task_id, run_at, attempts, locked_at, job_queue_id, max_attempts, priority, is_available) ON graphile_worker._private_jobs TO pgqueue_monitor;
#> GRANT SELECT (id, locked_at) ON graphile_worker._private_job_queues TO pgqueue_monitor;
#> GRANT SELECT (id, identifier) ON graphile_worker._private_tasks TO pgqueue_monitor;
#> GRANT USAGE ON SCHEMA pgboss TO pgqueue_monitor;
#> GRANT SELECT (name, state, start_after, created_on, started_on, id) ON pgboss.job TO pgqueue_monitor;
#> GRANT SELECT (name, dead_letter) ON pgboss.queue TO pgqueue_monitor;
#> GRANT USAGE ON SCHEMA procrastinate TO pgqueue_monitor;
#> GRANT SELECT (id, queue_name, status, scheduled_at, attempts, lock, priority) ON procrastinate.procrastinate_jobs TO pgqueue_monitor;
#> GRANT SELECT (job_id, type, at) ON procrastinate.procrastinate_events TO pgqueue_monitor;
#> GRANT USAGE ON SCHEMA public TO pgqueue_monitor;
#> GRANT SELECT (created_at, processed_at) ON public.app_outbox TO pgqueue_monitor;
#> GRANT SELECT (run_at, status) ON public.jobs TO pgqueue_monitor;
#> GRANT SELECT (created_at) ON public.pending_notifications TO pgqueue_monitor;
#> GRANT SELECT (lane, state, next_try_at) ON public.work_items TO pgqueue_monitor;
#> GRANT USAGE ON SCHEMA river TO pgqueue_monitor;
#> GRANT SELECT (queue, state, scheduled_at, attempt, attempted_at, id, priority) ON river.river_job TO pgqueue_monitor;
#> GRANT SELECT (name, paused_at) ON river.river_queue TO pgqueue_monitor;
#> GRANT USAGE ON SCHEMA solid_queue TO pgqueue_monitor;
#> GRANT SELECT (queue_name, created_at, job_id, priority) ON solid_queue.solid_queue_ready_executions TO pgqueue_monitor;
#> GRANT SELECT (queue_name, scheduled_at) ON solid_queue.solid_queue_scheduled_executions TO pgqueue_monitor;
#> GRANT SELECT (queue_name) ON solid_queue.solid_queue_blocked_executions TO pgqueue_monitor;
#> GRANT SELECT (job_id, created_at) ON solid_queue.solid_queue_claimed_executions TO pgqueue_monitor;
#> GRANT SELECT (job_id) ON solid_queue.solid_queue_failed_executions TO pgqueue_monitor;
#> GRANT SELECT (id, queue_name) ON solid_queue.solid_queue_jobs TO pgqueue_monitor;
#> GRANT SELECT (queue_name) ON solid_queue.solid_queue_pauses TO pgqueue_monitor;
