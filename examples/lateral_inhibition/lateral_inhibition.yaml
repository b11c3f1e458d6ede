# yaml-language-server: $schema=../../schemas/model.schema.json
# A sheet of cells that are all but alike sorts itself into two fates.
space: {lattice: hexagonal, size: [24, 28], periodic: true, exclusive: [Cell]}
agents:
  Cell:
    model: cell.ant
    inputs: {Delta_near: "mean(Cell.Delta, near=self)"}
    vary: {Notch: "uniform(0.995, 1.005)"}
initial:
  - {type: Cell, sites: all}
record: {every: 2, states: {Cell: [Notch, Delta]}}
run: {until: 120, seed: 1}
