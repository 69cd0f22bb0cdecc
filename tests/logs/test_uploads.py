import gzip
import io
import json
import stat
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rldeck.logs.limits import Limits, UploadError
from tests.logs.files import EVENTS, ramp, read, saved


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(
                name if isinstance(name, zipfile.ZipInfo) else zipfile.ZipInfo(name), content, method
            )
    return buffer.getvalue()


def tarred(files, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content or b"")
            if content is None:
                info.type, info.linkname = tarfile.SYMTYPE, f"a/{EVENTS}"
            archive.addfile(info, io.BytesIO(content or b""))
    return buffer.getvalue()


def sources(logs):
    return [run.source for run in logs.runs]


def test_member_names_are_only_names_and_links_are_skipped(tmp_path):
    link = zipfile.ZipInfo(f"link/{EVENTS}")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {
        "in/a.tgz": tarred({f"a/{EVENTS}": ramp([1]), f"../../up/{EVENTS}": ramp([1]), f"b/{EVENTS}": None}),
        "in/b.zip": zipped({f"/root/{EVENTS}": ramp([1]), f"win\\dows\\{EVENTS}": ramp([1]), link: b"x"}),
    }
    (tmp_path / "scratch").mkdir()
    logs = read(tmp_path / "upload", files, scratch=tmp_path / "scratch")
    assert sources(logs) == ["in/a", "in/root", "in/up", "in/win/dows"]
    assert logs.skipped == {"links": 2}
    assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == ["a.tgz", "b.zip"]


def test_archives_with_the_same_inner_names_stay_apart_unless_the_files_are_the_same(tmp_path):
    one, two = {"monitor.csv": b"r,l,t\n1,1,1\n"}, {"monitor.csv": b"r,l,t\n2,1,1\n"}
    logs = read(tmp_path, {"a.zip": zipped(one), "b.tar": tarred(one, "w"), "c.zip": zipped(two)})
    assert [run.points["episode/return"] for run in logs.runs] == [[(1, 1)], [(1, 2)]]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ({"ppo": "seed_0", "dqn": "seed_0"}, {"ppo": ("ppo", 0), "dqn": ("dqn", 0)}),
        ({"ppo": "seed_0", "dqn": "seed_1"}, {"ppo": ("ppo", 0), "dqn": ("dqn", 1)}),
        ({"slow": "PPO_1", "fast": "PPO_1"}, {"slow": ("slow/PPO", 1), "fast": ("fast/PPO", 1)}),
        ({"seed3": "PPO_1", "seed4": "PPO_1"}, {"seed3": ("PPO", 3), "seed4": ("PPO", 4)}),
        ({"first": "ppo/0", "second": "ppo/1"}, {"first": ("ppo", 0), "second": ("ppo", 1)}),
    ],
)
def test_an_archive_s_name_counts_where_its_folders_do_not_tell_runs_apart(tmp_path, folders, expected):
    files = {
        f"{name}.zip": zipped({f"{folder}/{EVENTS}": ramp([1], name)}) for name, folder in folders.items()
    }
    runs = read(tmp_path, files).runs
    assert {tag: (run.experiment, run.seed) for run in runs for tag in run.series} == expected


def test_a_tar_gz_with_a_wrong_checksum_is_reported(tmp_path):
    content = gzip.compress(tarred({"progress.csv": b"step,r\n1,500\n"}, "w"), compresslevel=0)
    assert "damaged" in read(tmp_path, {"logs.tar.gz": content.replace(b"1,500", b"1,900")}).warnings[0]


def test_reading_shows_that_it_is_alive(tmp_path):
    pulses = []
    read(tmp_path, {EVENTS: ramp([1]) * 100_000}, pulse=lambda: pulses.append(1))
    assert len(pulses) >= 4  # one for each MiB


