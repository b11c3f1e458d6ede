"""Steppers move an agent's variables. Each has a file, its own struct in the program, and its own fields in a cursor.

A stepper's file has these functions, which all take `run, agent_type, cursor` first. `dispatch` calls them.

`start(..., t)`
    Begins a path at t from the stored values, and forgets any future. A stepper with nothing to forget has none.
`step(..., t, limit) -> end`
    Makes the variables known from t, which is the end of the cursor's segment, and gives the time up to which they
    are. That is no later than `limit`, which may be infinite. It may be called again before that time.
`advance(..., t)`
    Moves on to the segment that holds t. Only a stepper that can do so faster than step by step has one.

`adaptive` takes turns with a type's own stepper, in place of whose steps it makes leaps.

A step depends on nothing but the program, the parameters, the signals and the cursor, whose stream gives its random
numbers. So a copy of a cursor takes the same path. In particular it does not depend on where the run is to end.
Whoever writes to a solved variable sets `step_inverse` to 0 and `step_end` to the time of the write.
"""
