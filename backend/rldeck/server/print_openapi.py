"""`python -m rldeck.server.print_openapi` prints the OpenAPI document, with no server or database."""

import json

from rldeck.server.app import bare_app

if __name__ == "__main__":
    print(json.dumps(bare_app().openapi(), indent=2))
