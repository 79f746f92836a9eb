export { wallClock, type Clock } from './clock.js';
export { seededRandom, type Random } from './random.js';
export { sigmoidUtility } from './sigmoid.js';
export { counted, duration, figure, percent } from './wording.js';
export * from './site/index.js';
