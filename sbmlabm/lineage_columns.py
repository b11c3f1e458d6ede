"""Names of the columns that the engine adds for the lineage tools."""

AT_FIRING = "at_firing"  # in trajectories: the firing that a row is just before or after, or -1


def was_split(name: str) -> str:
    """In the events of a Python kernel: whether it split this input."""
    return f"was_split({name})"


def was_copied(name: str) -> str:
    """In the events of a Python kernel: whether this newborn has an input's state, by `copy` or `split`."""
    return f"was_copied({name})"
