"""Executors of a local Spark, on loopback. SAEW_SPARK_TASKS=32 runs that many tasks at once."""

import os
import sys

import numpy as np
import pandas as pd
import pytest

import saew
from problems import planted, squared
from test_examples import assert_learned, block_with, sales

sql = pytest.importorskip("pyspark.sql")
pytest.importorskip("saew.spark")

TASKS = int(os.environ.get("SAEW_SPARK_TASKS", 2))


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": f"local[{TASKS}, 2]",  # A task has two tries.
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.execution.arrow.pyspark.enabled": "true",
    }
    with sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")
        yield session


def table(rows, seed=0, **problem):
    x, y, truth = planted(rows, seed=seed, **problem)
    frame = pd.DataFrame(x).add_prefix("x")
    return frame.assign(y=y), dict(zip(frame, truth))


def error(model, truth):
    weights = model.estimate().weights
    return sum((weights.get(name, 0) - weight) ** 2 for name, weight in truth.items())


def test_the_example_of_the_manual(spark, client, tmp_path):
    (tmp_path / "sales").mkdir()
    sales().sort_values("sold").to_parquet(tmp_path / "sales/0.parquet", index=False)
    names = {"client": client, "spark": spark, "huber": squared, "folder": tmp_path}
    exec(block_with("saew.spark"), names)
    names["query"].processAllAvailable()
    names["query"].stop()
    for name in "sales", "robust-sales", "live-sales":
        assert_learned(client.model(name).estimate())
    assert client.model("robust-sales").status()["producers"] == 0
    scored = names["scored"].toPandas()
    wanted = client.model("sales").estimate().predict(scored)
    assert len(scored) == 3000 and scored.prediction.tolist() == pytest.approx(wanted)


def test_a_column_may_have_a_dot_in_its_name(spark, client):
    rows = sales().add_suffix(".eur")
    frame, model = spark.createDataFrame(rows), client.create("m")
    assert saew.spark.feed(model, frame, "sold.eur") == len(rows)
    scored = saew.spark.predict(estimate := model.estimate(), frame, "guess.eur").toPandas()
    assert "price.eur" in estimate.weights and [*scored] == [*rows, "guess.eur"]
    assert scored["guess.eur"].tolist() == pytest.approx(estimate.predict(scored))


def test_a_union_of_positives_and_sampled_negatives_is_calibrated(spark, client):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.standard_normal(40_000)})
    rows["y"] = (random.logistic(size=len(rows)) < rows.x - 2).astype(int)
    parts = rows[rows.y == 1], rows[rows.y == 0][::10]
    positives, negatives = (spark.createDataFrame(part).coalesce(2) for part in parts)
    model = client.create("m", loss="logistic", negative_rate=0.1)
    saew.spark.feed(model, positives.union(negatives), "y")
    estimate = model.estimate()
    assert (estimate.weights["x"], estimate.intercept) == pytest.approx((1, -2), abs=0.15)
    assert not model.status()["warnings"]


@pytest.mark.parametrize("partitions", [1, 2])
def test_a_task_that_fails_half_way_counts_once(spark, client, tmp_path, partitions):
    """Only a lone partition is not shuffled, and so is computed again, in another order."""

    def failing(w, batch):
        x, y, row = batch
        with open(tmp_path / "rows", "a") as log:
            print(*row, file=log)
        if (tmp_path / "rows").stat().st_size > 30_000 and not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise OSError("half way")
        return squared(w, (x, y))

    def reordered(frames):
        yield pd.concat(frames).sample(frac=1)

    frame, truth = table(12_000)
    frame = spark.createDataFrame(frame.assign(row=range(12_000))).repartition(partitions)
    model = client.create("m")
    rows = saew.spark.learn(model, failing, frame.mapInPandas(reordered, frame.schema), "y", "row")
    assert rows == model.estimate().step == 12_000 and (tmp_path / "failed").exists()
    assert set(map(int, (tmp_path / "rows").read_text().split())) == set(range(12_000))
    assert error(model, truth) < 0.01


def test_a_repeated_run_adds_nothing_and_other_rows_are_refused(spark, client):
    frame, model = spark.createDataFrame(table(1000)[0]), client.create("m")
    for _ in range(2):
        assert saew.spark.feed(model, frame, "y", run="monday") == 1000
    with pytest.raises(Exception, match="other rows than at an earlier try"):
        saew.spark.feed(model, frame.sample(0.5), "y", run="monday")
    with pytest.raises(ValueError, match="no column 'price'"):
        saew.spark.feed(model, frame, "price")
    assert model.estimate().step == 1000


def test_a_repeated_micro_batch_counts_once(spark, client, tmp_path):
    frame, model = table(2000)[0], client.create("m")
    (tmp_path / "in").mkdir()
    for start in 0, 1000:
        frame[start:start + 1000].to_parquet(tmp_path / f"in/{start}.parquet", index=False)
    source = spark.readStream.schema(", ".join(f"{name} double" for name in frame))
    stream = source.option("maxFilesPerTrigger", 1).parquet(str(tmp_path / "in")).writeStream
    stream = stream.option("checkpointLocation", str(tmp_path / "checkpoint"))
    write, batches = saew.spark.sink(model, "y"), []

    def failing(frame, batch):
        batches.append(batch)
        write(frame, batch)
        assert len(batches) > 1, "the query fails before it has committed the batch"

    with pytest.raises(Exception, match="fails before"):
        stream.foreachBatch(failing).trigger(availableNow=True).start().awaitTermination()
    stream.foreachBatch(failing).trigger(availableNow=True).start().awaitTermination()
    assert batches == [0, 0, 1]
    assert (model.status()["step"], model.status()["producers"]) == (2000, 1)


@pytest.mark.skipif(TASKS < 32, reason="needs SAEW_SPARK_TASKS=32")
def test_many_tasks_learn_as_well_as_one(spark, client):
    errors = []
    for seed in range(8):
        frame, truth = table(32_768, seed, columns=40, nonzero=10)
        whole = spark.createDataFrame(frame)
        models = [client.create(f"m{seed}-{tasks}") for tasks in (1, TASKS)]
        for model, tasks in zip(models, (1, TASKS)):
            saew.spark.learn(model, squared, whole.repartition(tasks), "y", intercept=True)
        errors.append([error(model, truth) for model in models])
    one, many = np.mean(errors, 0)
    print(f"error of {TASKS} tasks over that of one: {many / one:.2f}")
    assert many <= 1.5 * one
