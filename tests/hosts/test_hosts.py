"""What must be right on the real hosts. Each test asserts on what the model reads and what the store holds."""

import json
import os
import re
import time
from pathlib import Path

import hosts
from model import ToolCall
from project import BREADCRUMB, Agent, short, wanted_tests

CHECKOUT = Path(__file__).parents[2]
CRUMB = "echo 'NOW: mine' > .crumbs/tasks/2/progress"


class EveryHost:
    def holder(self, **options):
        agent = self.start(**options)
        agent.run(f"echo alice > .crumbs/tasks/2/owner; {CRUMB}")
        return agent

    def assert_held(self):
        """Someone in another work tree cannot take task 2."""
        self.assertFalse(self.claim(2)["gone"])
        self.sh(
            "git worktree add -fq --detach ../other; cd ../other; crumbfs claim 2 --as carol && exit 1 || test $? = 4"
        )
        self.sh("git worktree remove ../other")

    @short
    def test_every_channel_is_traced_to_the_session(self):
        self.set_up_crumbfs("--mcp")
        agent = self.start()
        name = self.session_name(agent)
        self.assertEqual(agent.first.count(BREADCRUMB), 1)
        agent.write("next", f"{name}\n")
        agent.run("crumbfs claim 3")
        agent.mcp("todo_claim", task_id="4")
        self.assertEqual([self.claim(task)["session"] for task in (2, 3, 4)], [name] * 3)
        for task, save in [
            (3, lambda: agent.write("tasks/3/progress", "NOW: saved\n")),
            (4, lambda: agent.run("crumbfs write tasks/4/progress 'NOW: saved'")),
            (2, lambda: agent.mcp("context_set", key="task_#2_progress", value="NOW: saved\n")),
        ]:
            save()
            self.assertEqual(
                (self.sh(f"cat .crumbs/tasks/{task}/progress"), self.last_author()), ("NOW: saved\n", name)
            )
        agent.finish()
        self.assertRegex(
            self.sh("crumbfs doctor"), rf"ok +{self.host}: hooks are installed and current; they have fired"
        )

    @short
    def test_a_refusal_is_explained_once(self):
        self.set_up_crumbfs()
        agent = self.start()
        # Codex runs no hook after a failed patch, so the cause comes with its next call.
        told = agent.write("tasks/1/estimate", "3 days\n") + agent.shell("true")
        self.assertEqual((told.count("is ambiguous"), told.count("write hours")), (1, 1), told)
        self.assertIn("is not a status", agent.shell("echo finito > .crumbs/tasks/1/status"))
        self.assertNotIn("crumbfs: ", agent.shell("true"))

    @short
    def test_an_agent_asks_proves_its_work_and_waits_for_its_review(self):
        self.set_up_crumbfs("--mcp")
        self.sh("crumbfs config done-needs verify,review; crumbfs edit 2 --verify 'echo unsigned; cat signed'")
        agent = self.holder()
        agent.write("tasks/2/status", "ask: hex or base64?\n")
        self.assertIn("hex or base64?", self.sh("crumbfs inbox"))
        self.assertRegex(self.sh("crumbfs agents"), rf"alice \({self.session_name(agent)}\): working")
        self.sh("echo 'answer: base64' > .crumbs/tasks/2/status")
        self.assertIn('answered on task 2: "base64"', agent.shell("true"))
        self.assertIn("failed with exit code 1", agent.shell("crumbfs verify 2"))
        self.assertIn("| unsigned", self.sh("crumbfs resume"))
        self.sh("touch signed")
        agent.run("crumbfs verify 2")
        agent.mcp("todo_review", task_id="2", text="see signed")
        self.assertIn("cannot approve", agent.shell("crumbfs done 2 --force"))
        self.sh("rm -r .crumbs/tasks/2")
        self.assertIn("approved task 2", agent.shell("true"))

    @short
    def test_a_live_session_is_a_rival_and_a_killed_one_gives_way_at_once(self):
        self.set_up_crumbfs()
        first, second = self.holder(), self.start()
        self.assertIn("Recovery: held", second.first)
        self.assertIn("crumbfs assign 2 alice", second.shell("echo alice > .crumbs/tasks/2/owner"))
        self.assertTrue(second.is_refused(CRUMB))
        first.kill()
        self.eventually(lambda: self.claim(2)["gone"])
        second.run("echo carol > .crumbs/tasks/2/owner")
        self.assertEqual(self.claim(2)["session"], self.session_name(second))

    @short
    def test_a_save_of_a_stale_definition_keeps_what_others_changed(self):
        self.set_up_crumbfs()
        agent, path = self.start(), self.top / ".crumbs/tasks/2/task.md"
        start = "---\nstatus: open\n---\nSend\n\nfirst\n"
        saves = {
            "edit": lambda stale: agent.call(self.edit_call(path, "first", "second")),
            "shell": lambda stale: agent.run(f"printf -- '{stale}third\n' > {path}"),
            "write": lambda stale: agent.write("tasks/2/task.md", f"{stale}fourth\n"),
        }
        path.write_text(start)
        for (name, save), line in zip(saves.items(), ["second", "third", "fourth"], strict=True):
            stale = self.sh("crumbfs cat tasks/2/task.md")
            self.assertIn("Send", agent.call(self.read_call(path)))
            self.sh(f"crumbfs assign 2 carol; crumbfs append tasks/2/labels {name}")
            said = save(stale)
            saved = self.sh("crumbfs cat tasks/2/task.md")
            # Claude Code's own check comes first.
            is_refused = "modified since read" in said
            self.assertEqual(is_refused, (self.host, name) == ("claude", "write"), said)
            self.assertEqual(line in saved, not is_refused, saved)
            self.assertTrue(is_refused or not re.search("(?i)error|fail", said), said)
            self.assertIn(name, self.sh("crumbfs cat tasks/2/labels"))
            self.assertEqual(self.claim(2)["name"], "carol")

    @short
    def test_destroyed_work_is_told_and_comes_back_exactly(self):
        self.set_up_crumbfs()
        self.sh("git add -A; git commit -q --allow-empty -m 'Set up'")
        agent = self.holder()
        agent.call(self.write_call(self.top / "sign.py", "by the file tool\n"))
        agent.run("head -c 64 /dev/urandom > key.bin; chmod 700 key.bin; ln -s key.bin link")
        self.sh("echo by a person > notes.txt")
        files = "sha256sum sign.py key.bin notes.txt; stat -c '%a %N' key.bin link"
        before = self.sh(files)
        told = agent.shell("git clean -fdq")
        self.assertIn("key.bin, link, notes.txt, sign.py", told)
        agent.run(re.search(r"crumbfs recover --snapshot \d+", told)[0])
        self.assertEqual(self.sh(files), before)

        agent.kill()
        self.sh("git clean -fdq")
        heir = self.start()
        self.assertIn("kept in snapshot", heir.first)
        heir.run("crumbfs recover 2")
        self.assertEqual(self.sh(files), before)

    def test_in_the_sandbox_a_loss_is_told_and_recovered(self):
        self.set_up_crumbfs()
        self.use_sandbox()
        self.sh("seq 9 > app.py; git add -A; git commit -qm 'Set up'")
        agent = self.holder()
        self.assertNotIn("crumbfs: ", agent.shell("echo edit >> app.py; echo body > sign.py"))
        told = agent.shell("rm app.py sign.py")
        self.assertIn("a stash: app.py, sign.py.", told)
        agent.run("seq 0 9 > app.py")
        agent.run(re.search(r"crumbfs recover --snapshot \d+", told)[0])
        self.assertEqual(self.sh("sed -n '1p;$p' app.py; cat sign.py"), "0\nedit\nbody\n")

    def test_a_new_session_adopts_the_task_of_a_killed_one(self):
        self.set_up_crumbfs()
        self.holder().kill()
        heir = self.start()
        self.assertIn("carry on in its place", heir.first)
        heir.write("tasks/@alice/progress", "NOW: going on\n")
        self.assertEqual(self.claim(2)["session"], self.session_name(heir))

    @short
    def test_the_next_session_is_told_what_a_killed_one_with_no_task_was_doing(self):
        self.set_up_crumbfs()
        plan = self.plan_calls()
        agent = self.start(prompt="Split the users table. ")
        for call in [*plan, self.write_call(self.top / "split.sql", "PRIVATE\n")]:
            agent.call(call)
        agent.shell("API_TOKEN=hunter2 sh -c 'exit 3'")
        agent.send(self.shell_call("touch started; sleep 60"))
        self.eventually((self.top / "started").exists)
        agent.kill()
        resume = self.start().first
        for fact in ["Split the users table", "[now] Backfill", "edited: split.sql", "uncommitted: ?? split.sql"]:
            self.assertIn(fact, resume)
        self.assertRegex(resume, r"(?s)still failing: API_TOKEN=\*\*\* sh.*or not at all: touch started; sleep 60")
        self.assertNotRegex(resume, "hunter2|PRIVATE|asked: # Resume")

    def test_a_session_that_ended_well_leaves_no_crash_behind(self):
        self.set_up_crumbfs()
        agent = self.start()
        agent.run("touch new.txt")
        agent.finish()
        self.assertNotRegex(self.start().first, "A session stopped here|touch new.txt")

    def test_only_its_own_activity_renews_a_lease(self):
        self.set_up_crumbfs()
        alice, bob = self.holder(), self.start()
        bob.run("echo bob > .crumbs/tasks/3/owner; echo x > .crumbs/tasks/3/progress")
        before = {task: self.claim(task)["lease_expires"] for task in (2, 3)}
        time.sleep(1.1)
        alice.run("cat .crumbs/tasks/@bob/progress")
        self.assertEqual([self.claim(task)["lease_expires"] > at for task, at in before.items()], [True, False])

    def test_a_running_call_keeps_the_claim(self):
        self.set_up_crumbfs()
        self.sh("crumbfs config lease 1s; crumbfs config grace 1s")
        self.holder().send(self.shell_call("touch started; sleep 9"))
        self.eventually((self.top / "started").exists)
        time.sleep(3)
        self.assert_held()

    def test_a_session_hears_what_others_did_to_its_task(self):
        self.set_up_crumbfs()
        agent = self.holder()
        self.sh("crumbfs append tasks/2/notes 'Use hex'")
        self.assertIn("Use hex", agent.shell("true"))
        self.sh("crumbfs assign 2 bob")
        self.assertIn("task 2 is now held by bob", agent.shell("true"))

    @short
    def test_a_subagent_gets_the_resume_and_acts_for_its_session(self):
        self.set_up_crumbfs()
        helper = self.holder().delegate()
        self.assertEqual(helper.first.count(BREADCRUMB), 1)
        helper.run("echo 'NOW: helping' > .crumbs/tasks/2/progress")

    @short
    def test_in_the_sandbox_the_cli_writes_and_a_dead_mount_is_healed(self):
        self.set_up_crumbfs()
        self.use_sandbox()
        mount = self.spawn(["crumbfs", "mount", "--foreground"])
        self.eventually(self.mounts)
        agent = self.start()
        agent.run("crumbfs claim 2; echo 'NOW: boxed' | crumbfs write tasks/2/progress; crumbfs hold 2 -- true")
        self.assertEqual(self.last_author(), self.session_name(agent))
        mount.kill()
        mount.wait()
        agent.run(CRUMB)
        self.assertEqual(self.sh("crumbfs cat tasks/2/progress"), "NOW: mine\n")
        # This comes last. It quotes `set -e`, and Gemini CLI asks before a risky flag that a tool has printed.
        self.assertIn("This claim is yours", agent.run("crumbfs resume"))

    def test_with_no_hooks_nothing_lands_on_the_disk(self):
        self.set_up_crumbfs()
        self.sh("rm -rf .claude/settings.json .codex/hooks.json .gemini/settings.json .opencode")
        before, agent = self.sh("ls -lAR .crumbs | cut -c1; cat .crumbs/tasks"), self.start()
        for path in ("tasks/1/progress", "next", "context/plan", "memory/lesson.md"):
            agent.write(path, "lost\n")
            self.assertTrue(agent.is_refused(f"echo lost > .crumbs/{path}"))
        self.assertIn("not mounted", agent.shell("cat .crumbs/resume"))
        self.assertEqual(self.sh("ls -lAR .crumbs | cut -c1; cat .crumbs/tasks"), before)

    def test_a_save_in_a_copy_of_the_project_is_named_in_the_resume(self):
        self.set_up_crumbfs()
        self.sh("""crumbfs mount; cp -a . ../copy; crumbfs unmount; mv ../project ../original; mv ../copy ../project
            echo 'NOW: in the copy' > ../project/.crumbs/tasks/1/progress""")
        draft = re.search(r"nothing was mounted\n.*\n- (\S+)\n\n", self.start().first)[1]
        self.assertEqual(self.sh(f"cat .crumbs/{draft}"), "NOW: in the copy\n")

    def test_a_hundred_tasks_do_not_crowd_the_code_out_of_a_search(self):
        self.set_up_crumbfs()
        self.sh("""for n in $(seq 30); do mkdir -p src/$((n % 6)); echo signing > src/$((n % 6))/code$n.rs; done
            seq -f '- [ ] About signing %g' 100 | crumbfs add --from -; crumbfs mount""")
        found = self.start().call(self.search_call())
        self.assertEqual((len(set(re.findall(r"code\d+\.rs", found))), found.count(".crumbs/")), (30, 0), found)

    def test_the_users_hooks_serve_a_subfolder_and_leave_other_projects_alone(self):
        self.set_up_crumbfs()
        self.sh(f"crumbfs setup {self.host} --user; mkdir src; git init -q other")
        self.assertEqual(self.start(cwd=self.top / "src").first.count(BREADCRUMB), 1)
        self.assertEqual(self.start().first.count(BREADCRUMB), 1)
        other = self.start(cwd=self.top / "other")
        self.assertNotIn("# Resume", other.first + other.shell("true"))
        self.assertEqual(self.sh("ls -A other; ls other/.git | grep crumbfs || true"), ".git\n")

    def test_the_lean_tools_are_enough_for_a_task(self):
        self.set_up_crumbfs("--mcp --lean")
        agent = self.start()
        agent.mcp("todo_claim", task_id="2")
        agent.mcp("context_set", key="task_#2_progress", value="NOW: x")
        agent.mcp("todo_complete", task_id="2")
        self.assertEqual(self.sh("crumbfs cat tasks/2/status"), "done\n")
        self.assertNotIn("project_dump", json.dumps(agent.conversation.last_request))

    def test_a_live_agent_behind_wrappers_is_not_taken_for_gone(self):
        self.set_up_crumbfs()
        real = self.program.rename(self.home / "crumbfs")
        self.program.write_text(f"""#!/bin/sh\ntimeout 60 sh -c '"$0" "$@"; exit' {real} "$@"; exit\n""")
        self.program.chmod(0o755)
        agent = self.holder(wrapper=["timeout", "--foreground", "300", "sh", "-c", '"$@"; exit', "sh"])
        time.sleep(2)
        self.assert_held()
        agent.kill()
        self.eventually(lambda: self.claim(2)["gone"])

    def test_a_live_agent_in_a_container_is_not_taken_for_gone(self):
        self.set_up_crumbfs()
        self.sh("crumbfs mount")
        agent = self.holder(wrapper=["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"])
        time.sleep(2)
        self.assert_held()
        agent.run(CRUMB)

    def test_each_turn_of_a_loop_goes_on_with_the_task(self):
        self.set_up_crumbfs()
        for _ in range(2):
            turn = self.start()
            turn.run(f"crumbfs claim 2; {CRUMB}")
            turn.finish()
            self.assert_held()

    def test_an_agent_renews_the_claim_that_a_script_made_for_it(self):
        self.set_up_crumbfs()
        self.sh("crumbfs claim 2 --as w1; crumbfs claim 3 --as w2")
        before = {task: self.claim(task)["lease_expires"] for task in (2, 3)}
        agent = self.start(wrapper=["env", "CRUMBFS_AGENT=w1"])
        time.sleep(1.1)
        agent.run(CRUMB)
        self.assertEqual([self.claim(task)["lease_expires"] > at for task, at in before.items()], [True, False])
        agent.kill()
        self.assert_held()


