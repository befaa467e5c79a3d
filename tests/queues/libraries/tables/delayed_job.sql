-- Under a Rails table prefix, in an application whose times have a zone.
CREATE TABLE shop_delayed_jobs (
  queue varchar, run_at timestamptz, attempts int, locked_at timestamptz, failed_at timestamptz,
  id bigserial PRIMARY KEY, priority int DEFAULT 0, locked_by varchar, last_error text, handler text);
CREATE INDEX ON shop_delayed_jobs (priority, run_at);

INSERT INTO shop_delayed_jobs VALUES
  ('emails', ago('10 min'), 0, NULL, NULL), ('emails', now(), 0, NULL, NULL), ('emails', now(), 1, NULL, NULL),
  ('emails', ago('-1 hour'), 0, NULL, NULL), ('emails', ago('-1 hour'), 1, NULL, NULL),
  ('emails', ago('1 day'), 0, ago('5 min'), NULL), ('emails', ago('1 day'), 25, ago('1 day'), now()),
  ('reports', now(), 0, NULL, NULL), (NULL, now(), 0, NULL, NULL);
