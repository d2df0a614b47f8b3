import 'fourlane/inline';

import { check } from './check.mjs';

check(process.argv[2]).then(console.log);
