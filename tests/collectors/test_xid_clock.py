import pytest

from exporter.collectors.xid_clock import XidClock


def test_thinning_keeps_old_ages_within_a_few_percent():
    clock = XidClock()
    for second in range(100_000):
        clock.observe(second * 10, second)
    for age in (5, 60, 3600, 90_000):
        seconds, predates_us = clock.age((100_000 - age) * 10 - 5, 100_000)
        assert (seconds, predates_us) == (pytest.approx(age, rel=0.05), False)


def test_another_server_at_the_address_starts_afresh():
    clock = XidClock()
    clock.observe(1000, 0)
    clock.observe(500, 100)
    assert clock.age(499, 101) == (1, True)
