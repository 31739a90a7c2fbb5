import json
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import relisten as rl
from relisten.server.messages import MAX_BODY_BYTES


@contextmanager
def serving(path):
    command = [sys.executable, "-m", "relisten", "serve", path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(
                found[0] for line in server.stderr if (found := re.search(r"http\S+\d", line))
            )
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.terminate()
        assert not re.search(r"Traceback|127\.0\.0\.1", server.stderr.read())


@pytest.fixture(scope="module")
def model():
    return rl.Recommender().fit(rl.simulate(users=60, items=200, events=6000))


@pytest.fixture(scope="module")
def path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "music.relisten"
    model.save(path)
    return path


@pytest.fixture(scope="module")
def client(path):
    with serving(path) as client:
        yield client


def pairs(reply, value="score"):
    return [(row["item"], row[value]) for row in reply.raise_for_status().json()["items"]]


def test_answers_equal_the_models(client, model):
    def expected(*arguments, **options):
        return model.recommend(*arguments, **options).select("item", "score").rows()

    options = {"n": 4, "kind": "all", "per_artist": 1, "deny": [expected(7)[0][0]]}
    assert pairs(client.get("/recommend", params={"user": 7} | options)) == expected(7, **options)
    assert pairs(client.post("/recommend", json={"user": 7} | options)) == expected(7, **options)
    history = [3, {"item": "5", "time": "2024-05-01"}, {"item": 9, "listened": False}]
    assert pairs(client.post("/recommend", json={"history": history})) == expected(history=history)
    assert pairs(client.get("/similar?item=3")) == model.similar(3).select("item", "score").rows()
    reasons = model.explain(7, 3).select("item", "contribution").rows()
    assert pairs(client.get("/explain?user=7&item=3"), "contribution") == reasons


def test_an_unknown_user_gets_trending_items(client):
    assert {s for _, s in pairs(client.get("/recommend?user=nobody"), "source")} == {"trending"}


def test_the_api_describes_itself(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/recommend", "/similar", "/explain", "/health"}
    assert client.get("/", follow_redirects=True).raise_for_status().url.path == "/docs"


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/recommend", 422),
        ("/recommend?user=1&n=0", 422),
        ("/recommend?user=1&n=1001", 422),
        ("/recommend?user=1&kind=best", 422),
        ("/recommend?user=1&denny=3", 422),
        ("/recommend?user=1&at=yesterday", 400),
        ("/similar?item=absent%ff%00", 404),
        ("/recommend?user=1&user=2", 400),
        ("/explain?user=nobody&item=3", 404),
    ],
)
def test_bad_queries_are_explained(client, url, status):
    reply = client.get(url)
    assert (reply.status_code, type(reply.json()["detail"])) == (status, str)


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "{}",
        '{"user": 1, "history": []}',
        '{"history": "plays.csv"}',
        '{"user": 1, "n": NaN}',
        '{"user": true}',
        '{"history": [{"item": 1, "time": Infinity}]}',
        '{"user": 1, "at": "\\ud800", "\\ud800": 1}',
        pytest.param(json.dumps({"user": 10**400}), id="long id"),
        pytest.param("[" * 100_000, id="nested"),
    ],
)
def test_bad_bodies_are_the_clients_fault(client, body):
    reply = client.post("/recommend", content=body, headers={"content-type": "application/json"})
    assert reply.status_code in (400, 422)


def test_a_body_sent_as_a_form_is_told_the_header(client):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    assert "content-type" in client.post("/recommend", content="{}", headers=headers).text


def test_a_large_body_is_refused_even_without_a_length(client):
    pieces = iter([b" " * MAX_BODY_BYTES, b"{}"])
    assert client.post("/recommend", content=pieces).status_code == 413


def test_it_answers_only_to_its_own_name(client):
    assert client.get("/health", headers={"host": "elsewhere.example"}).status_code == 400


def test_a_taken_port_is_a_message(client, cli, path):
    assert "taken" in cli("serve", path, "--port", client.base_url.port, status=1).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", ""], "host is empty"),
        (["--host", "localhost:8000"], "without http:// or a port"),
        (["--allow-host", "https://music.example"], "whole host names"),
        (["--port", 65536], "at most 65,535"),
    ],
)
def test_a_mistaken_address_is_a_message(cli, path, options, cause):
    assert cause in cli("serve", path, "--port", 0, *options, status=1).err


def test_a_reply_warns_of_unknown_items(client):
    assert client.get("/recommend?user=7&deny=3&deny=4").json()["warnings"] == []
    reply = client.post("/recommend", json={"history": [3, "x"], "deny": [5, "y"]}).json()
    assert len(reply["items"]) == 10
    assert "1 plays" in reply["warnings"][0] and "'y'" in reply["warnings"][1]


def test_swapping_models_under_load_drops_no_request(client, model, path):
    other = rl.Recommender("als").fit(rl.simulate(users=30, items=90, events=2000, seed=1))
    answers = [m.recommend(7).select("item", "score").rows() for m in (model, other)]
    finished = threading.Event()

    def load(_):
        seen = set()
        for _ in range(50_000):
            seen.add(answers.index(pairs(client.get("/recommend?user=7"))))
            if finished.is_set():
                break
        return seen

    def await_health(**wanted):
        for _ in range(1200):
            if wanted.items() <= client.get("/health").json().items():
                return
            time.sleep(0.05)
        pytest.fail(f"The server never reported {wanted}.")

    with ThreadPoolExecutor(4) as pool:
        loads = pool.map(load, range(4))
        try:
            other.save(path)
            await_health(users=30, status="ok")
            path.write_bytes(path.read_bytes()[:999])
            await_health(users=30, status="stale")
            model.save(path)
            await_health(users=60, status="ok")
        finally:
            finished.set()
        assert set().union(*loads) == {0, 1}
