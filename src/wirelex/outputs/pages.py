"""Offline HTML pages: each template extends `base.html`."""

import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from wirelex import __version__
from wirelex.text import inert

_TEMPLATES = Path(__file__).parent / "templates"


def render_page(template: Path, **values: object) -> str:
    """Fill a template. Its style is `base.css` and the `.css` file of its own name; nothing else may load or run."""
    style = "".join(path.read_text("utf-8") for path in (_TEMPLATES / "base.css", template.with_suffix(".css")))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template.name).render(
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=__version__,
        **values,
    )


def _shown(value: object) -> object:
    return inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value
