# yaml-language-server: $schema=../../schemas/model.schema.json
# A fluctuation test. Each culture grows from one cell to a set size, and now and then a daughter is a resistant mutant.
parameters: {cells: 4000, mutation: 0.0005}
agents:
  Cell: {}
  Mutant: {}
interactions:
  division: {rule: Cell(mother) -> mother + Cell, rate: 1 - mutation}
  mutation: {rule: Cell(mother) -> mother + Mutant, rate: mutation}
  mutant_division: {rule: Mutant(mother) -> mother + Mutant, rate: 1}
initial:
  - {type: Cell}
record: {times: [0], final: false}
run: {until: 1000, stop_when: count(Cell) + count(Mutant) >= cells, replicates: 1000, seed: 1}
sweep: {mutation: [0.000125, 0.00025, 0.0005]}
