import { assetUrl } from '../shared/caller-side.js';
import { setHostedLocation } from './open.js';

// Bundlers find and copy a file only if its URL is written out like this. The path is that of dist/.
setHostedLocation(() => assetUrl(new URL('./text-worker.js', import.meta.url)));

export * from './index.js';
