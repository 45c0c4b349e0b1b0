"""What each real host gives of the conversation, as the next session reads it."""

import json
import time
from dataclasses import replace

import hosts
from model import ToolCall, UsageLimit
from project import KEY, short, wanted_tests, write_json
from terminal import Terminal

CLAIM = "crumbfs claim 2; echo 'NOW: mine' > .crumbs/tasks/2/progress"
SLOW = "python3 -c 'import time; time.sleep(8)'"
QUESTION = {
    "question": "Hex or base64?",
    "header": "Encoding",
    "options": [{"label": "Hex", "description": "longer"}, {"label": "Base64", "description": "shorter"}],
}


class EveryHost:
    def holder(self, prompt=""):
        self.set_up_crumbfs()
        agent = self.start(prompt=prompt)
        agent.run(CLAIM)
        return agent

    def after_kill(self, agent):
        agent.kill()
        self.eventually(lambda: self.claim(2)["gone"])
        return self.start().first

    def assert_says(self, text, *facts):
        for fact in facts:
            self.assertIn(fact, text)

    @short
    def test_a_claim_is_briefed_and_its_prompt_and_reply_reach_the_next_session(self):
        self.sh("crumbfs edit 2 --description 'Compare in constant time.'")
        self.set_up_crumbfs()
        agent = self.start(prompt="Never touch the live database. ")
        self.assertIn("constant time", agent.run(CLAIM))
        agent.send("Sorting cannot work. My password is hunter22")
        self.assertEqual(agent.process.wait(60), 0)
        resume = self.start().first
        self.assert_says(resume, "constant time", "Never touch the live", "the model replied: Sorting cannot work")
        self.assertNotIn("hunter22", resume)

    @short
    def test_after_a_kill_the_words_before_the_last_call_are_known(self):
        agent = self.holder()
        agent.call(self.shell_call("sh -c 'echo 1 failed, 40 passed; echo plum orchard; exit 1' 2>&1 | tail -n 5"))
        agent.send(replace(self.shell_call("touch started; sleep 60"), remark="The vendor signs raw bytes."))
        self.eventually((self.top / "started").exists)
        time.sleep(1)
        resume = self.after_kill(agent)
        self.assert_says(resume, "the model said: The vendor signs raw bytes.", "printed: 1 failed, 40 passed")
        self.assert_says(resume, "ran: sh -c", "not at all: touch started", "its process died before")
        self.assertNotIn("printed: plum", resume)
        self.assertRegex(self.sh("crumbfs doctor"), "ok +transcripts")

    def test_a_command_that_outlasts_its_timeout_did_not_succeed(self):
        self.prepare_timeout()
        agent = self.holder()
        agent.call(self.slow_call(SLOW))
        resume = self.after_kill(agent)
        self.assertIn(f"{self.after_timeout}: python3 -c", resume)
        self.assertNotIn("succeeded: python3", resume)

    def prepare_timeout(self):
        pass

    def test_a_subagent_is_shown_with_its_request_and_whether_it_ended(self):
        agent = self.holder()
        first = agent.delegate()
        first.send(self.subagents_last_words("The reader is ported."))
        self.eventually(lambda: "it said: " in self.sh("crumbfs trail 2"))
        agent.read()
        second = agent.delegate()
        resume = self.after_kill(agent)
        self.assert_says(resume, f"ended: a subagent, asked: {first.conversation.name}", "The reader is ported.")
        self.assertRegex(resume, f"(not at all|no hook saw it end): a subagent, asked: {second.conversation.name}")
        self.assertNotIn(f"the user asked: {second.conversation.name}", resume)

    def subagents_last_words(self, words):
        return words


class WithLimit:
    @short
    def test_a_session_that_stops_at_a_limit_gives_way_at_once(self):
        agent = self.holder()
        agent.send(self.limit)
        self.eventually(lambda: ": limited" in self.sh("crumbfs agents"))
        self.sh("git worktree add -q ../side")
        self.assert_says(self.sh("cd ../side; crumbfs resume"), "stopped at a usage limit", self.limit_words)
        self.sh("cd ../side; crumbfs claim 2 --as carol")


