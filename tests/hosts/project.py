"""A scratch project with a throwaway home, and the sessions of one host in it."""

import json
import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from model import Model

# It reaches a model only through `resume`.
BREADCRUMB = "NOW: the canonical body"
KEY = "made-up-key"

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run tests/hosts.sh, which takes the network away"


def short(test):
    """Marks a test that `tests/hosts.sh --short` runs."""
    test.is_short = True
    return test


def wanted_tests(_loader, found, _pattern):
    """A module's `load_tests`: those of the chosen hosts."""

    def is_wanted(test):
        is_short = hasattr(getattr(test, test.id().split(".")[-1]), "is_short")
        return test.host in os.environ["HOSTS"].split() and (is_short or not os.environ["SHORT"])

    return unittest.TestSuite(test for suite in found for test in suite if is_wanted(test))


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


class Agent:
    """One conversation. Each call returns all that the model reads after it: the result, and any hook's text."""

    def __init__(self, test, conversation, process):
        self.test, self.conversation, self.process = test, conversation, process
        self.first = self.read()

    def read(self):
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.conversation.read(0.1)
            except queue.Empty:
                pass
        self.test.fail(f"the host sent no request:\n{(self.test.scratch / 'hosts.log').read_text()[-3000:]}")

    def send(self, reply):
        self.conversation.replies.put(reply)

    def call(self, tool_call):
        self.send(tool_call)
        return self.read()

    def shell(self, command):
        return self.call(self.test.shell_call(command))

    def run(self, command):
        """A command that must succeed."""
        result = self.shell(f"( set -e; {command} ); echo status-$?")
        self.test.assertIn("status-0", result, command)
        return result

    def is_refused(self, command):
        result = self.shell(f"{command}; echo status-$?")
        self.test.assertIn("status-", result, command)
        return "status-0" not in result

    def write(self, path, text):
        """Writes a file under `.crumbs` with the host's own tool."""
        return self.call(self.test.write_call(self.test.top / ".crumbs" / path, text))

    def mcp(self, tool, **arguments):
        return self.call(self.test.mcp_call(tool, arguments))

    def delegate(self, **arguments):
        conversation = self.test.model.conversation()
        self.send(self.test.subagent_call(conversation.name, arguments))
        return Agent(self.test, conversation, self.process)

    def finish(self):
        self.send("done")
        self.test.assertEqual(self.process.wait(60), 0)

    def kill(self):
        stop(self.process)


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Project(unittest.TestCase):
    """A subclass gives the host's name, its settings, its command line and its tools."""

    host = None

    def setUp(self):
        # Codex's sandbox lets a command write anywhere in /tmp.
        self.scratch = Path(tempfile.mkdtemp(prefix="crumbfs-hosts-", dir="/var/tmp"))
        self.addCleanup(self.clean_up)
        self.home, self.top = self.scratch / "home", self.scratch / "project"
        self.program = self.home / ".cargo/bin/crumbfs"
        for folder in (self.program.parent, self.top):
            folder.mkdir(parents=True)
        shutil.copy(os.environ["CRUMBFS"], self.program)
        path = f"{self.program.parent}:{os.environ['PATH']}"
        (self.home / ".profile").write_text(f"PATH={path}\n")
        self.env = {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8", "SHELL": "/bin/bash", "DO_NOT_TRACK": "1"}
        self.model, self.flags = Model(), []
        self.sh(f"""git config --global user.name test; git config --global user.email test@example.invalid
            git init -qb main; echo hello > hello.txt; crumbfs init
            for title in Sign Send Retry Log Test; do crumbfs add $title; done
            crumbfs write tasks/1/progress '{BREADCRUMB}'""")
        self.configure()

    def set_up_crumbfs(self, flags=""):
        return self.sh(f"crumbfs setup {self.host} {flags}; git add -A; git commit --allow-empty -qm 'Set up crumbfs'")

    def mounts(self):
        points = [line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()]
        return [point for point in points if point.startswith(f"{self.scratch}/")]

    def clean_up(self):
        for point in self.mounts():
            subprocess.run(["umount", "-l", point.encode().decode("unicode_escape").encode("latin-1")], check=True)
        self.model.shutdown()
        self.model.server_close()
        if not os.environ["KEEP"]:
            shutil.rmtree(self.scratch, ignore_errors=True)

    def sh(self, script):
        """Runs a script as a person would, outside any session."""
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.top,
            env=self.env,
            text=True,
            timeout=120,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.assertEqual(done.returncode, 0, f"{script}\n{done.stdout}")
        return done.stdout

    def spawn(self, command, cwd=None):
        with open(self.scratch / "hosts.log", "a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(command, cwd=cwd or self.top, env=self.env, start_new_session=True, **streams)
        self.addCleanup(stop, process)
        return process

    def start(self, *flags, cwd=None, wrapper=(), prompt=""):
        conversation = self.model.conversation()
        command = [*wrapper, *self.command(prompt + conversation.name, [*self.flags, *flags])]
        return Agent(self, conversation, self.spawn(command, cwd))

    def session_name(self, agent):
        return re.search(rf"You are session ({self.host}-\w+)", agent.first)[1]

    def claim(self, task):
        return json.loads(self.sh(f"crumbfs show {task} --json"))["claim"]

    def last_author(self):
        return json.loads(self.sh("crumbfs log -n 1 --json"))[0]["actor"]

    def eventually(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.05)
