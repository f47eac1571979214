"""How a server's recent failures bear on believing what it says of one prompt."""

import time

from vrl_core.runtime.calls.track_record import TrackRecord


def test_answers_that_were_already_in_flight_do_not_hide_a_spell_of_failures():
    record, sent_before = TrackRecord(), time.monotonic() - 1
    first = record.failed()
    record.answered(sent_before)
    record.failed()
    record.failed()
    assert record.rounds_to_believe(first) == 2
    record.answered(time.monotonic())
    assert record.rounds_to_believe(record.failed()) == 1


def test_answers_that_were_already_in_flight_do_not_make_one_outage_count_twice():
    def rounds_after(failed_controls):
        record, sent_before = TrackRecord(), time.monotonic() - 1
        for number in range(50):
            if number < failed_controls:
                record.control_failed()
            record.answered(sent_before)
        return record.rounds_to_blame()

    assert rounds_after(10) == rounds_after(1)
