"""Weights and a model from Parquet files on a cluster.

    spark-submit --master yarn examples/spark_submit.py \
        hdfs:///plays --weights hdfs:///weights --model music.relisten

relisten[spark] must be installed on the driver and on the executors.
"""

import argparse

from pyspark.sql import SparkSession

import relisten.spark as rls


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("plays", help="Parquet files of user, item, time and time played")
    parser.add_argument("--weights", required=True, help="a new folder that Spark can write to")
    parser.add_argument("--model", required=True, help="a file on the driver")
    parser.add_argument("--scheme", default="sum-confidence")
    parser.add_argument("--solver", choices=["relisten", "mllib"], default="relisten")
    options = parser.parse_args(arguments)

    spark = SparkSession.builder.appName("relisten").getOrCreate()
    log = rls.read(spark.read.parquet(options.plays))
    rls.weights(log, options.scheme).write.parquet(options.weights)
    rls.train(log, scheme=options.scheme, solver=options.solver).save(options.model)


if __name__ == "__main__":
    main()
