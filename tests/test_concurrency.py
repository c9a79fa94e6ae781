"""Work on several threads, taken in its order."""

from concurrent.futures import Future
from threading import Timer

from wordctc.runtime.concurrency import in_order


def test_a_slow_item_in_front_does_not_hold_back_new_ones():
    slow, second = Future(), Future()

    def items():
        yield slow
        Timer(0.01, second.set_result, ["second"]).start()
        yield second
        slow.set_result("slow")  # only reached by going on while it is under way
        yield "plain"

    assert list(in_order(items(), running=2)) == ["slow", "second", "plain"]


def test_no_more_are_begun_than_may_run():
    begun, most = [], 0

    def items():
        nonlocal most
        for number in range(10):
            begun.append(future := Future())
            most = max(most, sum(not each.done() for each in begun))
            Timer(0.01, future.set_result, [number]).start()
            yield future

    assert list(in_order(items(), running=3)) == list(range(10))
    assert most <= 3
