export * from './config/library.js';
