import sys

import psycopg
from pgmq.install import install_pgmq_from_sql

install_pgmq_from_sql(dsn=sys.argv[1])
with psycopg.connect(sys.argv[1], autocommit=True) as connection:
    connection.execute("SELECT pgmq.create('emails'), pgmq.create_unlogged('reports')")
    connection.execute("SELECT pgmq.send('emails', '{}') FROM generate_series(1, 5)")
    connection.execute("SELECT pgmq.archive('emails', msg_id) FROM pgmq.read('emails', 86400, 1)")
    connection.execute("SELECT pgmq.read('emails', 86400, 1)")
    connection.execute("SELECT pgmq.send('emails', '{}', 86400), pgmq.send('reports', '{}')")
