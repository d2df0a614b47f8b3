// Learns to balance a pole by policy gradient (REINFORCE). Usage: node main.mjs [seed]

import * as fl from 'fourlane';
import * as nn from 'fourlane/nn';
import { Adam, linearDecay } from 'fourlane/optim';

import { advance, isBalanced } from './cartpole.mjs';

const [ROUNDS, GAMES_PER_ROUND, TEST_GAMES] = [100, 16, 100];
const MAX_STEPS = 500;
const DISCOUNT = 0.99;

await fl.init();
fl.seed(Number(process.argv[2] ?? 0));
const policy = new nn.Sequential(new nn.Linear(4, 32), nn.tanh, new nn.Linear(32, 2));
const optimizer = new Adam(policy.parameters(), { learningRate: linearDecay(0.02, ROUNDS) });

/**
 * Plays games side by side. `alive` is 1 until a game is lost; all are `[steps, games, ...]`.
 * @param {number} games
 */
function play(games) {
  let now = /** @type {number[][]} */ (fl.rand([games, 4], { low: -0.05, high: 0.05 }).toArray());
  const [states, actions, alive] = /** @type {[number[][][], number[][], boolean[][]]} */ ([
    [],
    [],
    [],
  ]);
  while (states.length < MAX_STEPS && now.some(isBalanced)) {
    const chosen = fl.scope(() =>
      Array.from(policy.forward(fl.tensor(now)).categorical().data(), Number),
    );
    states.push(now);
    actions.push(chosen);
    alive.push(now.map(isBalanced));
    now = now.map((state, game) => (isBalanced(state) ? advance(state, chosen[game]) : state));
  }
  return {
    states: fl.tensor(states),
    actions: fl.tensor(actions, { dtype: 'int32' }),
    alive: fl.tensor(alive).cast('float32'),
  };
}

/** @param {fl.Tensor} alive */
function meanSteps(alive) {
  return Number(alive.sum(0).mean().item()).toFixed(1);
}

for (let round = 1; round <= ROUNDS; round++) {
  fl.scope(() => {
    const { states, actions, alive } = play(GAMES_PER_ROUND);
    // Each step alive earns 1. An action is good if more followed it than in the other games.
    const returns = alive.flip(0).linearScan(DISCOUNT).flip(0);
    const advantages = returns.sub(returns.mean(1, { keepdims: true }));
    optimizer.minimize(() => {
      const surprise = nn.crossEntropy(policy.forward(states), actions, { reduction: 'none' });
      return surprise.mul(advantages).mul(alive).mean();
    });
    if (round % 10 === 0) console.log(`Round ${round} of ${ROUNDS}: ${meanSteps(alive)} steps`);
  });
}
const steps = fl.scope(() => meanSteps(play(TEST_GAMES).alive));
console.log(
  `Balanced for ${steps} of ${MAX_STEPS} steps, on average over ${TEST_GAMES} new games.`,
);
