"""Runs FLOWS workflows of STEPS shell commands at once on DBOS, and prints the seconds that they took."""

import subprocess
import sys
import time

from dbos import DBOS

DBOS(config={"name": "flows", "system_database_url": "sqlite:///flows.sqlite", "log_level": "ERROR"})


@DBOS.step()
def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


@DBOS.workflow()
def flow(steps: int) -> None:
    for number in range(steps):
        shell(f"echo {number}")


def main(flows: int, steps: int) -> None:
    DBOS.launch()
    flow(1)
    began = time.perf_counter()
    for handle in [DBOS.start_workflow(flow, steps) for _ in range(flows)]:
        handle.get_result()
    print(time.perf_counter() - began)
    DBOS.destroy()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
