"""Leaps: long steps through many firings of a reaction, or through stiff equations with noise.

A *flow* changes some variables by fixed amounts at a rate: each jump is one, and so is each variable's drift. A leap
takes the frequent flows together, and ends where one of the other jumps may happen. `control` chooses it, `scheme`
takes it, and `steppers.adaptive` decides when to try. Where molecules are too few for a leap, one of `sprints` may take
its place, in which `slowing` may pass over most of the fastest jumps.
"""
