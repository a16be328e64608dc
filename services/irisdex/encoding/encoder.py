"""The learned binary code."""

from irisdex.core.capture import LocatedEye
from irisdex.core.template import Template
from irisdex.encoding.gates import check_no_mesh, checked_strip, checked_template
from irisdex.inference.session import Session


class LearnedEncoder:
    """The network masks what is hidden, blurred or glaring, so the share that it keeps is a measure of quality."""

    def __init__(self, session: Session, recipe: str) -> None:
        self._session, self._recipe = session, recipe

    def encode(self, eye: LocatedEye) -> Template:
        strip = checked_strip(eye)
        check_no_mesh(eye)
        return checked_template(self._recipe, self._session.run(strip[None])[0], strip)