@pytest.mark.parametrize(("mode", "cut"), [("w", 2700), ("w", 2560), ("w:gz", 0)])
def test_a_cut_tar_keeps_the_members_before_the_cut(tmp_path, mode, cut):
    content = tarred(
        {f"a/{EVENTS}": ramp(range(1, 50)), "video.mp4": np.random.default_rng(0).bytes(99_999)}, mode
    )
    logs = read(tmp_path, {"logs.tar": content[: cut or len(content) // 2]})
    assert len(logs.runs[0].points["r"]) == 49
    assert "cut short" in logs.warnings[0]


def test_one_bad_file_never_costs_the_others(tmp_path):
    marker = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return open, (str(marker), "w")

    bad = {
        "broken.zip": b"PK\x03\x04 broken",
        "nested.zip": zipped({"inner.zip": zipped({EVENTS: ramp([1])})}),
        "lzma.zip": zipped({f"lzma/{EVENTS}": ramp([1])}, zipfile.ZIP_LZMA),
        "table.parquet": b"PAR1",
        "good/params.json": "{",
        "good/config.yml": "a: &a [1, *a]",
        "good/evaluations.npz": saved(np.savez, timesteps=[1], results=np.array([Touch()])),
    }
    yaml = f"a: !!python/object/apply:builtins.open [{json.dumps(str(marker))}, w]\nb: .inf"
    logs = read(tmp_path, {**bad, f"good/{EVENTS}": ramp([1]), "good/hparams.yaml": yaml, "notes.md": ""})
    assert sources(logs) == ["good"]
    assert len(logs.warnings) == len(bad)
    assert logs.runs[0].hyperparams == {"a": [str(marker), "w"], "b": "Infinity"}
    assert not marker.exists()


@pytest.mark.parametrize(
    "line", ["k{n}: &k{n} [*k{m}, *k{m}, *k{m}]", "k{n}: &k{n} {{<<: [*k{m}, *k{m}, *k{m}]}}"]
)
def test_yaml_aliases_cannot_grow_without_bound(tmp_path, line):
    yaml = "k0: &k0 {a: 1}\n" + "\n".join(line.format(n=n, m=n - 1) for n in range(1, 40))
    (run,) = read(tmp_path, {EVENTS: ramp([1]), "hparams.yaml": yaml}).runs
    assert len(json.dumps(run.hyperparams)) < 1000


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(members=3), "more than 3 files"),
        (Limits(unpacked_bytes=2**20), "more than 1 MiB"),
        (Limits(series=2), "more than 2 series"),
        (Limits(runs=2), "more than 2 runs"),
    ],
)
def test_an_upload_past_a_limit_is_refused(tmp_path, pack, limits, message):
    files = {f"{seed}/{EVENTS}": ramp([1]) for seed in range(3)} | {"zeros.bin": bytes(2**21)}
    with pytest.raises(UploadError, match=message):
        read(tmp_path, {"logs.zip": pack(files)}, limits=limits)


def test_a_tar_header_of_absurd_size_is_not_read(tmp_path):
    header = tarfile.TarInfo("pax")
    header.type, header.size = tarfile.XHDTYPE, 2**32
    with pytest.raises(UploadError, match="header is larger than"):
        read(tmp_path, {"logs.tar": header.tobuf(tarfile.GNU_FORMAT) + bytes(2048)})


def test_an_upload_with_nothing_usable_says_what_it_found_and_looked_for(tmp_path):
    with pytest.raises(UploadError, match=r"Found 2 files \(a.png, notes.txt\).*Looked for TensorBoard"):
        read(tmp_path, {"notes.txt": "", "a.png": "", ".DS_Store": ""})


def test_a_run_takes_its_final_model_and_models_alone_are_runs(tmp_path):
    models = {
        name: zipped({"data": name, "policy.pth": ""})
        for name in ("best_model.zip", "Pong.zip", "rl_model_9_steps.zip")
    }
    zoo = {f"run/{name}": model for name, model in models.items()} | {f"run/{EVENTS}": ramp([1])}
    zoo["run/vec_normalize.pkl"] = b"statistics"
    logs = read(
        tmp_path, {"zoo.zip": zipped(zoo), "mine/a.zip": models["Pong.zip"], "mine/b.zip": models["Pong.zip"]}
    )
    assert [(run.experiment, run.model.path) for run in logs.runs] == [
        ("a", "mine/a.zip"),
        ("b", "mine/b.zip"),
        ("run", "run/Pong.zip"),
    ]
    assert [bool(run.model.normalizer) for run in logs.runs] == [False, False, True]
    assert [each.path for each in logs.runs[2].checkpoints] == [
        "run/rl_model_9_steps.zip",
        "run/best_model.zip",
    ]


