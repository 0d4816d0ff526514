"""Gestures in a browser, and checks of a whole screen."""

from helpers import ROOT, not_installed

AXE = ROOT / "node_modules/axe-core/axe.min.js"
TABLET_SIZES = ({"width": 768, "height": 1024}, {"width": 1024, "height": 768})
_RUN_AXE = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
}"""
_FIND_MISFITS = """async () => {
    await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const root = document.querySelector("dialog:modal") ?? document;
    const named = (element) => element.outerHTML.slice(0, 120);
    const columns = document.querySelectorAll("html, main, .side, .middle, .panel, dialog[open]");
    const misfits = [...columns]
        .filter((column) => column.scrollWidth > column.clientWidth + 1)
        .map((column) => `scrolls sideways: ${named(column)}`);
    const scrolled = [...document.querySelectorAll("*")].map((box) => [box, box.scrollLeft, box.scrollTop]);
    for (const control of root.querySelectorAll("a[href], button, .button, input:not(.hidden), select, summary")) {
        if (!control.checkVisibility({ visibilityProperty: true }) || control.closest("svg")) continue;
        control.scrollIntoView({ block: "center", inline: "nearest" });
        const { x, y, width, height } = control.getClientRects()[0];
        const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
        const isCovered = !control.contains(onTop) && !onTop?.closest("#message");
        if (isCovered || x < -1 || x + width > innerWidth + 1) misfits.push(`out of reach: ${named(control)}`);
    }
    for (const [box, left, top] of scrolled) box.scrollTo(left, top);
    return misfits;
}"""


def assert_accessible(page):
    """axe-core finds nothing serious or critical on the screen as it is now."""
    if not AXE.exists():
        not_installed("axe-core (`npm install`)")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8"))
    findings = page.evaluate(_RUN_AXE)
    assert not findings, "\n".join(findings)


def assert_fits_tablet(page):
    """Upright and on its side, nothing scrolls sideways, and every control can be scrolled to and is not covered."""
    before = page.viewport_size
    for size in TABLET_SIZES:
        page.set_viewport_size(size)
        misfits = page.evaluate(_FIND_MISFITS)
        assert not misfits, "\n".join([str(size), *misfits])
    page.set_viewport_size(before)


def box_of(locator):
    """Playwright finds an element and measures it in two steps, between which a save's answer may draw it anew."""
    for _ in range(5):
        if box := locator.bounding_box():
            return box
    raise AssertionError(f"{locator} is not shown")


def centre(locator):
    box = box_of(locator)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def on_picture(page, x, y, width, pixel_aspect=1):
    """Where a pixel of the file is on the screen. `width` is the file's, in pixels."""
    box = page.locator(".sheet").bounding_box()
    pixel_width = box["width"] / width
    pixel_height = pixel_width / pixel_aspect
    return box["x"] + (x + 0.5) * pixel_width, box["y"] + (y + 0.5) * pixel_height


def drag(page, start, *stops):
    page.mouse.move(*start)
    page.mouse.down()
    for stop in stops:
        page.mouse.move(*stop, steps=3)
    page.mouse.up()


def type_exams(page, *exams):
    """Fill the labor page's grid. An exam is the texts of its time and dilation."""
    for row, (time, dilation) in enumerate(exams):
        type_cell(page, row, "time", time)
        type_cell(page, row, "dilation", dilation)


def type_cell(page, row, column, text):
    page.locator(f"input[name={column}]").nth(row).fill(text)
    page.keyboard.press("Tab")


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()
