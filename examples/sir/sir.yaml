# yaml-language-server: $schema=../../schemas/model.schema.json
# Infectiousness rises with the age of an infection, and the young are half as susceptible as the old.
parameters: {people: 1000, contact: 3, recovery: 0.48, turnover: 0.02, incubation: 0.15}
agents:
  S: {traits: {old: bernoulli(0.76)}}
  I: {}
  R: {}
interactions:
  infection:
    rule: I(source) + S -> source + I(case)
    rate: >-
      contact * (1 if S.old else 0.5) * source.age^3 / (incubation^3 + source.age^3)
      / (count(S) + count(I) + count(R))
  recover: {rule: I -> R, rate: recovery}
  arrive: {rule: -> S, rate: turnover * (count(S) + count(I) + count(R))}
  s_leaves: {rule: S ->, rate: turnover}
  i_leaves: {rule: I ->, rate: turnover}
  r_leaves: {rule: R ->, rate: turnover}
initial:
  - {type: S, count: people - 3}
  - {type: I, count: 3}
record: {every: 0.5, final: false}
run: {until: 90, stop_when: count(I) == 0, replicates: 10000, seed: 1}
