export { parseDuration } from '../values/duration.js';