class WithPlugin:
    def install_plugin(self):
        """Installs it from a repository that has the checkout's files."""
        source = self.scratch / "crumbfs"
        self.sh(f"""git init -qb main {source}
            git -c safe.directory='*' -C {CHECKOUT} ls-files -z --cached --others --exclude-standard |
                tar -C {CHECKOUT} --ignore-failed-read --null -T - -c | tar -C {source} -x
            cd {source}; git add -A; git commit -qm crumbfs; cd; {self.plugin_command(source)}""")

    @short
    def test_the_plugin_serves_a_project_with_a_store_and_no_other(self):
        self.install_plugin()
        self.sh("mkdir src; git init -q other")
        agent = self.start()
        self.assertEqual(agent.first.count(BREADCRUMB), 1)
        agent.write("tasks/2/owner", "alice\n")
        self.assertEqual(self.claim(2)["session"], self.session_name(agent))
        self.assertEqual(self.start(cwd=self.top / "src").first.count(BREADCRUMB), 1)
        self.assertRegex(self.sh("crumbfs doctor"), rf"ok +{self.host}: .* plugin can run them; they have fired")
        other = self.start(cwd=self.top / "other")
        # The scratch folder has crumbfs in its name.
        self.assertNotRegex(other.first + other.shell("true"), "crumb(?!fs-hosts-)")
        other.finish()
        self.assertEqual(self.sh("ls -A other; ls other/.git | grep crumbfs || true"), ".git\n")

    @short
    def test_the_plugin_does_not_double_the_projects_hooks_or_the_users(self):
        self.install_plugin()
        self.set_up_crumbfs()
        self.sh(f"crumbfs setup {self.host} --user")
        agent = self.start()
        self.assertEqual(agent.first.count(BREADCRUMB), 1)
        self.assertEqual(agent.shell("echo finito > .crumbs/tasks/1/status").count("is not a status"), 1)
        agent.shell("touch just-once")
        self.assertEqual(self.sh("crumbfs trail").count("touch just-once"), 1)
        self.assertEqual(agent.delegate().first.count(BREADCRUMB), 1)

    def test_neither_the_plugin_nor_a_projects_hooks_stop_a_session_if_crumbfs_is_missing(self):
        self.install_plugin()
        self.set_up_crumbfs()
        self.program.unlink()
        agent = self.start()
        agent.run("true")
        agent.finish()


