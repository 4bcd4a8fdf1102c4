"""The commands, as real processes against a real service."""

import csv
import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pyarrow.parquet as pq
import pytest

from gainwood.cli import flags
from tests.support.service import GAINWOOD, environment, eventually, noise
from tests.support.shared import EXAMPLES

LOANS = EXAMPLES / "loan.csv"


@pytest.fixture
def on_terminal(start):
    def on_terminal(*arguments):
        screen, terminal = pty.openpty()
        with start(*arguments, stdin=terminal, stdout=terminal, stderr=terminal), os.fdopen(screen, "rb", 0) as file:
            os.close(terminal)
            shown = b""
            with suppress(OSError):  # How Linux says that the command has ended.
                while piece := file.read(4096):
                    shown += piece
        return shown.decode()

    return on_terminal


@pytest.fixture(scope="module")
def loans(service):
    return service.train_loans(alias="cli-loans")["id"]


def test_train_shows_the_tree_and_how_it_read_the_columns(run):
    output, messages = run("train", LOANS, "--target", "类别", "--algorithm", "id3", "--alias", "cli-trained")

    assert "│  └─ 有工作 = 是 → 是" in output
    assert "Categorical: 年龄, 有工作, 有自己的房子, 信贷情况\n" in output
    assert "100% on the training rows, 60.0% for a single leaf" in output
    assert re.search(r"tr_\w+ is ready as 'cli-trained'.\n$", output)
    assert messages == ""


def test_train_takes_a_pipe_or_a_dataset_and_every_kind_of_flag(run, service):
    options = ["-t", "类别", "--algorithm", "cart", "--ignore", "年龄", "--ignore", "有工作", "--max-depth", "1"]
    options += ["--costs", '{"否": {"是": 3}}', "--cross-validate"]

    piped = json.loads(run("train", "-", *options, "--json", given=LOANS.read_bytes())[0])
    queued = run("train", service.store(LOANS)["id"], *options, "--no-wait")[0]

    assert [column["name"] for column in piped["columns"]] == ["有自己的房子", "信贷情况"]
    assert (piped["parameters"]["costs"]["否"]["是"], piped["parameters"]["max_depth"]) == (3, 1)
    assert service.tree(queued.strip(), wait=60)["fingerprint"] == piped["fingerprint"]


def test_every_option_of_the_api_is_a_flag(service):
    schemas = service.client.get("/openapi.json").json()["components"]["schemas"]
    options = {name for each in ("Train", "Predict", "Explain") for name in schemas[f"{each}Request"]["properties"]}

    assert options - {"rows", "columns", "dataset", "tree", "target", "wait", "member"} == set(flags.ALL)


def test_a_terminal_gets_a_progress_bar_and_the_top_of_a_large_tree(on_terminal, tmp_path):
    (tmp_path / "noise.parquet").write_bytes(noise(2000))

    shown = on_terminal("train", "noise.parquet", "-t", "y", "--algorithm", "cart", "--pruning", "none")

    assert "━━━" in shown
    assert 10 < shown.count("─ x") <= 40
    assert re.search(r"Shown to depth \d+. For all of it: gainwood explain tr_\w+ --depth \d+", shown)


def test_ctrl_c_stops_the_training(start, service, tmp_path):
    def mine():
        items = service.client.get("/trees").json()["items"]
        return [tree for tree in items if tree["alias"] == "cli-interrupted"]

    (tmp_path / "noise.parquet").write_bytes(noise(400_000))
    process = start("train", "noise.parquet", "-t", "y", "--algorithm", "cart", "--alias", "cli-interrupted")
    eventually(lambda: any(tree["progress"] > 0 for tree in mine()))

    process.send_signal(signal.SIGINT)

    assert (process.communicate()[1], process.returncode, mine()) == (b"The training was stopped.\n", 130, [])


def test_predict_writes_csv_to_a_pipe_and_warnings_apart(run, loans):
    rows = "Applicants\n\nid,有自己的房子,有工作\n007,否,是\n008,否,\n".encode()

    output, messages = run("predict", "cli-loans", "--keep", "id", given=rows)

    assert [row[:2] for row in csv.reader(output.splitlines())] == [["id", "prediction"], ["007", "是"], ["008", "否"]]
    assert messages.startswith("Warning: Reading the table: skipped rows")
    assert messages.endswith("Warning: Column '有工作' is missing in 1 row, where the tree tests it.\n")


def test_predict_takes_one_row_and_writes_files(run, loans, tmp_path):
    (tmp_path / "year=2024.csv").write_bytes(LOANS.read_bytes())

    reply = json.loads(run("predict", loans, "有自己的房子=否", "有工作=是", "id=a7", "--keep", "id", "--json")[0])
    run("predict", loans, "year=2024.csv", "--keep", "类别", "-o", "scored.parquet")
    run("predict", loans, "year=2024.csv", "-o", "./year=2024.csv", code=2)

    assert (reply["predictions"], reply["kept"]) == (["是"], {"id": ["a7"]})
    scored = pq.read_table(tmp_path / "scored.parquet")
    assert (len(scored), scored["prediction"].to_pylist()) == (15, scored["类别"].to_pylist())
    assert (tmp_path / "year=2024.csv").read_bytes() == LOANS.read_bytes()


