export { DEFAULT_KNOWLEDGE, homeFolder, isFile } from './location.js';
export { openKnowledge } from './open.js';
