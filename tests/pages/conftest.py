import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tracegate.commands import prompts
from tracegate.pages.reviewer_session import ReviewerSession
from tracegate.pages.server import Server

# The first takes half the time of the others.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def serve():
    """Serves a project's pages from a thread, under the test's clock. Returns their address."""
    with ExitStack() as running:

        def start(project, key=None, confirm=prompts.confirm):
            server = Server(ReviewerSession.start(project.root, confirm, key, None, None))
            thread = threading.Thread(target=server.run)
            thread.start()
            running.callback(thread.join)
            running.callback(server.stop)
            return server.url

        yield start


# Not for the whole session, since Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip(f"There is no browser on the path. Install one of: {', '.join(BROWSERS)}.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        yield page
    assert errors == []
