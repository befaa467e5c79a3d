"""Fills in the pages' templates, escaping every value."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from exporter import __version__
from exporter.text import duration, valid_unicode

_TEMPLATES = Environment(
    loader=PackageLoader("exporter.http.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {"duration": duration, "number": "{:,.0f}".format}


def render(template: str, **values: object) -> str:
    html = _TEMPLATES.get_template(template).render(values, version=__version__)
    # A browser would turn a bare carriage return in a name into a line feed.
    return valid_unicode(html).replace("\r", "&#13;")
