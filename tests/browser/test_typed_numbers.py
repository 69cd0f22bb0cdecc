"""A typed number is taken as it was meant, or its field says that it is ambiguous."""

import re

from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.browser.test_new_page import QUICK, field


def test_the_form_starts_no_number_that_was_not_meant(page, server, project):
    page.goto("/new")
    field(page, "YAML").fill(f"algo: a2c\nenv_id: CartPole-v1\nproject: {project}\n{QUICK}")
    field(page, "learning_rate").fill("0,001")
    field(page, "Steps").fill("12,500")
    expect(field(page, "Steps")).to_have_accessible_description(re.compile("ambiguous.*12500"))
    button(page, "Start training").click()
    field(page, "Steps").fill("64")
    button(page, "Start training").click()
    page.wait_for_url("**/experiments/*")
    [experiment] = server.get("/experiments", project=project)["items"]
    spec = experiment["spec"]
    assert (spec["n_timesteps"], spec["hyperparams"]["learning_rate"]) == (64, 0.001)


def test_a_dialog_does_not_drop_a_typed_comma(page):
    page.goto("/workers")
    button(page, "Prune checkpoints").click()
    days = page.get_by_role("dialog").get_by_label(re.compile("days ago"))
    days.fill("")
    days.press_sequentially("0,5")
    expect(days).to_have_value("0,5")
    expect(days).to_have_accessible_description("Must be a whole number.")
    assert not days.evaluate("input => input.form.checkValidity()")
