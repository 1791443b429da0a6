"""This module fills the templates. Each page holds its own styles and scripts, so it needs no network."""

import functools
import importlib.util
import os
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from edge.core.text import storable
from edge.input.position.locator import iso_time
from engines.errors import RailedgeError

_HERE = Path(__file__).parent


def render(template: str, **values: Any) -> str:
    return storable(_environment().get_template(template).render(**values))


@functools.lru_cache(maxsize=None)
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(str(_HERE / "templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.globals.update(static=_static, plotly=_plotly)
    environment.filters.update(utc=iso_time, basename=os.path.basename)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _static(name: str) -> Markup:
    return Markup((_HERE / "static" / name).read_text(encoding="utf-8"))


def _plotly() -> Markup:
    """Returns the JavaScript from Plotly's own package, whose Python is never imported."""
    spec = importlib.util.find_spec("plotly")
    if spec is None or spec.origin is None:
        raise RailedgeError("The page needs the package plotly. Install railedge again.")
    script = Path(spec.origin).with_name("package_data") / "plotly.min.js"
    return Markup(script.read_text(encoding="utf-8").replace("</script", r"<\/script"))
