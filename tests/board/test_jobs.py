"""Each job of a lead's, done in the page and checked in the store."""

import re

from playwright.sync_api import expect

from project import Agent, BoardTest, stop
from scene import stage


class Now(BoardTest):
    def test_follows_an_agent_from_its_claim_to_its_death(self):
        self.sh("crumbfs add Sign")
        page = self.open("")
        expect(page.get_by_text("crumbfs setup")).to_be_visible()
        agent, card = Agent(self.project, "signing"), page.locator(".agent")
        agent.run("crumbfs claim 1 --as alice; crumbfs write tasks/1/progress $'NOW: body\\nSUBTASKS: ✓ keys · skew'")
        agent.pretend("cargo test", "PostToolUseFailure")
        agent.begin("make all")
        expect(card).to_contain_text(
            re.compile("alice.*working.*#1 Sign.*Now body.*make all running.*cargo test failed")
        )
        expect(card.locator(".subtasks li")).to_have_text(["✓ keys", "skew"])
        agent.hook("stop")
        expect(card.locator(".presence")).to_have_text("idle")
        stop(agent.shell)
        expect(card.locator(".presence")).to_have_text("gone")
        expect(page).to_have_title("(1) Now · webhooks")


class Criteria(BoardTest):
    def test_a_tick_that_is_being_sent_outlasts_a_refresh(self):
        self.sh("crumbfs add Sign")
        self.project.write("tasks/1/task.md", "Sign\n\n# Acceptance criteria\n- [ ] signs\n")
        page, held = self.open("task?id=1"), []
        page.route("**/do", lambda route: held.append(route))
        box = page.locator("[data-criterion]")
        box.check()
        self.sh("crumbfs note 1 Meanwhile")
        expect(page.locator("#notes")).to_contain_text("Meanwhile")
        expect(box).to_be_checked()
        held[0].continue_()
        expect(page.locator("#facts")).to_contain_text("1 of 1 ticked")
        expect(box).not_to_have_attribute("aria-busy", "true")


class Work(BoardTest):
    def test_a_tasks_page_shows_its_uncommitted_files_its_losses_and_its_snapshots(self):
        self.sh("crumbfs add Sign")
        agent = Agent(self.project, "signing")
        agent.run("crumbfs claim 1; echo body > sign.py; echo odd > '<b>x'")
        page = self.open("task?id=1")
        expect(page.locator("#uncommitted li")).to_have_text(["new <b>x", "new sign.py"])
        expect(page.locator("#lost")).to_have_count(0)
        agent.run("rm sign.py")
        lost = re.compile("before rm sign.py.*crumbfs recover --snapshot 2")
        expect(page.locator("#lost")).to_contain_text(lost, timeout=15_000)
        expect(page.locator("#uncommitted li")).to_have_text(["new <b>x"])
        expect(page.locator("#snapshots li")).to_have_count(2)


class Inbox(BoardTest):
    def test_answers_approves_and_frees(self):
        stage(self.project)
        page = self.open("inbox")
        expect(page).to_have_title("(3) Inbox · webhooks")
        page.get_by_label("Your answer on #9").fill("Only delay it")
        page.get_by_role("button", name="Answer").click()
        expect(page).to_have_title("(2) Inbox · webhooks")
        self.assertEqual(self.show(9)["status"], "in_progress")
        self.assertRegex(self.show(9)["notes"], r"\[lead, .*Answer: Only delay it")

        card = page.locator("#item-10")
        expect(card).to_contain_text(
            re.compile("passed on this code.*git diff --check.*dead-letters.*Keep dead letters", re.S)
        )
        self.assertEqual([box.is_checked() for box in card.get_by_role("checkbox").all()], [True, True, False])
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#item-10")).to_have_count(0)
        self.assertEqual(self.show(10)["record"]["approved_by"], "lead")

        page.get_by_role("button", name="Free the task").click()
        expect(page.get_by_text("Nothing waits on you")).to_be_visible()
        expect(page).to_have_title("Inbox · webhooks")
        self.assertEqual((self.show(12)["status"], self.show(12)["owner"]), ("open", None))

    def test_a_review_that_is_sent_back_reaches_its_agent(self):
        self.sh("crumbfs add Sign")
        agent = Agent(self.project, "signing")
        agent.run("crumbfs claim 1; crumbfs review 1")
        page = self.open("inbox")
        page.get_by_label("Your comment").fill("Test the empty body")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("Nothing waits on you")).to_be_visible()
        self.assertIn("Test the empty body", agent.pretend("ls"))
        self.assertEqual(self.show(1)["status"], "in_progress")

    def test_an_answer_to_a_question_that_was_settled_meanwhile_is_refused_and_kept(self):
        self.sh("crumbfs add One; crumbfs ask 1 'hex?' --as alice")
        page = self.open("inbox")
        answer = page.get_by_label("Your answer")
        answer.fill("yes, hex")
        self.sh("crumbfs answer 1 no --as bob")
        expect(page.get_by_text("settled or removed while you typed")).to_be_visible()
        self.sh("crumbfs ask 1 'may I drop the table?' --as alice")
        expect(page.get_by_text("may I drop the table?")).to_be_visible()
        page.get_by_role("button", name="Answer").click()
        expect(page.locator("form .refusal")).to_contain_text("has changed since it was shown")
        expect(answer).to_have_value("yes, hex")
        self.assertEqual(self.show(1)["awaits"], "answer")
        expect(page.locator("form.refused")).to_have_count(0)
        answer.fill("never")
        page.get_by_role("button", name="Answer").click()
        expect(page.get_by_text("Nothing waits on you")).to_be_visible()


