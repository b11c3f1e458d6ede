# yaml-language-server: $schema=../../schemas/model.schema.json
# Cooperators pay for a good that all in their well share. Cells migrate to a random well.
parameters: {benefit: 2, cost: 0.12, crowding: 0.2, migration: 0.05}
space: {sites: 200}
agents:
  Cell:
    traits: {helps: bernoulli(0.5)}
interactions:
  division:
    rule: Cell(mother) -> mother + Cell(daughter)
    rate: (1 - cost * mother.helps) * (1 + benefit * mean(Cell.helps, here=mother))
    do: daughter = copy(mother)
  death:
    rule: Cell(victim) + Cell(rival) -> rival
    where: here
    rate: crowding
  moving:
    rule: Cell -> Cell
    rate: migration
    do: Cell.site = floor(uniform(0, 200))
initial:
  - {type: Cell, count: 5, sites: all}
record: {every: 1, totals: {Cell: [helps]}, final: false}
run: {until: 60, replicates: 3, seed: 1}
sweep: {migration: [0.05, 5]}
