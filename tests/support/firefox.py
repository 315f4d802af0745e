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
PREFERENCES = {
    "network.dns.disabled": True,  # It would call its maker. Our pages are at 127.0.0.1.
    "dom.ipc.processPrelaunch.enabled": False,
}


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
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=firefox_program(),
            firefox_user_prefs=PREFERENCES,
            env=environment,
        )
        held.callback(browser.close)
        yield browser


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
