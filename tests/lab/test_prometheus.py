import time

from lab.prometheus import backfilled
from lab.recording import Recording, Series


def test_a_recording_comes_back_from_prometheus_as_it_went_in():
    instance = 'odd "name"\\\n'
    series = [
        Series({"__name__": "pgqueue_jobs", "instance": instance}, [1, 2.5, None, None, 4]),
        Series({"__name__": "pgqueue_x_timestamp_seconds", "instance": instance}, [990] * 5),
    ]
    end = int(time.time())
    with backfilled([Recording("drill", 1000, 15, series)], end) as prometheus:
        jobs, timestamp = prometheus.record("drill", [instance], end - 60, end).series
    assert jobs == series[0]
    assert timestamp.values == [end - 70] * 5
