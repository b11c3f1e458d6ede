# yaml-language-server: $schema=../../schemas/model.schema.json
# A colony eats the food around it. Cells that stick out get more of what diffuses in, so its edge grows in lobes.
parameters: {food: 0.8}  # at each site, where a cell holds a mass of 1 to 2.2
space: {lattice: hexagonal, size: [64, 74], exclusive: [Cell]}
agents:
  Cell: {model: cell.ant, shares: {Food: Agar.Food}}
  Agar:
    antimony: "species Food = 1"
    set: {Food: food}
    diffusion: {Food: 0.3}
interactions:
  division:
    rule: Cell(mother) -> mother + Cell(daughter)
    when: mother.mass >= 2 and vacancies(mother) > 0
    do: |
      daughter = copy(mother, site=random_vacancy(mother), mass=mother.mass / 2)
      mother.mass -= daughter.mass
initial:
  - {type: Agar, sites: all}
  - {type: Cell, sites: [2400]}
record: {every: 5, totals: {Cell: [mass], Agar: [Food]}}
run: {until: 120, seed: 1}
