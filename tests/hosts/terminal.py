"""A host's interactive screen, in a tmux of its own. Only there can a user refuse a call or approve a plan."""

import shlex
import subprocess
import time

from project import Agent


class Terminal:
    def __init__(self, test, command, when_ready):
        self.test = test
        self.tmux = ["tmux", "-S", str(test.scratch / "tmux")]
        self.server = test.spawn([*self.tmux, "-D"])
        test.eventually((test.scratch / "tmux").exists)
        self.run("new-session", "-d", "-x", "150", "-y", "50", "-c", str(test.top), f"exec {shlex.join(command)}")
        test.addCleanup(self.kill)
        self.wait_for(when_ready)

    def run(self, *words):
        return subprocess.run([*self.tmux, *words], env=self.test.env, text=True, capture_output=True).stdout

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self.run("capture-pane", "-p")):
            self.test.assertLess(time.monotonic(), deadline, f"no {text!r} in:\n{screen}")
            time.sleep(0.1)

    def press(self, *keys):
        """A host takes keys that come too fast for a paste, and ignores those that follow a dialog at once."""
        for key in keys:
            time.sleep(0.8)
            self.run("send-keys", key)

    def start(self, prompt):
        conversation = self.test.model.conversation()
        self.press(prompt + conversation.name, "Enter")
        return Agent(self.test, conversation, self.server)

    def kill(self):
        """The host leads the pane's process group."""
        if pid := self.run("display-message", "-p", "#{pane_pid}").strip():
            subprocess.run(["bash", "-c", f"kill -KILL -- -{pid}"], check=False)
