import sys

from rldeck.cli.main import main

sys.exit(main())
