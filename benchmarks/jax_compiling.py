"""Measures how long JAX compiles, so that a peer can be reported with and without that time."""

import time


def compilation_clock():
    """Starts listening. It returns a function that gives the seconds of compiling since a time."""
    import jax

    spans = []

    def note(event, seconds, **_):
        if "/compile/" in event:
            spans.append((time.perf_counter() - seconds, time.perf_counter()))

    def since(start):
        # Compilation events nest, so count the time that any of them covers.
        compiled, reached = 0.0, start
        for begin, end in sorted(spans):
            compiled, reached = compiled + max(0.0, end - max(begin, reached)), max(reached, end)
        return compiled

    jax.monitoring.register_event_duration_secs_listener(note)
    return since
