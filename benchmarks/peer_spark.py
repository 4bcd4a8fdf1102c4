"""Runs in Spark's environment: `peer_spark.py DEPTH BINS SMALL_FOLDER FOLDER` prints the seconds of one tree."""

import os
import sys
import time

import pyspark
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession


def train(spark, folder, depth, n_bins):
    rows = spark.read.parquet(folder)
    rows = VectorAssembler(inputCols=[name for name in rows.columns if name != "y"], outputCol="x").transform(rows)
    return DecisionTreeClassifier(featuresCol="x", labelCol="y", maxDepth=depth, maxBins=n_bins).fit(rows)


def main(depth, n_bins, small, large):
    spark = (
        SparkSession.builder.master(f"local[{len(os.sched_getaffinity(0))}]")
        .config(map={"spark.driver.memory": "8g", "spark.ui.enabled": "false", "spark.log.level": "ERROR"})
        .config("spark.ui.showConsoleProgress", "false")
        .config(map={"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"})
        .getOrCreate()
    )
    train(spark, small, int(depth), int(n_bins))  # So that the JVM is warm.
    started = time.perf_counter()
    train(spark, large, int(depth), int(n_bins))
    print(pyspark.__version__, time.perf_counter() - started)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
