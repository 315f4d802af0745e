"""Serves two replicas on a Ray of its own, until standard input closes: local_ray.py MODEL PORT FOLDER"""

import os
import sys
from pathlib import Path

model, port, folder = sys.argv[1:]

# Even with statistics off, Ray asks the cloud metadata addresses who hosts it, unless it finds this file.
Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
os.environ |= {
    "HOME": folder,
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH": "abreast.ray_serve.proxy_middleware",
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60",  # On a busy machine, Ray would kill its proxy.
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "60",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps Ray on loopback.
}


def bind_to_loopback():
    """Each replica opens a gRPC port on all interfaces, and no setting changes that."""
    from ray._common import tls_utils

    add_port = tls_utils.add_port_to_grpc_server
    tls_utils.add_port_to_grpc_server = lambda server, address: add_port(
        server, address.replace("[::]", "127.0.0.1")
    )


def main():
    import ray  # It reads the environment as it is imported.
    from ray import serve

    from abreast.ray_serve import Arguments, build

    ray.init(
        "local",
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=100 << 20,
        runtime_env={"worker_process_setup_hook": bind_to_loopback},
        _temp_dir=folder,
    )
    try:
        serve.start(http_options={"host": "127.0.0.1", "port": int(port)})
        serve.run(build(Arguments(model=model, replicas=2, threads=1)))
        Path(folder, "ready").touch()
        sys.stdin.read()
    finally:
        ray.shutdown()


main()
