export { KnowledgeError } from './database.js';
export { DEFAULT_KNOWLEDGE, homeFolder, isFile } from './location.js';
export { openKnowledge } from './open.js';
