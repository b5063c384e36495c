"""Our PPO: its rewards, its advantages, its minibatches and the networks that it starts from."""

import numpy as np
import pytest
import torch

from learners import learner
from maumau_agents import make_agent
from maumau_agents.players.networks.encoding import NUM_CHOICES
from maumau_agents.players.networks.policy import PolicyPlayer
from maumau_agents.players.player import CHOICE, routine_actions
from maumau_agents.training.ppo.env import PROBABILITY_FACTOR, STALL_PAY, win_probability
from maumau_agents.training.ppo.learner import Rollout
from maumau_agents.training.ppo.maskable import MaskablePPOLearner
from maumau_agents.training.ppo.perceptron import TorchPerceptron
from maumau_env import OBSERVATION_FIELDS, SPARE_INDICES, Batch, Rules

EMPTY = Rollout(*[None] * len(Rollout._fields))


def greedy_steps(env, steps):
    """The scores before each step, its rewards, and where an episode ended."""
    batch, greedy = env.batch, make_agent("greedy", env.batch.rules, 0)
    for _ in range(steps):
        assert (routine_actions(batch.action_masks) == CHOICE).all()
        yield batch.scores, *env.step(greedy.act(batch.observations, batch.action_masks))


# Rewards


@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_seat_gets_its_own_reward(players):
    env, rounds = learner(rules=Rules(players, target_score=10_000), games=50).env, 0
    for before, rewards, ended in greedy_steps(env, 60):
        assert np.array_equal(ended, (env.batch.scores != before).any(axis=1))
        assert np.array_equal(rewards > 0, env.batch.scores > before)
        rounds += ended.sum()
    assert rounds > 50


@pytest.mark.parametrize("reward", ["outlook", "points", "win"])
def test_a_round_without_a_winner_pays_nothing_and_ends_an_episode_of_one_round(reward):
    env, episodes = learner(rules=Rules(max_round_turns=2, max_redeals=100), reward=reward).env, 0
    for _, rewards, ended in greedy_steps(env, 20):
        assert not rewards.any()
        episodes += ended.sum()
    assert env.batch.observations[:, SPARE_INDICES["redeals"]].all()
    assert episodes == 0 if reward == "win" else episodes > 5 * len(env.batch)


def test_every_seat_pays_the_cost_of_a_redeal_and_of_no_other_round():
    rules = Rules(max_round_turns=12, max_redeals=100, target_score=10_000)
    env, paid = learner(rules=rules, redeal_cost=2, games=50).env, []
    for before, rewards, ended in greedy_steps(env, 40):
        redealt = ended & (env.batch.scores == before).all(axis=1)
        assert np.allclose(rewards.sum(axis=1), -4 * redealt, atol=1e-5)
        paid += redealt[ended].tolist()
    assert 0.1 < np.mean(paid) < 0.9


def test_such_a_round_pays_maskable_ppo_nothing_and_its_match_goes_on():
    rules = Rules(max_round_turns=2, max_redeals=100)
    with torch.random.fork_rng([]):
        sb3 = learner(MaskablePPOLearner, learner="maskable_ppo", opponent="greedy", rules=rules)
        sb3.update(0)
    steps = sb3.model.rollout_buffer
    assert steps.observations[:, -1].any()  # The count of redeals.
    assert not steps.rewards.any()
    assert not steps.episode_starts[1:].any()


def test_a_staller_is_paid_for_each_choice_until_the_round_ends():
    env = learner(reward="stall", opponent="greedy", rules=Rules(target_score=10_000)).env
    for before, rewards, ended in greedy_steps(env, 30):
        assert (rewards == np.float32(STALL_PAY)).all()
        assert np.array_equal(ended, (env.batch.scores != before).any(axis=1))


def test_the_win_probability_favours_the_leader():
    chances = win_probability(Rules(), np.array([[0, 0], [100, 20], [149, 20], [20, 151]]))
    assert chances.sum(axis=1) == pytest.approx(1)
    assert 0.5 == chances[0, 0] < chances[1, 0] < chances[2, 0] < 1
    assert chances[3].tolist() == [0, 1]


