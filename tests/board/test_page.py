"""What holds on every page: typing, reconnecting, access, inert text, and use by anyone."""

import http.client
import os
import re
import socket
import stat
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from project import Agent, BoardTest, stop
from scene import stage

PAGES = ["", "inbox", "board", "graph", "activity", "task?id=10", "task?id=1", "edit?id=10", "new", "task?id=99"]
PAGES += ["graph?label=api&tasks=4", "activity?q=keys"]


class Live(BoardTest):
    def test_changes_arrive_without_disturbing_typing(self):
        self.sh("for n in 1 2 3; do crumbfs add T$n; done; crumbfs review 1 --as a; crumbfs review 2 --as b")
        page = self.open("inbox")
        comment = page.get_by_label("Your comment on #2")
        comment.press_sequentially("one three")
        for _ in "three":
            page.keyboard.press("ArrowLeft")
        self.sh("crumbfs ask 3 why --as c; crumbfs done 1")
        expect(page.locator(".item h2")).to_have_text(["Question from c", "Review requested by b"])
        page.keyboard.type("two ")
        expect(comment).to_have_value("one two three")

    def test_a_change_that_was_opened_stays_open(self):
        self.sh("crumbfs add One")
        page = self.open("task?id=1")
        page.locator("#history summary").click()
        self.sh("crumbfs edit 1 --title Renamed")
        expect(page.locator("#history details")).to_have_count(2)
        expect(page.locator("#history details[open]")).to_have_count(1)
        expect(page.locator("#history details[open] summary")).to_be_focused()

    def test_typing_goes_on_while_the_items_around_it_come_and_go(self):
        self.sh("for n in 1 2 3; do crumbfs add T$n; done; crumbfs review 1 --as a; crumbfs review 2 --as b")
        page = self.open("inbox")
        comment = page.get_by_label("Your comment on #1")
        comment.press_sequentially("one")
        self.sh("crumbfs answer 1 no; crumbfs ask 3 why --as c")
        expect(page.locator("#item-3")).to_be_visible()
        expect(page.locator("#item-1 .outdated")).to_be_visible()
        page.keyboard.type(" two")
        self.sh("crumbfs review 1 --as a")
        expect(page.locator(".outdated")).to_have_count(0)
        page.keyboard.type(" three")
        expect(comment).to_have_value("one two three")

    def test_a_click_does_nothing_if_another_button_has_come_under_the_pointer(self):
        self.sh("for n in 1 2; do crumbfs add T$n; crumbfs review $n --as a; done")
        page = self.open("inbox")
        page.locator("#item-1").get_by_role("button", name="Approve").hover()
        self.sh("crumbfs answer 1 no")
        expect(page.locator("#item-1")).to_have_count(0)
        for outcome in ["that click did nothing", "#2 is now done"]:
            self.assertEqual(self.show(2)["awaits"], "review")
            page.mouse.down()
            page.mouse.up()
            expect(page.locator("#notices")).to_contain_text(outcome)

    def test_a_reply_form_is_always_that_of_its_item(self):
        self.sh("crumbfs add One; crumbfs ask 1 why --as a")
        page = self.open("inbox")
        page.get_by_label("Your answer").focus()
        self.sh("crumbfs answer 1 so; crumbfs review 1 --as a")
        expect(page.locator("#items button")).to_have_text(["Send back", "Approve"])

    def test_the_focus_stays_with_its_criterion_and_an_untouched_editor_follows(self):
        self.sh("crumbfs add One -d $'# Acceptance criteria\\n- [ ] first\\n- [ ] second'")
        page, editor = self.open("task?id=1"), self.open("edit?id=1")
        page.get_by_label("second").focus()
        self.sh("crumbfs edit 1 -d $'# Acceptance criteria\\n- [ ] added\\n- [ ] first\\n- [ ] second'")
        expect(page.get_by_label("added")).to_be_visible()
        page.keyboard.press("Space")
        expect(editor.get_by_label("Description")).to_have_value(re.compile(r"\[ \] first\n- \[x\] second"))

    def test_quick_keys_take_turns_and_the_focus_never_leaves_the_cards(self):
        self.sh("seq -f '- T%g' 30 | crumbfs add --from -")
        page = self.open("board")
        page.locator("#card-1").focus()
        page.keyboard.press("4")
        expect(page.locator("#card-2")).to_be_focused()
        page.keyboard.type("sd")
        expect(page.locator("#done #card-2")).to_be_focused()
        page.mouse.wheel(0, 500)
        page.wait_for_function("() => scrollY === 500")
        self.sh("crumbfs reopen 2")
        expect(page.locator("#open #card-2")).to_be_focused()
        self.assertGreaterEqual(page.evaluate("scrollY"), 400)

    def test_a_second_board_leaves_the_first_its_address(self):
        first = self.project.board
        self.assertNotEqual(self.project.start_board(), self.url)
        stop(self.project.board)
        stop(first)
        self.assertEqual(self.project.start_board(), self.url)

    def test_a_save_through_the_mount_arrives(self):
        self.sh("crumbfs add One; crumbfs mount")
        page = self.open("task?id=1")
        self.sh("echo 'NOW: body' > .crumbs/tasks/1/progress")
        expect(page.locator("#breadcrumb")).to_contain_text("NOW: body")

    def test_a_draft_outlives_a_visit_elsewhere_and_its_form(self):
        self.sh("crumbfs add One; crumbfs ask 1 why --as a")
        page = self.open("inbox")
        page.get_by_label("Your answer").fill("because")
        page.get_by_role("link", name="Graph").click()
        page.get_by_role("link", name="Inbox").click()
        expect(page.get_by_label("Your answer")).to_have_value("because")
        self.sh("crumbfs answer 1 so")
        page.reload()
        expect(page.locator("#notices")).to_contain_text("because")

    def test_the_page_says_that_the_server_has_stopped_and_reconnects(self):
        self.sh("crumbfs add One")
        page = self.open("task?id=1")
        page.get_by_label("A new note").fill("kept")
        stop(self.project.board)
        expect(page.locator("#connection")).to_contain_text("The board has stopped")
        page.get_by_role("button", name="Add note").click()
        expect(page.locator("form .refusal")).to_contain_text("did not answer")
        self.sh("crumbfs edit 1 --title Renamed")
        self.assertEqual(self.project.start_board(), self.url)
        expect(page.get_by_role("heading", level=1)).to_have_text("#1 Renamed")
        expect(page.locator("#connection")).to_be_empty()
        page.get_by_role("button", name="Add note").click()
        expect(page.locator(".notes")).to_contain_text("kept")
        stop(self.project.board)
        self.project.start_board("--new-address", "--port", str(urlsplit(self.url).port))
        expect(page.locator("#connection")).to_contain_text("new address")

    def test_the_page_says_that_the_store_is_gone_and_shows_the_next_one(self):
        self.sh("crumbfs add One")
        page = self.open("board")
        self.sh("mv .git/crumbfs ../away")
        expect(page.locator("#connection")).to_contain_text("there is no store")
        self.sh("crumbfs init; crumbfs add Another")
        expect(page.locator(".card")).to_have_text(["#1 Another"])


