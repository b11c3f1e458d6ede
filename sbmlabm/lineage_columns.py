"""Columns that the engine adds for the tools of a result. The hidden ones are left out of the tables that users get."""

HIDDEN = "#"  # no entry can start with it
AT_FIRING = f"{HIDDEN}firing"  # in trajectories: the firing that a row is just before or after, or -1
WEIGHT = "weight"  # how many real agents or firings a row stands for
SAMPLE = "sample"  # in `born_by` and `ended_by`: cloned or thinned


def litter_size(name: str) -> str:
    """In events: how many newborns a name of `offspring` stood for. Their ids count up from the one under that name."""
    return f"offspring({name})"


def count_before(agent_type: str) -> str:
    """In the events of an interaction that removes agents: the real number of this type just before."""
    return f"{HIDDEN}count {agent_type}"


def was_split(name: str) -> str:
    """In the events of a Python kernel: whether it split this input."""
    return f"{HIDDEN}split {name}"


def was_copied(name: str) -> str:
    """In the events of a Python kernel: whether this newborn has an input's state, by `copy` or `split`."""
    return f"{HIDDEN}copied {name}"
