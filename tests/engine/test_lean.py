"""The lean engine takes only the programs that it can run, and gives them the tables of the full one."""

import pandas as pd
import pytest
from engine.tiny import MODELS, tables_of

from sbmlabm.codegen import program


@pytest.mark.parametrize("name", ["lanes", "a large network", "pairs", "rare contacts", "listings", "python"])
def test_the_tables_are_those_of_the_full_engine(monkeypatch, name):
    verdicts, is_lean = [], program.is_lean
    monkeypatch.setattr(program, "is_lean", lambda parts: verdicts.append(is_lean(parts)) or verdicts[-1])
    lean = tables_of(MODELS[name], replicates=20)
    monkeypatch.setattr(program, "is_lean", lambda _: verdicts.append(False) or False)
    for table, rows in tables_of(MODELS[name], replicates=20).items():
        pd.testing.assert_frame_equal(lean[table], rows, check_exact=True, obj=table)
    assert verdicts == [True, False]
