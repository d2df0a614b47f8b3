import 'fourlane/inline';

import { check } from './check.mjs';

addEventListener('message', (event) =>
  event.waitUntil(check().then((line) => event.source.postMessage(line))),
);
