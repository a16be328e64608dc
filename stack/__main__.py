import signal
import sys
import time
from pathlib import Path

import click
import platformdirs
from filelock import FileLock, Timeout

from stack.programs import AS_ROOT
from stack.stack import Stack, files_option

_FOLDER = Path("/var/lib/irisdex-stack") if AS_ROOT else platformdirs.user_data_path("irisdex-stack")


@click.command()
@click.option("--folder", type=click.Path(path_type=Path, resolve_path=True), default=_FOLDER, show_default=True)
@click.option("--port", default=8000, show_default=True, help="The gateway's. The other parts take free ones.")
@files_option
def main(folder: Path, port: int, files: tuple[str, ...]) -> None:
    """Run the whole platform on loopback until Ctrl-C. A part that dies is started again."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    stack = Stack(folder, files, port=port)
    try:
        with FileLock(folder / ".lock", timeout=0), stack:
            click.echo(f"Running: {', '.join(stack.parts)}. Data, secrets and logs are in {folder}.\n")
            click.echo(f"export IRISDEX_STORE={stack.url} IRISDEX_API_KEY={stack.key}")
            while True:
                time.sleep(2)
                for name in stack.revive():
                    click.echo(f"{name} had stopped, and has been started again: see {stack.parts[name].log}", err=True)
    except Timeout:
        raise click.ClickException(f"a stack is already running in {folder}") from None
    except RuntimeError as error:
        raise click.ClickException(str(error)) from error


main()
