"""What a lead is shown before answering or approving."""

import re

from playwright.sync_api import Page, expect

from project import Agent, BoardTest, stop


class Questions(BoardTest):
    def test_each_is_whole_and_exact(self):
        first = "Is 2*3*4 right in __init__.py?\n\n  " + "More words. " * 90 + "The migration DROPS the sessions."
        self.sh(f"crumbfs add Sign; crumbfs ask 1 '{first}' --as a; crumbfs ask 1 'May I **deploy**?' --as a")
        for name in ["inbox", "task?id=1"]:
            page = self.open(name)
            self.assertEqual(page.locator(".said").inner_text(), f"{first}\n\n---\n\nMay I **deploy**?")
        expect(page.locator(".notes")).to_contain_text("2*3*4 right in __init__.py")

    def test_a_card_says_what_has_become_of_its_asker(self):
        self.sh("crumbfs add Sign")
        agent, page = Agent(self.project, "signing"), self.open("inbox")
        agent.run("crumbfs claim 1; crumbfs ask 1 'Hex?'")
        card = page.locator("#item-1")
        expect(card.locator(".presence")).to_have_text("working")
        agent.hook("stop")
        expect(card).to_contain_text(re.compile("idle.*give it any prompt"))
        agent.hook("stop", hook_event_name="StopFailure", error="rate_limit")
        expect(card).to_contain_text(re.compile("limited.*after the reset"))
        stop(agent.shell)
        expect(card).to_contain_text(re.compile("gone.*back in the queue"))

    def test_a_freed_task_says_why_it_is_still_held_up(self):
        self.sh("crumbfs add Sign")
        agent = Agent(self.project, "signing")
        agent.run("crumbfs claim 1; crumbfs write tasks/1/status 'paused the vendor is down'")
        stop(agent.shell)
        page = self.open("inbox")
        expect(page.locator("#item-1")).to_contain_text("still paused: the vendor is down")
        page.get_by_role("button", name="Free the task").click()
        expect(page.get_by_role("status")).to_contain_text("#1 is free, and is paused: the vendor is down")


