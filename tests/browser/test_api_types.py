import runpy
import subprocess

from tests.browser.chromium import FRONTEND, install_packages
from tests.support.skipping import require_program


def test_the_committed_api_types_are_current(capsys):
    install_packages(require_program("npm"))
    runpy.run_module("rldeck.server.print_openapi", run_name="__main__")
    document = capsys.readouterr().out.encode()
    generator = [FRONTEND / "node_modules" / ".bin" / "openapi-typescript", "--default-non-nullable=false"]
    generated = subprocess.check_output(generator, input=document, cwd=FRONTEND)
    is_current = generated == (FRONTEND / "src" / "api" / "schema.d.ts").read_bytes()
    assert is_current, "The API has changed: run `npm run api-types` in frontend/."
