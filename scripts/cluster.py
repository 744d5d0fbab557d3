"""A Dask scheduler and workers on loopback, until Ctrl-C: `make cluster`."""

import argparse
import signal
import sys

from distributed import LocalCluster

from jaxrepro.system.machine import usable_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8786, help="0 for any that is free")
    parser.add_argument("--workers", type=int, default=usable_cores())
    flags = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Ctrl-C reaches the workers too. They inherit this, and leave the stopping to us.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        cluster = LocalCluster(  # type: ignore[no-untyped-call]
            host="127.0.0.1",
            scheduler_port=flags.port,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            n_workers=flags.workers,
            threads_per_worker=1,
        )
    except (OSError, RuntimeError, OverflowError) as error:
        sys.exit(f"Could not start: {error}.\nTry another port: make cluster ARGS='--port 0'")
    with cluster:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        print(f"Ready. Add to a command: --scheduler {cluster.scheduler_address}", flush=True)
        print("Any user of this machine can run code as you through it. Ctrl-C stops.", flush=True)
        try:
            signal.pause()
        except KeyboardInterrupt:
            print("Stopping.")


if __name__ == "__main__":
    main()
