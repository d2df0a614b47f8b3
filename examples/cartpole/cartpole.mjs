// A pole hinged on a cart: the classic control problem of Barto, Sutton and Anderson (1983).

const [GRAVITY, FORCE, SECONDS_PER_STEP] = [9.8, 10, 0.02];
const [TOTAL_MASS, POLE_MASS, HALF_LENGTH] = [1.1, 0.1, 0.5];
const [MAX_POSITION, MAX_ANGLE] = [2.4, (12 * Math.PI) / 180];

/** @typedef {number[]} State The cart's position and speed, then the pole's angle and spin. */

/**
 * @param {State} state
 * @param {number} action 0 pushes the cart to the left, and 1 to the right.
 * @returns {State}
 */
export function advance([position, speed, angle, spin], action) {
  const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
  const push = ((action ? FORCE : -FORCE) + POLE_MASS * HALF_LENGTH * spin ** 2 * sin) / TOTAL_MASS;
  const spinRate =
    (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - (POLE_MASS * cos ** 2) / TOTAL_MASS));
  const acceleration = push - (POLE_MASS * HALF_LENGTH * spinRate * cos) / TOTAL_MASS;
  return [
    position + SECONDS_PER_STEP * speed,
    speed + SECONDS_PER_STEP * acceleration,
    angle + SECONDS_PER_STEP * spin,
    spin + SECONDS_PER_STEP * spinRate,
  ];
}

/** @param {State} state */
export function isBalanced([position, , angle]) {
  return Math.abs(position) <= MAX_POSITION && Math.abs(angle) <= MAX_ANGLE;
}
