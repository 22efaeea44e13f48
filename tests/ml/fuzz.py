"""Seeded damage for files, and seeded settings for property tests. TROCAR_FUZZ=20 runs twenty times as many."""

import os
import random
import re
from contextlib import suppress

from hypothesis import HealthCheck, Phase, settings

from ml.errors import BadInput

EFFORT = int(os.environ.get("TROCAR_FUZZ", "1"))
TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+')
ODD_VALUES = (
    *(
        b"",
        b"0",
        b"-1",
        b"1",
        b"0.5",
        b"255",
        b"65536",
        b"1e9",
        b"1e308",
        b"9" * 30,
        b"9" * 5000,
        b"nan",
        b"NaN",
        b"inf",
    ),
    *(b"null", b"true", b"[]", b"{}", b"[[]]", b"[1]", b'""', b'" "', b'"0"', b'"-1"', b'"nan"', b'"1e308"', b'"../x"'),
    *(b'"\\ud800"', b'"\\u0000"', "²".encode(), "٣".encode(), b"\xff", b"\n", b"[" * 2000, b"*a", b"&a [*a]", b'"{}"'),
)


def seeded_settings(examples):
    """Return deterministic Hypothesis settings for this many examples."""
    return settings(
        max_examples=examples * EFFORT,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # shrinking a failure would take minutes
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def corrupt_copies(content, count, as_text=False):
    """Yield copies with one or two corruptions each. In text, most replace a word or number with an odd value."""
    rng = random.Random(0)
    for _ in range(count * EFFORT):
        copy = bytearray(content)
        for _ in range(rng.choice((1, 1, 2))):
            if as_text and (tokens := list(TOKEN.finditer(bytes(copy)))) and rng.random() < 0.85:
                copy[slice(*rng.choice(tokens).span())] = rng.choice(ODD_VALUES)
            else:
                _damage_bytes(copy, rng)
        yield bytes(copy)


def _damage_bytes(copy, rng):
    """Overwrite, delete or truncate bytes, mostly near the two ends, where headers and indexes are."""
    start = int(rng.betavariate(0.4, 0.4) * len(copy))
    end = start + rng.choice((1, 1, 2, 4, 16))
    kind = rng.random()
    if kind < 0.8:
        copy[start:end] = rng.choice((rng.randbytes(end - start), bytes(end - start), b"\xff" * (end - start)))
    elif kind < 0.9:
        del copy[start:end]
    else:
        del copy[start:]


def assert_handles_corruption(path, copies, read):
    """Write each copy to `path`, and assert that `read` either succeeds or raises BadInput."""
    original, errors = path.read_bytes(), {}
    read()
    for copy in copies:
        path.write_bytes(copy)
        try:
            with suppress(BadInput):
                read()
        except Exception as error:
            errors.setdefault(type(error), error).add_note(f"{path.name}: {copy[:600]!r}")
    path.write_bytes(original)
    if errors:
        raise ExceptionGroup("neither a result nor BadInput", list(errors.values()))
