"""Stock Firefox, which Playwright drives over WebDriver BiDi."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import needs
from tests.support.running import eventually

IN_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
CHROMIUM_ONLY = {
    "test_a_server_with_a_key": "list a page's sockets",
    "test_the_adaptive_policy_is_the_default": "list a page's sockets",
    "test_a_shared_tabs_sound_is_sent": "share a tab's sound",
    "test_a_chosen_device_is_used_and_missed_when_unplugged": "make up microphones",
    "test_only_the_words_change_and_nothing_is_read_out_again": "ask for reduced motion",
    "test_a_replay_goes_on_where_it_paused_also_while_presenting": "double-click",
    "test_publishing_waits_for_room_survives_a_double_click_and_gives_links_to_copy": "double-click",
    "test_what_stands_in_the_way_is_named": "refuse the microphone",
}
"""With what Playwright cannot do in Firefox."""
PREFERENCES = {
    "network.dns.disabled": True,  # It would call its maker. Our pages are at 127.0.0.1.
    "media.navigator.permission.disabled": True,  # Playwright cannot grant it the microphone.
    "ui.primaryPointerCapabilities": 6,  # A mouse. Without a screen, it would pass for a phone.
    "dom.ipc.processPrelaunch.enabled": False,
}
CHANGE_AFTER_FILL = """
addEventListener("input", ({ isTrusted, target }) => {
  const change = () => target.dispatchEvent(new Event("change", { bubbles: true }));
  if (!isTrusted && target.matches("textarea")) target.addEventListener("blur", change, { once: true });
}, true);
"""
"""Playwright fills a box by script, after which Firefox would send no `change`."""


def is_browsers_own(error):
    """Firefox reports a broken connection as if the page had thrown it."""
    return re.match("Firefox can.t establish a conn|The connection to .* was interrupted", error.message)


def firefox_program():
    return shutil.which("firefox") or needs.program("firefox-esr")


@contextmanager
def firefox(playwright, recording=None):
    """Its microphone plays the `recording` over and over."""
    with ExitStack() as held:
        environment = os.environ | held.enter_context(_sound_card(recording))
        downloads = held.enter_context(TemporaryDirectory())
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=firefox_program(),
            firefox_user_prefs=PREFERENCES,
            env=environment,
            downloads_path=downloads,
        )
        browser.downloads = Path(downloads)
        held.callback(browser.close)
        yield browser


def take_download(browser):
    """Its name and its text. Playwright does not hear of a file that a page saves."""

    def finished():
        files = list(browser.downloads.iterdir())
        return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files[0]

    text = (path := eventually(finished)).read_text("utf-8")
    path.unlink()
    return path.name, text


@contextmanager
def _sound_card(recording):
    """Firefox plays nothing without one, and its fake microphone only hums."""
    with TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        own = {"PULSE_SERVER": f"unix:{socket}"}
        modules = [
            "null-sink sink_name=loudspeaker",
            "null-sink sink_name=room",
            "remap-source master=room.monitor source_name=microphone",
            f"native-protocol-unix auth-anonymous=1 socket={socket}",
        ]
        server = [needs.program("pulseaudio"), "-n", "--exit-idle-time=-1", "--use-pid-file=false"]
        server += [f"--load=module-{each}" for each in modules]
        player = ["sh", "-c", 'while [ "$0" ] && paplay --device=room "$0"; do :; done', recording or ""]
        environment = os.environ | own | {"HOME": folder, "XDG_RUNTIME_DIR": folder}
        with subprocess.Popen(server, env=environment) as sound:
            try:
                eventually(socket.exists)
                playing = subprocess.Popen(player, env=environment)
                yield own
            finally:
                sound.terminate()
        playing.wait()
