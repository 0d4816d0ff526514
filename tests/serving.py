"""A real `cervikit serve` on loopback, and a browser for it."""

import io
import multiprocessing
import os
import sys
import time

import httpx

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Importing takes most of a server's start. So one process imports, and each server is a fork of it.
_PROCESSES = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
multiprocessing.set_forkserver_preload(["cervikit.cli", "cervikit.web.server", "httpx"])


class _Printed(io.TextIOBase):
    """Stands in for a server's terminal, and sends what is printed down a pipe."""

    def __init__(self, pipe):
        self.write = pipe.send


def _serve(arguments, environment, pipe):
    from cervikit.cli import main

    os.environ.update(environment)
    sys.argv, sys.stdout = ["cervikit", "serve", *arguments], _Printed(pipe)
    main()


class Server:
    def __init__(self, workspace):
        self.workspace, self.process, self.api = workspace, None, None

    def start(self, *arguments):
        self.kill()
        arguments = [str(argument) for argument in ("--workspace", self.workspace, *arguments)]
        self._printed, pipe = _PROCESSES.Pipe(duplex=False)
        self.process = _PROCESSES.Process(target=_serve, args=(arguments, dict(os.environ), pipe))
        self.process.start()
        pipe.close()
        self.address = self._printed.recv().split()[1]
        self.origin, self.token = self.address.split("/?token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        # Plain HTTP on loopback needs no certificates, which are slow to load.
        self.api = httpx.Client(
            base_url=f"{self.origin}/api", headers=headers, timeout=120, trust_env=False, verify=False
        )
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.join()
            self._printed.close()
            if self.api:
                self.api.close()
            self.process = None

    def upload(self, instrument, files, **options):
        """Returns the run's path, with its job started."""
        run = "/runs/" + self.api.post("/runs", json={"instrument": instrument}).json()["id"]
        for name, content in files.items():
            self.api.put(f"{run}/files", params={"name": name}, content=content).raise_for_status()
        self.api.post(f"{run}/{'measure' if instrument == 'ultrasound' else 'align'}", json=options).raise_for_status()
        return run

    def finished(self, run):
        while (state := self.api.get(run).json()["state"]) in ("running", "cancelling"):
            time.sleep(0.02)
        return state
