"""`python -m gnnexplainer` runs the command."""

import sys

from gnnexplainer.cli import main

if __name__ == "__main__":
    sys.exit(main())
