# yaml-language-server: $schema=../../schemas/model.schema.json
# 10^8 bacteria under two doses of an antibiotic, which spares dormant cells. Time is in hours.
parameters: {strength: 1, birth: 0.9, kill: 4, half: 2, enter: 0.005, wake: 0.25}
curves:
  drug: {table: dose.csv}  # an illustration: put your own measurements here
sample: {of: [Growing, Dormant], size: 10000}
agents:
  Growing: {}
  Dormant: {}
interactions:
  division: {rule: Growing(mother) -> Growing(a) + Growing(b), rate: birth}
  death: {rule: Growing ->, rate: kill * (strength * drug(time))^2 / (half^2 + (strength * drug(time))^2)}
  entry: {rule: Growing -> Dormant, rate: enter}
  waking: {rule: Dormant -> Growing, rate: wake}
initial:
  - {type: Growing, count: 99000000}
  - {type: Dormant, count: 1000000}
record: {every: 0.25, final: false}
run: {until: 24, replicates: 3, seed: 1}
sweep: {strength: [0.3, 1, 3]}
