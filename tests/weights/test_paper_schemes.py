import numpy as np
import pytest

import relisten as rl
from relisten.weights.schemes import PAPER_SCHEMES
from tests import reference

PLAYS = reference.random_plays(5, users=12, items=14)
SETTINGS = {"prior": (4, 4), "bins": 4, "min_recency": 60, "max_playcount": 5, "outside": "prior"}


@pytest.mark.usefixtures("tiny_partitions")
@pytest.mark.parametrize("count_skips", [False, True])
@pytest.mark.parametrize("scheme", PAPER_SCHEMES)
def test_weights_equal_the_reference(scheme, count_skips):
    events, log = reference.history(PLAYS), rl.read(PLAYS)
    slow = reference.Surface(events, **SETTINGS)
    weights = rl.weigh(
        log, scheme, surface=rl.Surface.fit(log, **SETTINGS), epsilon=0.3, count_skips=count_skips
    )
    found = {(user, item): weight for user, item, weight in weights.to_frame().rows()}
    assert found == pytest.approx(reference.weights(events, scheme, slow, 0.3, count_skips))
    cells = weights.to_csr().todok().items()
    assert {(weights.users[int(u)], weights.items[int(i)]): w for (u, i), w in cells} == found


def test_the_default_surface_is_the_papers():
    log = rl.read(PLAYS)
    spelled = rl.weigh(log, "sum-confidence", surface=rl.Surface.fit(log, preset="paper"))
    assert rl.weigh(log).to_frame().equals(spelled.to_frame())


def test_confidence_is_scaled_except_as_in_the_paper():
    weights = rl.weigh(rl.read(PLAYS), "linear")
    listens = weights.to_csr().data
    scaled = 1 + 3 * listens / listens.mean()
    np.testing.assert_allclose(weights.to_confidence(3).data, scaled, rtol=1e-6)
    np.testing.assert_allclose(weights.to_confidence(3, paper=True).data, 3 * listens)


def test_a_function_can_be_the_scheme():
    log = rl.read(PLAYS)
    own = rl.weigh(log, lambda pairs: pairs.listens**2).to_csr()
    assert (own != rl.weigh(log, "linear").to_csr().power(2)).nnz == 0
    with pytest.raises(rl.ParameterError, match="finite"):
        rl.weigh(log, lambda pairs: pairs.listens * np.nan)


@pytest.mark.parametrize(
    "option", [{"scheme": "sum"}, {"surface": "paper"}, *({"epsilon": e} for e in (0, -1, np.inf))]
)
def test_bad_settings_are_named(option):
    with pytest.raises(rl.ParameterError, match=next(iter(option))):
        rl.weigh(rl.read(PLAYS), **option)
