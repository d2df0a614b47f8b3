export { cachePath } from '../src/platform/user-folder.mjs';
