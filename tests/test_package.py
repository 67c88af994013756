import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from lstmcli.cli.main import cli
from tests.helpers import ENV, ROOT


def test_a_wheel_runs_outside_the_checkout(tmp_path):
    clutter = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=clutter)
    build = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)  # an sdist, and the wheel from that
    shutil.rmtree(source)

    # The new environment borrows our dependencies, but not our editable lstmcli.
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    [site], [wheel] = tmp_path.glob("venv/lib/*/site-packages"), tmp_path.glob("*.whl")
    install = ["--python", python, "install", "--no-deps", "--no-index", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=ENV, text=True).strip()

    command = python.with_name("lstmcli")
    assert output(python, "-c", "import lstmcli; print(lstmcli.__file__)").startswith(str(site))
    assert "lstmcli predict samples/7-ruled.jpg" in output(command, "samples")
    assert output(command, "predict", "samples/7-ruled.jpg", "-f", "digit") == "7"
    assert output(command, "read", "samples/numbers/date.jpg", "-f", "text") == "14/03/26"
    output(command, "table", "samples/tables/marks.jpg", "-o", "marks.xlsx")
    assert (tmp_path / "marks.xlsx").stat().st_size > 1000
    assert (site / "lstmcli" / "py.typed").exists()
    output(command, "export", "--to", "c", "-m", "article", "-o", "c")
    assert (tmp_path / "c" / "lstm.c").exists()


@pytest.mark.parametrize("name", cli.commands)
def test_every_command_has_examples_and_every_option_is_documented(name):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    docs = "".join(page.read_text(encoding="utf-8") for page in pages)
    command = cli.commands[name]
    assert f"lstmcli {name}" in command.help.partition("Examples:")[2]
    for option in command.params:
        if option.param_type_name == "option":
            assert any(re.search(f"[ `]{flag}\\b", docs) for flag in option.opts), option.opts


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_in_the_docs_lead_to_a_file_and_its_heading():
    for page in ROOT / "README.md", ROOT / "weights/README.md", *ROOT.glob("docs/*.md"):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {path}#{anchor}"


def test_every_link_in_the_docs_is_closed():
    for page in ROOT / "README.md", ROOT / "weights/README.md", *ROOT.glob("docs/*.md"):
        assert not re.findall(r"\]\([^)\s]*\s", page.read_text(encoding="utf-8")), page.name
