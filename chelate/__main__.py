import sys

from chelate.cli.main import main

sys.exit(main())
