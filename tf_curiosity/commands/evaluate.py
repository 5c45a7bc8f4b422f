"""The `evaluate` command: episodes played by the agent of a run folder or an export."""

from pathlib import Path

from tf_curiosity.commands.agents import restore_agent, settings_to_run
from tf_curiosity.config.commands import EvaluateSettings
from tf_curiosity.errors import UserError
from tf_curiosity.process.machine import start_tensorflow
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.serving.description import (
    environment_for_play,
    is_export,
    read_description,
    task_spaces,
)
from tf_curiosity.serving.evaluation import Evaluation
from tf_curiosity.serving.video import check_video


def evaluate(path: Path, options: EvaluateSettings) -> Evaluation:
    path = path.expanduser()
    if options.video is not None:
        check_video(options.video)
    if is_export(path):
        return _evaluate_export(path, options)
    if RunFolder(path).exists():
        return _evaluate_run(RunFolder(path), options)
    raise UserError(
        f"{path} is neither a run folder nor an export; give the --logdir of `train` or the "
        "--output of `export`."
    )


def _evaluate_export(path: Path, options: EvaluateSettings) -> Evaluation:
    if options.step is not None:
        raise UserError(f"--step needs a run folder, but {path} is an export; leave it out.")
    environment, num_agents = read_description(path, options)
    start_tensorflow()
    from tf_curiosity.serving import play, saved_model

    model = saved_model.load(path)
    return play.play(model.signatures, environment, options, num_agents)


def _evaluate_run(run: RunFolder, options: EvaluateSettings) -> Evaluation:
    settings = settings_to_run(run)
    trained_in = settings.environment()
    spaces = trained_in.spaces()
    environment = environment_for_play(trained_in, task_spaces(spaces), options)
    agent = restore_agent(run, settings, spaces, run.snapshot(options.step))
    from tf_curiosity.serving import play
    from tf_curiosity.serving.signatures import build_signatures

    signatures = build_signatures(agent, spaces.action_map)
    return play.play(signatures, environment, options, agent.num_agents)
