"""`python door.py STORE IMAGE...` acts on each decision as a door would. STORE is a folder, or a server's URL."""

import sys

import irisdex


def greet(gallery: irisdex.Gallery, image: str) -> str:
    try:
        result = gallery.identify(image, fpir=1e-6)  # The default lets in one stranger in a thousand.
    except irisdex.IrisdexError as error:
        return f"Closed: {error.code}"
    match result.decision:
        case "match":
            return f"Welcome, {result.subject}"
        case "retake":
            return f"Again, please: {result.advice[0]}"
        case "review":
            return "Please wait for the guard"
    return "Closed"


with irisdex.open(sys.argv[1]) as opened:  # A server's key is in IRISDEX_API_KEY.
    for name in sys.argv[2:]:
        print(greet(opened, name))