def test_a_match_of_one_round_pays_its_result():
    steps = greedy_steps(learner(rules=Rules(target_score=1)).env, 30)
    paid = {reward for _, rewards, ended in steps for reward in rewards[ended].ravel().tolist()}
    assert paid == {PROBABILITY_FACTOR / 2, -PROBABILITY_FACTOR / 2}


def test_the_rewards_of_a_match_add_up_to_its_result():
    env = learner(reward="win", games=200, rules=Rules(target_score=60)).env
    sums, results, rounds = np.zeros((200, 2)), [], 0
    for _, rewards, ended in greedy_steps(env, 100):
        sums += rewards
        results += sums[ended].ravel().tolist()
        sums[ended], rounds = 0, rounds + rewards.any(axis=1).sum()
    assert rounds > len(results) > 200
    assert np.abs(results) == pytest.approx(PROBABILITY_FACTOR / 2, abs=1e-4)


def test_an_opponent_plays_all_seats_but_the_learners():
    env, movers = learner(opponent="greedy", rules=Rules(3, target_score=10_000)).env, set()
    for _ in range(30):
        movers |= set(enumerate(env.batch.current_players.tolist()))
        env.step(env.batch.random_actions())
    assert sorted(row for row, _ in movers) == list(range(len(env.batch)))
    assert {seat for _, seat in movers} == {0, 1, 2}


# The update


def test_advantages_follow_each_seat_through_a_round():
    # Three seats move in turn, then the round pays them; the step after it is another round's.
    rollout = EMPTY._replace(
        values=torch.tensor([[1.0, 2, 3], [20, 30, 10], [300, 100, 200], [9, 9, 9]])[:, None],
        movers=torch.tensor([[0], [1], [2], [0]]),
        rewards=torch.tensor([[0.0, 0, 0], [0, 0, 0], [1000, 2000, 3000]])[:, None],
        dones=torch.tensor([[False], [False], [True]]),
        on_policy=torch.ones(3, 1, dtype=bool),
    )

    def returns(gamma, gae_lambda):
        return learner(haste=1 - gamma, gae_lambda=gae_lambda).estimate(rollout)[0][:, 0].tolist()

    assert returns(1, 1) == [[1000, 2000, 3000], [2000, 3000, 1000], [3000, 1000, 2000]]
    assert returns(1, 0) == [[10, 20, 30], [200, 300, 100], [3000, 1000, 2000]]
    assert returns(0.5, 1) == [[250, 500, 750], [1000, 1500, 500], [3000, 1000, 2000]]


@pytest.mark.slow
def test_exploring_starts_show_long_hands_and_their_moves_are_not_learned_from():
    def rolled_out(share):
        ppo = learner(start_from="champion-v1", games=64, horizon=120)
        ppo.env.starts.share = share
        rollout = ppo.collect_rollout()
        hands = ppo.env.batch.observations[:, OBSERVATION_FIELDS["hand"]]
        return rollout, (hands.sum(axis=1) > 11).mean()

    (plain, few), (opened, many) = rolled_out(0), rolled_out(1)
    assert few < 0.05 < 0.15 < many
    assert plain.on_policy.all()
    assert 0.1 < opened.on_policy.float().mean() < 0.9
    assert not learner().estimate(opened)[1][~opened.on_policy].any()


