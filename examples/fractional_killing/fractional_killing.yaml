# yaml-language-server: $schema=../../schemas/model.schema.json
# Cells differ in two proteins, so a dose kills only some of them, however long it lasts.
parameters: {dose: 1}
agents:
  Cell:
    model: cell.ant
    set: {ligand: dose}
    vary: {activation: "lognormal(mean=1, cv2=0.09)", inhibitor: "lognormal(mean=1, cv2=0.09)"}
interactions:
  death: {rule: Cell ->, when: Cell.caspase >= Cell.inhibitor}
initial:
  - {type: Cell, count: 20000}
record: {every: 0.25}
run: {until: 12, seed: 1, paired: true}
sweep: {dose: [0.35, 0.5, 0.7, 1, 1.4, 2, 2.8]}
