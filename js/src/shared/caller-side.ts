// What the other entry points may use of the runtime on the user's thread, besides engine-side.ts.

export * from '../io/beside.js';
export * from '../net/location.js';
export * from '../io/source.js';
export { withSignal } from '../model/cancellation.js';
export { openLocalChannel } from '../model/channel.js';
export { Owner } from '../model/owner.js';
export { pushModel } from '../model/push-model.js';
export { openWorkerChannel } from '../model/worker-channel.js';
export { assetUrl } from '../platform/asset-url.js';
export { platform, setPlatform } from '../platform/platform.js';
export { startEngine } from '../runtime/init.js';
export { fromBytes } from '../tensor/create.js';
export { allowUsing } from '../using.js';
export * from './engine-side.js';