class Claude(EveryHost, WithPlugin, hosts.Claude):
    @short
    def test_the_readme_shows_a_real_crash(self):
        shown = (CHECKOUT / "README.md").read_text().split("```text\n")[1].split("```")[0]
        self.sh("""rm -r .git/crumbfs; crumbfs init; crumbfs add 'Split the users table' --alias split
            touch backfill.py schema.sql; echo 'sleep 60' > migrate; chmod +x migrate
            crumbfs setup; git add -A; git commit -qm Start""")
        agent = self.start(prompt="Split the users table. Do not touch the billing code. ")
        agent.write("tasks/split/owner", f"{self.session_name(agent)}\n")
        agent.run("seq 40 > schema.sql; seq 90 > backfill.py")
        agent.write("tasks/split/progress", "DONE: the new tables\nNOW: the backfill\n")
        agent.shell("git reset --hard")
        agent.send(self.shell_call("./migrate --apply"))
        self.eventually(lambda: "./migrate" in self.sh("cat .git/crumbfs/store.trail/*"))
        agent.kill()
        parts = shown.replace("\n…\n", "…").split("…")
        self.assertRegex(self.start().first, "(?s)" + ".*".join(map(re.escape, parts)))

    @short
    def test_a_subagent_in_a_worktree_saves_to_the_store_and_its_worktree_is_removed(self):
        self.set_up_crumbfs()
        agent = self.start()
        helper = agent.delegate(isolation="worktree")
        self.assertIn(".claude/worktrees/", helper.run(f"pwd; {CRUMB}"))
        helper.send("done")
        agent.read()
        self.assertEqual(self.sh("crumbfs cat tasks/2/progress; git worktree list | wc -l"), "NOW: mine\n1\n")

    @short
    def test_a_session_keeps_its_claim_in_a_worktree_and_can_remove_it(self):
        self.set_up_crumbfs("--mcp")
        agent = self.holder()
        agent.call(ToolCall("ToolSearch", {"query": "select:EnterWorktree,ExitWorktree"}))
        agent.call(ToolCall("EnterWorktree", {"name": "side"}))
        self.assertIn("worktrees/side", agent.run(f"pwd; {CRUMB}; crumbfs claim 3 --as alice"))
        self.assertIn("Saved", agent.mcp("context_set", key="task_#3_progress", value="NOW: x", agent="alice"))
        agent.call(ToolCall("ExitWorktree", {"action": "remove"}))
        self.assertEqual((self.sh("git worktree list | wc -l"), self.mounts()), ("1\n", [str(self.top / ".crumbs")]))
        agent.run("echo 'NOW: back' > .crumbs/tasks/3/progress")

    @short
    def test_setup_allows_everyday_work_and_nothing_else(self):
        self.assertIn("will not ask", self.set_up_crumbfs("--mcp"))
        self.flags = []
        agent = self.start()
        self.assertIn("«#5»", agent.shell("crumbfs roster"))
        agent.shell("crumbfs claim --next")
        agent.write("tasks/2/progress", "NOW: a\n")
        agent.shell("echo 'NEXT: b' >> .crumbs/tasks/2/progress")
        agent.mcp("context_set", key="plan", value="c")
        self.assertEqual(self.sh("crumbfs cat tasks/2/progress context/plan"), "NOW: a\nNEXT: b\nc")
        self.assertIn("requires approval", agent.shell("mkdir .crumbs/tasks/docs"))
        agent.write("tasks/docs/task.md", "Write the docs\n")
        agent.write("tasks/docs/status", "done\n")
        self.assertEqual(self.sh("crumbfs cat tasks/docs/status"), "done\n")
        for words in ["hold 2 -- true", "import x", "export x", "sync", "purge context/plan", "gc", "config lease 1s"]:
            self.assertIn("requires approval", agent.shell(f"crumbfs {words}"))
        agent.shell("crumbfs write -- tasks/2/progress 'DONE: a\nNOW: b'")
        self.assertEqual(self.sh("crumbfs cat tasks/2/progress"), "DONE: a\nNOW: b\n")
        for words in ["roster --db x", "claim --next --db x", "done 1 --force", "write tasks/2/k v --db x"]:
            self.assertIn("requires approval", agent.shell(f"crumbfs {words}"))
        self.assertIn("haven't granted", agent.mcp("project_dump", path="x"))

    def test_setup_can_allow_nothing(self):
        self.set_up_crumbfs("--no-permissions")
        self.flags = []
        self.assertIn("haven't granted", self.start().write("tasks/2/progress", "NOW: a\n"))

    def test_a_session_that_it_starts_acts_for_it(self):
        self.set_up_crumbfs()
        parent, conversation = self.holder(), self.model.conversation()
        parent.send(self.shell_call(" ".join(self.command(conversation.name, self.flags))))
        child = Agent(self, conversation, parent.process)
        self.assertNotEqual(self.session_name(child), self.session_name(parent))
        child.run("echo 'NOW: helping' > .crumbs/tasks/2/progress")

    def test_clear_keeps_the_claim(self):
        self.set_up_crumbfs()
        first, second = self.model.conversation(), self.model.conversation()
        os.mkfifo(prompts := self.scratch / "prompts")
        streaming = "--input-format stream-json --output-format stream-json --verbose"
        process = self.spawn(["sh", "-c", f"exec claude -p {streaming} {' '.join(self.flags)} < {prompts}"])
        with open(prompts, "w", buffering=1) as user:

            def say(text):
                print(json.dumps({"type": "user", "message": {"role": "user", "content": text}}), file=user)

            say(first.name)
            agent = Agent(self, first, process)
            agent.run(f"echo alice > .crumbs/tasks/2/owner; {CRUMB}")
            agent.send("done")
            say("/clear")
            say(second.name)
            cleared = Agent(self, second, process)
            self.assertEqual(self.session_name(cleared), self.session_name(agent))
            self.assertIn("This claim is yours", cleared.first)

    def test_a_hook_in_a_submodule_makes_no_second_store(self):
        self.sh("""git init -q ../library; git -C ../library commit -q --allow-empty -m start
            git -c protocol.file.allow=always submodule -q add ../library""")
        self.set_up_crumbfs()
        agent = self.holder()
        agent.shell("cd library")
        helper = agent.delegate()
        self.assertIn(BREADCRUMB, helper.first)
        self.assertIn("/library", helper.run("pwd; crumbfs write tasks/2/progress 'NOW: inside'"))
        self.assertEqual(self.sh("find .git -name store.db; ls -A library"), ".git/crumbfs/store.db\n.git\n")

    def test_auto_memory_comes_along_from_any_path_and_is_sent_once(self):
        for name in ["crumbs 🍞", "long" * 50]:
            self.top = self.top.rename(self.scratch / name)
            self.trust(self.top)
            agent = self.start()
            folder = re.search(rf"{self.home}/\.claude/projects/[\w-]+/memory", agent.first)[0]
            agent.finish()
            self.sh(f"mkdir -p {folder}; echo 'Lesson of {len(name)}' > {folder}/{len(name)}.md")
            self.set_up_crumbfs("--memory")
            self.assertEqual(self.sh("git status --short; git ls-files '*.local.json'"), "")
            for _ in ["with no mount yet", "with one"]:
                agent = self.start()
                self.assertEqual(agent.first.count(f"Lesson of {len(name)}"), 1)
                agent.finish()
            self.sh("crumbfs unmount; crumbfs setup claude --remove")


