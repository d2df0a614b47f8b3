import { expose } from 'comlink';
import { info } from 'fourlane';
import * as ort from 'fourlane/ort';

import { Contestant } from './contestant.mjs';

expose(new Contestant(ort, () => ({ edition: `${info().build} build`, threads: info().threads })));