class Access(BoardTest):
    def status(self, path: str, method: str = "GET", url: str | None = None, **headers: str) -> int:
        connection = http.client.HTTPConnection(urlsplit(url or self.url).netloc)
        self.addCleanup(connection.close)
        connection.request(method, path, '{"do": "add", "title": "x"}' if method == "POST" else None, headers)
        response = connection.getresponse()
        self.assertIn("default-src 'none'", response.getheader("content-security-policy"))
        return response.status

    def test_nothing_is_served_without_the_token_the_host_and_the_origin(self):
        _, own, base, *_ = urlsplit(self.url)
        for path in ["/", "/board.css", "/pulse", f"/{'0' * 32}/", base[:-2] + "/", "/" + base, f"/?{base}"]:
            self.assertEqual(self.status(path), 403, path)
        for host in ["example.invalid", "127.0.0.1.example.invalid", "localhost:1@example.invalid", ""]:
            self.assertEqual(self.status(base, Host=host), 403, host)
        for origin in [{}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": f"https://{own}"}]:
            self.assertEqual(self.status(base + "do", "POST", **origin), 403, origin)
        self.assertEqual(self.status(base + "do", "PUT", Origin=f"http://{own}", **{"Content-Length": "99999999"}), 413)
        self.assertEqual(self.sh("crumbfs log"), "")
        allowed = [self.status(base), self.status(base[:-1]), self.status(base, Host="localhost:8000")]
        self.assertEqual(allowed + [self.status(base + "do", "POST", Origin=f"http://{own}")], [200, 302, 200, 200])

    def test_it_listens_on_one_address_and_keeps_its_token_private(self):
        port = urlsplit(self.url).port
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line]
        self.assertEqual([one for one in listening if one.endswith(f":{port:04X}")], [f"0100007F:{port:04X}"])
        [file] = (self.project.top / ".git/crumbfs").glob("*.board")
        self.assertEqual(stat.S_IMODE(file.stat().st_mode), 0o600)
        self.assertIn("name another port", self.sh(f"! crumbfs board --no-open --port {port} 2>&1"))
        stop(self.project.board)
        with socket.create_server(("127.0.0.1", port)):
            self.assertNotEqual(urlsplit(self.project.start_board()).path, urlsplit(self.url).path)

    def test_it_opens_the_browser_through_a_private_page(self):
        opener, opened = self.project.home / "xdg-open", self.project.home / "opened"
        opener.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
        opener.chmod(0o755)
        os.mkfifo(opened)
        self.project.env["PATH"] = f"{self.project.home}:{self.project.env['PATH']}"
        url = self.project.start("crumbfs", "board").stdout.readline().strip()
        redirect = Path(opened.read_text().strip())
        self.assertNotIn(urlsplit(url).path.strip("/"), str(redirect))
        self.assertEqual(redirect.stat().st_mode & 0o777, 0o600)
        page = self.open("")
        page.goto(redirect.as_uri())
        page.wait_for_url(url)
        expect(page.get_by_role("link", name="Inbox")).to_be_visible()

    def test_a_read_only_board_offers_and_takes_no_change(self):
        self.sh("crumbfs add One -d $'# Acceptance criteria\\n- [ ] a'; crumbfs ask 1 why --as a")
        writable, self.url = self.url, self.project.start_board("--read-only")
        _, own, base, *_ = urlsplit(self.url)
        self.assertEqual(self.status(base + "do", "POST", Origin=f"http://{own}"), 403)
        self.assertEqual(self.status(base, url=writable), 403)
        for name in ["inbox", "board", "task?id=1", "new", "edit?id=1"]:
            controls = self.open(name).locator("[data-action], [data-task].card, [type=checkbox]:enabled")
            expect(controls).to_have_count(0)

    def test_what_tasks_and_agents_say_stays_inert(self):
        bad = """<img src=x onerror=alert(1)>"'></textarea></title><script>alert(2)</script>"""
        links = "[a](javascript:alert(3)) [b](data:text/html,x) <vbscript:x> [c](do) ![d](http://127.0.0.1:1/x.png)"
        self.sh("crumbfs add One --verify 'touch ../ran'; crumbfs add Two --needs 1; crumbfs add Three")
        definition = f"{bad}\n\n{bad}\n\n{links}\n\n| a |\n|:-:|\n\n# Acceptance criteria\n- [ ] {bad}\n"
        self.project.write("tasks/1/task.md", f"---\nverify: touch ../ran\n---\n{definition}")
        self.project.write("tasks/3/task.md", bad)
        self.project.write("tasks/1/progress", f"NOW: {bad}\nSUBTASKS: {bad}")
        Agent(self.project, "side").pretend(bad)
        self.sh("crumbfs done 3; crumbfs claim 1 --as a")
        self.project.write("tasks/1@a/status", f"review: {bad} {links}")
        for name in ["", "inbox", "board", "graph", "activity", "edit?id=1", "board?q=" + bad, "task?id=1"]:
            page = self.open(name)
            expect(page.locator("main :is(img, script, [onerror], [style])")).to_have_count(0)
            self.assertIn("&lt;script&gt;", page.content(), name)
        targets = [link.get_attribute("href") for link in page.locator("#definition a").all()]
        self.assertEqual(targets, [None, None, None, None, "http://127.0.0.1:1/x.png"])
        page.locator("[data-criterion]").check()
        expect(page.locator("#facts")).to_contain_text("1 of 1 ticked")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator(".state")).to_contain_text("Done")
        self.assertFalse((self.project.home / "ran").exists())


class ForEveryone(BoardTest):
    def test_each_page_passes_axe_and_fits_its_screen(self):
        stage(self.project)
        for scheme, width in [("light", 1440), ("dark", 320)]:
            page = self.open("", color_scheme=scheme, viewport={"width": width, "height": 800})
            for name in PAGES:
                with self.subTest(scheme=scheme, page=name):
                    page.goto(self.url + name)
                    page.evaluate(Path(os.environ["AXE"]).read_text())
                    found = page.evaluate("axe.run({preload: false})")["violations"]
                    self.assertEqual([(one["id"], one["nodes"][0]["html"]) for one in found], [])
                    self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), width)
