"""A real `cervikit serve` on loopback, and a browser for it."""

import subprocess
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


class Server:
    def __init__(self, workspace):
        self.workspace, self.process = workspace, None

    def start(self, *arguments):
        self.kill()
        command = [sys.executable, "-m", "cervikit", "serve", "--workspace", self.workspace, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split()[1]
        self.origin, self.token = self.address.split("/?token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=f"{self.origin}/api", headers=headers, timeout=120, trust_env=False)
        return self

    def kill(self):
        if self.process:
            self.api.close()
            self.process.kill()
            self.process.communicate()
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
