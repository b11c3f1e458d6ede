# yaml-language-server: $schema=../../schemas/model.schema.json
# The same line of bacteria as ODEs.
agents:
  Cell:
    model: cell.ant
    growth: {rate: lam, dilution: added}
    set: {dose: 4}
interactions:
  division:
    rule: Cell(mother) -> Cell(daughter)
    when: mother.size >= 2
    do: daughter, _ = split(mother, 0.5)
initial:
  - {type: Cell}
record:
  every: 2
  states: {Cell: [size, lam]}
  events: {division: [mother.age]}
run: {until: 180}
