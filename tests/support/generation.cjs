async function collect(tokens) {
  const all = [];
  for await (const token of tokens) all.push(token);
  return all;
}

const textOf = (tokens) => tokens.map(({ text }) => text).join('');
const idsOf = (tokens) => tokens.map(({ id }) => id);

/** Options that make any model say these tokens. */
const saying = (ids) => ({
  maxTokens: ids.length,
  editLogits(logits, { length }) {
    logits.fill(-Infinity)[ids[length]] = 0;
  },
});

module.exports = { collect, idsOf, saying, textOf };
