"""The choice of threads, on a pretended machine with a clock of its own."""

from collections import Counter

import numba
import pytest

from lutnet.train.trainer.threads import ThreadTuner, tuned_threads


def seconds_on(most, paces, monkeypatch):
    """The time on each number of threads, in ten seconds at each of `paces` in turn."""
    count, now = [most], 0.0
    monkeypatch.setattr(numba, "set_num_threads", count.append)
    tuner = ThreadTuner(most, lambda: now)
    for pace in paces:
        spent = Counter()
        while spent.total() < 10:
            spent[count[-1]] += pace(count[-1])
            now += pace(count[-1])
            tuner.step()
        yield spent


@pytest.mark.parametrize(("most", "free"), [(1, 1), (2, 1), (2, 2), (6, 3), (64, 1), (64, 8)])
def test_threads_follow_the_free_cores_down_and_up_again(most, free, monkeypatch):
    def idle(threads):
        return 1e-3 / threads**0.5

    def busy(threads):
        return idle(threads) if threads <= free else 2e-3 * threads

    first, second, third = seconds_on(most, [idle, busy, idle], monkeypatch)
    assert first[most] > 9.4
    assert second[free] > 8.5
    assert third[most] > 8.5


def test_the_number_of_threads_is_put_back():
    before = numba.get_num_threads()
    with tuned_threads():
        numba.set_num_threads(1)
    assert numba.get_num_threads() == before
