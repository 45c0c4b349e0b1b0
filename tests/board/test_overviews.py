"""Now, the graph and Activity, and finding one's way in long lists."""

import contextlib
import os
import re
import socket
import threading
import unittest
from urllib.parse import urlsplit

from playwright.sync_api import expect

from project import Agent, BoardTest, Project, stop


class Now(BoardTest):
    def test_it_has_the_last_words_a_limit_and_shared_files(self):
        self.sh("crumbfs add Sign; crumbfs add Retry")
        alice, bob = Agent(self.project, "signing", prompt="Sign __init__.py"), Agent(self.project, "retries")
        alice.run("crumbfs claim 1 --as alice; echo a > app.py; echo a > own.py")
        bob.run("crumbfs claim 2 --as bob; echo b > app.py")
        alice.hook("stop", last_assistant_message="Half is signed.")
        bob.hook("stop", hook_event_name="StopFailure", error="rate_limit")
        cards = self.open("").locator(".agent")
        expect(cards.first).to_contain_text(re.compile("User.*Sign __init__.py.*Agent.*Half is signed"))
        expect(cards.locator(".shared")).to_have_text(["Also changed by bob: app.py", "Also changed by alice: app.py"])
        expect(cards.last.locator(".limit")).to_contain_text("At a usage limit")

    def test_a_call_from_an_earlier_turn_is_not_running(self):
        agent = Agent(self.project, "signing")
        agent.begin("make old")
        agent.hook("prompt", prompt="Stop that")
        agent.begin("make new")
        expect(self.open("").locator(".steps li")).to_have_text(["ran make new running", "ran make old no end seen"])

    def test_a_gone_session_with_no_task_comes_last_and_can_be_dismissed(self):
        stop(Agent(self.project, "dead").shell)
        Agent(self.project, "alive", "codex")
        page = self.open("")
        expect(page.locator(".agent .presence")).to_have_text(["working", "gone"])
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator(".agent .presence")).to_have_text(["working"])

    def test_a_runs_worker_shows_its_attempt(self):
        self.sh("crumbfs add Sign")
        script = "test -e tried || { touch tried; exit 1; }; sleep 60"
        run = self.project.start("crumbfs", "run", "--", "sh", "-c", script)
        card = self.open("").locator(".agent")
        expect(card).to_contain_text(re.compile("a run's worker, with sh, attempt 2.*#1 Sign"), timeout=15_000)
        run.terminate()
        run.communicate()

    def test_with_leave_the_browser_announces_each_new_item(self):
        self.sh("for n in 1 2 3; do crumbfs add T$n; done; crumbfs ask 1 Earlier --as a")
        page = self.open("inbox", permissions=["notifications"])
        page.evaluate("""() => {
            window.shown = [];
            window.Notification = new Proxy(Notification, { construct: (real, given) => {
                shown.push(`${given[0]}: ${given[1].body}`);
                return new real(...given);
            } });
        }""")
        self.sh("crumbfs ask 2 Unasked --as a")
        expect(page.locator("#item-2")).to_be_visible()
        page.get_by_role("button", name="Notify me").click()
        expect(page.get_by_role("button", name="Notify me")).to_have_attribute("aria-pressed", "true")
        self.sh("crumbfs ask 3 'Hex?' --as b")
        expect(page.locator("#item-3")).to_be_visible()
        self.sh("crumbfs answer 1 Yes")
        expect(page.locator("#item-1")).to_have_count(0)
        self.assertEqual(page.evaluate("shown"), ["Question from b: #3 T3\nHex?"])


class Graph(BoardTest):
    def test_blockers_outside_the_filter_are_dimmed_and_a_task_can_be_the_focus(self):
        self.sh("""crumbfs add First; crumbfs add Epic --needs 1; crumbfs add Child --parent 2 --label api
            crumbfs add Beside --needs 1; crumbfs add Last --needs 2""")
        page = self.open("graph?label=api")
        expect(page.locator(".node.outside .name")).to_have_text(["#1 First"])
        expect(page.locator("#link-1-3 .inherited")).to_have_count(1)
        page = self.open("graph")
        page.locator("#node-3").hover()
        page.locator("#node-3 .refocus").click()
        expect(page.locator(".node.focus .name")).to_have_text("#3 Child")
        self.assertEqual(sorted(page.locator(".node .number").all_inner_texts()), ["#1", "#2", "#3", "#5"])

    def test_each_long_line_has_its_own_track_and_crosses_no_task(self):
        self.sh("""crumbfs add A; crumbfs add B --needs 1; crumbfs add C --needs 2
            crumbfs add D --needs 1,3; crumbfs add E --needs 1,2,4""")
        page = self.open("graph")
        heights = page.evaluate("""() => {
            const box = document.querySelector("#node-3").getBBox();
            const heightAt = (path) => {
                for (let length = 0; ; length++) {
                    const { x, y } = path.getPointAtLength(length);
                    if (x >= box.x + box.width / 2) return Math.round(y - box.y);
                }
            };
            return ["1-4", "1-5", "2-5"].map((link) => heightAt(document.querySelector(`#link-${link} path`)));
        }""")
        self.assertEqual(len(set(heights)), 3)
        self.assertEqual([height for height in heights if 0 <= height <= 68], [])

    def test_a_chain_that_is_cut_says_so(self):
        self.sh("crumbfs add T1; for n in 2 3 4; do crumbfs add T$n --needs $((n - 1)); done")
        page = self.open("graph?tasks=2")
        expect(page.locator("#node-2 .cut")).to_have_text("+1 more")
        page.get_by_role("link", name="Show more").click()
        expect(page.locator(".node")).to_have_count(4)
        expect(page.locator(".cut")).to_have_count(0)


