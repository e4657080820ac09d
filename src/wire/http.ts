/** `import` reads every export of node:http. On Node 24 that loads a WebSocket client, and all of `fetch` with it. */
export const http = process.getBuiltinModule('node:http');
