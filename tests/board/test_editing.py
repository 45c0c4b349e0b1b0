"""Editing beside an agent. Nothing that either has written may be lost."""

import re

from playwright.sync_api import expect

from project import BoardTest

CRITERIA = "Sign\n\n# Acceptance criteria\n- [ ] first\n- [ ] second\n"


class BackButton(BoardTest):
    def test_an_editor_that_it_brings_back_has_the_task_as_it_is_now(self):
        self.sh("crumbfs add Sign")
        self.project.write("tasks/1/task.md", CRITERIA)
        page = self.open("edit?id=1")
        page.get_by_label("Description").fill("Mine\n\n" + CRITERIA.split("\n\n")[1])
        page.get_by_label("estimate").fill("1h")
        page.get_by_role("button", name="Save").click()
        expect(page).to_have_url(self.url + "task?id=1")
        self.sh("crumbfs edit 1 --tick 1 -e 2h; echo '- [ ] third' | crumbfs append tasks/1/task.md")
        page.go_back()
        page.get_by_label("Title").fill("Sign all")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("status")).to_contain_text("#1 is saved")
        task = self.show(1)
        expected = "Sign all\n\nMine\n\n# Acceptance criteria\n- [x] first\n- [ ] second\n- [ ] third"
        self.assertEqual((task["description"], task["estimate_minutes"]), (expected, 120))

    def test_it_ticks_no_criterion(self):
        self.sh("crumbfs add Sign")
        self.project.write("tasks/1/task.md", CRITERIA)
        page = self.open("task?id=1")
        page.get_by_label("first").check()
        expect(page.locator("#facts")).to_contain_text("1 of 2 ticked")
        page.get_by_role("link", name="Graph").click()
        self.project.write("tasks/1/task.md", CRITERIA.replace("- [ ] first", "- [ ] added\n- [x] first"))
        page.go_back()
        page.wait_for_load_state()
        self.assertEqual([box.is_checked() for box in page.get_by_role("checkbox").all()], [False, True, False])

    def test_it_leaves_the_filters_as_the_address_has_them(self):
        self.sh("crumbfs add One --label a; crumbfs add Two --label b")
        page = self.open("board?label=a")
        page.get_by_role("link", name="Skip to the content").press("Enter")
        page.get_by_label("Label").fill("b")
        expect(page.locator(".card .name")).to_have_text(["#2 Two"])
        page.go_back()
        expect(page).to_have_url(self.url + "board?label=a")
        expect(page.get_by_label("Label")).to_have_value("a")
        expect(page.locator(".card .name")).to_have_text(["#1 One"])
        page.get_by_label("Label").fill("b")
        page.locator("#card-2").click()
        page.go_back()
        expect(page).to_have_url(self.url + "board?label=b")
        expect(page.get_by_label("Label")).to_have_value("b")


class Conflicts(BoardTest):
    def test_lists_are_merged_and_every_other_conflict_shows_both_values(self):
        self.sh("for n in 1 2 3; do crumbfs add T$n; done; crumbfs add Sign --label old,kept")
        page = self.open("edit?id=4")
        for name, value in {"title": "Mine", "estimate": "1h", "labels": "kept, ui", "needs": "1"}.items():
            page.locator(f"[name={name}]").fill(value)
        self.sh("crumbfs edit 4 --title Theirs -e 2h --label old,kept,api --needs 2")
        page.get_by_role("button", name="Save").click()
        shown = [re.compile("title.*Theirs: Theirs.*Yours: Mine"), re.compile("estimate.*Theirs: 2h.*Yours: 1h")]
        expect(page.locator(".refusal fieldset")).to_have_text(shown)
        self.assertEqual(self.show(4)["labels"], ["api", "kept", "old"])

        page.get_by_label("Theirs: Theirs").check()
        self.sh("crumbfs edit 4 -e 3h --needs 2,3")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".refusal fieldset")).to_have_text([re.compile("estimate.*Theirs: 3h.*Yours: 1h")])
        page.get_by_role("button", name="Save").click()
        expect(page).to_have_url(self.url + "task?id=4")
        task = self.show(4)
        self.assertEqual(
            [task["gist"], task["estimate_minutes"], task["labels"], sorted(task["needs"])],
            ["Theirs", 60, ["api", "kept", "ui"], [1, 2, 3]],
        )

    def test_a_conflict_is_shown_again_after_a_reload(self):
        self.sh("crumbfs add Sign")
        page = self.open("edit?id=1")
        page.locator("[name=estimate]").fill("1h")
        self.sh("crumbfs edit 1 -e 2h")
        for _ in range(2):
            page.get_by_role("button", name="Save").click()
            expect(page.locator(".refusal fieldset")).to_contain_text("Theirs: 2h")
            page.reload()
        self.assertEqual(self.show(1)["estimate_minutes"], 120)

    def test_a_task_that_is_opened_again_has_its_breadcrumb(self):
        self.sh("crumbfs add Sign; crumbfs write tasks/1/progress 'NOW: body'")
        page = self.open("task?id=1")
        page.get_by_role("button", name="Done").click()
        expect(page.locator("#breadcrumb h2")).to_have_text("Last breadcrumb")
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_role("status")).to_contain_text(re.compile("breadcrumb and keys are back.*Undo"))
        self.assertEqual(self.show(1)["progress"].strip(), "NOW: body")

    def test_a_refusal_advises_what_the_page_offers(self):
        self.sh("crumbfs add Sign; git worktree add -q ../side; cd ../side; crumbfs claim 1 --as alice")
        page = self.open("task?id=1")
        page.get_by_role("button", name="Paused").click()
        expect(page.locator(".refusal")).to_contain_text(re.compile("held by alice.*ask its holder in a note"))