class WithScreen:
    def in_terminal(self, *flags):
        self.set_up_crumbfs()
        self.env["TERM"] = "xterm-256color"
        terminal = self.terminal(*flags)
        return terminal, terminal.start("Work on it. ")

    def resume_after_closing(self, terminal):
        time.sleep(1)
        terminal.kill()
        self.eventually(lambda: "gone" in self.sh("crumbfs agents"))
        return self.sh("crumbfs resume")


class Claude(EveryHost, WithLimit, WithScreen, hosts.Claude):
    after_timeout = "went to the background, and no hook saw it end"
    limit = UsageLimit(
        {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}, {"retry-after": 3600}
    )
    limit_words = "Slow down"

    def slow_call(self, command):
        return ToolCall("Bash", {"command": command, "timeout": 1000})

    def terminal(self, *flags):
        trust = {str(self.top): {"hasTrustDialogAccepted": True}}
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY]}, "projects": trust}
        write_json(self.home / ".claude.json", state)
        return Terminal(self, ["claude", "--permission-mode", *flags], "mode on")

    def test_background_work_keeps_the_claim_and_its_notice_is_no_prompt(self):
        self.sh("crumbfs config lease 1s; crumbfs config grace 1s")
        self.flags = ["--allowedTools", "Bash,Monitor"]
        terminal, agent = self.in_terminal("manual", *self.flags)
        agent.run(CLAIM)
        agent.call(ToolCall("ToolSearch", {"query": "select:Monitor"}))
        waits = "until test -e ../go; do sleep 0.1; done; ./missing"
        agent.call(ToolCall("Monitor", {"command": "tail -f /dev/null", "description": "watch", "timeout_ms": 90000}))
        agent.call(ToolCall("Bash", {"command": waits, "run_in_background": True}))
        agent.send("It is running.")
        time.sleep(4)
        self.assertFalse(self.claim(2)["lapsed"])
        self.assertIn("waiting for work in the background", self.sh("crumbfs agents"))
        self.sh("touch ../go")
        self.assertIn("<task-notification>", agent.read())
        resume = self.resume_after_closing(terminal)
        self.assert_says(resume, "still failing: until test", "no hook saw it end: tail -f", "asked: Work on it.")
        self.assertNotIn("task-notification", resume)

    def test_a_plan_a_choice_and_a_refusal_with_its_reason_are_kept(self):
        terminal, agent = self.in_terminal("plan")
        plan_file = next(word for word in agent.first.split() if "/.claude/plans/" in word)
        agent.call(self.write_call(plan_file.rstrip("."), "Add a column, then backfill"))
        agent.send(ToolCall("ExitPlanMode", {}))
        terminal.wait_for("Would you like to proceed?")
        terminal.press("Down", "Enter")
        agent.read()
        agent.send(ToolCall("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]}))
        terminal.wait_for("Hex or base64?")
        terminal.press("Down", "Enter")
        agent.read()
        agent.send(self.shell_call("./deploy --prod"))
        terminal.wait_for("Do you want to proceed?")
        terminal.press("Up", "Tab", "Not before Monday", "Enter")
        agent.read()
        resume = self.resume_after_closing(terminal)
        self.assert_says(resume, "approved this plan: Add a column", "chose: Hex or base64? → Base64")
        self.assert_says(resume, "did not run: ./deploy --prod", "and said: Not before Monday")

    def test_a_call_that_the_user_interrupts_may_have_run(self):
        terminal, agent = self.in_terminal("manual", "--allowedTools", "Bash")
        agent.send(self.shell_call("touch started; python3 -c 'import time; time.sleep(60)'"))
        self.eventually((self.top / "started").exists)
        terminal.press("Escape")
        terminal.wait_for("Interrupted")
        self.assert_says(self.resume_after_closing(terminal), "may have run in part: touch", "the user interrupted it")

    def test_a_call_that_needs_an_approval_which_nobody_gives_did_not_run(self):
        self.set_up_crumbfs()
        self.flags = []
        agent = self.start()
        agent.shell("./deploy --prod")
        agent.finish()
        self.assertIn("not allowed, so it did not run: ./deploy --prod", self.sh("crumbfs trail"))

    def test_a_limited_session_that_goes_on_is_told_first_that_its_task_was_taken(self):
        terminal, agent = self.in_terminal("manual", "--allowedTools", "Bash")
        agent.run(CLAIM)
        agent.send(self.limit)
        self.eventually(lambda: ": limited" in self.sh("crumbfs agents"))
        self.sh("git worktree add -q ../side; cd ../side; crumbfs claim 2 --as carol")
        agent.conversation.limit = None
        terminal.press("go on", "Enter")
        self.assertIn("task 2 is now held by carol", agent.read())

    def test_the_next_call_of_a_limited_session_whose_task_was_taken_is_stopped(self):
        agent = self.holder()
        failure = {"session_id": self.id_of(agent), "hook_event_name": "StopFailure", "error": "rate_limit"}
        self.sh(f"echo '{json.dumps(failure)}' | crumbfs hook stop claude; crumbfs claim 2 --as carol")
        self.assertIn("task 2 is now held by carol", agent.shell("touch ran"))
        self.assertFalse((self.top / "ran").exists())

    def id_of(self, agent):
        return agent.run("echo id=$CLAUDE_CODE_SESSION_ID").split("id=")[1].split()[0]

    def test_a_compacted_session_gets_its_request_back(self):
        terminal, agent = self.in_terminal("manual", "--allowedTools", "Bash")
        agent.run("touch half-done")
        agent.send("Half is done.")
        terminal.wait_for("Half is done.")
        terminal.press("/compact", "Enter")
        agent.read()
        agent.send(f"<summary>Some work.{agent.conversation.name}</summary>")
        terminal.wait_for("ompacted")
        terminal.press("go on", "Enter")
        self.assert_says(agent.read(), "Your own work so far", "the user asked: Work on it.", "touch half-done")


class Codex(EveryHost, WithLimit, WithScreen, hosts.Codex):
    after_timeout = "not at all"
    limit = UsageLimit(
        {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(time.time()) + 3600}}
    )
    limit_words = "try again at"

    def slow_call(self, command):
        return self.script_call("exec_command", {"cmd": command, "yield_time_ms": 500})

    def terminal(self):
        return Terminal(self, ["codex", "--disable", "daemon_auto_start", *self.flags], "for shortcuts")

    def test_a_refused_call_did_not_run(self):
        terminal, agent = self.in_terminal()
        request = {"cmd": "./deploy --prod", "sandbox_permissions": "require_escalated", "justification": "To ship"}
        agent.send(self.script_call("exec_command", request))
        terminal.wait_for("Would you like to run")
        terminal.press("Escape")
        terminal.wait_for("interrupted")
        terminal.press("Not before Monday", "Enter")
        agent.read()
        self.assert_says(
            self.resume_after_closing(terminal), "did not run: ./deploy --prod", "asked: Not before Monday"
        )

    def test_a_limit_that_fires_no_hook_is_noticed(self):
        terminal, agent = self.in_terminal()
        agent.run(CLAIM)
        agent.send(self.limit)
        terminal.wait_for("usage limit")
        self.eventually(lambda: ": limited" in self.sh("crumbfs agents"))
        self.start().run("crumbfs claim 2")


class Gemini(EveryHost, WithScreen, hosts.Gemini):
    after_timeout = "may have run in part"

    def prepare_timeout(self):
        path = self.home / ".gemini/settings.json"
        write_json(path, json.loads(path.read_text()) | {"tools": {"shell": {"inactivityTimeout": 3}}})

    def slow_call(self, command):
        return self.shell_call(command)

    def subagents_last_words(self, words):
        return ToolCall("complete_task", {"result": {"response": words}})

    def terminal(self, *flags):
        return Terminal(self, ["gemini", "--model", "gemini-2.5-pro", *flags], "Type your message")

    def test_a_choice_and_a_refusal_are_kept(self):
        terminal, agent = self.in_terminal()
        agent.send(ToolCall("ask_user", {"questions": [QUESTION | {"type": "choice"}]}))
        terminal.wait_for("Hex or base64?")
        terminal.press("Enter")
        agent.read()
        agent.send(self.shell_call("./deploy --prod"))
        terminal.wait_for("Allow execution")
        terminal.press("Escape")
        terminal.wait_for("cancelled")
        self.assert_says(self.resume_after_closing(terminal), "Hex or base64? → Hex", "did not run: ./deploy --prod")

    def test_an_approved_plan_is_kept(self):
        terminal, agent = self.in_terminal("--approval-mode", "plan")
        folder = next(
            word for word in agent.first.replace("`", " ").split() if "/plans" in word and str(self.home) in word
        )
        agent.call(self.write_call(folder[: folder.index("/plans")] + "/plans/plan.md", "Add a column, then backfill"))
        agent.send(ToolCall("exit_plan_mode", {"plan_filename": "plan.md"}))
        terminal.wait_for("Yes, ")
        terminal.press("Enter")
        agent.read()
        self.assertIn("approved this plan: Add a column", self.resume_after_closing(terminal))


class Opencode(EveryHost, WithLimit, WithScreen, hosts.Opencode):
    after_timeout = "may have run in part"
    limit = UsageLimit({"error": {"type": "rate_limit_error", "message": "Slow down"}}, {"retry-after": 3600})
    limit_words = "that resets at"

    def slow_call(self, command):
        return ToolCall("bash", {"command": command, "description": "run", "timeout": 1000})

    def terminal(self):
        return Terminal(self, ["opencode"], "Ask anything")

    def add_settings(self, more):
        path = self.home / ".config/opencode/opencode.json"
        write_json(path, json.loads(path.read_text()) | more)

    def test_a_choice_and_a_refusal_are_kept(self):
        self.add_settings({"permission": {"bash": "ask"}})
        terminal, agent = self.in_terminal()
        agent.send(ToolCall("question", {"questions": [QUESTION]}))
        terminal.wait_for("shorter")
        terminal.press("Enter")
        agent.read()
        agent.send(self.shell_call("./deploy --prod"))
        terminal.wait_for("Permission required")
        terminal.press("Escape")
        self.eventually(lambda: "refused" in self.sh("crumbfs trail"))
        self.assert_says(self.sh("crumbfs trail"), '"Hex or base64?"="Hex"', "did not run: ./deploy --prod")

    def test_a_call_of_another_mcp_server_is_recorded(self):
        self.sh("git init -q ../other; cd ../other; crumbfs init")
        self.add_settings(
            {"mcp": {"tracker": {"type": "local", "command": ["crumbfs", "mcp", str(self.scratch / "other")]}}}
        )
        agent = self.holder()
        agent.call(ToolCall("tracker_todo_create", {"content": "Filed"}))
        self.assertIn("succeeded: the tool tracker_todo_create", self.after_kill(agent))

    def test_when_it_goes_on_by_itself_its_next_call_is_stopped_if_its_task_was_taken(self):
        agent = self.holder()
        agent.send(replace(self.limit, headers={"retry-after": 65}))
        self.eventually(lambda: ": limited" in self.sh("crumbfs agents"))
        agent.conversation.limit = None
        self.sh("crumbfs claim 2 --as carol")
        agent.read()
        self.assertIn("task 2 is now held by carol", agent.shell("touch ran"))
        self.assertFalse((self.top / "ran").exists())


load_tests = wanted_tests
