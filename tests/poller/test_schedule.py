from exporter.collectors.pacing import Pacer
from exporter.poller.schedule import due_within


def turns_in_30_polls(flow_cost, count_cost):
    """Of the flow, a costly count and a cheap one."""
    pacers = Pacer(goes_first=True), Pacer(), Pacer()
    for pacer, cost in zip(pacers, (flow_cost, count_cost, 0.01), strict=True):
        pacer.cost = cost
    turns = []
    for _ in range(30):
        turns += (due := due_within(0.05, pacers))
        for pacer in due:
            pacer.polls_waited = 0
    return [turns.count(pacer) for pacer in pacers]


def test_flow_and_the_counts_do_not_crowd_each_other_out_but_the_budget_still_binds():
    assert turns_in_30_polls(0.049, 0.6) == [30, 1, 30]
    assert turns_in_30_polls(0.2, 0.07) == [10, 6, 30]
    assert turns_in_30_polls(0.001, 0.07) == [30, 15, 30]


def test_flow_that_is_a_little_over_the_budget_is_still_read_at_every_poll():
    assert turns_in_30_polls(0.06, 0.07) == [30, 6, 30]
    assert turns_in_30_polls(0.08, 0.07) == [15, 6, 30]
