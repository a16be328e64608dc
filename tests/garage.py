"""Garage, an S3 server that shares no code with MinIO. `pytest --garage` puts it in the stack."""

import subprocess

from minio import Minio

from stack.process import Process
from stack.programs import programs
from stack.stack import Stack, free_port

ACCESS = "GK" + "0" * 24


def garage(folder, address, secret, log):
    """It is ready once it has a layout, and a key that may create buckets."""
    (config := folder / "garage.toml").write_text(
        f'''metadata_dir = "{folder}/metadata"
        data_dir = "{folder}/data"
        replication_factor = 1
        rpc_bind_addr = "127.0.0.1:{(port := free_port())}"
        rpc_public_addr = "127.0.0.1:{port}"
        rpc_secret = "{secret}"
        s3_api = {{s3_region = "garage", api_bind_addr = "{address}"}}'''
    )
    command = [programs("garage") / "garage", "--config", config]

    def run(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, text=True)

    def is_ready():
        if run("status").returncode:
            return False
        if run("key", "info", ACCESS).returncode:
            run("layout", "assign", "--zone=here", "--capacity=1G", run("node", "id", "-q").stdout[:16])
            run("layout", "apply", "--version=1")
            run("key", "import", "--yes", ACCESS, secret)
            run("key", "allow", "--create-bucket", ACCESS).check_returncode()
        return True

    return Process([*command, "server"], log, is_ready)


class GarageStack(Stack):
    def s3(self):
        return Minio(self.address("minio"), ACCESS, self.secret("minio-secret"), secure=False, region="garage")

    def _process(self, part, service):
        made = super()._process(part, service)
        if part == "minio":
            return garage(self.folder / "volumes/minio", self.address(part), self.secret("minio-secret"), made.log)
        return made

    def _environment(self, part, service):
        environment = super()._environment(part, service)
        if url := environment.get("IRISDEX_S3_URL"):
            environment["IRISDEX_S3_URL"] = url.replace("irisdex@", f"{ACCESS}@") + "?region=garage"
        return environment
