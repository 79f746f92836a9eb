export { KnowledgeError } from './database.js';
export { isUrl, openKnowledge } from './open.js';
