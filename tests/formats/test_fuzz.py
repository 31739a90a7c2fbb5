"""Whatever is done to a file, reading it gives a log or a message. FUZZ_CASES asks for more."""

import gzip
import io
import json
import os
import random
import re
import zipfile
from contextlib import suppress
from functools import cache

import polars as pl
import pytest

import relisten as rl

CASES = int(os.environ.get("FUZZ_CASES", 8))
ODDITIES = [None, "", " ", "x", "\0", "\ud800", "1e999", "31/02/2024", "0000-00-00", "9" * 30, True]
ODDITIES += [0, -1, 1.5, 1e300, float("nan"), 2**63 - 1, -(2**63), 10**40, [], [[1]], {}, {"a": {}}]
SCRAPS = [*(bytes([byte]) for byte in b'",;\t\n\r{}[]:\0\xff*^'), b"9" * 25, b"-", b"\n\n", b".0"]

ROW = {"user": 1, "artist": "A", "title": "B", "time": "2024-03-19 18:20:00", "played": 31.5}
ROW |= {"kind": "play", "skipped": False, "split": "train"}
TRACK = {"artist": {"#text": "A"}, "name": "B", "loved": "1", "date": {"uts": "1710008400"}}
LISTEN = {"artist_name": "A", "track_name": "B", "additional_info": {"ms_played": 9}}
STREAM = {"ts": "2024-03-09T18:23:21Z", "ms_played": 9, "offline_timestamp": 1710008400}
DOCUMENTS = {
    "table": [ROW] * 3,
    "numbers": [{"uid": 1, "item": 2, "ts": 1710008400, "y": 1}] * 2,
    "spotify": [STREAM | {"master_metadata_track_name": "B", "reason_end": "x", "username": "u"}]
    * 2,
    "library": {"tracks": [{"artist": "A", "track": "B"}], "bannedTracks": []},
    "lastfm": {"recenttracks": {"track": [TRACK] * 2, "@attr": {"user": "u"}}},
    "listens": [{"listened_at": 1710008400, "recording_msid": "m", "track_metadata": LISTEN}] * 2,
    "feedback": [{"score": 1, "created": 1710008400, "recording_msid": "m"}] * 2,
}


@cache
def originals():
    table = pl.DataFrame(DOCUMENTS["table"])
    parquet, workbook, archive = io.BytesIO(), io.BytesIO(), io.BytesIO()
    table.write_parquet(parquet)
    table.write_excel(workbook)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("plays.csv", table.write_csv())
    return {
        "csv": table.write_csv().encode(),
        "jsonl": table.write_ndjson().encode(),
        "gz": gzip.compress(table.write_csv().encode(), mtime=0),
        "parquet": parquet.getvalue(),
        "xlsx": workbook.getvalue(),
        "zip": archive.getvalue(),
        "lastfm-1k": b'u\t2009-03-09T18:20:00Z\t\tA\t\t"B\n' * 3,
        "minutes": b"A,,B,09 Mar 2024 18:20\n" * 3,
    }


def with_odd_values(value, chance):
    if chance.random() < 0.12:
        return chance.choice(ODDITIES)
    if isinstance(value, dict):
        kept = [key for key in value if chance.random() > 0.05]
        return {key: with_odd_values(value[key], chance) for key in kept}
    return [with_odd_values(each, chance) for each in value] if isinstance(value, list) else value


def check(*sources):
    with suppress(rl.RelistenError):
        log = rl.read(sources)
        assert log.events.drop("recency").null_count().sum_horizontal().item() == 0
        assert not re.search(r"\bnan\b", str(rl.inspect(log)))


@pytest.mark.parametrize(
    "name", ["csv", "jsonl", "gz", "parquet", "xlsx", "zip", "lastfm-1k", "minutes"]
)
@pytest.mark.parametrize("seed", range(CASES))
def test_damaged_bytes(save, name, seed):
    chance = random.Random(f"{name} {seed}")
    content = bytearray(originals()[name])
    for _ in range(chance.randint(1, 3)):
        place, scrap = chance.randrange(len(content) or 1), chance.choice(SCRAPS)
        content[place : place + chance.choice([0, 1, 1, len(scrap), 20])] = scrap
    check(save("plays", bytes(content)))


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("seed", range(CASES))
def test_odd_values(save, name, seed):
    chance = random.Random(f"{name} {seed}")
    odd = save("odd", json.dumps(with_odd_values(DOCUMENTS[name], chance)))
    check(odd, *[save("sound", DOCUMENTS[chance.choice([*DOCUMENTS])])] * (seed % 2))
