# yaml-language-server: $schema=../../schemas/model.schema.json
# The same epidemic without incubation or age groups: one agent runs the whole town as a Gillespie simulation.
agents:
  Town: {model: town.ant, mode: gillespie}
interactions:
  burnout: {rule: Town -> Town, when: Town.I == 0}
initial:
  - {type: Town}
record:
  every: 0.5
  totals: {Town: [I]}
  final: false
run: {until: 90, stop_when: firings(burnout) > 0, replicates: 10000, seed: 1}
