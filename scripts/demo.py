"""Sets up what is missing and opens the demo app. Arguments go to `fsm demo`."""

import sys

from environment import install_python, run

if __name__ == "__main__":
    install_python()  # `fsm demo` builds the app, and installs only what that takes.
    sys.exit(run("fsm", "demo", *sys.argv[1:]))
