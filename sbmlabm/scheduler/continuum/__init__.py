"""Continuous space: who may be within reach of whom, and what has to be told when that changes.

An agent's *enclosure* is a box that holds its path for a window of time, so no contact lies outside the enclosures.
`enclosures` renews one when its window ends or its agent is written to. A window grows while its width wastes little
work, and shrinks when it wastes much, so each agent finds its own. `grids` finds the enclosures near a box.

A type has up to two grids. The *live* one serves triggers, and a change there gives the agents that it concerns
duties, which `settling` sees to before time goes on: to list their pairs (`samplers.pairs`), to work out the `ranges`
of the aggregates that their rates read, to search for `crossings` of the reach, or to be written to. The *quiet* one
serves kernels, records and the drawing of partners (`neighbours`). Its answers do not depend on its windows, so being
asked leaves no trace on a run.
"""
