# yaml-language-server: $schema=../../schemas/model.schema.json
# A clock that runs on a delay, molecule by molecule, in cells that grow and divide. Time is in minutes.
agents:
  Cell:
    model: hes1.ant
    mode: gillespie
    system_size: 5
interactions:
  division:
    rule: Cell(mother) -> Cell(a) + Cell(b)
    when: mother.cell >= 2
    # Both daughters get their mother's past, so their clocks go on in phase.
    do: a, b = split(mother, beta(200, 200))
initial:
  - {type: Cell}
record:
  every: 4
  states: {Cell: [Hes1]}
  lineage: true
run: {until: 1500, seed: 1}
