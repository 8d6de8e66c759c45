"""The collector is left as it was found."""

import gc
import weakref

from pipeline_magic.fingerprint.garbage import collecting_rarely, importing


def test_overlapping_steps_put_the_threshold_back_in_either_order():
    before = gc.get_threshold()
    first, second = collecting_rarely(), collecting_rarely()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert gc.get_threshold() == before


def test_garbage_that_an_import_leaves_can_still_be_collected():
    class Loop:
        pass

    with importing():
        loop = Loop()
        loop.itself, watched = loop, weakref.ref(loop)
        del loop
    gc.collect()
    assert watched() is None


def test_what_the_user_froze_stays_frozen():
    gc.freeze()
    try:
        with importing():
            pass
        assert gc.get_freeze_count()
    finally:
        gc.unfreeze()
