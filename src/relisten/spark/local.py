"""Spark on this machine."""

import os
import shutil
import sys

from pyspark.sql import SparkSession

from relisten.errors import RelistenError
from relisten.log.budget import MB, machine_memory


def has_java() -> bool:
    """Whether Spark will find Java."""
    home = os.environ.get("JAVA_HOME")
    return bool(shutil.which("java", path=f"{home}/bin" if home else None))


def session(master: str = "local[*]", settings: dict[str, str] | None = None) -> SparkSession:
    """The running Spark session, or else one on this machine that no other can reach.

    Its workers use this Python, and its JVM up to a third of the memory. `settings` override that.
    """
    if running := SparkSession.getActiveSession():
        return running
    if not has_java():
        raise RelistenError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    defaults = {
        "spark.master": master,
        "spark.app.name": "relisten",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{max(machine_memory() // 3 // MB, 512)}m",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        # Each task has one core.
        "spark.executorEnv.POLARS_MAX_THREADS": "1",
        # Events pass in blocks of megabytes, which glibc would else map afresh each time.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 * MB),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(256 * MB),
        "spark.buffer.size": str(1 << 20),
    }
    return SparkSession.builder.config(map={**defaults, **(settings or {})}).getOrCreate()
