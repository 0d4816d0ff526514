"""What every view shares: numbers, keys, downloads, and addresses that are out of date."""

import re

import pytest
from browsing import assert_accessible, assert_fits_tablet
from helpers import free_port
from playwright.sync_api import expect


@pytest.fixture
def blank(shared_server, page):
    """The page's modules, and an empty `main` to try them in."""
    if not shared_server.process:
        shared_server.start()
    page.goto(shared_server.address)
    expect(page.locator(".drop")).to_be_visible()
    page.evaluate(
        """async () => {
            for (const name of ["api", "dom", "numbers", "page"]) {
                Object.assign(window, await import(`/static/${name}.js`));
            }
            window.main = fill(document.querySelector("main"));
        }"""
    )
    return page


def test_a_number_has_a_point_or_a_comma_and_nothing_is_guessed(blank):
    read = """(texts) => texts.map((value) => {
        try { return numberIn(decimalInput({ value, "aria-label": "Scale" })); } catch (error) { return error.message; }
    })"""
    numbers = {"0,17": 0.17, " 0.17 ": 0.17, ",5": 0.5, "0,170": 0.17, "-2": -2, "20": 20, "": None}
    assert blank.evaluate(read, list(numbers)) == list(numbers.values())
    for message in blank.evaluate(
        read, ["1,234.5", "1.234,5", "1,234", "1 234", "5 mm", "0x10", "1e3", ".", "9" * 400]
    ):
        assert message.startswith("“Scale”")


def test_keys_are_left_to_the_control_that_uses_them(blank):
    blank.evaluate(
        """() => {
            window.heard = [];
            const names = ["a", "arrowleft", "enter", " ", "ctrl+z", "ctrl+shift+z", "z"];
            onKeys(undefined, Object.fromEntries(names.map((name) => [name, () => heard.push(name)])));
            const row = h("div");
            const choose = (side) => fill(row, choiceButtons([["l", "Left"], ["r", "Right"]], side, choose));
            fill(main, h("input", { id: "text" }), h("input", { id: "slider", type: "range" }), choose("l"));
        }"""
    )

    def heard(control, *keys):
        blank.locator(control).focus()
        for key in keys:
            blank.keyboard.press(key)
        return blank.evaluate("heard.splice(0)")

    assert heard("#text", "a", "Control+z", "ArrowLeft") == []
    undoing = ["ctrl+z", "ctrl+z", "ctrl+shift+z"]
    assert heard("#slider", "ArrowLeft", "a", "Control+z", "Meta+z", "Control+Shift+Z") == ["a", *undoing]
    expect(blank.locator("#slider")).to_have_value("49")
    assert heard("text=Right", "Enter", "Space", "ArrowLeft") == ["arrowleft"]
    expect(blank.get_by_role("button", pressed=True)).to_have_text("Right")
    expect(blank.get_by_role("button", pressed=True)).to_be_focused()


def test_a_file_made_in_the_page_is_dated(blank):
    assert re.fullmatch(r"Müller_a_b_\d{4}-\d\d-\d\d_\d{6}\.csv", blank.evaluate("datedName('../Müller: a/b', 'csv')"))


def test_the_checks_of_a_screen_notice_a_fault(blank):
    blank.evaluate("""() => { fill(main, h("input", { size: 150 })); }""")
    with pytest.raises(AssertionError, match="label"):
        assert_accessible(blank)
    with pytest.raises(AssertionError, match="scrolls sideways"):
        assert_fits_tablet(blank)


def test_an_old_tab_and_an_old_address_say_what_to_do(server, page):
    port = free_port()
    page.goto(server.start("--port", port).address)
    expect(page.locator(".drop")).to_be_visible()
    server.kill()
    page.get_by_role("link", name="Colposcopy").click()
    expect(page.locator(".note")).to_contain_text("open the new address that it prints")

    server.start("--port", port)
    page.get_by_role("link", name="Ultrasound").click()
    expect(page.locator(".note")).to_contain_text("this tab's address is out of date")
    assert page.reload().status == 401
    expect(page.get_by_role("heading")).to_have_text("This address no longer works")
    assert server.token not in page.content()
    assert_accessible(page)
    assert "detail" in server.api.get("/runs", headers={"Authorization": "Bearer old"}).json()
