import json
import shutil

import numpy as np
import pandas as pd
import pytest
import timm
from django.core.management import CommandError, call_command
from PIL import Image
from safetensors.torch import save_file

from allocation.members import MISSING
from allocation.methods import COMPARED
from allocation.team import Team
from studyapp.domain.errors import InputError
from studyapp.formats.datasets.allocator_sets import (
    read_atypical_votes,
    read_image_features,
    read_nih,
    read_tweets,
)
from studyapp.formats.tables.allocator_tables import read_team_tables
from tests.shared_data import shared_data

READERS = ["4343996357", "4343961117", "4323195249"]


def run(*words):
    call_command("allocator", *map(str, words))


def benchmark(name, data, options):
    out = data / "out"
    run("benchmark", name, "--data", data, "--out", out, *options.split())
    return out, pd.read_csv(out / "results.csv")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A tiny, untrained timm model."""
    folder = tmp_path_factory.mktemp("encoder")
    save_file(timm.create_model("test_resnet").state_dict(), folder / "model.safetensors")
    config = {"architecture": "test_resnet", "pretrained_cfg": {"input_size": [3, 32, 32]}}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def made_up_cifar(tmp_path):
    random, subclasses = np.random.default_rng(0), np.tile(np.arange(100), 6)
    features = random.integers(9, size=(100, 8))[subclasses].astype(np.uint8)
    parts = {f"{part}_x": features for part in ("train", "test")}
    parts |= {f"{part}_subclass": subclasses for part in ("train", "test")}
    np.savez(tmp_path / "features.npz", **parts, superclass=np.arange(100) // 5, scale=0.1)
    return tmp_path


@pytest.fixture
def made_up_nih(tmp_path):
    """The first reader errs on 4 of 40 images, the second on 10; the third reads only 5."""
    names = [f"{image // 2:08}_{image % 2:03}.png" for image in range(40)]
    truth, words = np.arange(40) // 3 % 2, np.array(["NO", "YES"])
    (tmp_path / "images").mkdir()
    for name, label in zip(names, truth, strict=True):
        Image.new("L", (16, 16), 60 + 120 * int(label)).save(tmp_path / "images" / name)
    labels = pd.DataFrame(
        {"Image Index": names, "Fracture": "NO", "Airspace opacity": words[truth]}
    )
    labels[:15].to_csv(tmp_path / "four_findings_expert_labels_test_labels.csv", index=False)
    labels[15:].to_csv(tmp_path / "validation_labels.csv", index=False)
    rows = [(names[9], READERS[0], "NO")]  # Corrected below.
    for reader, count, errors in zip(READERS, (40, 40, 5), (4, 10, 0), strict=True):
        rows += [(names[n], reader, words[truth[n] ^ (n < errors)]) for n in range(count)]
    readers = pd.DataFrame(rows, columns=["Image ID", "Reader ID", "Airspace opacity"])
    readers.to_csv(tmp_path / "individual_readers.csv", index=False)
    return tmp_path


def test_cifar100_writes_a_row_for_each_method_size_and_seed(made_up_cifar):
    out, results = benchmark("cifar100", made_up_cifar, "--experts 2,5 --seeds 2 --epochs 1")
    assert ",".join(results.columns) == "method,experts,seed,accuracy,classifier_share"
    assert set(results["method"]) == {*COMPARED, "best_expert_on_test"}
    assert len(results.drop_duplicates(["method", "experts", "seed"])) == len(results) == 9 * 2 * 2
    first, second = results.query("method == 'default' and experts == 5")["accuracy"]
    summary = pd.read_csv(out / "summary.csv").set_index(["method", "experts"]).loc["default", 5]
    assert summary["accuracy"] == pytest.approx((first + second) / 2, abs=1e-5)
    assert summary["accuracy_se"] == pytest.approx(abs(first - second) / 2, abs=1e-5)
    means = results.groupby("method")["accuracy"].mean()
    gain = pd.read_csv(out / "gains.csv").set_index(["method", "over"]).loc["hemmer", "jsf"]
    assert gain["points"] == pytest.approx(100 * (means["hemmer"] - means["jsf"]), abs=1e-3)
    assert "Simulated experts" in (out / "figures/accuracy.svg").read_text()


def test_diversity_draws_its_map(made_up_cifar):
    options = "--runs 1,6 --seeds 1 --epochs 1 --methods hemmer"
    out, results = benchmark("diversity", made_up_cifar, options)
    assert results["diversity"].tolist() == [0, 10]
    hexagons = pd.read_csv(out / "map.csv")
    assert hexagons["instances"].sum() == 600
    share = np.average(hexagons["classifier_share"], weights=hexagons["instances"])
    assert share == pytest.approx(results["classifier_share"][1], abs=1e-5)
    assert "Share given to the classifier" in (out / "figures/map.svg").read_text()


def test_tweets_takes_a_glove_file(tmp_path):
    rows = [f"{n % 2},{n % 3 == 0},So {['kind', 'rude'][n % 2]}!" for n in range(200)]
    (tmp_path / "tweets.csv").write_text("\n".join(["label,aae,text", *rows]))
    (tmp_path / "glove.txt").write_text("so 1 1\nkind 9 0\nrude 0 9\n")
    options = f"--glove {tmp_path}/glove.txt --experts 3 --seeds 1 --methods one_classifier"
    out, results = benchmark("tweets", tmp_path, options)
    assert results["accuracy"].tolist() == [1]
    assert "glove.txt" in (out / "figures/accuracy.svg").read_text()


@pytest.mark.slow
def test_without_options_every_diversity_run_and_tweet_team_is_tried(made_up_cifar):
    folder, options = made_up_cifar, "--seeds 1 --methods best_expert"
    assert set(benchmark("diversity", folder, options)[1]["diversity"]) == set(range(0, 21, 2))
    rows = [f"{n % 2},{n % 3 == 0},so" for n in range(50)]
    (folder / "tweets.csv").write_text("\n".join(["label,aae,text", *rows]))
    (folder / "glove.txt").write_text("so 1 1\n")
    results = benchmark("tweets", folder, f"{options} --glove {folder}/glove.txt")[1]
    assert set(results["experts"]) == set(range(2, 21))


def test_nih_gives_tables_1_and_2(made_up_nih, encoder):
    options = f"--encoder {encoder} --shared 30 --seeds 1 --epochs 2 --methods hemmer,best_expert"
    out, results = benchmark("nih", made_up_nih, options)
    assert set(results["team"]) == {f"{READERS[1]} & {READERS[0]}"}
    assert results.set_index("method")["accuracy"]["best_expert_on_test"] == 0.9
    table = pd.read_csv(out / "table2.csv")
    overall = (table["accuracy"] * table["share"]).groupby(table["member"]).sum()
    assert overall[READERS[:2]].tolist() == pytest.approx([0.9, 0.75], abs=1e-5)
    assert len(set(read_nih(made_up_nih)[0].cases)) == 20
    (made_up_nih / "images/00000003_001.png").unlink()
    with pytest.raises(CommandError, match=r"1 images are missing, such as .*00000003_001"):
        benchmark("nih", made_up_nih, options)
    with pytest.raises(CommandError, match=r"more than 800 instances\. The most is 40"):
        benchmark("nih", made_up_nih, "")


def test_nih_takes_a_table_of_features_in_place_of_the_images(made_up_nih):
    images, labels = read_nih(made_up_nih)
    shutil.rmtree(made_up_nih / "images")
    table = pd.DataFrame({"id": images.names, "opacity": labels * 3.5})[::-1]
    table.to_csv(made_up_nih / "features.csv", index=False)
    options = f"--features {made_up_nih}/features.csv --shared 30 --seeds 1 --methods default"
    results = benchmark("nih", made_up_nih, f"{options} --budget 0")[1]
    assert results[["accuracy", "reads"]].to_numpy().tolist() == [[1, 0]]
    table[1:].to_csv(made_up_nih / "features.csv", index=False)
    with pytest.raises(CommandError, match=r'no row for id "00000019_001\.png"'):
        benchmark("nih", made_up_nih, options)


def test_an_archive_holds_three_or_five_votes_and_scaled_features(tmp_path):
    path, names = tmp_path / "set.npz", np.array(["a", "b"])
    arrays = {"x": np.array([[1], [2]], np.uint8), "scale": 0.5, "offset": -1, "patch": names}
    np.savez(path, votes=[[0, 1, 1], [0, 0, 0]], case=["p", "p"], **arrays)
    patches = read_atypical_votes(path)
    assert (patches.cases.tolist(), patches.answers.sum(), len(patches.experts)) == (
        ["p"] * 2,
        2,
        3,
    )
    assert read_image_features(path, ["b", "a"]).tolist() == [[0], [-0.5]]
    with pytest.raises(InputError, match='no features for "c"'):
        read_image_features(path, ["c"])
    with pytest.raises(InputError, match=r"Give one archive, such as .*set\.npz"):
        read_atypical_votes(tmp_path)
    np.savez(path, votes=[[0, 1], [0, 0]], **arrays)
    with pytest.raises(InputError, match="three or five votes"):
        read_atypical_votes(path)
    path.write_text("id,x")
    with pytest.raises(InputError, match="not an archive"):
        read_atypical_votes(path)


@pytest.mark.slow
def test_a_trio_is_compared_with_its_majority(tmp_path):
    # Each reader errs on another tenth of the cells, so the majority never does.
    rows = [
        ",".join(map(str, [n // 10, int(truth), *(int(truth ^ (n % 10 == r)) for r in range(3))]))
        for n, truth in enumerate(np.arange(200) % 3 == 0)
    ]
    (tmp_path / "cells.csv").write_text("\n".join(["case,truth,ada,ben,cy", *rows]))
    out, results = benchmark("trios", tmp_path, "--seeds 1 --budget 3")
    of = results.set_index("method")[["f1", "reads"]]
    assert of.loc["majority"].tolist() == [1, 2.2]
    assert of.loc["default", "f1"] == 1
    curve = pd.read_csv(out / "reads.csv")
    assert (curve["reads"] <= curve["budget"]).all()
    assert "Majority of three" in (out / "figures/reads.svg").read_text()


def test_atypical_tries_every_pair_of_five(tmp_path, encoder):
    rows = ["file,expert1,expert2,expert3,expert4,expert5", "unvoted.png,,,,,"]
    for n in range(10):
        Image.new("RGB", (8, 8), (20 * n, 0, 0)).save(tmp_path / f"{n}.png")
        rows.append(f"{n}.png,normal," + ",".join(["Atypical" if n < 4 else "normal"] * 4))
    (tmp_path / "patches.csv").write_text("\n".join(rows))
    options = f"--encoder {encoder} --seeds 1 --methods best_expert"
    hindsight = benchmark("atypical", tmp_path, options)[1].query("method != 'best_expert'")
    assert hindsight["team"].nunique() == 10
    assert set(hindsight["accuracy"]) == set(hindsight["f1"]) == {1}


def test_the_public_sets_have_their_published_counts():
    tweets = read_tweets(shared_data("readers/davidson2017"))
    assert (len(tweets.texts), tweets.labels.sum(), tweets.aae.sum()) == (24_783, 20_620, 9027)
    votes = read_atypical_votes(shared_data("images/atnorm")).answers.sum(axis=1)
    assert (len(votes), np.sum(votes > 2), np.sum(votes % 5 == 0)) == (2107, 219, 1466)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--experts 2,x", "not a whole number"),
        ("--missing 70", "not a share"),
        ("--methods oracle", 'no method "oracle"'),
        ("--device tpu", 'no device "tpu"'),
        ("", "must hold the arrays"),
    ],
)
def test_a_mistaken_benchmark_is_refused(tmp_path, options, message):
    with pytest.raises(CommandError, match=message):
        benchmark("cifar100", tmp_path, options)


def test_a_benchmark_keeps_off_other_files(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/results.csv").write_text("mine")
    with pytest.raises(CommandError, match="would be overwritten"):
        benchmark("cifar100", tmp_path, "")


def test_without_the_ai_extra_the_command_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr("studyapp.vision.install.find_spec", lambda name: None)
    with pytest.raises(CommandError, match=r'pip install "\.\[ai\]"'):
        benchmark("cifar100", tmp_path, "")


@pytest.mark.slow
def test_train_compares_on_held_out_cases_and_saves_a_team(training, unseen, tmp_path, capsys):
    data, names = training[np.arange(200)], np.array(["benign", "in situ", "invasive", ""])
    answers = np.where(np.arange(200)[:, None] < [10, 30], MISSING, data.answers)
    tables = {
        "features": pd.DataFrame(data.features).add_prefix("f"),
        "labels": pd.DataFrame({"label": names[data.labels], "case": np.arange(200) // 10}),
        "answers": pd.DataFrame(names[answers], columns=["ada", "ben"]),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / name, index_label="id")
    words = "train", *(tmp_path / name for name in tables), "--out", tmp_path / "team"
    run(*words)
    printed = capsys.readouterr().out
    assert "190 instances of 19 cases" in printed
    assert "Classifier Team" in printed
    assert "do not show" not in printed
    comparison = pd.read_csv(tmp_path / "team/comparison.csv", index_col="method")
    assert (list(comparison), set(comparison.index)) == (["accuracy", "f1", "reads"], {*COMPARED})
    assert comparison["reads"][["one_classifier", "best_expert"]].tolist() == [0, 1]
    assert comparison["f1"]["default"] > comparison["f1"]["best_expert"] + 0.1
    assert 0.5 < comparison["reads"]["default"] <= 1
    with pytest.raises(CommandError, match=r'"cancer" is not one of the labels \(benign'):
        run(*words[:-1], tmp_path / "other", "--target", "cancer")
    saved = json.loads((tmp_path / "team/names.json").read_text())
    assert (saved["classes"], saved["experts"]) == (list(names[:3]), ["ada", "ben"])
    assert np.mean(Team.load(tmp_path / "team").route(unseen[0].features) == unseen[1]) > 0.75
    with pytest.raises(CommandError, match="already a team"):
        run(*words)


@pytest.mark.slow
def test_train_says_when_the_team_is_worse_than_an_expert_or_a_column_gives_the_label(
    tmp_path, capsys
):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=40)
    tables = {"features": {"x": random.normal(size=40)}, "labels": {"label": labels}}
    tables["answers"] = {"ada": labels, "ben": random.integers(2, size=40)}
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(tmp_path / name, index_label="id")
    run("train", *(tmp_path / name for name in tables), "--out", tmp_path / "team", "--budget", 0)
    printed = " ".join(capsys.readouterr().out.split())
    assert "give the label in every row: ada." in printed
    assert printed.index("did worse than the best single expert") < printed.index("Wrote the team")


CLEAN = {
    "features": "id,x,y\na,0.5,1\nb,2,3\nc,4,5\n",
    "labels": "id,label,case\na,1,p\nb,0,p\nc,1,q\n",
    "answers": "id,ada,ben\na,1,\nb,1,0\nc,,1\n",
}


def read(folder, **changed):
    for name, text in (CLEAN | changed).items():
        (folder / name).write_text(text)
    return read_team_tables(*(folder / name for name in CLEAN))


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"features": "My features\n\nID;X;Y;Label\nc;4;5;1\nb;2;3;0\na;0,5;1;1\nspare;0;0;0\n"},
        {"labels": "id,label,case\na,1.0,P\nb,0,p\nc,１.,q\n"},
        {"answers": "id,label,Ben,Ada\na,1,NA,1.0\nb,0,0.0,1\nc,1,1,-\n"},
        {"answers": "id,Reader,answer\nb,Ben,0\na,ada,1\nb,ADA,1\nc,ben,1\nc,ben,1\n"},
        {"features": "Image ID,x,y,Ground truth\na,0.5,1,1\nb,2,3,0\nc,4,5,1\n"},
        {"labels": "file,truth,Patient ID\na,yes,p\nb,no,p\nc,yes,q\n"},
        {"answers": "id,truth,ada,ben\na,1,True,\nb,0,YES,False\nc,1,,1\n"},
        {"answers": "Image,Reader ID,Vote\nb,Ben,no\na,ada,yes\nb,ada,yes\nc,ben,yes\n"},
    ],
)
def test_tables_read_the_same_however_they_are_laid_out(tmp_path, changed):
    data = read(tmp_path, **changed)
    assert data.features.tolist() == [[0.5, 1], [2, 3], [4, 5]]
    assert (data.labels.tolist(), data.cases.tolist()) == ([1, 0, 1], ["p", "p", "q"])
    assert data.answers.tolist() == [[1, MISSING], [1, 0], [MISSING, 1]]
    assert data.expert_names == ["ada", "ben"]


def test_an_expert_may_be_headed_by_their_role(tmp_path):
    data = read(tmp_path, answers="id,radiologist,resident\na,1,0\n")
    assert data.expert_names == ["radiologist", "resident"]


def test_an_id_a_case_and_an_expert_are_one_however_they_were_saved(tmp_path):
    data = read(
        tmp_path,
        features="id,x\n1.0,1\n2.0,2\n1.10,3\n",
        labels="id,label,case\n1,1,M\u00fcller 1\n2,0,mu\u0308ller  1\n1.10,1,7.0\n",
        answers="id;expert;answer\n1,0;Jos\u00e9 Ek;1\n2;JOSE\u0301  EK;0\n",
    )
    assert data.features.tolist() == [[1], [2], [3]]
    assert data.cases.tolist() == ["m\u00fcller 1", "m\u00fcller 1", "7"]
    assert (data.expert_names, data.answers.tolist()) == (["jos\u00e9 ek"], [[1], [0], [MISSING]])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"features": "id,x\na,1\nb,2\n"}, 'no row for id "c"'),
        ({"features": "id,x,notes\na,1,ok\nb,2,\nc,3,\n"}, "notes holds no number"),
        ({"answers": "id,answer\na,1\nb,0\n"}, "needs both the columns expert and answer"),
        ({"features": "id,x\na,1\nb,big\nc,3\n"}, 'row 3: x is "big"'),
        ({"labels": "id,label\na,1\na,0\n"}, "also on row 2"),
        ({"labels": "id,label\na,1\nb,NA\n"}, "row 3: there is no label"),
        ({"labels": "id,label,case\na,1,p\nb,0,\n"}, "row 3: case is empty"),
        ({"answers": "id,ada\na,maybe\n"}, 'ada answered "maybe"'),
        ({"answers": "id,ada\nz,1\n"}, 'id "z" is not in'),
        ({"answers": "id,ada\na,1\na,0\n"}, "row 3: ada gave another answer"),
        ({"answers": "id,ada\na,\n"}, "there are no answers"),
    ],
)
def test_tables_that_disagree_are_refused_with_the_row(tmp_path, changed, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **changed)


def test_features_may_be_an_array_but_never_a_pickle(tmp_path):
    read(tmp_path)
    paths = tmp_path / "features.npy", tmp_path / "labels", tmp_path / "answers"
    np.save(paths[0], np.eye(3))
    assert (read_team_tables(*paths).features == np.eye(3)).all()
    for array, message in ((np.eye(2), "each of the 3 rows"), (np.array([{}]), "not a NumPy")):
        np.save(paths[0], array)
        with pytest.raises(InputError, match=message):
            read_team_tables(*paths)