def test_a_reader_that_leaves_ends_the_command_quietly(start, loans, tmp_path):
    (tmp_path / "many.csv").write_text("有自己的房子,有工作\n" + "否,是\n" * 50_000, encoding="utf-8")

    with start("predict", loans, "many.csv") as process:
        assert process.stdout.readline().startswith(b'"prediction"')
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_explain_shows_the_textbooks_table_and_a_rows_reasons(run, loans):
    tree = run("explain", loans)[0]
    row = run("explain", loans, "有自己的房子=否", "有工作=否", "--fixed", "有自己的房子")[0]

    gains = re.findall(r"^  (\S+) +(0\.\d{4}) ", tree, re.MULTILINE)
    assert gains == [("有自己的房子", "0.4200"), ("信贷情况", "0.3630"), ("有工作", "0.3237"), ("年龄", "0.0830")]
    assert row.startswith("Row 0: 否  [P(否) = 100%")
    assert row.endswith("It would be:\n    是 with 有工作 = 是\n")
    assert len(json.loads(run("explain", loans, "--json")[0])["nodes"]) == 5


def test_users_text_does_not_steer_the_terminal(on_terminal, service):
    trick = "\x1b]0;title\x07[bold]"
    rows = [{"x": 1, f"y{trick}": f"a{trick}"}, {"x": 2, f"y{trick}": "b"}]
    tree = service.train(rows, target=f"y{trick}", algorithm="id3")["id"]

    for arguments in (["list", "--limit", "1"], ["predict", tree, "x=1"], ["explain", tree, "x=1"]):
        shown = on_terminal(*arguments)
        assert "\x1b" not in shown
        assert "[bold]" in shown


def test_export_picks_the_format_and_a_refusal_leaves_the_file(run, service, loans, tmp_path):
    run("export", loans, "-o", "loans.rules.txt")
    run("export", "no-such-tree", "-o", "loans.rules.txt", code=1)

    def export(format):
        return service.client.get(f"/trees/{loans}/export", params={"format": format}).text

    assert (tmp_path / "loans.rules.txt").read_text(encoding="utf-8") == export("rules")
    assert run("export", loans, "--format", "python")[0] == export("python")


def test_list_shows_trees_with_their_aliases(run, loans):
    assert re.search(rf"^{loans} +cli-loans +ready +id3 +类别 +3 ", run("list")[0], re.MULTILINE)
    assert {each["name"]: each["tree"] for each in json.loads(run("list", "aliases", "--json")[0])}[
        "cli-loans"
    ] == loans


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["train", "nowhere.csv", "-t", "y"], 1, "nowhere.csv: No such file"),
        (["train", LOANS, "-t", "类别", "--max-depth", "0"], 1, "--max-depth cannot take '0'"),
        (["train", LOANS, "-t", "类别", "--costs", "{oops"], 2, "not valid JSON"),
        (["predict", "cli-loans"], 1, "Standard input is empty"),
        (["predict", "cli-loans", "有工作=是"], 1, "set --allow-absent"),
        (["predict", "cli-loans", "a.csv", "b.csv"], 2, "Give one file"),
        (["explain", "cli-loans", "--desired", "是"], 2, "It is for rows"),
        (["export", "cli-loans", "-o", "loans.doc"], 2, "names no format"),
    ],
)
def test_a_failure_has_its_exit_code_a_message_and_no_output(run, loans, arguments, code, message):
    output, messages = run(*arguments, code=code)

    assert (output, "Traceback" in messages) == ("", False)
    assert message in messages


def test_an_alias_that_does_not_move_is_a_failure(run, loans):
    messages = run("train", LOANS, "-t", "年龄", "--algorithm", "id3", "--alias", "cli-loans", code=1)[1]

    assert "The alias 'cli-loans' did not move" in messages


def test_without_a_service_it_says_how_to_start_one(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        messages = run("list", "--url", f"127.0.0.1:{unused.getsockname()[1]}", code=3)[1]

    assert "Start one with `gainwood serve`" in messages


def test_the_commands_start_without_the_heavy_libraries(service, loans):
    command = [sys.executable, "-X", "importtime", GAINWOOD, "predict", loans, LOANS]
    done = subprocess.run(command, env=environment(url=service.url), capture_output=True, check=True)

    imported = set(re.findall(r"\| +(\w+)$", done.stderr.decode(), re.MULTILINE))
    assert "httpx" in imported
    assert not imported & {"numba", "numpy", "pyarrow", "fastapi", "sqlalchemy", "rich", "pygments"}


def test_evaluate_shows_the_scores_and_a_row_for_a_class_that_training_lacked(run, loans):
    table = "有自己的房子,有工作,类别\n是,否,是\n否,否,否\n否,否,待定\n否,是,否\n"

    output, messages = run("evaluate", loans, "-", given=table.encode())

    assert output.startswith("Accuracy: 50.0% on 4 rows, 25.0% for a single leaf\nAUC: ")
    assert ["待定", "1", "0", "0", "-", "0%"] in map(str.split, output.splitlines())
    assert "待定" in messages


def test_a_forest_is_trained_explained_and_read_member_by_member(run):
    forest = ["--algorithm", "forest", "--tree-count", "9", "--features-per-split", "4", "--alias", "cli-forest"]
    row = ["年龄=青年", "有工作=是", "有自己的房子=是", "信贷情况=好"]

    trained, _ = run("train", LOANS, "--target", "类别", *forest)

    assert "A forest of 9 trees" in trained
    assert "out of bag" in trained
    assert "Importance" in run("explain", "cli-forest")[0]
    assert "Contributions to P(是)" in run("explain", "cli-forest", *row)[0]
    assert "Node 0 (all rows)" in run("explain", "cli-forest", "--member", "8")[0]
    assert "CART tree" in run("export", "cli-forest", "--member", "8", "--format", "text")[0]
    assert "is a forest" in run("export", "cli-forest", "--format", "sql", code=1)[1]
