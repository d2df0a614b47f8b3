// The package, started for the calling test file. FOURLANE_TEST_THREADS picks another build.

const fl = require('fourlane');

beforeAll(() => fl.init({ threads: Number(process.env.FOURLANE_TEST_THREADS ?? 2) }));
afterAll(() => fl.shutdown());

module.exports = fl;
