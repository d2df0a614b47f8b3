import { downloadModel } from './download.mjs';

// Cross-origin isolation gives the page threads. Without it, Fourlane runs on one.
const headers = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** @type {import('vite').UserConfig} */
export default { publicDir: await downloadModel(), server: { headers }, preview: { headers } };
