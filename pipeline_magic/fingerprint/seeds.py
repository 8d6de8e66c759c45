"""Each node draws from its own stream, so that its numbers do not depend on which nodes ran before."""

import importlib
import linecache
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.ownership import is_user_file, is_user_module
from pipeline_magic.fingerprint.values import digest_value

UNSEEDED = "unseeded"


def _numpy() -> Any:
    return sys.modules.get("numpy.random")


def _global_generators() -> list[Any]:
    """Those behind `random.random()` and `np.random.rand()`."""
    numpy = _numpy()
    return [vars(random)["_inst"], *([numpy.mtrand._rand] if numpy else [])]


def library_of(value: Any) -> str | None:
    """The library whose global generator this is."""
    pairs = zip(("random", "numpy.random"), _global_generators(), strict=False)
    return next((library for library, generator in pairs if generator is value), None)


def global_generator(library: str) -> Any:
    importlib.import_module(library)
    return _global_generators()[library != "random"]


def scatter(generators: Iterable[Any]) -> None:
    """Copies of an unseeded generator would all draw the same numbers."""
    for generator in generators:
        if hasattr(generator, "bit_generator") and origin(generator) == UNSEEDED:
            generator.bit_generator.state = type(generator.bit_generator)().state


def is_generator(value: Any) -> bool:
    numpy = _numpy()
    return isinstance(value, random.Random) or bool(
        numpy and type(value) in (numpy.Generator, numpy.RandomState)
    )


def origin(generator: Any) -> str:
    """What a generator was seeded with, or its state where it does not remember that."""
    if isinstance(generator, random.SystemRandom) or any(
        generator is known for known in _global_generators()
    ):
        return UNSEEDED
    if isinstance(generator, random.Random):
        return digest_plain(generator.getstate())
    if not hasattr(generator, "bit_generator"):
        return digest_value(generator.get_state())
    bits = generator.bit_generator
    entropy = getattr(bits.seed_seq, "entropy", None)
    if entropy is None:
        return digest_value(bits.state)
    # NumPy draws 128 bits when it is given no seed.
    if isinstance(entropy, int) and entropy >> 96 and not _is_written(entropy):
        return UNSEEDED
    return digest_value((type(bits).__name__, entropy, bits.seed_seq.spawn_key))


def _is_written(number: int) -> bool:
    """Whether it stands in a cell or a module of the user's. NumPy's manual advises seeds this long."""
    modules = filter(is_user_module, list(sys.modules.values()))
    files = {*linecache.cache, *(vars(module).get("__file__") or "" for module in modules)}
    texts = (
        "".join(linecache.getlines(file)).replace("_", "").lower() for file in filter(is_user_file, files)
    )
    return any(str(number) in text or f"{number:x}" in text for text in texts)


@contextmanager
def seeded(node: str, setup_seed: str | None, generators: Iterable[Any]) -> Iterator[None]:
    """Seed the global generators if setup does, and each seeded one of the node's. Then put all back."""
    with ExitStack() as stack:
        for generator in {id(generator): generator for generator in generators}.values():
            if (source := origin(generator)) != UNSEEDED:
                _reseed(generator, derived_seed(source, node), stack)
        if setup_seed is not None:
            seed = derived_seed(setup_seed, node)
            for generator in _global_generators():
                _reseed(generator, seed, stack)
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_rng_state, torch.get_rng_state())
                torch.manual_seed(seed)
        yield


def derived_seed(source: str, node: str) -> int:
    return int(digest_plain((source, node))[:8], 16)


def put_back_globals(stack: ExitStack) -> None:
    for generator in _global_generators():
        _put_back(generator, stack)


def _put_back(generator: Any, stack: ExitStack) -> None:
    if hasattr(generator, "getstate"):
        stack.callback(generator.setstate, generator.getstate())
    else:
        stack.callback(generator.set_state, generator.get_state())


def _reseed(generator: Any, seed: int, stack: ExitStack) -> None:
    if hasattr(generator, "bit_generator"):
        bits = generator.bit_generator
        stack.callback(setattr, bits, "state", bits.state)
        bits.state = type(bits)(seed).state
        return
    _put_back(generator, stack)
    generator.seed(seed)
