# yaml-language-server: $schema=../../schemas/model.schema.json
# TNF starts a race in each cell: NF-kB has to make its inhibitors before the caspases kill. A drug slows NF-kB.
parameters: {birth: 0.05, apoptosis: 2}
agents:
  Cell: {model: fate.sbml}
interactions:
  treatment: {rule: Cell -> Cell, at: [6], do: Cell.TNF = 1}
  division:
    rule: Cell(mother) -> Cell(a) + Cell(b)
    rate: birth * (mother.C3 == 0)
    do: a = copy(mother); b = copy(mother)
  death: {rule: Cell ->, rate: apoptosis * Cell.C3}
initial:
  - {type: Cell, count: 10000}
record:
  every: 0.25
  totals: {Cell: [NFkB, C8, C3]}
run: {until: 24, seed: 1}
sweep: {Cell.NFkB_up: [1, 0.3, 0.1]}
