from datetime import timedelta

import pytest

from streamaudit.stream.pace import Pace


def commit_times(pace, seconds):
    """Under a feed that never pauses."""
    times = [0]
    while times[-1] < seconds:
        times.append(times[-1] + pace.wait_seconds(times[-1]))
        pace.committed(times[-1])
    return times


def test_a_steady_feed_is_committed_once_a_minute_and_the_first_events_at_once():
    pace = Pace(timedelta(days=1))
    times = commit_times(pace, 86_400)
    assert times[:4] == [0, 3, 6, 9]
    assert len(times) == pytest.approx(1440, rel=0.06)


def test_an_event_after_a_pause_is_committed_at_once():
    pace = Pace(timedelta(days=1))
    last = commit_times(pace, 300)[-1]
    assert (pace.wait_seconds(last + 1), pace.wait_seconds(last + 90)) == (60, 3)


def test_short_cycles_never_wait_longer():
    assert commit_times(Pace(timedelta(seconds=10)), 900) == list(range(0, 901, 3))
