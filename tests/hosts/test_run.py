"""`crumbfs run` on each host, and waking an idle session."""

import queue
import subprocess
import time

import hosts
import test_conversation as screens
from model import ToolCall, UsageLimit
from project import Agent, short, write_json
from project import wanted_tests as load_tests  # noqa: F401
from terminal import Terminal


class Runs:
    # What a user passes so that the host may work, and what it is told if they have not.
    allowed = ""
    denied = ""
    advice = ""

    def queue(self, *agents, flags=""):
        """Starts a run on task 2 alone, and returns its first conversation."""
        conversation = self.model.conversation()
        self.sh(f"crumbfs edit 2 --label run --description 'Send it twice. {conversation.name}'")
        words = [word for agent in agents for word in ("--agent", agent)]
        self.supervisor = self.spawn(
            ["crumbfs", "run", "--land", "--label", "run", "--attempts", "1", *flags.split(), *words]
        )
        return conversation

    def worktree(self):
        return next((self.home / ".local/state/crumbfs/worktrees").glob("*/task-2"))

    def printed(self, exit_code):
        self.assertEqual(self.supervisor.wait(90), exit_code, (self.scratch / "hosts.log").read_text())
        self.assertEqual([mount for mount in self.mounts() if "worktrees" in mount], [])
        self.assertEqual(self.sh("grep -ls CRUMBFS_ATTEMPT= /proc/[0-9]*/environ || true"), "")
        return (self.scratch / "hosts.log").read_text()

    @short
    def test_a_run_asks_is_answered_and_lands(self):
        self.set_up_crumbfs()
        self.sh("crumbfs config verify 'test -e sent.txt'")
        conversation = self.queue(f"{self.host} {self.allowed}", flags="--watch --max-tasks 1")
        agent = Agent(self, conversation, self.supervisor)
        self.assertEqual(agent.first.count("Send it twice."), 1)
        self.assertIn("a run's worker", self.sh("crumbfs agents"))
        agent.run("echo 'ask: Hex or base64?' > .crumbs/tasks/2/status")
        agent.send("I have asked.")
        self.eventually(lambda: "waits for a person" in (self.scratch / "hosts.log").read_text())
        self.sh("crumbfs answer 2 'Use base64'")
        self.assertIn("Use base64", agent.read())
        agent.call(self.write_call(self.worktree() / "sent.txt", "twice\n"))
        agent.run("rm -r .crumbs/tasks/2")
        agent.send("It is sent.")
        printed = self.printed(0)
        self.assertNotIn("No hook", printed)
        self.assertEqual(self.sh("git show --format= --name-only HEAD; git worktree list | wc -l"), "sent.txt\n1\n")
        trail = self.sh("crumbfs trail 2")
        self.assertIn("It is sent.", trail)
        self.assertNotIn("nobody is watching", trail)

    def test_a_denied_host_costs_no_attempt_and_names_its_flag(self):
        self.set_up_crumbfs()
        self.deny()
        agent = Agent(self, self.queue(f"{self.host} {self.denied}"), self.supervisor)
        agent.send(self.write_call(self.worktree() / "sent.txt", "twice\n"))
        agent.send("I was not allowed.")
        self.assertIn(self.advice, self.printed(1))
        self.assertEqual(self.sh("crumbfs cat tasks/2/status"), "open\n")

    def deny(self):
        pass

    def test_a_limit_frees_the_task_and_is_waited_out(self):
        self.set_up_crumbfs()
        agent = Agent(self, self.queue(f"{self.host} {self.allowed}"), self.supervisor)
        agent.run("echo half > half.txt")
        agent.send(self.limit)
        deadline = time.monotonic() + 60
        while "has hit a usage limit" not in (log := (self.scratch / "hosts.log").read_text()):
            self.assertLess(time.monotonic(), deadline, log)
            time.sleep(0.1)
        self.supervisor.terminate()
        self.assertEqual(self.printed(130).count("started"), 2, "one start, and the line on when the next may be")
        self.assertEqual(self.sh("crumbfs cat tasks/2/status"), "open\n")
        self.assertTrue((self.worktree() / "half.txt").exists())

    def test_a_host_that_has_asked_is_not_held_up_with_no_terminal(self):
        self.set_up_crumbfs()
        agent = self.start()
        agent.run("crumbfs claim 2; crumbfs ask 2 'Hex or base64?'")
        agent.finish()
        self.eventually(lambda: not self.waiters())
        self.assertIn("«#2»", self.sh("crumbfs answer 2 Hex >/dev/null; crumbfs ready"))

    def waiters(self):
        return subprocess.run(["pgrep", "-f", "crumbfs hook wak[e]"], capture_output=True, check=False).stdout

    def idle_asker(self):
        self.set_up_crumbfs()
        terminal = self.screen()
        agent = terminal.start("Send it. ")
        agent.run("crumbfs claim 2; crumbfs ask 2 'Hex or base64?'")
        agent.send("I will wait for the answer.")
        self.eventually(lambda: ": idle" in self.sh("crumbfs agents"))
        return agent


