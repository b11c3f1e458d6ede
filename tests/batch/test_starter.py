"""What `sbmlabm init` makes of a cell model."""

import sbmlabm
from sbmlabm.cli.starter import model_file


def test_the_variable_of_an_algebraic_rule_is_recorded(tmp_path):
    (tmp_path / "cell.ant").write_text("var y = 1; k = 2; 0 = y + exp(y) - x; x' = k; x = 1\n")
    text = model_file(tmp_path / "cell.ant", None)
    (tmp_path / "model.yaml").write_text(text)
    assert "# Parameters: k\n" in text
    assert {"x", "y"} <= {*sbmlabm.load(tmp_path / "model.yaml").simulate(until=1, workers=1).states["Cell"]}