@pytest.mark.parametrize("share", [1, 0.25])
def test_drawing_steps_by_priority_leaves_the_mean_as_it_is(share):
    rows, generator = 40_000, torch.Generator().manual_seed(0)
    numbers, on_policy = torch.arange(rows).view(1, rows, 1), torch.arange(rows) % 4 > 0
    advantages = torch.randn(1, rows, 1, generator=generator)
    log_probs = torch.rand(1, rows, 1, generator=generator).log()
    rollout = EMPTY._replace(inputs=numbers, features=numbers, actions=numbers, log_probs=log_probs)
    rollout = rollout._replace(on_policy=on_policy[None], leads=torch.empty(1, rows, 0))
    rollout = rollout._replace(opponents=torch.zeros(2, rows))
    ppo = learner(minibatch=rows, learn_share=share)
    (drawn,) = ppo.minibatches(rollout, advantages, advantages)
    assert len(drawn.inputs) == len(drawn.features) == rows * share
    assert on_policy[drawn.inputs].all()
    assert on_policy[drawn.features].all()
    sizes = drawn.advantages.abs()
    assert abs((sizes * drawn.weights).mean() - advantages.abs().mean()) < 0.02
    assert (sizes.mean() > 1) == (share < 1)


@pytest.mark.slow
def test_the_critic_values_self_play_though_the_learner_beats_its_pool():
    how = {"opponent": ["self", "random"], "pool_share": 0.7, "rules": Rules(target_score=1)}
    ppo = learner(start_from="champion-v1", games=512, minibatch=256, entropy=0, **how)
    for _ in range(12):
        ppo.update(0.5)
    batch = Batch(how["rules"], 2000, seed=0)
    features = torch.from_numpy(ppo.model.encoding(batch.states(), batch.action_masks)[0])
    own, weak = (ppo.model.value(features, torch.full([2000], i))[:, 0].mean() for i in (-1, 0))
    stored = ppo.agent_file().perceptrons["critic"](features.numpy())[:, 0].mean()
    assert own.item() == pytest.approx(stored, abs=0.05)
    assert own < 0.4 * weak and weak > 1.5


@pytest.mark.slow
def test_the_magnet_holds_the_policy_back():
    def moved(magnet):
        ppo = learner(magnet=magnet, games=256, learning_rate=0.01, entropy=0, final_entropy=0)
        return [ppo.update(0.1)[1]["entropy"] for _ in range(12)][-1]

    assert moved(0) < moved(10) - 0.02


def test_the_running_sum_that_draws_an_action_is_taken_on_the_cpu(monkeypatch):
    class OnGpu(torch.Tensor):
        """Sums in parallel, so that its running sum need not stay level at a zero."""

        def cumsum(self, dim):
            return super().cumsum(dim) + 0.01 * torch.arange(NUM_CHOICES)

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    ppo = learner()
    logits = ppo.model.actor.logits
    monkeypatch.setattr(ppo.model.actor, "logits", lambda rows: logits(rows).as_subclass(OnGpu))
    rollout = ppo.collect_rollout()
    assert rollout.inputs.gather(2, rollout.actions).all()