class Columns(BoardTest):
    def test_adds_a_task_after_a_refusal_that_keeps_the_text(self):
        page = self.open("board")
        expect(page.get_by_text("crumbfs import")).to_be_visible()
        page.get_by_role("link", name="New task").click()
        page.get_by_label("Title").fill("Sign requests")
        page.get_by_label("Description").fill("With *HMAC*")
        page.get_by_label("estimate").fill("soon")
        page.get_by_role("button", name="Add task").click()
        expect(page.locator("form .refusal")).to_contain_text(re.compile("soon.*Fix: "))
        page.get_by_label("estimate").fill("45m")
        page.get_by_role("button", name="Add task").click()
        expect(page.locator("#open .card")).to_contain_text(re.compile("#1 Sign requests.*45m"))
        self.assertEqual(self.show(1)["description"], "Sign requests\n\nWith *HMAC*")
        page.get_by_role("link", name="New task").click()
        expect(page.get_by_label("Title")).to_have_value("")

    def test_dragging_changes_status_and_priority(self):
        self.sh("crumbfs add One; crumbfs add Two --needs 1")
        page = self.open("board")
        page.locator("#card-1").drag_to(page.locator("#in-progress"))
        expect(page.locator("#in-progress #card-1")).to_be_visible()
        page.locator("#card-2").drag_to(page.locator("#done"))
        expect(page.locator("#notices .refusal")).to_contain_text(re.compile("task 2 waits for #1.*Fix: finish that"))
        page.locator("#card-2").hover()
        page.mouse.down()
        page.locator("#columns").hover()
        for _ in range(2):
            page.locator("#targets [data-priority='0']").hover()
        page.mouse.up()
        expect(page.locator("#waiting #card-2")).to_contain_text("P0")
        self.assertEqual((self.show(1)["status"], self.show(2)["priority"]), ("in_progress", 0))

    def test_the_keyboard_does_the_same_and_keeps_the_focus(self):
        self.sh("crumbfs add One; crumbfs add Two")
        page = self.open("board")
        page.locator("#card-1").focus()
        page.keyboard.press("ArrowDown")
        page.keyboard.press("1")
        expect(page.locator("#open .card").first).to_contain_text(re.compile("#2.*P1"))
        page.keyboard.press("d")
        expect(page.locator("#done #card-2")).to_be_focused()
        expect(page.get_by_role("status")).to_contain_text("#2 is now done")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#open #card-2")).to_be_visible()

    def test_filters_search_and_paging_are_in_the_address(self):
        plan = "- Epic (type: epic)\n" + "".join(f"  - Step {n} (labels: l{n % 2})\n" for n in range(2, 42))
        (self.project.home / "plan.md").write_text(plan)
        self.sh("crumbfs add --from ../plan.md; crumbfs add Apart; crumbfs done 2; crumbfs note 7 'a Café'")
        page = self.open("board")
        cards = page.locator("#open .card")
        expect(page.locator("#epics")).to_contain_text("1/40")
        expect(cards).to_have_count(25)
        page.locator("#open").get_by_role("link", name="Show more").click()
        expect(cards).to_have_count(41)
        page.get_by_label("Label").fill("l1")
        expect(cards).to_have_count(20)
        page.get_by_label("Search").press_sequentially("cafe")
        expect(cards).to_have_text([re.compile("#7 Step 7")])
        expect(page.get_by_label("Search")).to_be_focused()
        expect(page).to_have_url(self.url + "board?q=cafe&label=l1")
        page.reload()
        expect(cards).to_have_count(1)
        page.get_by_role("link", name="Clear").click()
        page.locator("#epics a").click()
        expect(page.locator("#open h2")).to_have_text("Open 39")


