import pytest

import relisten as rl

HEAD = '"format": "relisten settings", "version": 1'


def test_a_file_gives_the_same_settings_back(tmp_path):
    settings = rl.Settings(scheme="decay", half_life=12.5, preset=None, prior=(2, 3))
    settings.save(tmp_path / "s.json")
    assert rl.Settings.load(tmp_path / "s.json") == settings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("alpha: 3", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[1]", "not a relisten settings file"),
        ('{"format": "relisten settings", "version": 2}', "another version"),
        (f'{{{HEAD}, "settings": {{"alfa": 3}}}}', "keys among"),
        (f'{{{HEAD}, "settings": {{"alpha": -3}}}}', "s.json, alpha must be above 0"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "s.json").write_text(content)
    with pytest.raises(rl.InputError, match=message):
        rl.Settings.load(tmp_path / "s.json")


def test_a_function_cannot_be_saved(tmp_path):
    with pytest.raises(rl.RelistenError, match="your own scheme"):
        rl.Settings(scheme=lambda pairs: pairs.listens).save(tmp_path / "s.json")