class Wakes:
    def test_an_answer_wakes_the_idle_asker_once(self):
        agent = self.idle_asker()
        self.eventually(self.waiters)
        time.sleep(1)
        self.assertNotIn("woken", self.sh("crumbfs answer 2 'Use base64'"))
        self.assertIn("Use base64", agent.read())
        agent.send("Thank you.")
        with self.assertRaises(queue.Empty):
            agent.conversation.read(3)
        self.assertEqual(self.waiters(), b"")
        self.assertNotIn("A person has replied", self.sh("crumbfs trail 2"))


class Claude(Runs, Wakes, hosts.Claude):
    allowed = "--permission-mode acceptEdits --allowedTools Bash"
    advice = "claude was not allowed to use Write"
    limit = screens.Claude.limit

    def screen(self):
        return screens.Claude.terminal(self, "manual", *self.flags)


class Codex(Runs, Wakes, hosts.Codex):
    allowed = "--sandbox workspace-write --dangerously-bypass-hook-trust"
    denied = "--sandbox read-only"
    advice = "--agent 'codex --sandbox workspace-write'"
    limit = screens.Codex.limit

    def screen(self):
        return screens.Codex.terminal(self)

    @short
    def test_codex_finishes_what_claude_was_limited_on(self):
        codex_flags = self.flags
        hosts.Claude.configure(self)
        self.flags = codex_flags
        self.sh("crumbfs setup claude")
        self.set_up_crumbfs()
        self.sh("crumbfs config verify 'test -e half.txt -a -e whole.txt'")
        conversation = self.queue(f"claude {Claude.allowed}", f"codex {self.allowed}")
        claude = Agent(self, conversation, self.supervisor)
        claude.call(ToolCall("Bash", {"command": "echo first > half.txt"}, remark="Retrying in a loop cannot work."))
        claude.send(UsageLimit(Claude.limit.body, Claude.limit.headers, path="/v1/messages"))
        conversation.seen.clear()
        told = claude.read()
        for fact in (
            "Send it twice.",
            "Retrying in a loop cannot work.",
            "echo first > half.txt",
            "do not start afresh",
        ):
            self.assertIn(fact, told)
        self.assertIn("input", conversation.last_request)
        claude.run("cat half.txt > whole.txt")
        claude.send("Done.")
        self.assertIn("Landed 1 task: #2", self.printed(0))
        self.assertEqual(self.sh("cat whole.txt"), "first\n")

    def trust(self, folder):
        hosts.Claude.trust(self, folder)

    def test_with_its_hooks_unapproved_it_works_and_says_so(self):
        self.set_up_crumbfs()
        agent = Agent(self, self.queue("codex"), self.supervisor)
        self.assertIn("Send it twice.", agent.first)
        self.assertTrue(agent.is_refused("echo twice > sent.txt; git commit -qam Send"))
        agent.run("crumbfs note 2 'From the sandbox'")
        agent.send("Done.")
        self.assertIn("approve each hook", self.printed(0))
        self.assertEqual(self.sh("cat sent.txt"), "twice\n")

    def test_hooks_that_were_approved_in_the_project_run_in_a_worktree(self):
        self.set_up_crumbfs()
        terminal = Terminal(self, ["codex", "--disable", "daemon_auto_start"], "Trust all")
        terminal.press("2", "Enter")
        terminal.wait_for("for shortcuts")
        terminal.kill()
        agent = Agent(self, self.queue("codex"), self.supervisor)
        agent.run("echo twice > sent.txt")
        agent.send("Done.")
        self.assertNotIn("No hook", self.printed(0))


class Gemini(Runs, hosts.Gemini):
    allowed = "--model gemini-2.5-pro --approval-mode yolo"
    denied = "--model gemini-2.5-pro"
    advice = "--agent 'gemini --approval-mode yolo'"
    violation = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    limit = UsageLimit({"error": {"code": 429, "message": "Quota exceeded", "details": [violation]}})

    def configure(self):
        super().configure()
        trusted = dict.fromkeys(map(str, [self.top, self.home / ".local/state/crumbfs/worktrees"]), "TRUST_FOLDER")
        write_json(self.home / ".gemini/trustedFolders.json", trusted)

    def test_an_untrusted_worktree_costs_no_attempt_and_the_advice_works(self):
        hosts.Gemini.configure(self)
        self.set_up_crumbfs()
        self.queue("gemini")
        self.assertIn("--skip-trust", self.printed(1))
        agent = Agent(self, self.queue(f"gemini --skip-trust {self.allowed}"), self.supervisor)
        agent.run("echo twice > sent.txt")
        agent.send("Done.")
        self.assertIn("No hook of crumbfs ran in gemini", self.printed(0))


class Opencode(Runs, Wakes, hosts.Opencode):
    advice = "--agent 'opencode --auto'"
    limit = screens.Opencode.limit

    def screen(self):
        return screens.Opencode.terminal(self)

    def deny(self):
        screens.Opencode.add_settings(self, {"permission": {"edit": "ask"}})
