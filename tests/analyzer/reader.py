"""What a person does with a page, and what they can see of it."""

from playwright.sync_api import expect

NARROW = {"width": 420, "height": 700}


def type_slowly(page, text):
    """Types into the search field, and lets the page draw after each letter."""
    page.get_by_role("searchbox").focus()
    for letter in text:
        page.keyboard.press(letter)
        page.evaluate("ec.drawn()")


def erase_slowly(page):
    page.get_by_role("searchbox").press("End")
    type_slowly(page, ["Backspace"] * len(page.get_by_role("searchbox").input_value()))


def link(page):
    """The address, once it has caught up with a drag or the wheel."""
    page.evaluate("ec.drawn().then(() => ec.state.pin({}))")
    return page.url


def open_anew(page, address, size=None):
    page.goto("about:blank")
    if size:
        page.set_viewport_size(size)
    page.goto(address)


def expect_readable(node):
    """A graph's node is within its picture, large enough for its text, and under nothing."""
    node.locator("xpath=ancestor::*[@class='canvas']").scroll_into_view_if_needed()
    expect(node.locator("text").first).to_be_visible()
    expect(node.locator("rect")).to_be_in_viewport(ratio=0.9)
    assert is_in_sight(node)


def is_in_sight(node):
    return node.evaluate("""(node) => {
      const { x, y, width, height } = node.getBoundingClientRect();
      return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")