def test_a_sparse_pass_has_the_outputs_and_the_gradients_of_torch(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    agent, batch = make_agent("champion-v1", Rules(3)).agent, long_rounds(Rules(3))
    network = TorchPerceptron(agent.networks["policy"])
    inputs = torch.from_numpy(agent.encoding(batch.observations, batch.action_masks)[0])
    ours, theirs = network(inputs), torch.nn.Sequential(*network)(inputs)
    assert "Sparse" in ours.grad_fn.name()
    assert torch.allclose(ours, theirs, atol=1e-3)
    losses = (outputs.softmax(1).square().sum() for outputs in (ours, theirs))
    gradients = (torch.autograd.grad(loss, list(network.parameters())) for loss in losses)
    for one, other in zip(*gradients, strict=True):
        assert (one - other).norm() < 1e-3 * other.norm()


# The look ahead


@pytest.mark.parametrize("opponent", ["self", "expert"])
@pytest.mark.parametrize("reward", ["outlook", "win"])
def test_a_look_ahead_finds_what_the_real_match_then_pays(opponent, reward):
    how = {"opponent": opponent, "reward": reward, "rules": Rules(3, target_score=60)}
    ppo = learner(start_from="champion-v1", games=200, lookahead=6, haste=0.1, **how)
    for _ in greedy_steps(ppo.env, 40):
        pass
    batch, rows, agent = ppo.env.batch, np.arange(200), ppo.agent_file()
    player, actions, seats = (
        PolicyPlayer(agent, batch.rules, 0),
        batch.random_actions(),
        batch.current_players,
    )
    with torch.no_grad():
        foreseen = ppo.trials.play_out(rows, actions.copy())
    paid, weight, own_choices = np.zeros(200), np.ones(200), np.zeros(200)
    for _ in range(36):
        rewards, done = ppo.env.step(actions)
        paid, weight = paid + weight * rewards[rows, seats], weight * 0.9 * ~done
        own_choices += batch.current_players == seats
        values = agent.perceptrons["critic"](agent.encoding(batch.states(), batch.action_masks)[0])
        judged = own_choices == 6  # Never at another seat's choice.
        paid, weight = paid + judged * weight * values[:, 0], weight * ~judged
        actions = player.act(batch.observations, batch.action_masks)
    assert not weight.any()
    assert np.isclose(foreseen, paid, atol=0.02).mean() > 0.95  # bfloat16 may change a move.


def test_a_look_ahead_teaches_every_likely_move_in_place_of_the_one_that_was_drawn():
    ppo = learner(lookahead=2, games=64, learn_share=1, minibatch=4096)
    rollout = ppo.collect_rollout()
    tried = ~rollout.leads.isnan()
    assert rollout.inputs.gather(2, rollout.actions[..., 1:])[tried].all()
    assert set(tried.sum(2).unique().tolist()) == {2, 3}  # A fresh policy is always in doubt.
    assert rollout.leads.nansum(2).abs().max() < 1e-5 < rollout.leads[tried].abs().mean()
    (batch,) = ppo.minibatches(rollout, *ppo.estimate(rollout)[::-1])
    among = (batch.actions[:, 1:] == batch.actions[:, :1]).any(1)
    assert 0.5 < among.float().mean() < 1
    assert torch.equal(batch.advantages[:, 0] == 0, among)


def test_a_look_ahead_refuses_an_opponent_with_a_memory():
    class Remembering:
        def initial_state(self, rows):
            return np.zeros(rows)

        def act(self, observations, action_masks, state):
            return action_masks.argmax(axis=1), state

    with pytest.raises(ValueError, match="memory"):
        learner(opponent=Remembering(), lookahead=1)


# Starts


def long_rounds(rules):
    batch = Batch(rules, 300, 0)
    for _ in range(150):
        batch.step(batch.random_actions())
    assert batch.observations[:, SPARE_INDICES["endgame"]].any()
    return batch


@pytest.mark.parametrize("players", [2, 3])
def test_a_start_gains_the_inputs_that_it_lacks_and_makes_the_same_moves(players):
    rules = Rules(players)
    agent = learner(start_from="hoarder", rules=rules).agent_file()
    batch, hoarder = long_rounds(rules), make_agent("hoarder", rules)
    assert agent.fields == (*hoarder.agent.fields, "run_outs", "endgame", "redeals")
    assert not agent.networks["policy"][0][0][:, -3:].any()
    position = batch.observations, batch.action_masks
    assert np.array_equal(PolicyPlayer(agent, rules, 0).act(*position), hoarder.act(*position))


def test_a_start_loses_an_ignored_input_in_all_its_networks_and_learns_the_new_ones():
    ppo = learner(start_from="champion-v1", ignore_fields="turn", belief_width=128, rules="timed")
    new, old, batch = ppo.agent_file(), make_agent("champion-v1").agent, long_rounds(Rules())
    assert set(old.fields) - set(new.fields) == {"turn"} and set(new.fields) < set(old.fields)
    states, masks = batch.states(), batch.action_masks
    features = new.encoding(states, masks)[0]
    states[:, OBSERVATION_FIELDS["turn"]] = 0
    for name, perceptron in old.perceptrons.items():
        expected = perceptron(old.encoding(states, masks)[0])
        assert np.allclose(new.perceptrons[name](features), expected, atol=1e-3), name
    ppo = learner(start_from="champion-v1", horizon=40)
    ppo.update(0.5)
    assert ppo.agent_file().networks["policy"][0][0][:, -3].any()
