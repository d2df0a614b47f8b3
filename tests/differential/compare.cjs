// Usage: node compare.cjs programs|graphs COUNT FIRST_SEED
// run.mjs starts this, on a Node that has relaxed SIMD.

const { range } = require('./dice.cjs');
const { compareGraphs } = require('./graphs/compare.cjs');
const { comparePrograms } = require('./programs/compare.cjs');

const BATCH = 250;

async function main(kind, count, firstSeed) {
  const compare = { programs: comparePrograms, graphs: compareGraphs }[kind];
  const tally = new Map();
  const counts = { add: (what) => tally.set(what, (tally.get(what) ?? 0) + 1) };
  let failures = 0;
  for (let done = 0; done < count; done += BATCH) {
    const seeds = range(Math.min(BATCH, count - done)).map((i) => firstSeed + done + i);
    for (const [index, problem] of (await compare(seeds, counts)).entries()) {
      if (problem === undefined) continue;
      failures++;
      console.error(`Seed ${seeds[index]} fails ${problem}`);
      console.error(`Repeat it with: npm run test:differential -- ${kind} 1 ${seeds[index]}\n`);
    }
  }
  console.log(`${count} ${kind} from seed ${firstSeed}: ${failures} failed`);
  console.log(
    [...tally]
      .map(([what, times]) => `${what}: ${times}`)
      .sort()
      .join(', '),
  );
  if (failures > 0) process.exitCode = 1;
}

const [kind, ...numbers] = process.argv.slice(2);
main(kind, ...numbers.map(Number));
