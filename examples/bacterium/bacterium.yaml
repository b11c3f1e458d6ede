# yaml-language-server: $schema=../../schemas/model.schema.json
# One line of bacteria in a mother machine, which meets chloramphenicol after an hour.
agents:
  Cell:
    model: cell.ant
    growth: {rate: lam, dilution: added}
    set: {dose: 4}
    mode: adaptive
    # A dozen molecules of energy turn over millions of times a minute, and each of those jumps would be exact.
    reactions: {uptake: deterministic, catabolism: deterministic, respiration: deterministic, elongation: deterministic}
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
run: {until: 180, seed: 1, rtol: 0.001}
