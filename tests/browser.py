"""Driving a page in Chromium or Firefox, as its reader would."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

_SETTLE = """
    const done = arguments[0];
    const check = () => document.querySelector("[aria-busy=true]") ? setTimeout(check, 5) : done();
    requestAnimationFrame(() => setTimeout(check));
"""
_CATCH_ERRORS = """() => {
    window.problems = [];
    addEventListener("error", (event) => problems.push(event.message));
    addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
    console.error = (...parts) => problems.push(parts.join(" "));
}"""


def launch(name, downloads):
    programs = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
    browser, driver = (shutil.which(program) for program in programs[name])
    if not (browser and driver):
        pytest.skip(f"needs {' and '.join(programs[name])}")
    if name == "firefox":
        options, service = webdriver.FirefoxOptions(), webdriver.FirefoxService(driver)
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
    else:
        options, service = webdriver.ChromeOptions(), webdriver.ChromeService(driver)
        preferences = {"download.default_directory": str(downloads)}
        preferences["profile.default_content_setting_values.automatic_downloads"] = 1
        options.add_experimental_option("prefs", preferences)
        for flag in ("background-networking", "component-update", "quic", "smooth-scrolling"):
            options.add_argument(f"--disable-{flag}")
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options.add_argument("--no-sandbox")
    options.add_argument("--headless")
    options.binary_location, options.enable_bidi = browser, True
    started = (webdriver.Firefox if name == "firefox" else webdriver.Chrome)(options, service)
    started.script.pin(_CATCH_ERRORS)
    return started


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, path, width=1280):
        self.driver.get("about:blank")
        size = {"width": width, "height": 900}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)
        self.driver.get(path.as_uri())
        return self.settled()

    def settled(self):
        self.driver.execute_async_script(_SETTLE)
        assert self.driver.execute_script("return problems") == []
        return self

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression):
        """A JavaScript expression of each element `e` that matches."""
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def centres(self, selector):
        return [(b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for b in self.boxes(selector)]

    def look_at(self, selector):
        self.each(selector, "e.scrollIntoView({block: 'center'})")
        return self.settled()

    def click(self, selector):
        self.look_at(selector).one(selector).click()
        return self.settled()

    def choose(self, **menus):
        for menu, text in menus.items():
            Select(self.look_at(f"#{menu}").one(f"#{menu}")).select_by_visible_text(text)
        return self.settled()

    def type(self, selector, *keys):
        self.one(selector).send_keys(*keys)
        return self.settled()

    def hover(self, point):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, point))
        actions.perform()

    def press(self, kind, *strokes):
        """Each stroke is one pointer's path: a single point for a click or a tap."""
        actions = ActionBuilder(self.driver, PointerInput(kind, f"{kind}0"))
        others = (actions.add_pointer_input(kind, f"{kind}{n}") for n in range(1, len(strokes)))
        for pointer, path in zip([actions.pointer_inputs[0], *others], strokes, strict=True):
            for step, (x, y) in enumerate(path):
                pointer.create_pointer_move(0, round(x), round(y), "viewport")
                if step == 0:
                    pointer.create_pointer_down(button=0)
            pointer.create_pointer_up(0)
        actions.perform()
        return self.settled()

    def saved(self, selector, name):
        """The bytes of the file that a button saves."""
        (path := self.downloads / name).unlink(missing_ok=True)
        self.click(selector)
        wait = WebDriverWait(self.driver, 20, 0.02)
        wait.until(lambda _: path.exists() and path.stat().st_size)
        return path.read_bytes()
