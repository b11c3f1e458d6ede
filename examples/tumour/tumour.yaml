# yaml-language-server: $schema=../../schemas/model.schema.json
# A tumour grows into vacancies. Crowded cells die by their caspase, unless mutations have raised their Bcl-2.
parameters: {birth: 1, mutation: 0.002}
space: {lattice: hexagonal, size: [90, 104], exclusive: [Cell]}
agents:
  Cell:
    model: cell.ant
    traits: {mutations: 0}
    inputs: {crowding: "count(Cell, near=self) / 6"}
interactions:
  division:
    rule: Cell(mother) -> mother + Cell(daughter)
    rate: birth * vacancies(mother) / 6
    do: |
      hit = bernoulli(mutation)
      daughter = copy(mother, site=random_vacancy(mother), Caspase=0)
      daughter.mutations += hit
      daughter.Bcl2 *= 2^hit
  apoptosis:
    rule: Cell ->
    when: Cell.Caspase > 1.5
initial:
  - {type: Cell, sites: [4725]}
record: {every: 1, states: {Cell: [mutations]}, events: {apoptosis: [Cell.mutations]}}
run: {until: 55, seed: 1}
