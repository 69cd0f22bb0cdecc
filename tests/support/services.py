"""Redis and an S3-compatible store of the tests' own, on loopback."""

import json
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self

import s3fs
from botocore.exceptions import BotoCoreError

from tests.support.ports import free_port
from tests.support.waiting import wait_until


class Service:
    def __init__(self, program: str) -> None:
        self.program = program
        self.port = free_port()

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="rldeck-service-"))
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            command = [self.program, *self.arguments()]
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._listens, f"{self.program} to listen")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"{self.program} did not start:\n{(self.folder / 'log').read_text()[-2000:]}")
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1):
            return True
        return False


class Redis(Service):
    """Keeps nothing on disk, so it is empty after a restart."""

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def arguments(self) -> list[str]:
        return ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class S3(Service):
    _KEY, _SECRET = "test", secrets.token_hex(8)

    def new_bucket(self) -> dict[str, str]:
        """The settings that put artifacts into it."""
        endpoint, bucket = f"http://127.0.0.1:{self.port}", f"test-{secrets.token_hex(4)}"
        region = {"region_name": "eu-west-1"}  # S3 refuses to be told its default region
        files = s3fs.S3FileSystem(
            key=self._KEY, secret=self._SECRET, endpoint_url=endpoint, client_kwargs=region
        )

        def made() -> bool:
            with suppress(OSError, BotoCoreError):
                files.makedirs(bucket, exist_ok=True)
                files.pipe(f"{bucket}/first", b"!")
                return True
            return False

        wait_until(made, "the bucket", every=0.5)
        return {
            "RLDECK_ARTIFACTS_URL": f"s3://{bucket}/rldeck",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": self._KEY,
            "AWS_SECRET_ACCESS_KEY": self._SECRET,
            "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


class SeaweedFS(S3):
    def arguments(self) -> list[str]:
        credentials = [{"accessKey": self._KEY, "secretKey": self._SECRET}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer")
        ports = [f"-{part}.port{kind}={free_port()}" for part in parts for kind in ("", ".grpc")]
        return [
            *("server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", *ports),
            *("-volume.max=100", "-master.volumeSizeLimitMB=256", "-master.electionTimeout=1s", "-s3"),
            *(
                "-s3.config=s3.json",
                f"-s3.port={self.port}",
                f"-s3.port.grpc={free_port()}",
                "-s3.port.iceberg=0",
            ),
        ]


class Moto(S3):
    """It keeps its files in memory and checks no signature, so it serves only where SeaweedFS is missing."""

    def arguments(self) -> list[str]:
        return ["--host=127.0.0.1", f"--port={self.port}"]