def test_checkpoints_are_one_run_for_each_prefix_with_their_own_statistics(tmp_path):
    names = [
        "a/rl_model_9",
        "a/rl_model_100",
        "a/rl_model_20",
        "b/x_1",
        "b/x_2",
        "b/y_1",
        "c/checkpoints/m_5",
    ]
    files = {f"{name}_steps.zip": zipped({"data": name, "policy.pth": ""}) for name in names}
    logs = read(tmp_path, files | {"a/rl_model_vecnormalize_20_steps.pkl": "", f"c/{EVENTS}": ramp([1])})
    models = {run.experiment: [run.model, *run.checkpoints] for run in logs.runs}
    assert {
        name: [each.path.removesuffix("_steps.zip") for each in found] for name, found in models.items()
    } == {
        "a": ["a/rl_model_100", "a/rl_model_20", "a/rl_model_9"],
        "x": ["b/x_2", "b/x_1"],
        "y": ["b/y_1"],
        "c": ["c/checkpoints/m_5"],
    }
    assert [bool(each.normalizer) for each in models["a"]] == [False, True, False]


def test_a_model_that_was_cut_or_zipped_again_is_still_a_model(tmp_path):
    cut = zipped({"data": "{}", "policy.pth": zipped({"archive/data.pkl": ""})}, zipfile.ZIP_STORED)[:-140]
    logs = read(tmp_path, {"cut.zip": cut, "again.zip": zipped({"model/data": "", "model/policy.pth": ""})})
    assert [run.model.path for run in logs.runs] == ["again.zip", "cut.zip"]


WHOLE = {
    "logs.zip": zipped({EVENTS: ramp(range(9)), "monitor.csv": b"r,l,t\n1,2,3\n"}),
    "logs.tar": tarred({EVENTS: ramp(range(9))}, "w")[:1536],
    "logs.tar.gz": tarred({EVENTS: ramp(range(9))}),
    "monitor.csv": b'#{"t_start": 1.5, "env_id": "A-v0"}\nr,l,t,is_success\n1.5,20,0.5,True\n-2e3,3,1,0\n',
    "progress.csv": b"a;step;time\n1,5;10;1\n;20;2\n",
    "runs.csv": b'tag,name,n_simu,x,y\n"r","a",0,1,2.5\n"r","a",1,1000,nan\n',
    "runs.parquet": pd.DataFrame({"tag": ["r", "s"], "x": [1, 2], "y": [0.5, 1]}).to_parquet(),
    "evaluations.npz": saved(np.savez, timesteps=[1, 2], results=[[1.0], [2.0]]),
    "params.json": b'{"a": [1, {"b": 1e999}], "seed": 3}',
    "config.yml": b"!!python/object/apply:collections.OrderedDict\n"
    b"- - - a\n    - !!int 1\n  - [b, &x {c: 2001-01-01}]\n",
}


@pytest.mark.parametrize("name", WHOLE)
@given(data=st.data())
def test_a_cut_or_altered_file_never_costs_the_others(tmp_path_factory, name, data):
    content = bytearray(WHOLE[name])
    places = st.integers(0, len(content) - 1)
    for at, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=4)):
        content[at] = byte
    content = content[: data.draw(st.none() | places)]
    files = {f"bad/{name}": bytes(content), f"good/{EVENTS}": ramp([1, 2])}
    runs = {run.source: run for run in read(tmp_path_factory.mktemp("upload"), files).runs}
    assert runs["good"].points == {"r": [(1, 1), (2, 2)]}
