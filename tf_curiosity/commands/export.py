"""The `export` command: a run's agent as a SavedModel."""

from pathlib import Path

from tf_curiosity.commands.agents import AgentBuilder, restore_agent, settings_to_run
from tf_curiosity.config.commands import ExportSettings
from tf_curiosity.runs.files import check_new_folder
from tf_curiosity.runs.folder import RunFolder
from tf_curiosity.runs.progress import say
from tf_curiosity.serving.description import (
    describe,
)


def export(path: Path, options: ExportSettings, builder: AgentBuilder = None) -> Path:
    run, output = RunFolder(path.expanduser()), Path(options.output).expanduser()
    settings = settings_to_run(run)
    check_new_folder("--output", output)
    snapshot, environment = run.snapshot(options.chosen_step), settings.environment()
    spaces = environment.spaces()
    agent = restore_agent(run, settings, spaces, snapshot, builder)
    from tf_curiosity.serving import saved_model

    description = describe(
        run.algorithm(), snapshot["env_steps"], environment.for_play(), agent.num_agents
    )
    saved_model.save(agent, spaces, description, output)
    say(f"Exported the agent of step {snapshot['env_steps']:,} to {output}")
    if agent.bonus is not None and not agent.reward_endpoint():
        why = "needs a memory of earlier steps" if agent.bonus.has_memory else "is not its `call`"
        say(f"It has no signature intrinsic_reward, as the run's bonus {why}.")
    return output
