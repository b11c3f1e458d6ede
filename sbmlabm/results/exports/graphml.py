"""The interaction graph as GraphML."""

from pathlib import Path
from typing import Any

from sbmlabm.results.extras import require

_AS_IN_XML_SCHEMA = {"inf": "INF", "-inf": "-INF", "nan": "NaN"}  # networkx spells them as Python does


def write_graphml(graph: Any, path: Path) -> None:
    for number, (*_, data) in enumerate(graph.edges(data=True)):
        del data["trajectory"]
        data["id"] = f"e{number}"  # an agent has many edges, and GraphML wants each id once
    networkx = require("networkx")
    writer = networkx.GraphMLWriter(graph, edge_id_from_attribute="id")
    numbers = {key.get("id") for key in writer.xml.iter("key") if key.get("attr.type") in ("float", "double")}
    for data in writer.xml.iter("data"):
        if data.get("key") in numbers:
            data.text = _AS_IN_XML_SCHEMA.get(data.text, data.text)
    networkx.utils.open_file(0, "wb")(lambda file: writer.dump(file))(path)  # which packs a `.gz`
