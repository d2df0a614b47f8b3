/** The learning rate after so many steps. */
export type Schedule = (step: number) => number;

function progress(step: number, steps: number): number {
  return step >= steps ? 1 : step / steps;
}

/** Rises in a line to where `then` begins, over `steps` steps, and follows it from there. */
export function warmUp(steps: number, then: number | Schedule): Schedule {
  const after = typeof then === 'number' ? () => then : then;
  return (step) => (step < steps ? (after(0) * (step + 1)) / steps : after(step - steps));
}

/** Falls from `start` to `end` along half a cosine, and stays there. */
export function cosineDecay(start: number, steps: number, end = 0): Schedule {
  return (step) => end + ((start - end) * (1 + Math.cos(Math.PI * progress(step, steps)))) / 2;
}

/** Falls from `start` to `end` in a line, and stays there. */
export function linearDecay(start: number, steps: number, end = 0): Schedule {
  return (step) => end + (start - end) * (1 - progress(step, steps));
}

/** Is multiplied by `factor` after every `steps` steps. */
export function stepDecay(start: number, steps: number, factor = 0.1): Schedule {
  return (step) => start * factor ** Math.floor(step / steps);
}

/** Is multiplied by `factor` at each step. */
export function exponentialDecay(start: number, factor: number): Schedule {
  return stepDecay(start, 1, factor);
}
