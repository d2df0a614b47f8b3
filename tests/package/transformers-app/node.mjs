import { embed } from './embed.mjs';

console.log(await embed(...process.argv.slice(2)));
