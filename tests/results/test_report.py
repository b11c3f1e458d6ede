from html.parser import HTMLParser

import pytest

import sbmlabm
from sbmlabm.results.report import write_report

MARKUP = "<b id=user>$x$</b>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def report(result, folder):
    return Page(write_report(result, folder / "report.html").read_text(encoding="utf-8"))


def test_the_report_is_self_contained(budding, tmp_path):
    page = report(budding, tmp_path)
    sources = [value for _, attributes in page.tags for name, value in attributes.items() if name in ("src", "href")]
    assert all(source.startswith("data:image/png") for source in sources)
    captions = {attributes["alt"] for tag, attributes in page.tags if tag == "img"}
    assert {"All types", "Yeast.s", "Interaction graph", "Tree coloured by s"} <= captions


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_and_failures_show(partly_failed, tmp_path):
    tables = dict(partly_failed.tables) | {"runs": partly_failed.runs.assign(error=MARKUP)}
    manifest = partly_failed.manifest.model_copy(update={"parameters": {MARKUP: 1}})
    result = sbmlabm.Result(tables, manifest)
    for page in (report(result, tmp_path), Page(result._repr_html_())):
        assert MARKUP in page.text
        assert "b" not in dict(page.tags)
        assert "INCOMPLETE: 2 failed of 4 runs" in page.text


@pytest.mark.parametrize("kept", [0, 2])
def test_a_result_with_no_finished_run(partly_failed, tmp_path, kept):
    tables = {name: table[table["run"] < kept] for name, table in partly_failed.tables.items()}
    result = sbmlabm.Result(tables, partly_failed.manifest)
    assert f"{4 - kept} missing of 4 runs" in report(result, tmp_path).text
    assert "Counts at the end" not in result.summary()


def test_an_end_that_is_no_recording_time(simulate, tmp_path):
    record = {"times": [0.5, 1], "states": {"Cell": ["P / s"]}, "lineage": False, "trajectories": {}, "events": {}}
    page = report(simulate("expression", record=record, sweep={"speed": [1, 2]}), tmp_path)
    assert "Cell against speed (not recorded at that time)" in page.text
    assert "Cell.s" in {attributes["alt"] for tag, attributes in page.tags if tag == "img"}
