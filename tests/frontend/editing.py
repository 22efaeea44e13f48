"""A page object for the mask editor. Points are in the frame's pixels."""

from playwright.sync_api import expect

PIXEL = "(canvas, [x, y]) => canvas.getContext('2d').getImageData(x, y, 1, 1).data[3] > 0"


class Editor:
    def __init__(self, page):
        self.page, self.status = page, page.locator("#status")
        self._wait_until_ready()

    def _wait_until_ready(self):
        expect(self.page.locator("#editor")).not_to_have_attribute("inert", "")
        self.page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")

    def reload(self):
        self.page.reload()
        self._wait_until_ready()

    def save(self):
        with self.page.expect_response("**/correction/"):
            self.page.get_by_role("button", name="Save", exact=True).click()
        expect(self.status).to_have_text("Saved")

    @property
    def scale(self):
        image = self.page.locator("#sheet img")
        return image.bounding_box()["width"] / int(image.get_attribute("width"))

    def on_screen(self, x, y):
        box, scale = self.page.locator("#sheet img").bounding_box(), self.scale
        return box["x"] + x * scale, box["y"] + y * scale

    def stroke(self, start, end, button="left"):
        mouse = self.page.mouse
        mouse.move(*self.on_screen(*start))
        mouse.down(button=button)
        mouse.move(*self.on_screen(*end), steps=2)
        mouse.up(button=button)

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.on_screen(*point))

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def marked(self, name, *points):
        return [self.page.locator(f"[data-mask={name}]").evaluate(PIXEL, point) for point in points]
