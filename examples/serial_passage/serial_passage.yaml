# yaml-language-server: $schema=../../schemas/model.schema.json
# A culture is diluted whenever it is full. Daughters inherit their growth rate, with a change that is 0 on average.
parameters: {full: 4000, kept: 500, step: 0.02}
agents:
  Cell: {traits: {r: 1}}
interactions:
  division:
    rule: Cell(mother) -> Cell(a) + Cell(b)
    rate: mother.r
    do: a.r = mother.r + normal(0, step); b.r = mother.r + normal(0, step)
  passage:
    rule: Cell ->
    when: count(Cell) >= full
    pick: count(Cell) - kept
initial:
  - {type: Cell, count: kept}
record:
  every: 0.1
  totals: {Cell: [r, r^2]}
  final: false
run: {until: 50, replicates: 10, seed: 1}
