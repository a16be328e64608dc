"""irisdex serve"""

import click

from irisdex.cli.options import PORT, host_option, monitor_port_option
from irisdex.cli.session import Session, common_options, needing, pass_session
from irisdex.core.errors import InvalidArgument
from irisdex.environment import setting
from irisdex.serving.process import Listening, become_server
from irisdex.wiring.location import is_url

_HTTP_PORT = 8000
_GRPC_PORTS = {"ingest": 50051, "segmentation": 50052, "localization": 50053, "encoding": 50054, "matching": 50055}
_FILE = click.Path(exists=True, dir_okay=False)


@click.command()
@click.argument("service", required=False, type=click.Choice(["gateway", *_GRPC_PORTS, "worker", "trainer"]))
@host_option
@click.option("--port", type=PORT, help=f"Default: {_HTTP_PORT} for REST, and 50051 to 50055 for the five services.")
@monitor_port_option
@click.option("--tls-certificate", type=_FILE, help="For REST: serve HTTPS with this PEM chain.")
@click.option("--tls-key", type=_FILE, help="Its private key, if that is in another file.")
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True, help="For a worker: chunks at a time.")
@click.option(
    "--auto-retrain/--no-auto-retrain",
    default=None,
    help="Retrain a gallery when it has enough new samples. A trainer does by default, and one process does not.",
)
@common_options
@pass_session
def serve(
    session: Session,
    service: str | None,
    host: str,
    port: int | None,
    monitor_port: int | None,
    tls_certificate: str | None,
    tls_key: str | None,
    threads: int,
    auto_retrain: bool | None,
) -> None:
    """Run the REST server, or one service of a cluster.

    With no SERVICE, the whole platform runs in this process, on the store's folder.
    """
    if tls_key and not tls_certificate:
        raise click.UsageError("--tls-key needs --tls-certificate")
    port = _GRPC_PORTS.get(service or "", _HTTP_PORT) if port is None else port
    listening = Listening(host, port, monitor_port, tls_certificate, tls_key)
    with needing("cluster" if service or setting("S3_INBOX") or setting("TRITON") else "server"):
        become_server(service or "server")
        if service in (None, "gateway"):
            from irisdex.serving import rest

            if service:
                rest.serve_gateway(listening)
            elif is_url(session.location):
                raise InvalidArgument("the store to serve is a folder, not a URL")
            else:
                rest.serve_everything(session.location, listening, learning=bool(auto_retrain))
        else:
            from irisdex.serving import cluster

            if service == "worker":
                cluster.serve_worker(listening, threads)
            elif service == "trainer":
                cluster.serve_trainer(listening, learning=auto_retrain is not False)
            else:
                cluster.serve_stage(str(service), listening)
