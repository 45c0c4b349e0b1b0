"""A project with its board, stand-ins for agents, and a browser."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
import uuid
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright, sync_playwright

BINARY = Path(os.environ["CRUMBFS"])


class Project:
    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="crumbfs-board-")).resolve()
        self.top = self.home / "webhooks"
        self.top.mkdir()
        self.processes: list[subprocess.Popen[str]] = []
        self.env = {
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "USER": "lead",
            "TZ": "UTC",
        }
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
        if server := os.environ.get("CRUMBFS_TEST_POSTGRES"):
            self.env["CRUMBFS_DB"] = f"{server}?sslmode=disable&schema=test_{uuid.uuid4().hex}"
        self.sh("git init -q -b main; git commit -q --allow-empty -m Start; crumbfs init")

    def sh(self, script: str) -> str:
        done = subprocess.run(["bash", "-ec", script], cwd=self.top, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stderr}"
        return done.stdout

    def write(self, path: str, text: str) -> None:
        self.sh(f"printf %s {shlex.quote(text)} | crumbfs write {path}")

    def show(self, task: int) -> dict:
        return json.loads(self.sh(f"crumbfs show {task} --json"))

    def start(self, *command: str, folder: Path | None = None) -> subprocess.Popen[str]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.processes.append(subprocess.Popen(command, cwd=folder or self.top, env=self.env, text=True, **pipes))
        return self.processes[-1]

    def start_board(self, *flags: str) -> str:
        """Returns its address."""
        self.board = self.start(str(BINARY), "board", "--no-open", *flags)
        return self.board.stdout.readline().strip()

    def close(self) -> None:
        for process in self.processes:
            stop(process)
        # An agent's hooks mount the store, where they can.
        for mount in self.home.glob("*/.crumbs"):
            subprocess.run([BINARY, "unmount"], cwd=mount.parent, env=self.env, capture_output=True)
        shutil.rmtree(self.home)


def stop(process: subprocess.Popen[str]) -> None:
    if process.returncode is None:
        process.kill()
        process.communicate()


class Agent:
    """A shell that stands in for an agent's host, in a work tree of its own. It runs the hooks around each command."""

    def __init__(self, project: Project, branch: str, host: str = "claude", prompt: str = "Take the next task") -> None:
        project.sh(f"git worktree add -q -b {branch} ../{branch}")
        self.shell, self.host, self.id = project.start("bash", folder=project.home / branch), host, uuid.uuid4().hex
        self.hook("start")
        self.hook("prompt", prompt=prompt)

    def ask(self, line: str) -> str:
        self.shell.stdin.write(f"{line} 2>&1; echo; echo END\n")
        self.shell.stdin.flush()
        return "".join(iter(self.shell.stdout.readline, "END\n"))

    def hook(self, name: str, **call: object) -> str:
        return self.ask(
            f"echo {shlex.quote(json.dumps(call | {'session_id': self.id}))} | crumbfs hook {name} {self.host}"
        )

    def begin(self, command: str) -> dict:
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex}
        self.hook("before", **call)
        return call

    def pretend(self, command: str, event: str = "PostToolUse") -> str:
        """Returns what the hook tells it."""
        return self.hook("tool", hook_event_name=event, **self.begin(command))

    def run(self, command: str) -> None:
        call = self.begin(command)
        output = self.ask(f"{{ bash -ec {shlex.quote(command)} </dev/null || echo FAILED; }}")
        assert "FAILED" not in output, output
        self.hook("tool", hook_event_name="PostToolUse", **call)


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


class BoardTest(unittest.TestCase):
    """Any error in a page's script, and any breach of its security policy, fails the test."""

    @classmethod
    def setUpClass(cls) -> None:
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = launch(playwright)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        self.project = Project()
        self.addCleanup(self.project.close)
        self.sh, self.show, self.url = self.project.sh, self.project.show, self.project.start_board()
        self.errors: list[str] = []
        self.addCleanup(lambda: self.assertEqual(self.errors, []))

    def open(self, name: str, **options: object) -> Page:
        page = self.browser.new_page(**{"viewport": {"width": 1440, "height": 900}} | options)
        self.addCleanup(page.close)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and self.errors.append(said.text))
        page.goto(self.url + name)
        return page
