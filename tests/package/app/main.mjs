import { check } from './check.mjs';
import { show } from './show.mjs';

check().then(show);
