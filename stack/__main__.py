import signal
import sys
import time
from pathlib import Path

import click
import platformdirs
from filelock import FileLock, Timeout

from stack.programs import AS_ROOT
from stack.stack import Stack

_FOLDER = Path("/var/lib/irisdex-stack") if AS_ROOT else platformdirs.user_data_path("irisdex-stack")


@click.command()
@click.option("--folder", type=click.Path(path_type=Path, resolve_path=True), default=_FOLDER, show_default=True)
@click.option("--port", default=8000, show_default=True, help="The gateway's. The other parts take free ones.")
@click.option("--shards", type=click.IntRange(1), default=2, show_default=True)
@click.option("--replicas", type=click.IntRange(1), default=1, show_default=True, help="Of each shard.")
@click.option("--workers", type=click.IntRange(1), default=1, show_default=True)
def main(folder: Path, port: int, shards: int, replicas: int, workers: int) -> None:
    """Run the whole platform on loopback until Ctrl-C. A part that dies is started again."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    stack = Stack(folder, port=port, shards=shards, replicas=replicas, workers=workers)
    try:
        with FileLock(folder / ".lock", timeout=0), stack:
            click.echo(f"Running: {', '.join(stack.parts)}. Data, secrets and logs are in {folder}.\n")
            click.echo(f"export IRISDEX_STORE={stack.url} IRISDEX_API_KEY={stack.secrets['admin']}")
            while True:
                time.sleep(2)
                for name, part in stack.parts.items():
                    if not part.running:
                        click.echo(f"{name} has stopped, and is being started again: see {part.log}", err=True)
                        part.start()
    except Timeout:
        raise click.ClickException(f"a stack is already running in {folder}") from None
    except RuntimeError as error:
        raise click.ClickException(str(error)) from error


main()
