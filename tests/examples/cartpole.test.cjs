const { figures, runExample } = require('../support/examples.cjs');

test.each(['0', '1', '2'])('the agent learns to balance the pole from seed %s', (seed) => {
  const { status, stdout, stderr } = runExample('cartpole', seed);
  expect([status, stderr]).toEqual([0, '']);
  expect(figures(stdout, /: ([\d.]+) steps/g)[0]).toBeLessThan(250);
  expect(figures(stdout, /Balanced for ([\d.]+) of 500/g)[0]).toBeGreaterThanOrEqual(475);
});

test('a seed repeats', () => {
  const { stdout } = runExample('cartpole', '3');
  expect(stdout).toContain('Balanced');
  expect(runExample('cartpole', '3').stdout).toBe(stdout);
});
