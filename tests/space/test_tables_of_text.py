"""Tables of sites in which no number shows where the header is."""

import pytest

import sbmlabm


@pytest.fixture
def sites(tmp_path):
    def read(text):
        (tmp_path / "sites.csv").write_text(text)
        model = sbmlabm.Model(space={"sites": tmp_path / "sites.csv"}, agents={"Cell": {}}, initial=[{"type": "Cell"}])
        return model.simulate(until=1, workers=1).sites.drop(columns="site").to_dict("list")

    return read


@pytest.mark.parametrize("title", ["", "Plate\n", "Plate\n\n"])
@pytest.mark.parametrize("corner", ["", "label"])  # pandas and R give an index no name
def test_no_site_is_taken_for_the_header(sites, title, corner):
    assert sites(f"{title}{corner},kind\nA,x\nB,y\n\nC,y\nD,x\n") == {"label": [*"ABCD"], "kind": [*"xyyx"]}


@pytest.mark.parametrize("text", [",Plate\n,label,kind\n,A,x\n,B,y\n", ",Plate\n\nlabel,kind\nA,x\nB,y\n"])
def test_a_title_need_not_be_in_the_first_column(sites, text):
    assert sites(text) == {"label": [*"AB"], "kind": [*"xy"]}


def test_a_note_beside_a_site_is_refused(sites):
    with pytest.raises(sbmlabm.ModelError, match="Line 3 has a value in a column with no name"):
        sites("label,kind\nA,x\nB,y,check this\nC,y\nD,y\n")


@pytest.mark.parametrize("spell", [str.lower, str.title, str.upper])
def test_truth_values_are_numbers(sites, spell):
    assert sites(f"label,open\nA,{spell('true')}\nB,{spell('false')}\n")["open"] == [1, 0]
