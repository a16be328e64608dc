"""Templates, in which every value is escaped."""

from base64 import b64encode
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


def rendered(template: str, **values: object) -> Markup:
    """A file's name that is not valid Unicode gets a question mark."""
    return Markup(_environment().get_template(template).render(values).encode(errors="replace").decode())


def rate(value: float) -> str:
    """As "1 in 10,000"."""
    return f"1 in {float(f'{1 / value:.2g}'):,.0f}"


def _picture(data: bytes) -> str:
    return f"data:image/{'png' if data[1:4] == b'PNG' else 'jpeg'};base64,{b64encode(data).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["style"] = Markup(files(__package__).joinpath("static/page.css").read_text("utf-8"))
    environment.filters |= {"picture": _picture, "rate": rate, "percent": "{:.2%}".format, "count": "{:,}".format}
    return environment
