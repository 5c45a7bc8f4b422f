"""For MkDocs: adds the repository's other pages, the reference from the code, and the equations."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File

import tf_curiosity
from tf_curiosity import baselines, garage
from tf_curiosity.algorithms import ALGORITHMS
from tf_curiosity.bin.main import COMMANDS
from tf_curiosity.config.settings import as_text, describe_range, fields_by_flag

ROOT = Path(__file__).parents[1]
BESIDE_DOCS = "BUILD_NOTES.md", "CHANGELOG.md", "LICENSE", "tests/parity/README.md", "examples/*.py"
# A class's other members are free to change.
PUBLIC_MEMBERS = {
    "Bonus": "call start_episode episodic_reward start_life lifelong_rewards training_loss observe "
    "prepare draw diagnostics",
    "BonusTrainer": "observe rewards scale update fit save restore",
    "Comparison": "markdown csv latex as_dict",
    "Evaluation": "mean_return std_return",
    "Policy": "__call__ reset state",
    "PolicyWithValue": "step value evaluate distribution get_weights set_from_flat "
    "compute_gradients score_matrix update_observation_statistics",
    "Run": "progress episodes",
    "Trainer": "setup train resume export",
}
ONLY_RETURNED = "Comparison", "Evaluation", "Policy", "PolicyWithValue"


def on_files(files, config):
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    for path in (path for pattern in BESIDE_DOCS for path in ROOT.glob(pattern)):
        files.append(File.generated(config, str(path.relative_to(ROOT)), abs_src_path=str(path)))


def on_page_markdown(markdown, page, **_):
    markdown = markdown.replace("](../README.md", "](index.md")
    markdown = re.sub(r"\]\((docs|\.\.)/", "](", markdown)  # The site has one folder.
    markdown = re.sub(r"```math\n(.*?)```", equation, markdown, flags=re.DOTALL)
    generate = {"flags.md": flags, "presets.md": presets, "api.md": python_names}
    return "\n".join([markdown, *generate.get(page.file.src_uri, tuple)()])


def equation(match: re.Match[str]) -> str:
    """Browsers draw MathML themselves, so the site loads no script from elsewhere."""
    return f"<p>{convert(match[1], display='block')}</p>"


def flags() -> Iterator[str]:
    for name, command in COMMANDS.items():
        yield f"## {name}\n\n```text\ntf-curiosity {name} {command.usage}\n```\n"
        if command.settings_class:
            yield from flag_table(command.settings_class)
            continue
        for algorithm, each in ALGORITHMS.items():
            yield f"### train {algorithm}\n\n[{each.summary}]({algorithm}.md)\n"
            yield from flag_table(each.settings_class)


def flag_table(settings_class) -> Iterator[str]:
    yield "| Flag | Default | Meaning |\n| --- | --- | --- |"
    for name, field in fields_by_flag(settings_class):
        aliases = [alias for alias, flag in settings_class.aliases.items() if flag == name]
        names = ", ".join(f"`--{each}`" for each in (name, *aliases))
        default = "" if field.default in (None, "", ()) else f"`{as_text(field.default)}`"
        allowed = " or ".join(field.metadata["choices"]) or describe_range(field)
        meaning = field.metadata["description"] + (f" Takes {allowed}." if allowed else "")
        yield f"| {names} | {default} | {as_markdown(meaning)} |"
    yield ""


def as_markdown(text: str) -> str:
    return re.sub(r"([*_|\[\]])", r"\\\1", html.escape(text, quote=False))


def presets() -> Iterator[str]:
    for path in sorted(ROOT.glob("configs/*.cfg")):
        yield f"## {path.stem}\n\n```ini\n{path.read_text(encoding='utf-8')}```\n"


def python_names() -> Iterator[str]:
    for package in tf_curiosity, garage, baselines:
        yield f"## {package.__name__}\n"
        for name in package.__all__:
            if getattr(getattr(package, name), "__module__", "").startswith("tf_curiosity"):
                options = {
                    "members": PUBLIC_MEMBERS.get(name, "").split(),
                    "merge_init_into_class": name not in ONLY_RETURNED,
                }
                yield f"::: {package.__name__}.{name}\n    options: {options}\n"
