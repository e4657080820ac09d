export { startControlPlane, type ApiServer, type ControlPlane, type ControlPlaneOptions } from './control-plane.js';
export { assertLaws, checkLaws, type LawOptions } from './laws.js';
export type { Finding } from '../authoring/check/finding.js';
export type { CheckReport } from '../authoring/check/run.js';
export { loadConfig } from '../config/load.js';
