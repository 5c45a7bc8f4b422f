"""Replays of action balance's cases: the Atari agent and the grid world."""

import dataclasses

from tests.parity import forks
from tests.parity.scripted import watch
from tf_curiosity.algorithms.action_balance import assembly
from tf_curiosity.algorithms.action_balance.grid_settings import GridSettings
from tf_curiosity.algorithms.action_balance.grid_world import SIDE, Run
from tf_curiosity.algorithms.action_balance.settings import ActionBalanceSettings
from tf_curiosity.algorithms.action_balance.variable_names import original_variables
from tf_curiosity.algorithms.rnd import parts
from tf_curiosity.networks.tensors import by_step, merge_axes


def agent_of(case):
    settings = forks.settings_of(case, ActionBalanceSettings)
    agent = assembly.build_agent(settings, forks.spaces_of(case))
    case.assign(original_variables(agent))
    forks.set_statistics(case, agent.bonus.main.normaliser)
    return settings, agent


def masks(case):
    return [case[name] for name in ("mask_u", "mask_ab_u") if name in case]


def action_balance_loss(case):
    settings, agent = agent_of(case)
    batch = forks.one_minibatch(case, agent, masks(case))
    acting = batch.observations[:, :-1], batch.news[:, :-1], batch.initial_state, {}
    batch = batch._replace(records=agent.policy(*acting).records)
    raw = getattr(agent.policy, "raw", agent.policy).on_rollout(batch).distribution
    outputs = {"out/logits_raw": raw.logits_parameter()}
    if settings.action_balance_coef is not None:
        rows = map(merge_axes, (batch.observations[:, :-1], batch.records.targets))
        outputs["out/error_ab"] = by_step(agent.bonus.auxiliary.errors(*rows), batch.steps)
        outputs["out/bonus"] = batch.records.bonus
    learner = parts.build_learner(settings, agent)
    losses = forks.backward(case, learner, original_variables(agent), batch, "out/loss/")
    return outputs | forks.forward(agent, batch) | losses


def action_balance_update(case):
    settings, agent = agent_of(case)
    rng = forks.scripted_generator(case, case["actions"], [], *masks(case))
    loop = assembly.build_loop(settings, agent, forks.scripted_envs(case), rng)

    def after_iteration():
        variance = loop.learner.advantages.scaler.moments.var
        return forks.read_statistics(agent.bonus.main.normaliser) | {"reward_var": variance}

    count = case.settings["n_rollouts"]
    training = forks.Training(loop, original_variables(agent), count, after_iteration)
    outputs = {f"out/log/{name}": [row[name] for row in training.rows] for name in training.rows[0]}
    if settings.action_balance_coef is not None:
        outputs["out/bonus"] = training.of_rollouts(lambda rollout: rollout.records.bonus)
    return outputs | training.stacked()


def action_balance_grid(case):
    names = {field.name for field in dataclasses.fields(GridSettings)}
    settings = GridSettings(**{k: value for k, value in case.settings.items() if k in names})
    goal, draws = case.settings["end_point"], iter(case["draws"].tolist())
    moves, lengths = [], []
    for _ in range(settings.run_times):
        run = Run(settings, goal and tuple(goal), draws.__next__)
        watch(run, "step", lambda move, cell: moves.append(move))
        run.play()
        lengths.append(run.steps)
    assert not list(draws)

    def board(read):
        return [[read((x, y)) for y in range(SIDE)] for x in range(SIDE)]

    return {
        "out/actions": [move.action for move in moves],
        "out/positions": [move.end for move in moves],
        "out/run_steps": lengths,
        "out/seen_rate": run.seen_rates,
        "out/counts": board(lambda cell: run.table[cell].counts),
        "out/policy": board(run.policy),
        "out/values": board(lambda cell: run.table[cell].value),
        "out/advantages": board(lambda cell: run.table[cell].advantages),
    }


REPLAYS = {
    "action_balance_grid": action_balance_grid,
    "action_balance_loss": action_balance_loss,
    "action_balance_update": action_balance_update,
}
