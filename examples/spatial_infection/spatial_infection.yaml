# yaml-language-server: $schema=../../schemas/model.schema.json
# Cells diffuse in a plane. An infected cell passes the infection on at a rate that falls with distance.
parameters: {D: 0.05, contact: 1, width: 0.7}
space: {position: [x, y], reach: 3}  # beyond which the rate is below 1 / 10,000 of its peak
agents:
  Healthy: &diffusing
    model: position.ant
    noise: {x: sqrt(2 * D), y: sqrt(2 * D)}
  Infected: *diffusing
interactions:
  infection:
    rule: Infected(source) + Healthy(cell) -> source + Infected(case)
    where: near
    rate: contact * exp(-distance(source, cell)^2 / (2 * width^2))
    do: case = copy(cell)
initial:
  - {type: Healthy, count: 400, set: {x: "uniform(-10, 10)", y: "uniform(-10, 10)"}}
  - {type: Infected, count: 5}
record:
  every: 0.1
  states: {Healthy: [x, y], Infected: [x, y]}
  events: {infection: ["distance(source, case)"]}
run: {until: 6, seed: 1}
