import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

import relisten as rl
from relisten.formats import expansion, files

PLAYS = b"item,time\na,1\nb,2\n"


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, member in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(module.compress(PLAYS) for module in (gzip, bz2, lzma, expansion.zstd)),
        zipped({"a/plays.csv": PLAYS, "__MACOSX/a/._plays.csv": b"\0", "Read me.pdf": b"%PDF\xff"}),
        gzip.compress(tarred({"../plays.csv.bz2": bz2.compress(PLAYS)})),
        zipped({"inner.zip": zipped({"plays.csv": PLAYS})}),
    ],
    ids=["gz", "bz2", "xz", "zst", "zip", "tar", "nested"],
)
def test_packed_files_are_known_by_their_content(save, events, content):
    assert events(save("download", content))["item"].to_list() == ["a", "b"]


def test_a_large_member_of_a_tar_is_read_from_a_copy(save, events, monkeypatch):
    monkeypatch.setattr(files, "SMALL_BYTES", 1)
    assert events(save("plays.tar", tarred({"a.csv": PLAYS, "b.csv": PLAYS}))).height == 4


def test_folders_and_globs(save, tmp_path, events, caplog):
    caplog.set_level("INFO", "relisten")
    save("logs/part10.csv", "item,time\nlate,1\n")
    save("logs/part2.csv", "item,time\nearly,1\n")
    save("logs/tracks.csv", "track_id,title,date\n1,A,2020-01-01\n")
    assert events(tmp_path / "logs")["item"].to_list() == ["early", "late"]
    assert "Passed over" in caplog.text
    assert events(f"{tmp_path}/**/part*.csv").height == 2


def test_a_broken_table_in_a_folder_is_not_passed_over(save, tmp_path):
    save("good.csv", PLAYS)
    save("bad.csv", "user,item,moment\n1,a,1\n")
    with pytest.raises(rl.InputError, match=r"bad\.csv has no time"):
        rl.read(tmp_path)


def test_each_file_may_be_a_listener(save, tmp_path):
    save("ana.csv", PLAYS)
    save("bo.csv.gz", gzip.compress(PLAYS))
    assert len(rl.read(tmp_path)) == 2
    assert rl.read(tmp_path, user_per_file=True).users.to_list() == ["ana", "bo"]


def test_nothing_to_read(tmp_path):
    for source, message in [
        (tmp_path / "*.csv", "no file or folder"),
        (tmp_path, "holds no files"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            rl.read(source)
    with pytest.raises(rl.InputError, match="Cannot read a dict"):
        rl.read({})


def nested(depth):
    return zipped({"inner": nested(depth - 1)}) if depth else PLAYS


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress(PLAYS * 99)[:-20], "cut short"),
        (lambda: zipped({"a.csv": PLAYS})[:-20], "cut short"),
        (lambda: bz2.compress(PLAYS + b"\n" * 3_000_000), "expands to over"),
        (lambda: zipped({"a.csv": PLAYS + b"\n" * 9_000_000}), "expands to over"),
        (lambda: nested(5), "nests archives"),
        (lambda: b"[" * 100_000, "nests JSON"),
        (lambda: PLAYS + b"x" * 17_000_000 + b",1\n", "line of over 16 MB"),
    ],
)
def test_damage_and_excess_are_refused(save, monkeypatch, make, message):
    monkeypatch.setattr(expansion, "FREE_BYTES", 1 << 20)
    with pytest.raises(rl.InputError, match=message):
        rl.read(save("plays", make()))


def test_a_sheet_with_a_far_flung_cell_is_refused(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(tmp_path / "plays.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "item")
        sheet.write("XFD1048576", 1)
    with pytest.raises(rl.InputError, match="spans over"):
        rl.read(tmp_path / "plays.xlsx")