class Activity(BoardTest):
    def test_it_has_filters_a_search_and_imported_names(self):
        issue = '{"id":"x-1","title":"Old","status":"closed","assignee":"ann","closed_at":"2026-03-02T10:00:00Z"}'
        self.sh(f"""crumbfs add Sign --label api; crumbfs add Retry; crumbfs add "Retry later"; crumbfs done 1 2
            echo '{issue}' > ../old.jsonl; crumbfs import ../old.jsonl""")
        page = self.open("activity")
        rows = page.locator(".finished li")
        expect(rows.last).to_contain_text("assigned to ann")
        page.get_by_label("Search").fill("retry")
        expect(rows).to_have_text([re.compile("#2 Retry")])
        page.get_by_label("Label").fill("ui")
        expect(page.get_by_text("No closed task matches")).to_be_visible()

    def test_work_from_a_sync_has_its_own_time_and_name(self):
        other = Project()
        self.addCleanup(other.close)
        remote = self.project.home / "remote.git"
        self.sh(f"git init -q --bare {remote}; git remote add origin {remote}")
        self.sh("crumbfs add Theirs; crumbfs add Ours; crumbfs push")
        other.sh(
            f"git remote add origin {remote}; crumbfs pull; crumbfs claim 1 --as ann; crumbfs done 1; crumbfs push"
        )
        self.sh("crumbfs done 2")
        page = self.open("activity")
        self.sh("crumbfs pull")
        expect(page.locator(".finished li")).to_have_text([re.compile("#2 Ours.*lead"), re.compile("#1 Theirs.*ann")])


class Lists(BoardTest):
    def test_show_more_moves_the_focus_to_the_first_new_item(self):
        self.sh("seq -f '- T%g' 30 | crumbfs add --from -; for n in $(seq 12); do crumbfs note 1 N$n --as a$n; done")
        page = self.open("board")
        page.get_by_role("link", name="Show more").press("Enter")
        expect(page.locator("#card-26")).to_be_focused()
        page = self.open("task?id=1&notes=2")
        page.locator("#more-notes").press("Enter")
        expect(page.locator(".notes li").first).to_be_focused()
        page.locator("#more-changes").press("Enter")
        expect(page.locator("#history summary").nth(10)).to_be_focused()

    def test_a_new_task_is_in_view_and_its_notice_leads_to_it(self):
        self.sh("seq -f '- T%g' 30 | crumbfs add --from -")
        page = self.open("new")
        page.get_by_label("Title").fill("Fresh")
        page.get_by_role("button", name="Add task").click()
        expect(page.locator("#card-31")).to_be_in_viewport()
        page.get_by_role("link", name="Added #31").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("#31 Fresh")

    def test_every_column_fits_and_a_phone_has_the_status_first(self):
        self.sh("""for n in 1 2 3 4 5; do crumbfs add T$n; done; crumbfs add T6 --needs 1
            crumbfs start 2; crumbfs block 3 Why; crumbfs write tasks/4/status paused; crumbfs done 5""")
        for width in [900, 1280]:
            page = self.open("board", viewport={"width": width, "height": 720})
            done = page.locator("#done").bounding_box()
            self.assertLessEqual(done["x"] + done["width"], width)
        self.assertEqual(done["y"], page.locator("#waiting").bounding_box()["y"])
        page = self.open("task?id=1", viewport={"width": 360, "height": 640})
        expect(page.get_by_role("button", name="Done")).to_be_in_viewport()


class Outages(BoardTest):
    def test_the_advice_for_a_stopped_board_keeps_it_read_only(self):
        self.url = self.project.start_board("--read-only")
        page = self.open("board")
        stop(self.project.board)
        advice = re.compile("run crumbfs board --read-only again.*If it prints another, open that")
        expect(page.locator("#connection")).to_contain_text(advice)

    @unittest.skipUnless("CRUMBFS_TEST_POSTGRES" in os.environ, "it is in the pass on PostgreSQL")
    def test_the_page_says_that_the_database_is_down_and_keeps_what_was_typed(self):
        self.sh("crumbfs add One")
        direct = self.project.env["CRUMBFS_DB"]
        relay = Relay(urlsplit(direct).port)
        self.addCleanup(relay.close)
        stop(self.project.board)
        self.project.env["CRUMBFS_DB"] = direct.replace(f":{relay.target}/", f":{relay.port}/")
        self.url = self.project.start_board()
        page = self.open("task?id=1")
        page.get_by_label("A new note").fill("kept")
        relay.cut()
        expect(page.locator("#connection")).to_contain_text("Fix: ", timeout=20_000)
        expect(page.locator("#connection")).not_to_contain_text("The board has stopped")
        page.get_by_role("button", name="Add note").click()
        expect(page.locator("form .refusal")).to_be_visible(timeout=20_000)
        expect(page.get_by_role("heading", level=1)).to_have_text("#1 One")
        relay.is_up = True
        expect(page.locator("#connection")).to_be_empty(timeout=20_000)
        page.get_by_role("button", name="Add note").click()
        expect(page.locator(".notes li")).to_have_text([re.compile("kept")])


class Relay:
    """Stands between the board and the test's own server, and can be cut."""

    def __init__(self, target: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.target, self.port, self.is_up = target, self.listener.getsockname()[1], True
        self.ends: list[socket.socket] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                if not self.is_up:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self.target))
                self.ends += [client, server]
                for ends in [(client, server), (server, client)]:
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def cut(self) -> None:
        self.is_up = False
        while self.ends:
            with contextlib.suppress(OSError), self.ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut()
        self.listener.close()
