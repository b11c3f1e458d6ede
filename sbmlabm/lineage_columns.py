"""Columns that the engine adds for the lineage tools. They are stored, and left out of the tables that users get."""

HIDDEN = "#"  # no entry can start with it
AT_FIRING = f"{HIDDEN}firing"  # in trajectories: the firing that a row is just before or after, or -1


def was_split(name: str) -> str:
    """In the events of a Python kernel: whether it split this input."""
    return f"{HIDDEN}split {name}"


def was_copied(name: str) -> str:
    """In the events of a Python kernel: whether this newborn has an input's state, by `copy` or `split`."""
    return f"{HIDDEN}copied {name}"
