space: {lattice: cubic, size: [151, 151, 151], exclusive: [Cell]}
agents:
  Cell: {}
interactions:
  division:
    rule: Cell(m) -> m + Cell(d)
    rate: vacancies(m)
    do: d = copy(m, site=random_vacancy(m))
initial: [{type: Cell, sites: [1721475]}]
record: {times: [0]}
run: {until: 100}
