"""A rule that its owner has reworded or deleted in the file."""

import pytest

RULE = "Use pnpm, not npm."


def test_a_reworded_rule_goes_by_its_new_words(extractor, shop):
    id = shop.add(RULE, "--block", "npm install")["id"]
    shop.change(RULE, words := "Install with pnpm.")
    assert shop.rules()[id]["hand_edits"] == {str(shop.file): words}
    for command in (["report"], ["show", id]):
        shown = extractor(*command).stdout
        assert words in shown and f"Reworded by hand in {shop.file}" in shown
    extractor("rules", "edit", id, "--agent", "gemini")
    assert words in (shop.folder / "GEMINI.md").read_text() and words in shop.denial("npm install")


def test_no_command_claims_to_have_changed_a_reworded_line(extractor, shop):
    id = shop.add(RULE)["id"]
    shop.change(RULE, "Install with pnpm.")
    before = shop.contents()
    assert "stays" in extractor("rules", "edit", id, "Use bun.").stdout
    assert "until you delete it" in extractor("rules", "undo", id).stdout
    (remark,) = shop.add(RULE)["remarks"]
    assert "stays as it is there: “Install with pnpm.”" in remark
    assert shop.contents() == before


@pytest.mark.parametrize(
    ("form", "status"),
    [("- Use pnpm,\n  not npm.\n  {mark}", "approved"), ("* {rule} {mark}", "approved"), ("- {rule}", "approved"),
     ("<!-- - {rule} {mark} -->", "deleted")],
)  # fmt: skip
def test_a_new_layout_is_no_new_wording_but_a_comment_is_no_rule(shop, form, status):
    id = shop.add(RULE)["id"]
    shop.change(f"- {RULE} <!-- rule:{id} -->", form.format(rule=RULE, mark=f"<!-- rule:{id} -->"))
    rule = shop.rules()[id]
    assert (rule["status"], rule["text"], any(rule["hand_edits"].values())) == (status, RULE, False)


def test_a_deleted_rule_is_not_blamed_for_a_repeat(extractor, shop, tmp_path):
    shop.log()
    shop.run()
    id = shop.add(RULE, "--block", "npm install")["id"]
    shop.commit()
    shop.file.write_text("# Ours\n")
    shop.log(day=1)
    shop.run()
    assert not shop.denial("npm install")
    report = extractor.json("report", "--html", page := tmp_path / "report.html")
    assert [(each["lesson"]["status"], each["effect"]["verdict"]) for each in report["rules"]] == [("deleted",) * 2]
    assert report["recurring"][0]["status"] == "deleted"
    for shown in (extractor("report").stdout, page.read_text()):
        assert "Deleted by hand from" in shown and "came back" not in shown.lower()
    extractor("rules", "approve", id)
    assert RULE in shop.file.read_text() and shop.denial("npm install")


def test_putting_a_rule_back_does_not_set_it_against_those_undone_meanwhile(extractor, shop):
    id = shop.add(RULE)["id"]
    extractor("rules", "undo", shop.add("Sign every release.")["id"])
    shop.file.write_text("# Ours\n")
    extractor("rules", "approve", id)
    shop.add("Sign every release.")
    assert RULE in shop.file.read_text()
