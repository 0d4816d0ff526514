"""Gestures in a browser."""


def centre(locator):
    box = locator.bounding_box()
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
