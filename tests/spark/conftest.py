import os
from importlib.util import find_spec

import pytest

SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""A JVM that starts quickly."""


def unavailable(reason):
    (pytest.fail if os.environ.get("RELISTEN_REQUIRE_SPARK") == "1" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def rls():
    """The module relisten.spark."""
    if not find_spec("pyspark"):
        unavailable("The Spark tests need the 'spark' extra.")
    import relisten.spark

    if not relisten.spark.local.has_java():
        unavailable("The Spark tests need Java 17 or later, and none was found.")
    return relisten.spark


@pytest.fixture(scope="module")
def spark(rls, tmp_path_factory):
    """Two executors, each a process of its own, on the loopback interface."""
    from pyspark.find_spark_home import _find_spark_home

    # The workers of a local cluster write their logs under SPARK_HOME. With no "python" there,
    # they import the installed PySpark, which is compiled, and not its zip, which is not.
    home = tmp_path_factory.mktemp("spark")
    for name in ("jars", "bin"):
        (home / name).symlink_to(f"{_find_spark_home()}/{name}")
    settings = {
        "spark.driver.memory": "1g",
        "spark.driver.extraJavaOptions": SHORT_LIVED,
        "spark.executor.extraJavaOptions": SHORT_LIVED,
        "spark.locality.wait": "0",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.execution.arrow.useLargeVarTypes": "true",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.network.timeout": "900s",
        "spark.worker.timeout": "900",
        "spark.cores.max": "2",
        "spark.master.rest.enabled": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setattr("relisten.log.build.PARTITION_EVENTS", 700)
        patch.setattr("relisten.spark.arrow.CHUNK_BYTES", 50_000)
        patch.setattr("relisten.spark.arrow.BATCH_ROWS", 500)
        with rls.session("local-cluster[2,1,1024]", settings) as session:
            yield session
