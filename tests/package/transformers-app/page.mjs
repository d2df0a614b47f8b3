import { embed } from './embed.mjs';

embed('/models/', new URLSearchParams(location.search).get('text'))
  .catch((error) => error.stack)
  .then((textContent) =>
    document.body.append(Object.assign(document.createElement('output'), { textContent })),
  );
