import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relisten as rl


@pytest.fixture(scope="module")
def oddly_named(log):
    name = "=a|b_$5 & <i>\\x"
    schemes = {name: lambda pairs: pairs.listens}
    return rl.compare(log, schemes=schemes, trials=1, baselines=False, recommender=False)


def test_json_gives_back_the_result_and_the_winner(result, tmp_path):
    result.save(tmp_path / "result.json")
    loaded = rl.Comparison.load(tmp_path / "result.json")
    assert loaded.to_json() == result.to_json()
    assert str(loaded) == str(result)
    assert rl.Settings.load(tmp_path / "result.json") == loaded.settings == result.settings


def test_csv_holds_the_table_at_full_precision(result):
    table = pl.read_csv(result.to_csv().encode())
    assert_frame_equal(table[result.table.columns], result.table)
    assert json.loads(table["arguments"][0]) == result.arguments


@pytest.mark.parametrize("form", ["__repr__", "to_csv", "to_json", "to_markdown", "to_latex"])
def test_every_form_has_the_settings_seed_and_versions(result, form):
    text = getattr(result, form)()
    for expected in ("seed", "cuts", result.versions["optuna"], str(result.settings.alpha)):
        assert expected in text


def test_names_stay_text(oddly_named):
    assert r"| =a\|b\_\$5 \& \<i>\\x |" in oddly_named.to_markdown()
    assert r"=a$|$b\_\$5 \& $<$i$>$\textbackslash{}x &" in oddly_named.to_latex()
    assert ",=a" not in oddly_named.to_csv()
    assert "<i>" not in oddly_named._repr_html_()


def test_a_file_cannot_pass_off_your_own_scheme_as_another(oddly_named, tmp_path):
    oddly_named.save(tmp_path / "result.json")
    assert rl.Comparison.load(tmp_path / "result.json").settings is None
    with pytest.raises(rl.InputError, match="your own scheme"):
        rl.Settings.load(tmp_path / "result.json")


def test_a_damaged_file_is_refused(result, tmp_path):
    content = json.loads(result.to_json()) | {"table": [{"method": 1}]}
    (tmp_path / "result.json").write_text(json.dumps(content))
    with pytest.raises(rl.InputError, match="damaged"):
        rl.Comparison.load(tmp_path / "result.json")
