# yaml-language-server: $schema=../../schemas/model.schema.json
# An epidemic on a contact network. Each infected person passes it on in proportion to their own viral load.
parameters: {transmission: 0.5}
space: {network: contacts.csv, exclusive: [S, I, R]}
agents:
  S: {}
  I: {model: host.ant}
  R: {}
interactions:
  infection:
    rule: I(source) + S -> source + I(case)
    where: near
    rate: transmission * weight(source, S) * source.V
    do: case = new()
  recovery:
    rule: I -> R
    when: I.V < 0.001 and I.age > 1
initial:
  - {type: I, count: 10}
  - {type: S, sites: all}
record: {every: 1}
run: {until: 100, replicates: 20, seed: 1}
