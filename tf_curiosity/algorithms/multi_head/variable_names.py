"""The names that the original's checkpoints give to the agents' weights."""

import keras

from tf_curiosity.algorithms.multi_head.agent import Team
from tf_curiosity.algorithms.multi_head.bonuses import PairedBonus
from tf_curiosity.algorithms.multi_head.policy import HeadedPolicy
from tf_curiosity.algorithms.rnd.variable_names import in_scope

_HEAD_LAYERS = {
    "hact": "policy/hact",
    "pd": "policy/pd",
    "hval_int": "Vint/hval",
    "vf_int": "Vint/vf",
    "hval_ext": "Vext/hval",
    "vf_ext": "Vext/vf",
}


def original_variables(team: Team, one_pair: bool) -> dict[str, keras.Variable]:
    """`one_pair` is for a CNN without `indep_rnd`, whose pair has the number 1."""
    variables = in_scope("ppo/div/int", team.bonus.auxiliary)
    for index, agent in enumerate(team.policy.agents):
        scope = f"agent_{index}"
        if not isinstance(agent, HeadedPolicy):
            variables |= in_scope(f"ppo/pol/{scope}", agent)
            continue
        for name, variable in in_scope("ppo/pol", agent).items():
            *_, layer, kind = name.split("/")
            if layer in _HEAD_LAYERS:
                name = f"ppo/pol/{scope}/{scope}_{_HEAD_LAYERS[layer]}/{kind}"
            variables[name] = variable

    if not isinstance(team.bonus.main, PairedBonus):
        return variables | in_scope("ppo", team.bonus.main)
    for number, pair in enumerate(team.bonus.main.pairs, start=int(one_pair)):
        variables |= in_scope(f"ppo/target_net_{number}", pair.target)
        variables |= in_scope(f"ppo/pred_net_{number}", pair.predictor)
    return variables
