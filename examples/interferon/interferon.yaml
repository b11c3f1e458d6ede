# yaml-language-server: $schema=../../schemas/model.schema.json
# A virus passes from cell to cell in a monolayer. Interferon runs ahead of it, and protects the cells that it reaches.
parameters: {D: 2}  # cell diameters squared per hour
space: {lattice: hexagonal, size: [36, 41], exclusive: [Healthy, Infected, Dead]}
agents:
  Healthy: {model: healthy.ant, shares: {Interferon: Medium.Interferon}}
  Infected: {model: infected.ant, shares: {Interferon: Medium.Interferon}}
  Dead: {}
  Medium:
    antimony: "Interferon => ; 0.2 * Interferon; Interferon = 0"
    diffusion: {Interferon: D}
interactions:
  infection:
    rule: Infected(a) + Healthy(h) -> a + Infected(b)
    where: near
    rate: 2 * a.Virus / (1 + (h.Antiviral / 2)^4)
    do: b = new()
  lysis: {rule: Infected -> Dead, when: Infected.age > 10}
initial:
  - {type: Medium, sites: all}
  - {type: Infected, sites: [738]}
  - {type: Healthy, sites: all}
record: {every: 2, events: {infection: []}, totals: {Medium: [Interferon]}}
sweep: {D: [0.01, 2]}
run: {until: 30, seed: 1}
