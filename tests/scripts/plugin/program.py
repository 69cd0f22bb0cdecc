import json
import os
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    from neighbour import GREETING

    task, level, seed = sys.argv[1], float(sys.argv[3].partition("=")[2]), int(sys.argv[4])
    print(GREETING, Path(__file__).with_name("motto.txt").read_text())
    rows = "".join(f"{step},{level + seed / 100}\n" for step in (50, 100))
    Path("progress.csv").write_text(f"global_step,charts/episodic_return\n{rows}")
    if task == "tell":
        import rldeck

        with rldeck.Writer() as writer:
            writer.add_scalar("joined", 3, 4)
        told = {"argv": sys.argv[1:], "env": dict(os.environ), "leads": os.getpgid(0) == os.getpid()}
        Path("a folder").mkdir()
        Path("a folder", "told ü.json").write_text(json.dumps(told | {"run": writer.run_id}))
        Path("link").symlink_to(__file__)
    elif task == "fail":
        print("10%\r\x1b[31m100%\x1b[0m")
        print("out of luck", file=sys.stderr)
        sys.exit(3)
    elif task == "linger":
        stubborn = (
            "trap '' TERM; sleep 600 & echo $! >> pids"  # it outlives its parent, in a session of its own
        )
        subprocess.run(["sh", "-c", stubborn], start_new_session=True)
        print("pids", os.getpid(), Path("pids").read_text())
        time.sleep(600)
