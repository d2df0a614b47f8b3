import { parentPort } from 'node:worker_threads';

import { expose } from 'comlink';

import { ModelService } from '../model/service.js';
import { nodePlatform, toEndpoint } from '../platform/node.js';
import { setPlatform } from '../platform/platform.js';

setPlatform(nodePlatform);
expose(new ModelService(), toEndpoint(parentPort));
