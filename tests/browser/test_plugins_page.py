from playwright.sync_api import expect

from tests.browser.helpers import button, check_accessibility
from tests.pinning.files import write_files
from tests.pinning.kiosk import KIOSK, guest_worker


def test_each_environment_is_checked_and_a_plugin_that_breaks_says_where(page, server, tmp_path):
    with guest_worker(server, tmp_path):
        page.goto("/plugins")
        plugin = page.get_by_role("region", name="kiosk.py")
        stand, kiosk, booth = (
            plugin.get_by_role("region", name=f"{name}-v0") for name in ("Stand", "Kiosk", "Booth")
        )
        expect(stand).to_contain_text("over 1,000 episodes", timeout=120_000)
        expect(booth).to_contain_text("checked only when you ask")
        expect(kiosk).to_contain_text("It needs the arguments demand")

        kiosk.get_by_role("textbox").fill("demand: gone.csv")
        button(kiosk, "Check").click()
        expect(kiosk.get_by_role("alert")).to_contain_text("no such file", timeout=120_000)
        kiosk.get_by_role("textbox").fill("demand: demand.csv")
        button(kiosk, "Check").click()
        expect(kiosk).to_contain_text("No faults")
        check_accessibility(page)

        write_files(tmp_path, {"kiosk.py": KIOSK.replace("class Booth(Kiosk):", "class Booth(Kiosk)")})
        (tmp_path / "kiosk.py").touch()
        expect(plugin.get_by_role("alert")).to_contain_text("kiosk.py, line 22")