class Codex(EveryHost, WithPlugin, hosts.Codex):
    @short
    def test_exec_runs_mcp_tools_and_skips_hooks_that_are_not_approved(self):
        self.set_up_crumbfs("--mcp")
        self.flags = []
        agent = self.start()
        self.assertNotIn(BREADCRUMB, agent.first)
        self.assertIn("«#2»", agent.mcp("todo_next"))
        agent.mcp("context_set", key="task_#2_progress", value="NOW: x")
        self.assertEqual(self.sh("crumbfs cat tasks/2/progress"), "NOW: x")
        self.assertTrue(agent.is_refused("mkdir -p .crumbs/tasks/2"))
        self.assertIn("they have never fired", self.sh("crumbfs doctor"))

    def test_the_sandbox_stays_closed_beyond_the_store(self):
        self.set_up_crumbfs()
        agent = self.start()
        for command in ["touch .git/x", "crumbfs export ../x", "crumbfs backup .git/x", "crumbfs config lease 1s"]:
            self.assertTrue(agent.is_refused(command), command)

    def test_in_a_subfolder_the_error_names_a_flag_that_works(self):
        self.set_up_crumbfs()
        self.sh("mkdir src")
        flag = re.search(r"`codex (--add-dir \S+)`", self.start(cwd=self.top / "src").shell("crumbfs add More"))[1]
        self.start(*flag.split(), cwd=self.top / "src").run("crumbfs add More")


class Gemini(EveryHost, WithPlugin, hosts.Gemini):
    def test_its_read_tool_reads_a_breadcrumb(self):
        self.set_up_crumbfs()
        self.assertIn(BREADCRUMB, self.start().call(ToolCall("read_file", {"file_path": ".crumbs/tasks/1/progress"})))


class Opencode(EveryHost, hosts.Opencode):
    def test_its_search_tools_still_work_inside_the_mount(self):
        self.set_up_crumbfs()
        agent = self.start()
        self.assertIn(BREADCRUMB, agent.call(ToolCall("grep", {"pattern": "NOW", "path": ".crumbs/tasks"})))
        self.assertIn("1/progress", agent.call(ToolCall("glob", {"pattern": "**/*", "path": ".crumbs/tasks"})))


load_tests = wanted_tests
