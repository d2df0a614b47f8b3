export { cachePath } from '../src/cache/user-folder.mjs';