class Reviews(BoardTest):
    def setUp(self):
        super().setUp()
        self.sh("seq 3 > app.py; git add -A; git commit -qm App; crumbfs add Sign -d 'Use HMAC.' --verify '! ls bad'")
        self.agent = Agent(self.project, "signing")
        self.agent.run("crumbfs claim 1; sed -i s/2/two/ app.py; git commit -qam 'Spell it'; crumbfs verify 1")

    def answer_dialogs(self, page: Page, *answers: bool) -> list[str]:
        asked: list[str] = []

        def answer(dialog):
            asked.append(dialog.message)
            dialog.accept() if answers[len(asked) - 1] else dialog.dismiss()

        page.on("dialog", answer)
        return asked

    def test_the_card_has_all_that_is_being_approved(self):
        self.agent.run("crumbfs review 1 'First try'")
        self.sh("crumbfs answer 1 'Cover 2*3*4'")
        self.agent.run("crumbfs review 1 'Second try'")
        page = self.open("inbox")
        card = page.locator("#item-1")
        words = "Second try.*passed on this code.*merges into main.*First try.*back by lead.*Cover 2\\*3\\*4.*Use HMAC"
        expect(card).to_contain_text(re.compile(words))
        expect(card.locator("del, ins")).to_have_text(["-2", "+two"])

        self.sh("echo other > app.py; git commit -qam Other")
        self.agent.run("echo '<b>' > new.py; touch later; git add later; git commit -qm Later")
        words = "pass is stale.*conflicts with main in app.py.*Not committed: 1 file.*after the request: 1 commit"
        expect(card.locator(".checks")).to_contain_text(re.compile(words))
        expect(card.locator("figure.uncommitted")).to_have_text(re.compile("new.py.*uncommitted.*\\+<b>", re.S))

    def test_a_large_diff_comes_in_pages(self):
        self.agent.run("seq 1000 > big; touch last; git add -A; git commit -qm Big; crumbfs review 1")
        page = self.open("task?id=1")
        seen = []
        for number in range(1, 5):
            expect(page.locator(".pager strong")).to_have_text(f"Page {number} of 4")
            seen += page.locator(".changes ins").all_inner_texts()
            if number < 4:
                page.get_by_role("link", name="Next").click()
        self.assertEqual([line.strip() for line in seen], ["+two", *(f"+{number}" for number in range(1, 1001))])
        page.get_by_role("link", name="app.py").click()
        expect(page.locator("#diff-1")).to_be_focused()
        expect(page.locator("#diff-1 figcaption")).to_contain_text(["app.py"])

    def test_approving_a_failed_test_asks_first(self):
        self.agent.run("touch bad; git add bad; git commit -qm Bad; crumbfs verify 1 || crumbfs review 1")
        page = self.open("inbox")
        expect(page.locator(".checks .bad")).to_contain_text("The test failed")
        asked = self.answer_dialogs(page, False, True)
        with page.expect_event("dialog"):
            page.get_by_role("button", name="Approve").click()
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        self.assertEqual(self.show(1)["awaits"], "review")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#item-1")).to_have_count(0)
        self.assertEqual(asked, ["#1 awaits a review, and its test has failed. Approve it all the same?"] * 2)
        self.assertEqual(self.show(1)["record"]["not_met"], ["verify"])

    def test_so_does_moving_a_card_whose_pass_is_stale(self):
        self.agent.run("crumbfs review 1; echo more >> app.py")
        page = self.open("board")
        asked = self.answer_dialogs(page, True)
        page.locator("#card-1").press("d")
        expect(page.locator("#done #card-1")).to_be_visible()
        self.assertRegex(" ".join(asked), "^#1 awaits a review, and its test passed on code that has changed since")

    def test_a_test_that_was_changed_after_it_failed_is_shown_as_such(self):
        self.agent.run("touch bad; crumbfs verify 1 || crumbfs edit 1 --verify true; crumbfs review 1")
        expect(self.open("inbox").locator(".checks .bad")).to_contain_text("failed, and was then changed")

    def test_an_amend_counts_as_late_and_a_rebase_does_not(self):
        self.sh("touch other; git add other; git commit -qm Other")
        self.agent.run("crumbfs review 1; git rebase -q main")
        expect(self.open("inbox").locator(".checks .later")).to_have_count(0)
        self.agent.run("echo more >> app.py; git commit -qa --amend --no-edit")
        expect(self.open("inbox").locator(".checks .later")).to_contain_text("1 commit")

    def test_code_that_came_while_the_lead_read_is_not_approved_unseen(self):
        self.agent.run("crumbfs review 1")
        page = self.open("inbox")
        self.agent.run("echo more >> app.py; git commit -qam More; crumbfs verify 1")
        expect(page.locator("ins").last).to_have_text("+more")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#notices .refusal")).to_contain_text("has changed since it was shown")
        self.assertEqual(self.show(1)["awaits"], "review")

    def test_new_files_are_shown_for_what_they_are(self):
        self.agent.run("ln -s /etc/passwd link; echo true > tool; chmod +x tool; crumbfs review 1")
        expect(self.open("inbox").locator("figure.uncommitted")).to_contain_text(["a link to", "executable"])

    def test_approved_files_that_are_not_committed_stay_in_view(self):
        self.sh("git merge -q signing")
        self.agent.run("touch new.py; crumbfs review 1")
        self.sh("crumbfs done 1")
        page = self.open("inbox")
        expect(page.locator("#unlanded li")).to_contain_text(re.compile("First commit.*land 1 --from signing"))
        self.agent.run("git add new.py; git commit -qm New")
        expect(self.open("inbox").locator("#unlanded li")).to_have_count(1)
        self.sh("crumbfs land 1 --from signing; test -e new.py")
        expect(page.locator("#unlanded")).to_have_count(0)

    def test_code_that_came_while_the_lead_typed_is_not_approved_unseen(self):
        self.agent.run("crumbfs review 1")
        page = self.open("inbox")
        page.get_by_label("Your comment").fill("Good")
        self.agent.run("echo more >> app.py; git commit -qam More; crumbfs verify 1")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("form .refusal")).to_contain_text("has changed since it was shown")
        expect(page.locator("form.refused")).to_have_count(0)
        expect(page.locator("ins").last).to_have_text("+more")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#item-1")).to_have_count(0)

    def test_ctrl_enter_presses_the_highlighted_button(self):
        page = self.open("inbox")
        highlighted = """() => [...document.querySelectorAll("#items button")]
            .filter((one) => getComputedStyle(one).backgroundColor === getComputedStyle(document.body).color)
            .map((one) => one.textContent)"""
        for text, button, status in [("No", "Send back", "in_progress"), ("", "Approve", "done")]:
            self.agent.run("crumbfs review 1")
            page.get_by_label("Your comment").fill(text)
            self.assertEqual(page.evaluate(highlighted), [button])
            page.keyboard.press("Control+Enter")
            expect(page.locator("#item-1")).to_have_count(0)
            self.assertEqual(self.show(1)["status"], status)

    def test_approved_work_stays_in_view_until_it_has_landed(self):
        page = self.open("inbox")
        other = Agent(self.project, "retries")
        other.run("crumbfs add Retry; crumbfs claim 2; touch retry; git add retry; git commit -qm R; crumbfs review 2")
        self.agent.run("crumbfs review 1")
        self.sh("crumbfs done 1 2; crumbfs archive 2")
        lines = [re.compile("#2 Retry.*retries.*crumbfs land 2"), re.compile("#1 Sign.*not on main.*crumbfs land 1")]
        expect(page.locator("#unlanded li")).to_have_text(lines)
        expect(self.open("task?id=1").locator(".state")).to_contain_text("crumbfs land 1")
        self.sh("git merge -q --squash retries; git commit -qm Squashed; crumbfs land 1")
        expect(page.locator("#unlanded")).to_have_count(0)
        self.sh("git reset -q --hard HEAD~2")
        expect(self.open("inbox").locator("#unlanded li")).to_have_text(lines[:1])
