# yaml-language-server: $schema=../../schemas/model.schema.json
# Killer cells roam a field of targets. A target repairs single hits, and dies of three that come close together.
parameters: {arrest: 0.9, hitting: 0.2, repair: 0.02, lethal: 3}
space: {position: [x, y], reach: 10, size: [600, 600], periodic: true}
agents:
  Target:
    antimony: "mending: damage => ; k * damage; damage = 0; k = 0"
    mode: gillespie
    set: {k: repair}
    traits: {x: "uniform(0, 600)", y: "uniform(0, 600)"}
  Killer:
    model: killer.ant
    noise: {heading: 0.4}
    set: {x: "uniform(0, 600)", y: "uniform(0, 600)", heading: "uniform(0, 2 * pi)", braking: arrest}
    inputs: {touching: "count(Target, near=self) > 0"}
interactions:
  hit: {rule: Killer + Target -> Killer + Target, where: near, rate: hitting, do: Target.damage += 1}
  death: {rule: Target ->, when: Target.damage >= lethal}
initial: [{type: Target, count: 400}, {type: Killer, count: 15}]
record: {every: 10, states: {Target: [damage], Killer: [touching]}, events: {hit: [], death: []}}
sweep: {arrest: [0, 0.9]}
run: {until: 720, replicates: 4, seed: 1}
