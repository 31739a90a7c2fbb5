import json

import numpy as np
import polars as pl
import pytest

import relisten as rl
from relisten.recommend import file, storage


@pytest.fixture
def path(ranker, tmp_path):
    ranker.save(tmp_path / "model.relisten")
    return tmp_path / "model.relisten"


def test_a_loaded_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = rl.load(tmp_path / "model")
    assert (loaded.method, loaded.scorers, loaded.end) == (model.method, model.scorers, model.end)
    assert loaded.recommend(kind="all").equals(model.recommend(kind="all"))
    assert loaded.recommend(history=[1, 2]).equals(model.recommend(history=[1, 2]))
    assert loaded.explain(3, 4).equals(model.explain(3, 4))
    assert loaded.similar(4).equals(model.similar(4))


@pytest.mark.parametrize(
    "ids", [pl.Series(["007", "NA", "é"]), pl.Series([1, 2**63, 2**64 - 1], dtype=pl.UInt64)]
)
def test_ids_keep_their_type_and_spelling(ids, tmp_path):
    rl.Recommender("als").fit(pl.DataFrame({"user": ids, "item": ids, "time": 1})).save(
        tmp_path / "m"
    )
    lists = rl.load(tmp_path / "m").recommend(ids.cast(pl.String), kind="repeat")
    assert lists["user"].equals(ids, check_dtypes=True) and lists["item"].equals(ids)


def test_a_model_of_ones_own_scheme_is_saved_without_the_function(plays, tmp_path):
    model = rl.Recommender("als", scheme=lambda pairs: pairs.listens**0.5, bins=np.int64(5))
    model.fit(plays).save(tmp_path / "model")
    loaded = rl.load(tmp_path / "model")
    assert loaded.recommend(history=[1]).equals(model.recommend(history=[1]))
    with pytest.raises(rl.ParameterError, match="own scheme"):
        loaded.fit(plays)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "not a relisten model"),
        (lambda data: b"user,item,time\n" * 9, "not a relisten model"),
        (lambda data: data[:20], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\0", "length is wrong"),
        (lambda data: data[:12] + b"\2" + data[13:], "version 2"),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "checksum"),
    ],
)
def test_a_bad_file_says_what_is_wrong(path, change, message):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(rl.InputError, match=message):
        rl.load(path)


def test_a_missing_file_or_a_folder_is_an_error(tmp_path):
    for place in (tmp_path, tmp_path / "nothing"):
        with pytest.raises(rl.InputError, match="Cannot read the model"):
            rl.load(place)


def test_any_changed_byte_is_noticed(path):
    data, rng = path.read_bytes(), np.random.default_rng(0)
    for at in [*range(32), *rng.integers(len(data), size=60), *rng.integers(2000, size=60)]:
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << rng.integers(8)]) + data[at + 1 :])
        with pytest.raises(rl.InputError):
            rl.load(path)


def test_an_array_larger_than_the_file_is_refused_before_it_is_made(path):
    data = path.read_bytes()
    path.write_bytes(data.replace(b'"user_factors":[300,16],', b'"trends":[99999, 99999],'))
    with pytest.raises(rl.InputError, match="longer than the file"):
        rl.load(path)


def spoil_array(arrays, rng):
    name = rng.choice(list(arrays))
    array = arrays[name]
    if rng.random() < 0.3 or not array.size:
        choices = [array[:-1], array[:0], array[None], array.T, array.ravel(), array[::-1]]
        arrays[name] = choices[rng.integers(len(choices))]
    else:
        raw = array.reshape(-1).view(np.uint8)
        raw[rng.integers(len(raw), size=2)] = rng.choice([0, 1, 127, 128, 255], 2)


def spoil_fact(facts, rng):
    key = rng.choice(list(facts)) if isinstance(facts, dict) else rng.integers(len(facts))
    if isinstance(facts[key], dict | list) and rng.random() < 0.8:
        return spoil_fact(facts[key], rng)
    odd = json.loads(
        '[null, -1, 0, 1e308, 1e-300, 99999999999999999999, NaN, "", "\\ud800", [], {}]'
    )
    facts[key] = odd[rng.integers(len(odd))]
    return None


def test_wrong_content_under_a_right_checksum_is_refused_or_harmless(path, seeds=range(120)):
    refused, spoilt = 0, path.with_name("spoilt")
    for seed in seeds:
        rng = np.random.default_rng(seed)
        facts, arrays = file.read(path, storage.DTYPES)
        spoil_array(arrays, rng) if seed % 2 else spoil_fact(facts, rng)
        file.write(spoilt, facts, arrays)
        try:
            model = rl.load(spoilt)
            lists = model.recommend(range(0, 320, 8), kind="all", per_artist=2)
            model.recommend(history=[1, 2]), model.similar(4), model.explain(3, 4)
        except rl.RelistenError:
            refused += 1
        else:
            assert lists["score"].is_finite().all(), seed
    assert len(seeds) / 4 < refused < len(seeds)