class Task(BoardTest):
    def test_ticks_notes_links_and_undo(self):
        self.sh("crumbfs add One; crumbfs add Two --needs 1; crumbfs write tasks/1/progress 'NOW: body'")
        self.project.write("tasks/1/task.md", "One\r\n\r\n## Acceptance criteria\r\n- [ ] Signed\r\n- [✓] **Fast**\r\n")
        page = self.open("task?id=1")
        expect(page.locator("#breadcrumb")).to_contain_text("NOW: body")
        page.get_by_label("Signed").check()
        expect(page.locator("#facts")).to_contain_text("2 of 2 ticked")
        page.get_by_label("Fast").uncheck()
        expect(page.locator("#facts")).to_contain_text("1 of 2 ticked")
        latest = page.locator(".history li").first
        latest.locator("summary").click()
        expect(latest.locator("del")).to_have_text("- - [✓] **Fast**")
        expect(latest.locator("ins")).to_have_text("+ - [ ] **Fast**")
        latest.get_by_role("button", name="Undo").click()
        expect(page.get_by_label("Fast")).to_be_checked()

        page.get_by_label("A new note").fill("Use `HMAC`")
        page.get_by_role("button", name="Add note").click()
        expect(page.locator(".notes li")).to_have_text(re.compile("lead just now.*Use `HMAC`"))
        expect(page.get_by_label("A new note")).to_have_value("")
        page.locator("#links-blocks a").click()
        expect(page.locator("#links-needs")).to_contain_text("#1 One")

    def test_a_stale_edit_is_merged_or_refused_and_its_text_stays(self):
        self.sh("crumbfs add One -d $'first\\n\\nmiddle\\n\\nlast'")
        page = self.open("edit?id=1")
        page.get_by_label("Description").fill("FIRST\n\nmiddle\n\nlast")
        page.get_by_label("priority").fill("1")
        self.sh("crumbfs edit 1 -d $'first\\n\\nmiddle\\n\\nLAST' --priority 4 --label api")
        page.reload()
        page.get_by_role("button", name="Save").click()
        expect(page.locator("form .refusal")).to_contain_text(re.compile("priority.*Theirs: 4.*Yours: 1"))
        expect(page.get_by_role("textbox", name="labels")).to_have_value("api")
        page.get_by_role("button", name="Save").click()
        expect(page).to_have_url(self.url + "task?id=1")
        task = self.show(1)
        self.assertEqual(task["description"], "One\n\nFIRST\n\nmiddle\n\nLAST")
        self.assertEqual((task["priority"], task["labels"]), (1, ["api"]))


class Overviews(BoardTest):
    def test_the_graph_marks_the_critical_path_and_follows_an_estimate(self):
        self.sh("crumbfs add A -e 1h; crumbfs add B -e 10m; crumbfs add C -e 30m --needs 1,2")
        page = self.open("graph")
        expect(page.locator("#critical")).to_contain_text("1h 30m, 2 tasks")
        expect(page.locator(".node.critical .name")).to_have_text(["#1 A", "#3 C"])
        self.sh("crumbfs edit 2 -e 2h")
        expect(page.locator(".node.critical .name")).to_have_text(["#2 B", "#3 C"])
        page.locator("#node-3 .node").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("#3 C")

    def test_activity_lists_each_days_finished_work(self):
        issue = '{"id":"x-1","title":"Old","status":"closed","closed_at":"2026-03-02T10:00:00Z"}'
        self.sh(
            f"crumbfs add One; crumbfs done 1 --as alice; echo '{issue}' > ../old.jsonl; crumbfs import ../old.jsonl"
        )
        days = self.open("activity").locator("main section")
        expect(days).to_have_text(
            [re.compile("Today 1 done.*#1 One.*alice"), re.compile("2 March 2026.*10:00.*Old.*imported by lead")]
        )
